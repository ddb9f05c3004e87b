import json
from pathlib import Path

import pytest
from support.photos import write_photos
from support.programs import run_python

SCRIPT = Path(__file__).parents[4] / "benchmarks/readers.py"


def test_every_part_of_the_benchmark_is_measured(tmp_path):
    pytest.importorskip("PIL")
    briefly = ("--batch", 2, "--threads", 1, "--seconds", 0.01, "--samples", 2, "--libraries", "stoker", "--json")
    (folder := tmp_path / "photos").mkdir()
    lines = run_python(SCRIPT, write_photos(folder), "--cases", "webdataset-no-index", *briefly).stdout.splitlines()
    results = {result["name"].replace("webdataset-no-index", "tar"): result for result in map(json.loads, lines)}
    assert list(results) == [
        "train file",
        "read tar stoker",
        "train tar",
        "start-up tar 2 stoker",
        "start-up tar 20 stoker",
    ]
    rates = [results[name]["images_per_second"] for name in ("train tar", "train file")]
    assert results["train tar"]["ratio"] == rates[0] / rates[1]

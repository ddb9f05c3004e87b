"""`stoker profile`, run as a user runs it."""

import json
import re
from itertools import pairwise

from support.photos import write_photos
from support.programs import run_python
from support.waiting import outweighing_stalls

SCRIPT = """
import time
from functools import partial
import numpy as np
from stoker import fn, pipeline_def

@pipeline_def(batch_size=4)
def thumbnails(root):
    files, labels = fn.readers.file(file_root=root)
    return fn.resize(fn.decoders.image(files, device="mixed"), size=[16, 16]), labels

def short_epochs(pause):
    for _ in range(5):
        time.sleep(pause)
        yield [np.zeros(1)]

@pipeline_def(batch_size=1)
def fed(pause):
    return fn.external_source(partial(short_epochs, pause), cycle="raise")
"""


def profile(folder, *arguments):
    (folder / "script.py").write_text(SCRIPT)
    variables = {"CUDA_VISIBLE_DEVICES": "", "STOKER_REQUIRE_GPU": "0"}
    return run_python("-m", "stoker", "profile", "--seconds", 0, *arguments, cwd=folder, **variables).stdout


def test_the_report_and_the_trace(tmp_path):
    write_photos(tmp_path / "photos")

    def with_a_slow_step(pause):
        arguments = "--arg", "root=photos", "--step-ms", 2000 * pause, "--trace", "t.json"
        output = profile(tmp_path, "script.py:thumbnails", *arguments)
        assert re.search("^Verdict .* the loop", output, re.MULTILINE)
        return output

    output = outweighing_stalls(with_a_slow_step)
    assert "fn.decoders.image + fn.resize (mixed, script.py:10)" in output
    for line in (r"Speed .* batches of 4", "Waits", "Fallback gpu operators on cpu: 2", "Memory"):
        assert re.search(f"^{line}", output, re.MULTILINE)
    spans = [event for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if event["ph"] == "X"]
    names = {"waiting for a batch", "plan fn.resize", "fn.readers.file", "fn.decoders.image + fn.resize"}
    assert names <= {span["name"] for span in spans}
    for first, second in pairwise(sorted(spans, key=lambda span: (span["tid"], span["ts"], span["dur"]))):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"]


def test_it_goes_on_through_epochs(tmp_path):
    def check(pause):
        output = profile(tmp_path, "script.py:fed", "--arg", f"pause={pause}")
        assert "The bottleneck is fn.external_source (script.py:19)" in output

    outweighing_stalls(check)

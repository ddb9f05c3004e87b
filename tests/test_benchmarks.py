"""The benchmarks run, and report what they say they do. No test here looks at a speed."""

import importlib.util
import json
import runpy
import time
from pathlib import Path

import pytest
from support.photos import write_photos
from support.programs import run_python

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
BRIEFLY = ("--batch", 2, "--threads", 1, "--seconds", 0.01)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("some photos"))


def results_of(script, *arguments, **keywords):
    lines = run_python(BENCHMARKS / script, *arguments, *BRIEFLY, "--json", **keywords).stdout.splitlines()
    return {result["name"]: result for result in map(json.loads, lines)}


@pytest.mark.parametrize("workload", ["train", "val"])
def test_each_loader_is_measured_or_said_to_be_missing(photos, workload):
    results = results_of("loaders.py", photos, "--workload", workload)
    assert list(results) == ["stoker", "dali", "torch"]
    assert ("skipped" in results["torch"]) == (importlib.util.find_spec("torchvision") is None)
    measured = [result for result in results.values() if "skipped" not in result]
    slowest = min(result["images_per_second"] for result in measured)
    for result in measured:
        assert result["ratio"] == result["images_per_second"] / slowest
        assert {"cpu_ms_per_image", "first_batch_seconds"} <= set(result)
    assert results["stoker"]["pool_megabytes"]["host"] > 0


def test_the_cpu_fallback_gives_no_gpu_figure(photos):
    arguments = (photos, "--device", "gpu", "--loaders", "stoker")
    result = results_of("loaders.py", *arguments, status=1, CUDA_VISIBLE_DEVICES="", STOKER_REQUIRE_GPU="0")["stoker"]
    assert "no GPU can be used" in result["failed"]
    assert "images_per_second" not in result


def test_every_cliff_is_measured(photos):
    results = results_of("cliffs.py", photos, "--list-lines", 100)
    assert len(results) == 12
    for result in results.values():
        assert {"images_per_second", "file_megabytes_per_second", "pool_megabytes", "peak_megabytes"} <= set(result)
    assert [results[name]["batch"] for name in ("small-batch", "baseline", "large-batch")] == [1, 2, 8]
    assert {"share_in_run", "share_of_rate_alone"} <= set(results["busy-consumer"])
    assert results["long-list"]["lines"] == 100


def test_every_recipe_runs_through_every_interface_that_can_take_it(photos):
    jobs = "train,val,augment,shards,detection,multi_crop,tiny,serving,mel"  # volumes writes 300 MB
    options = ("--jobs", jobs, "--scales", 0.02, "--threads", 1, "--seconds", 0.01, "--libraries", "stoker", "--json")
    rows = map(json.loads, run_python(BENCHMARKS / "interfaces.py", photos, *options).stdout.splitlines())
    timed = {row["name"]: [each for each in ("run", "iterator", "loader", "dynamic") if each in row] for row in rows}
    assert timed.pop("serving") == ["run", "dynamic"]
    assert timed.pop("augment") == timed.pop("multi_crop") == ["run", "iterator", "loader"]
    assert list(map(len, timed.values())) == [4] * 6


def test_a_failing_case_does_not_stop_the_rest(tmp_path):
    (tmp_path / "page.jpg").write_text("<html></html>")
    table = run_python(BENCHMARKS / "cliffs.py", tmp_path, *BRIEFLY, "--cases", "baseline,png,white", status=1).stdout
    rows = [line.split() for line in table.splitlines()[1:]]
    assert [row[:2] for row in rows] == [["baseline", "failed:"], ["png", "failed:"], ["white", "2"]]


@pytest.mark.parametrize("script", ["loaders.py", "cliffs.py"])
def test_a_folder_without_images_is_refused(script, tmp_path):
    assert f"no images in {tmp_path}" in run_python(BENCHMARKS / script, tmp_path, status=1).stderr


@pytest.mark.parametrize("seconds", [0.1, 2.5, 30])
def test_bursts_and_a_full_queue_do_not_inflate_the_rate(seconds, monkeypatch):
    """On a pretended clock, a loader starts two rounds ahead, and then gives four batches at once every second."""
    now, taken = 0.0, 0

    def step():
        nonlocal now, taken
        now += taken >= 8 and taken % 4 == 0
        taken += 1

    measure = runpy.run_path(str(BENCHMARKS / "harness.py"))["measure"]
    with monkeypatch.context() as patch:
        patch.setattr(time, "perf_counter", lambda: now)
        result = measure(step, started=0, batch=10, seconds=seconds, round_size=4, rounds_ahead=2)
    assert result["images_per_second"] == 40


def test_every_allocator_is_measured_on_every_job(monkeypatch, capsys):
    """In this process, so that the emulated GPU can stand in."""
    monkeypatch.setattr("sys.argv", ["allocators.py", "--seconds", "0", "--batch-sizes", "1"])
    runpy.run_path(str(BENCHMARKS / "allocators.py"), run_name="__main__")
    rows = capsys.readouterr().out.splitlines()[1:]
    assert len(rows) == 8
    assert all(int(row.split()[-1]) > 0 for row in rows)

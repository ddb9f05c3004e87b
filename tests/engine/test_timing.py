"""`stats()` charges time to the right stage, and names the bottleneck.

Each culprit takes far longer than the rest of its pipeline, and longer still if the machine stalls.
"""

import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.photos import train, write_photos
from support.waiting import outweighing_stalls

from stoker import fn, pipeline_def, types
from stoker._device.timeline import Span
from stoker._engine import stages, timing
from stoker._graph.operator import REGISTRY
from stoker.pipeline._pipeline import built


def measure(pipe, batches=6, pause=0):
    with pipe:
        built(pipe).executor.timing.record_everything(keeps_spans=False)
        for _ in range(batches):
            pipe.run()
            time.sleep(pause)
        return pipe.stats()


def slowly(value, pause):
    time.sleep(pause)
    return value


@pytest.fixture
def photos(tmp_path):
    write_photos(tmp_path)
    return tmp_path


def test_a_slow_reader(photos, monkeypatch):
    reader = REGISTRY["readers.file"]
    execute = reader.execute

    def check(pause):
        monkeypatch.setattr(reader, "execute", lambda *arguments: slowly(execute(*arguments), pause))
        verdict = measure(train(photos, batch_size=2, exec_async=False))["bottleneck"]
        assert verdict.startswith("The bottleneck is fn.readers.file (photos.py:")
        assert "faster storage" in verdict

    outweighing_stalls(check)


def test_a_slow_operator_is_charged_for_the_steps_that_it_queued():
    @pipeline_def(batch_size=1, num_threads=1)
    def blurred(rows):
        large = types.Constant(np.zeros((rows, 500, 3), np.uint8), layout="HWC")
        return fn.random.uniform(), fn.gaussian_blur(large, window_size=201)[:2, :2], fn.random.normal()

    def check(pause):
        stats = measure(blurred(int(5000 * pause)), batches=5)
        assert stats["bottleneck"].startswith("The bottleneck is fn.gaussian_blur (test_timing.py:")
        assert "num_threads" in stats["bottleneck"]
        (blur,) = (stage for stage in stats["stages"] if stage["name"] == "fn.gaussian_blur")
        assert blur["python_seconds"] < blur["seconds"] / 2

    outweighing_stalls(check)


def test_a_slow_python_function():
    @pipeline_def(batch_size=1)
    def called(pause):
        return fn.python_function(fn.random.uniform(), function=lambda value: slowly(value, pause)) + 1

    def check(pause):
        verdict = measure(called(pause))["bottleneck"]
        assert verdict.startswith("The bottleneck is fn.python_function")
        assert "built-in operators" in verdict

    outweighing_stalls(check)


def test_the_slower_of_two_python_sources():
    @pipeline_def(batch_size=1)
    def fed(pause):
        return fn.external_source(lambda: [np.zeros(1)]), fn.external_source(lambda: slowly([np.zeros(1)], pause))

    def check(pause):
        stats = measure(fed(pause))
        assert stats["bottleneck"].startswith("The bottleneck is fn.external_source")
        assert "parallel=True" in stats["bottleneck"]
        assert stats["stages"][0]["seconds"] < pause <= stats["stages"][1]["seconds"]
        assert stats["waits"]["for_sources"] >= pause

    outweighing_stalls(check)


def test_many_small_operators_are_bound_by_planning():
    """With made-up times, since CPU time against the clock is just what a busy machine changes."""
    with pipeline_def(lambda: [fn.random.uniform() for _ in range(10)])(batch_size=1) as pipe:
        graph = built(pipe).executor.graph
    spans = [Span(node, "python", 0, 0.001, 0.001) for node in graph.nodes]
    times = timing.Timing()
    times.first, times.last, times.waited, times.intervals = 1, 1.011, 0.01, 1
    times.complete_samples = lambda: [SimpleNamespace(spans=lambda: spans, batches=1)]
    assert (
        "planning in Python, at 10 ms a batch: raise batch_size" in stages.report(times, graph, {}, False)["bottleneck"]
    )


def test_a_slow_consumer(photos):
    def check(pause):
        stats = measure(train(photos, batch_size=2), batches=4, pause=3 * pause)
        assert stats["bottleneck"].startswith("The bottleneck is the loop that takes the batches")
        assert stats["waits"]["for_caller"] >= 3 * pause

    outweighing_stalls(check)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_fused_chain_is_one_stage_and_timing_changes_no_value(photos, device):
    with train(photos, device, batch_size=2, seed=1) as timed, train(photos, device, batch_size=2, seed=1) as plain:
        assert timed.stats()["bottleneck"].startswith("Too few batches")
        built(timed).executor.timing.record_everything(keeps_spans=True)
        for _ in range(4):
            np.testing.assert_array_equal(*(pipe.run()[0].as_cpu().as_array() for pipe in (timed, plain)))
        stats = timed.stats()
    stage = next(stage for stage in stats["stages"] if stage["name"] == " + ".join(stats["fused"][0]))
    assert (stage["device"] == "cpu", stage["seconds"] > 0) == (device == "cpu", True)
    assert stats["fallbacks"].get("images_decoded_on_cpu", 0) == stats["counters"].get("images_decoded_on_cpu", 0)


def test_few_batches_are_timed_unless_asked():
    with pipeline_def(lambda: fn.random.uniform())(batch_size=1, exec_async=False) as pipe:
        for _ in range(100):
            pipe.run()
        assert [timeline.number for timeline in built(pipe).executor.timing.samples] == [0, 8, 69]


def test_nvtx_ranges_are_balanced_and_only_for_a_profiler(photos, monkeypatch):
    events = []
    recorder = SimpleNamespace(
        push_range=lambda name, domain: events.append(name), pop_range=lambda domain: events.append(None)
    )
    monkeypatch.setitem(sys.modules, "nvtx", recorder)
    monkeypatch.delenv("NVTX_INJECTION64_PATH", raising=False)
    measure(train(photos, batch_size=2), batches=2)
    assert events == []
    monkeypatch.setenv("NVTX_INJECTION64_PATH", "nsight.so")
    measure(train(photos, batch_size=2, exec_async=False), batches=2)
    assert {"plan fn.readers.file", "run fn.readers.file", "run fn.crop_mirror_normalize"} <= set(events[::2])
    assert events[1::2] == [None] * len(events[::2])
    monkeypatch.setitem(sys.modules, "nvtx", None)
    with pytest.warns(UserWarning, match="pip install nvtx"):
        timing.Timing()

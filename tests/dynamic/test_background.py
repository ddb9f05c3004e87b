"""Eager calls start by themselves once the caller has moved on."""

import threading
import weakref

import numpy as np
import pytest
from support import waiting

import stoker.dynamic as ndd
from stoker._engine.dynamic import background, recording
from stoker._engine.dynamic.right_of_way import RIGHT_OF_WAY
from stoker.errors import InvalidValue


def is_computed(data):
    return data._value.batch is not None


@pytest.fixture
def runs(monkeypatch):
    """Each graph that has begun. It goes on once `runs.may_go_on` is set."""

    class Runs(list):
        may_go_on = threading.Event()

    def run_nodes(graph, *rest, usual=recording.run_nodes):
        seen.append(graph)
        assert seen.may_go_on.wait(waiting.DEADLINE)
        return usual(graph, *rest)

    seen = Runs()
    monkeypatch.setattr(recording, "run_nodes", run_nodes)
    return seen


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_chain_runs_fused_without_being_asked_for(pixels, runs, device):
    runs.may_go_on.set()
    image = ndd.tensor(pixels, device=device, layout="HWC").evaluate()
    with RIGHT_OF_WAY:  # however slowly this machine makes the calls
        runs.clear()
        with ndd.EvalMode.deferred:
            left = image + 1
        result = ndd.crop_mirror_normalize(ndd.flip(image), output_layout="HWC")
    waiting.wait_until(lambda: is_computed(result))
    np.testing.assert_array_equal(result.cpu(), pixels[:, ::-1])
    assert list(map(len, runs[0].fused_chains())) == [2] and not is_computed(left)


def test_asking_for_a_result_that_has_begun_waits_for_it(runs):
    result = ndd.random.uniform(range=[2, 3])
    waiting.wait_until(lambda: runs)
    threading.Timer(0.02, runs.may_go_on.set).start()
    assert 2 <= result.item() <= 3 and len(runs) == 1


def test_memory_is_not_exported_while_a_call_reads_it(runs):
    source = ndd.tensor([1, 2])
    result = source + source
    waiting.wait_until(lambda: runs)
    threading.Timer(0.02, runs.may_go_on.set).start()
    np.asarray(source)[:] = 0
    assert np.array(result).tolist() == [2, 4]


def test_a_failure_is_raised_for_whoever_asks(pixels):
    failing, later = ndd.crop(pixels, crop=[50, 50]), ndd.flip(pixels)
    waiting.wait_until(lambda: is_computed(later))
    with pytest.raises(InvalidValue, match=r"ndd\.crop"):
        failing.evaluate()


def test_nothing_is_kept_alive_and_the_thread_ends(monkeypatch):
    monkeypatch.setattr(background, "_LINGER_SECONDS", 0)
    result = ndd.random.uniform()
    waiting.wait_until(lambda value=result._value: value.batch is not None)
    reference = weakref.ref(result._value)
    del result
    waiting.wait_until(lambda: reference() is None)
    waiting.wait_until(lambda: "stoker-eager" not in [thread.name for thread in threading.enumerate()])

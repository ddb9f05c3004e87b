"""Putting calls off must never show."""

import gc
import inspect
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.programs import run_python

import stoker.dynamic as ndd
from stoker._engine.dynamic import recording
from stoker._graph.operator import REGISTRY, Input, Operator
from stoker.errors import InvalidType, InvalidValue

every_mode = pytest.mark.parametrize("mode", ndd.EvalMode, ids=lambda mode: mode.name)


def this_line():
    return inspect.currentframe().f_back.f_lineno


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that have been run, of which none starts by itself."""
    seen, run_nodes = [], recording.run_nodes
    monkeypatch.setattr(recording, "run_nodes", lambda graph, *rest: seen.append(graph) or run_nodes(graph, *rest))
    with ndd.EvalMode.deferred:
        yield seen


@every_mode
@pytest.mark.parametrize("wrap", [lambda x: x, ndd.as_tensor, lambda x: ndd.as_batch([x])])
def test_inputs_and_arguments_are_fixed_at_the_call(pixels, mode, wrap):
    expected, mean = pixels - np.float32(1), [1.0]
    with mode:
        result = ndd.crop_mirror_normalize(wrap(pixels), mean=mean, output_layout="HWC")
    pixels[:], mean[0] = 0, 50.0
    np.testing.assert_array_equal(np.asarray(result).reshape(expected.shape), expected)


@pytest.mark.parametrize("export", [np.asarray, ndd.Tensor.torch, np.from_dlpack])
def test_writing_to_an_export_reaches_only_later_calls(export):
    batch = ndd.batch([[1, 2], [3, 4]]) + 0
    fused_away = batch * 2
    (fused_away + 1).evaluate()
    earlier, of_a_view = batch + 10, batch.tensors[1] + 10
    export(batch.tensors[1])[0] = 0
    later = batch + 10
    export(batch.tensors[1])[0] = 5
    assert np.array(fused_away).tolist() == [[2, 4], [6, 8]]
    assert np.array(earlier).tolist() == [[11, 12], [13, 14]]
    assert np.array(of_a_view).tolist() == [13, 14]
    assert np.array(later).tolist() == [[11, 12], [10, 14]]


def test_results_share_no_memory():
    def constant():
        return ndd.constant(idata=[1, 2], shape=[2])

    first = constant()
    reshaped = ndd.reshape(first, shape=[2])
    twin, other_twin = (ndd.copy(first) for _ in range(2))
    results = [reshaped, first, twin + other_twin, twin, other_twin, ndd.cast(first, dtype=ndd.int32), constant()]
    arrays = list(map(np.asarray, results))
    assert not any(np.shares_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index])
    arrays[1][:] = 0
    assert np.array(constant()).tolist() == [1, 2]


def test_equal_looking_arguments_are_told_apart():
    def call(value):
        return ndd.constant(fdata=value, shape=[1]).item()

    assert [str(call(value)) for value in (0.0, -0.0, [0.0], [-0.0])] == ["0.0", "-0.0", "0.0", "-0.0"]
    assert [(ndd.tensor(1) * value).dtype for value in (1, 1.0)] == [ndd.int32, ndd.float32]


def test_calls_fuse_and_intermediates_remain_available(files, graphs):
    images = ndd.imread(files[:2])
    small = ndd.resize(images, size=[8, 8])
    output = ndd.crop_mirror_normalize(small, mirror=ndd.random.coin_flip(batch_size=2, probability=0.0))
    graphs.clear()
    assert (output.batch_size, output.device, graphs) == (2, ndd.Device("cpu"), [])
    output.evaluate()
    assert [list(map(len, graph.fused_chains())) for graph in graphs] == [[3]]
    np.testing.assert_array_equal(np.array(small).transpose(0, 3, 1, 2), np.array(output))


def test_what_was_computed_on_the_way_is_kept(graphs):
    draws = ndd.random.normal(shape=[3])
    doubled = np.array(draws * 2)
    np.testing.assert_array_equal(np.array(draws) * 2, doubled)
    assert len(graphs) == 1


@every_mode
def test_errors_name_the_call(pixels, mode):
    with mode:
        with pytest.raises(InvalidType, match=rf"ndd.flip \(test_laziness.py:{this_line() + 1}\): unknown argument"):
            ndd.flip(pixels, vertikal=1)
        returned = []
        with pytest.raises(InvalidValue, match=rf"ndd.crop \(test_laziness.py:{this_line() + 1}\)"):
            returned.append(ndd.crop(pixels, crop=[50, 50]))
            ndd.flip(returned[0]).evaluate()
        assert len(returned) == (not mode.name.startswith("sync"))
        assert ndd.flip(pixels).shape == pixels.shape
    assert ndd.EvalMode.current() is ndd.EvalMode.eager


def test_a_loop_that_consumes_nothing_stays_small():
    total, kept, values = ndd.tensor(0), ndd.tensor(1), []
    gc.disable()
    try:
        for _ in range(2000):
            total = total + kept
            values.append(weakref.ref(total._value))
            values.append(weakref.ref((kept + 1)._value))
        assert sum(value() is not None for value in values) < 100
    finally:
        gc.enable()
    assert len(kept._value.memories[0]._calls) < 400
    assert total.item() == 2000


def test_results_that_are_kept_unread_let_go_of_their_inputs(pixels, graphs):
    results, inputs = [], []
    for step in range(300):
        image = ndd.tensor(pixels + np.uint8(step % 5), layout="HWC")
        inputs.append(weakref.ref(image._value))
        results.append(ndd.crop_mirror_normalize(ndd.flip(ndd.crop(image, crop=[6, 8]))))
    assert sum(value() is not None for value in inputs) < 50
    assert [np.array(result)[0, 0, -1] for result in results] == [step % 5 for step in range(300)]
    assert {tuple(map(len, graph.fused_chains())) for graph in graphs} == {(3,)}


def test_a_failure_that_waited_long_is_raised_only_for_its_own_result(pixels):
    with pytest.raises(InvalidValue, match=rf"ndd.crop \(test_laziness.py:{this_line() + 1}\)"), ndd.EvalContext():
        failing = ndd.crop(pixels, crop=[50, 50])
        others = [(ndd.tensor(step) + 1).item() for step in range(300)]
    assert others == list(range(1, 301))
    with pytest.raises(InvalidValue, match=r"ndd\.crop"):
        failing.evaluate()


def test_draws_are_fixed_at_the_call():
    def draws(order):
        ndd.random.set_seed(3)
        pending = [ndd.random.uniform(batch_size=4) for _ in range(3)]
        ndd.random.set_seed(4)
        return {index: tuple(np.array(pending[index])) for index in order}

    assert draws([0, 1, 2]) == draws([2, 0, 1])
    assert len({value for batch in draws([0, 1, 2]).values() for value in batch}) == 12


def test_draws_in_one_graph_are_independent():
    first, second = (ndd.random.uniform(shape=[8]) for _ in range(2))
    assert np.array(first != second).all()


def test_generators():
    rng = ndd.random.RNG(5)
    twin, skipping = rng.clone(), ndd.random.RNG(state=rng.state)
    assert ndd.random.normal(rng=rng).item() == ndd.random.normal(rng=twin, device="gpu").item()
    skipping.advance(1)
    assert rng() == twin() == skipping() != rng()


def test_each_thread_has_its_own_seed_and_mode():
    ready = threading.Barrier(3)

    def work(seed):
        ndd.random.set_seed(seed)
        ready.wait()
        return ndd.EvalMode.current(), [(ndd.random.uniform() + shared).item() for _ in range(50)]

    shared = ndd.tensor(1.0) * 2
    with ndd.EvalMode.sync_full, ThreadPoolExecutor(3) as pool:
        first, second, third = pool.map(work, [1, 1, 2])
    assert first == second != third
    assert first[0] is ndd.EvalMode.eager


def test_a_context_completes_its_calls(graphs):
    with ndd.EvalContext(num_threads=3) as context:
        result = (ndd.tensor(1) + 1) * 2
        assert (ndd.EvalContext.current(), context.num_threads, graphs) == (context, 3, [])
    assert len(graphs) == 1
    assert result.item() == 4


def test_python_functions_and_file_reads_run_at_the_call(tmp_path):
    seen, path = [], tmp_path / "bytes"
    result = ndd.python_function(ndd.batch([1, 2]), function=lambda x: seen.append(int(x)) or x + 1)
    assert sorted(seen) == [1, 2]
    assert np.array(result).tolist() == [2, 3]
    path.write_bytes(b"old")
    contents = ndd.io.file.read(bytes(path))
    path.write_bytes(b"new")
    assert np.array(contents).tobytes() == b"old"


def test_an_operator_declared_later_appears():
    class Same(Operator, name="declared_later"):
        """Gives its input."""

        inputs = (Input("data", "Any batch."),)

        def execute(self, call, data):
            return data

    try:
        assert ndd.declared_later(7).item() == 7
    finally:
        del REGISTRY["declared_later"], ndd.declared_later


def test_a_cpu_program_needs_no_cuda_and_survives_a_fork(photos):
    program = f"""
import os, sys
import stoker.experimental.dynamic as ndd, stoker.dynamic
from stoker.experimental.dynamic.random import RNG
assert ndd is stoker.dynamic and RNG is ndd.random.RNG and ndd.get_num_threads() == 3
reader = ndd.readers.File(file_root={str(photos)!r})
def epoch():
    return [ndd.decoders.image(jpegs).shape for jpegs, _ in reader.next_epoch(batch_size=2, capture=True)]
expected = epoch()
if not os.fork():
    sys.exit(epoch() != expected)
assert os.wait()[1] == 0
assert not {{"cuda", "torch", "cupy"}} & set(sys.modules)
"""
    run_python("-c", program, DALI_NUM_THREADS="3")

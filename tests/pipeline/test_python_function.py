import gc
import time
import weakref

import numpy as np
import pytest
from pipeline.driving import make, play, values
from support.waiting import settle

import stoker
from stoker.errors import StokerError


def numbers(fn):
    return fn.external_source(lambda info: np.array([info.idx_in_epoch]), batch=False)


def test_functions_are_called_in_order_one_at_a_time():
    log, delays = [], np.random.default_rng(0)

    def logger(name):
        def function(sample):
            log.append((name, int(sample[0])))
            time.sleep(delays.uniform(0, 0.002))
            log.append("returned")
            return sample

        return function

    def graph(fn):
        return fn.python_function(fn.python_function(numbers(fn), function=logger("a")), function=logger("b"))

    play(make(stoker, graph, prefetch_queue_depth=4), "r" * 10)
    calls = [(name, first + index) for first in range(0, 20, 2) for name in "ab" for index in range(2)]
    assert log[:80] == [entry for call in calls for entry in (call, "returned")]


def test_a_batch_that_fails_early_passes_its_turn_on(tmp_path):
    (tmp_path / "a").write_bytes(b"a")

    def graph(fn):
        data, _ = fn.readers.file(files=["a", "missing", "a"], file_root=tmp_path)
        return fn.python_function(data, function=lambda sample: sample + 1)

    pipe = make(stoker, graph, 1, prefetch_queue_depth=3)
    assert values(pipe.run()) == [[[98]]]
    with pytest.raises(StokerError, match="missing"):
        pipe.run()
    assert values(pipe.run()) == [[[98]]]


def test_functions_are_neither_merged_nor_pruned():
    counter, seen = iter(range(100)), []

    def count():
        return np.array(next(counter))

    def graph(fn):
        fn.python_function(numbers(fn), function=lambda sample: seen.append(int(sample[0])), num_outputs=0)
        return [fn.python_function(function=count) for _ in range(2)]

    assert values(make(stoker, graph, prefetch_queue_depth=1).run()) == [[0, 1], [2, 3]]
    assert seen == [0, 1]


def test_a_function_may_write_to_its_argument_and_reuse_its_result():
    buffer = np.zeros(1, int)

    def function(sample, constant):
        constant += 1
        buffer[:] = sample + constant
        return buffer

    pipe = make(stoker, lambda fn: fn.python_function(numbers(fn), np.array([10]), function=function))
    assert [values(pipe.run()) for _ in range(2)] == [[[[11], [12]]], [[[13], [14]]]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"function": 3}, "must be callable"),
        ({"function": lambda x: None}, "returned None"),
        ({"function": lambda x: (x, x)}, "num_outputs is 1, but 2"),
        ({"function": lambda x: x, "output_layouts": "HW"}, "'HW' does not fit"),
        ({"function": lambda x: x[:1], "batch_processing": True}, "1 samples as output 0, for a batch of 2"),
        ({"function": lambda x: 1 // 0}, "ZeroDivisionError"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(StokerError, match=rf"fn.python_function \(test_python_function.py:\d+\).*{message}"):
        make(stoker, lambda fn: fn.python_function(numbers(fn), **arguments)).run()


def test_capsules_on_the_gpu():
    pipe = make(stoker, lambda fn: fn.dl_tensor_python_function(numbers(fn).gpu(), function=lambda batch: batch[::-1]))
    assert [values(pipe.run()) for _ in range(2)] == [[[[1], [0]]], [[[3], [2]]]]


@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_torch_tensors(device):
    torch = pytest.importorskip("torch")
    from stoker.plugin.pytorch.fn import torch_python_function

    def function(sample):
        assert sample.is_cuda == (device == "gpu")
        return torch.stack([sample, -sample]).expand(2, 2).T

    pipe = make(stoker, lambda fn: torch_python_function(numbers(fn), function=function, device=device))
    assert [values(pipe.run())[0][1] for _ in range(2)] == [[[1, -1]] * 2, [[3, -3]] * 2]


@pytest.mark.gpu
def test_cupy_arrays():
    cupy = pytest.importorskip("cupy")

    def function(sample):
        assert isinstance(sample, cupy.ndarray)
        return cupy.concatenate([sample, sample * 2])

    pipe = make(stoker, lambda fn: fn.python_function(numbers(fn).gpu(), function=function))
    assert [values(pipe.run())[0][1] for _ in range(2)] == [[1, 2], [3, 6]]


def test_a_function_that_refers_to_its_pipeline_does_not_keep_it_alive():
    class Doubling(stoker.Pipeline):
        def define_graph(self):
            return stoker.fn.python_function(stoker.types.Constant([1]), function=self.double)

        def double(self, sample):
            return sample * self.max_batch_size

    pipe = Doubling(2, 1)
    for _ in range(5):
        assert pipe.run()[0].as_array().tolist() == [[2], [2]]
        gc.collect()
    settle()
    reference = weakref.ref(pipe)
    del pipe
    gc.collect()
    assert reference() is None

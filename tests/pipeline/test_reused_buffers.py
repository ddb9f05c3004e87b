"""The user's code may fill the same memory for every sample."""

import array
import threading
import time

import numpy as np
import pytest
from pipeline.driving import make, values
from support.waiting import DEADLINE

import stoker
from stoker.tensors import TensorCPU


def as_torch(buffer):
    return pytest.importorskip("torch").from_numpy(buffer)


WRAPPERS = {
    "array": lambda buffer: buffer,
    "view": lambda buffer: buffer[::-1],
    "memoryview": memoryview,
    "tensor": TensorCPU,
    "capsule": lambda buffer: buffer.__dlpack__(),
    "torch": as_torch,
}
EXPECTED = [[[number] * 3 for number in range(4)]]


def filling(wrap):
    buffer = np.zeros(3, np.int32)

    def fill(number):
        buffer[:] = number
        return wrap(buffer)

    return fill


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("options", [{}, {"device": "gpu"}, {"parallel": True}], ids=str)
def test_a_source_of_samples(wrapper, options):
    fill = filling(WRAPPERS[wrapper])
    pipe = make(stoker, lambda fn: fn.external_source(lambda info: fill(info.idx_in_epoch), batch=False, **options), 4)
    batches = [pipe.run() for _ in range(3)]
    assert [sample for batch in batches for sample in values(batch)[0]] == [[number] * 3 for number in range(12)]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_samples_of_changing_sizes_in_one_buffer(device):
    lengths = np.random.default_rng(0).integers(0, 9000, 48) * np.repeat([1, 1, 0, 1, 8, 1], 8)
    buffer = np.empty(lengths.max(), np.int32)

    def source(info):
        buffer[:] = info.idx_in_epoch
        return buffer[: lengths[info.idx_in_epoch % 48]]

    pipe = make(stoker, lambda fn: fn.external_source(source, batch=False, device=device), 4)
    batches = [pipe.run() for _ in range(12)]
    assert [sample for batch in batches for sample in values(batch)[0]] == [[i] * n for i, n in enumerate(lengths)]


@pytest.mark.parametrize("timeout", [None, DEADLINE])
def test_a_generator_that_fills_one_list_of_outputs(timeout):
    def source():
        outputs = [bytearray(3), array.array("i", [0, 0, 0])]
        for number in range(4):
            outputs[0][:], outputs[1][:] = [number] * 3, array.array("i", [number] * 3)
            yield outputs

    pipe = make(stoker, lambda fn: fn.external_source(source, 2, batch=False), 4, timeout=timeout)
    assert values(pipe.run()) == EXPECTED * 2


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_source_that_fills_one_tensor_on_the_gpu(device):
    buffer = pytest.importorskip("torch").zeros(3, device="cuda")

    def graph(fn):
        return fn.external_source(lambda info: buffer.fill_(info.idx_in_epoch), batch=False, device=device)

    assert values(make(stoker, graph, 4).run()) == EXPECTED


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_function(wrapper):
    fill = filling(WRAPPERS[wrapper])
    pipe = make(stoker, lambda fn: fn.python_function(fn.external_source([np.arange(4)]), function=fill), 4)
    assert values(pipe.run()) == EXPECTED


def test_a_function_that_gives_its_buffer_in_a_list():
    fill = filling(lambda buffer: [buffer])
    pipe = make(stoker, lambda fn: fn.python_function(fn.external_source([np.arange(4)]), function=fill)[0], 4)
    assert values(pipe.run()) == EXPECTED


def threaded(source, batch=False):
    def graph(fn):
        return fn.external_source(source, batch=batch, parallel=True)

    return make(stoker, graph, 4, py_start_method="thread", py_num_workers=4)


@pytest.mark.parametrize("batch", [False, True])
def test_threads_take_turns_with_a_source_that_has_one_buffer(batch):
    buffer = np.zeros((4, 3) if batch else 3, np.int32)

    def source(which):
        buffer[:] = which if batch else which.iteration * 4 + which.idx_in_batch
        time.sleep(0.002)  # as a read into the buffer would, it lets the other threads run
        return buffer

    pipe = threaded(source, batch)
    for step in range(4):
        assert pipe.run()[0].as_array()[:, 0].tolist() == [step if batch else step * 4 + i for i in range(4)]


def test_threads_run_together_where_samples_lie_apart():
    data, together = np.arange(100).reshape(-1, 1), threading.Barrier(4, timeout=DEADLINE)

    def source(info):
        if info.iteration == 3:
            together.wait()
        return data[info.idx_in_epoch]

    pipe = threaded(source)
    assert [values(pipe.run()) for _ in range(4)][-1] == [[[12], [13], [14], [15]]]

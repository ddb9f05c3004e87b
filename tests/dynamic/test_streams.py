"""Handing GPU memory to and from libraries whose streams are busy."""

import numpy as np
import pytest
import torch
from support.photos import train

import stoker.dynamic as ndd
from stoker.plugin.pytorch import DALIGenericIterator

pytestmark = pytest.mark.gpu

BUSY_CYCLES = 40_000_000  # some 20 ms, which is many batches
STEPS = 40


def dynamic_batches(photos, device, capture=False):
    rng, reader = ndd.random.RNG(1), ndd.readers.File(file_root=photos, random_shuffle=True, seed=1)
    while True:
        for jpegs, _ in reader.next_epoch(batch_size=4, capture=capture):
            images = ndd.resize(ndd.decoders.image_random_crop(jpegs, device=device, rng=rng), size=[64, 64])
            yield ndd.flip(images, horizontal=ndd.random.coin_flip(batch_size=4, rng=rng)).torch()


def captured_batches(photos, device):
    return dynamic_batches(photos, device, capture=True)


def iterator_batches(photos, device):
    iterator = DALIGenericIterator(train(photos, device, 64), ["images", "labels"], reader_name="reader")
    while True:
        for (batch,) in iterator:
            yield batch["images"]
        iterator.reset()


@pytest.mark.parametrize("batches", [dynamic_batches, captured_batches, iterator_batches])
def test_a_busy_consumer_sees_no_stale_or_reused_memory(photos, batches):
    on_cpu, on_gpu = batches(photos, "cpu"), batches(photos, "gpu")
    expected = torch.stack([next(on_cpu) for _ in range(STEPS)])
    at_once, late = (torch.empty_like(expected, device="cuda") for _ in range(2))
    idle, busy = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    for step in range(STEPS):
        images = next(on_gpu)
        assert images.is_cuda
        with torch.cuda.stream(idle):
            at_once[step].copy_(images)
        with torch.cuda.stream(busy):
            torch.cuda._sleep(BUSY_CYCLES)
            late[step].copy_(images)
        del images  # long before the busy stream has read it
    torch.cuda.synchronize()
    assert torch.equal(at_once.cpu(), expected)
    assert torch.equal(late.cpu(), expected)


def values(data):
    return set(np.array(data.cpu()).ravel().tolist())


@pytest.mark.parametrize("transposed", [False, True])
def test_torch_inputs_wait_for_their_producer(transposed):
    source = torch.zeros(256, 512, device="cuda")
    torch.cuda.synchronize()
    results = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for step in range(1, 6):
            torch.cuda._sleep(BUSY_CYCLES)
            source.fill_(step)
            results.append(ndd.cast(source.T if transposed else source, dtype=ndd.int32))
            source.fill_(-1)
    assert [values(result) for result in results] == [{step} for step in range(1, 6)]


@pytest.mark.parametrize("exported", [False, True])
def test_later_writes_on_a_busy_stream_are_seen_by_later_calls_only(exported):
    source = torch.zeros(256, 512, device="cuda")
    tensor = ndd.tensor(source) if exported else ndd.as_tensor(source)
    results = [tensor + 0]
    source = tensor.torch()
    with torch.cuda.stream(torch.cuda.Stream()):
        for step in range(1, 4):
            torch.cuda._sleep(BUSY_CYCLES)
            source.fill_(step)
            results.append(tensor + 0)
    assert [values(result) for result in results] == [{step} for step in range(4)]


@pytest.mark.parametrize("interface_only", [False, True])
def test_cupy_inputs_wait_for_their_producer(interface_only):
    cupy = pytest.importorskip("cupy")

    class Interface:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    results = []
    with cupy.cuda.Stream(non_blocking=True) as stream:
        source = cupy.zeros((256, 512), cupy.float32)
        for step in range(1, 6):
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(BUSY_CYCLES)
            source.fill(step)
            results.append(ndd.cast(Interface(source) if interface_only else source, dtype=ndd.int32))
            source.fill(-1)
        stream.synchronize()
    assert [set(cupy.asarray(result).get().ravel().tolist()) for result in results] == [{n} for n in range(1, 6)]


def test_inputs_wait_for_the_stream_of_the_context():
    source, side = torch.zeros(1024, device="cuda"), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(BUSY_CYCLES)
        source.fill_(1)
    with ndd.EvalContext(cuda_stream=side) as context:
        assert context.cuda_stream.handle == side.cuda_stream
        assert values(ndd.copy(source)) == {1}

"""Pipelines beside a training step that captures CUDA graphs."""

import gc
import sys
import threading
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from support import jpegs

import stoker
from stoker import fn, types
from stoker._device import driver
from stoker._device.export import wait_for_every_stream
from stoker._device.memory import pool
from stoker.errors import StokerError


@pytest.fixture
def graph(monkeypatch):
    """Stands in for a torch.cuda.CUDAGraph, and notes for each fence whether it was capturing."""

    class Graph:
        thread, fences = None, []

        def capture_begin(self, fails=False):
            if fails:
                raise RuntimeError("cannot begin")
            Graph.thread = threading.current_thread()

        def capture_end(self):
            Graph.thread = None

    def is_capturing():
        return Graph.thread is threading.current_thread()

    graphs = SimpleNamespace(CUDAGraph=Graph, is_current_stream_capturing=is_capturing)
    monkeypatch.setitem(sys.modules, "torch.cuda.graphs", graphs)
    gpu = driver.get_gpu(0)
    fence = gpu.fence
    monkeypatch.setattr(gpu, "fence", lambda: Graph.fences.append(bool(Graph.thread)) or fence())
    return Graph()


def on_a_thread(function, *arguments):
    (thread := threading.Thread(target=function, args=arguments)).start()
    return thread


def exported_batch():
    with stoker.Pipeline(2, 1, 0) as pipe:
        pipe.set_outputs(fn.external_source(lambda: np.ones((2, 100), np.uint8)).gpu())
    capsule = pipe.run()[0].as_tensor().__dlpack__()
    pipe.close()
    return [capsule]


def device_bytes():
    return sum(each.used_bytes for each in pool.pools() if each.place == "device")


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_batch_that_is_freed_during_a_capture_comes_back_after_it(graph, elsewhere):
    held = exported_batch()
    before = device_bytes()
    graph.capture_begin()
    on_a_thread(held.clear).join() if elsewhere else held.clear()
    graph.capture_end()
    assert graph.fences and not any(graph.fences)
    assert device_bytes() < before


def test_a_capture_that_fails_to_begin_holds_nothing_up(graph):
    held = exported_batch()
    with pytest.raises(RuntimeError, match="cannot begin"):
        graph.capture_begin(fails=True)
    held.clear()
    assert graph.fences


def test_waiting_for_every_stream_waits_for_the_capture_too(graph):
    exported_batch()
    graph.capture_begin()
    with pytest.raises(StokerError, match="captures a CUDA graph"):
        wait_for_every_stream(0)
    waiter = on_a_thread(wait_for_every_stream, 0)
    graph.capture_end()
    waiter.join()
    assert not any(graph.fences)


def test_the_threads_that_call_the_users_code_are_bound_to_the_gpu(monkeypatch):
    gpu, bound, callers = driver.get_gpu(0), set(), set()
    bind = gpu.bind_thread
    monkeypatch.setattr(gpu, "bind_thread", lambda: bound.add(threading.current_thread()) or bind())

    def note(array):
        callers.add(threading.current_thread())
        return array

    with stoker.Pipeline(2, 2, 0) as pipe:
        pipe.set_outputs(fn.python_function(fn.random.uniform(shape=[3]), function=note).gpu())
    pipe.run()
    assert callers and callers <= bound


@pytest.fixture
def photographs(tmp_path):
    """Dark ones of class 0, and bright ones of class 1."""
    for number in range(64):
        (folder := tmp_path / str(number % 2)).mkdir(exist_ok=True)
        pixels = jpegs.picture(80 + 5 * number, 120, seed=number) // 2 + 127 * (number % 2)
        (folder / f"{number}.jpg").write_bytes(jpegs.encode(pixels))
    return str(tmp_path)


def endless_batches(root):
    with stoker.Pipeline(16, 2, 0, seed=1) as pipe:
        files, labels = fn.readers.file(file_root=root, random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(files, device="mixed"), size=[16, 16])
        images = fn.crop_mirror_normalize(images, mean=128.0, std=64.0, dtype=types.FLOAT)
        pipe.set_outputs(images, labels.gpu())
    loader = stoker.Loader(pipe, ["images", "labels"])
    while True:
        for batch in loader:
            yield batch["images"].flatten(1), batch["labels"].flatten().long()


@pytest.mark.gpu
def test_training_with_a_captured_step_beside_a_loader(photographs):
    torch = pytest.importorskip("torch")

    def train(captures):
        weights = torch.zeros(3 * 16 * 16, 2, device="cuda", requires_grad=True)
        batches, busy = endless_batches(photographs), endless_batches(photographs)
        images, labels = (tensor.clone() for tensor in next(batches))

        def step():
            loss = torch.nn.functional.cross_entropy(images @ weights, labels)
            (gradient,) = torch.autograd.grad(loss, weights)
            weights.data.sub_(0.001 * gradient)
            return loss.detach()

        step()
        losses = []
        for _ in range(5):
            if captures:
                graph, here, elsewhere = torch.cuda.CUDAGraph(), [next(busy)], [next(busy)]
                closed = exported_batch()
                with torch.cuda.graph(graph):
                    here.clear(), closed.clear(), on_a_thread(elsewhere.clear).join()
                    on_a_thread(lambda: exported_batch().clear()).join()  # allocates, waits and frees
                    loss = step()
            for new_images, new_labels in islice(batches, 8):
                images.copy_(new_images), labels.copy_(new_labels)
                losses.append(float((graph.replay() or loss) if captures else step()))
        return losses

    before, losses = device_bytes(), train(captures=True)
    np.testing.assert_allclose(losses, train(captures=False), rtol=1e-3, atol=1e-6)
    assert losses[-1] < losses[0] / 2
    gc.collect()
    assert device_bytes() <= before


@pytest.mark.gpu
def test_a_model_compiled_to_cuda_graphs_trains_beside_a_loader(photographs):
    torch = pytest.importorskip("torch")
    pytest.importorskip("triton")
    model = torch.nn.Linear(3 * 16 * 16, 2).cuda()
    compiled, optimizer = torch.compile(model, mode="reduce-overhead"), torch.optim.SGD(model.parameters(), 0.001)
    losses = []
    for images, labels in islice(endless_batches(photographs), 40):
        optimizer.zero_grad()
        (loss := torch.nn.functional.cross_entropy(compiled(images), labels)).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2

"""Handing finished batches to code outside the engine."""

import ctypes
from concurrent.futures import Future
from typing import Any

import numpy as np

from stoker import _native
from stoker._data import dlpack
from stoker._data.batch import Batch, offsets_of
from stoker._device import driver, graph_capture
from stoker._device.memory import Buffer
from stoker._device.transfer import contiguous_runs
from stoker.errors import StokerError


def mark_exported(batch: Batch) -> None:
    """From now on any stream may use the batch's memory, so its reuse must wait for them all."""
    graph_capture.watch()
    for owner in batch.owners:
        if isinstance(owner, Buffer):
            owner.exported = True


def dense_capsule(batch: Batch) -> Any:
    """The batch as one DLPack tensor, or None if it is not plainly one. Given an object, torch takes twice as long."""
    if not (len(batch) and batch.is_uniform and batch.is_contiguous) or dlpack.is_read_only(batch):
        return None
    mark_exported(batch)
    return dlpack.export_whole(batch)


def wait_for_every_stream(number: int) -> None:
    """Waits for all the work now queued, whoever queued it; and first for any CUDA graph to be captured."""
    if graph_capture.is_capturing_here():
        raise StokerError("a GPU array cannot be read while this thread captures a CUDA graph. Read it beforehand.")
    gpu = driver.get_gpu(number)
    recorded: Future[int | None] = Future()

    def record() -> None:
        try:
            recorded.set_result(gpu.fence())
        except Exception as error:
            recorded.set_exception(error)

    graph_capture.outside_captures(record)
    if (fence := recorded.result()) is not None:
        gpu.wait(fence)
        gpu.recycle(fence)


def stream_handle(stream: Any) -> int:
    """Takes None, an integer, a ctypes pointer, or the stream of torch, CuPy or cuda.core."""
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return int((protocol() if callable(protocol) else protocol)[1])
    for attribute in ("cuda_stream", "ptr", "handle", "value"):
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute) or 0)
    return int(stream or 0)


def copy_out(batch: Batch, target: Any, stream: Any = None, wait: bool = True) -> None:
    """Copies the samples, one after another, to an address. A host batch needs a host address."""
    address = int(target.value or 0) if isinstance(target, ctypes.c_void_p) else int(target)
    targets = offsets_of(batch.sample_bytes)[0] + address
    if batch.gpu is None:
        _native.copy_samples(targets, np.ascontiguousarray(batch.addresses), batch.sample_bytes).run_here()
        return
    gpu, handle = driver.get_gpu(batch.gpu), stream_handle(stream)
    for first, size in contiguous_runs(batch):
        gpu.copy(int(targets[first]), int(batch.addresses[first]), size, handle)
    if wait:
        gpu.synchronize(handle)
    else:
        mark_exported(batch)


def host_copy(batch: Batch) -> Batch:
    offsets, size = offsets_of(batch.sample_bytes)
    memory = np.empty(size + 1, np.uint8)
    copy_out(batch, _native.address_of(memory))
    return batch.replace(addresses=offsets + _native.address_of(memory), gpu=None, owners=(memory,))

"""The batch behind a tensor that the user makes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch, BatchHolder, batch_of
from stoker._data.dtypes import DALIDataType
from stoker._device import driver
from stoker._device.export import host_copy, stream_handle
from stoker._device.lane import Lane
from stoker._device.transfer import copy_batch
from stoker._engine.dynamic.workers import Workers
from stoker._operators.python.arrays import view_batch
from stoker.errors import InvalidType, InvalidValue

_WORKERS = Workers(1)


def empty_batch() -> Batch:
    return Batch(np.empty(0, np.int64), np.empty((0, 0), np.int64), DALIDataType.NO_TYPE)


def is_capsule(value: Any) -> bool:
    return type(value).__name__ == "PyCapsule"


def view_on_cpu(data: Any) -> Batch:
    """`data` is what `view_batch` takes. Only what is not contiguous is copied."""
    if any(map(_is_on_gpu, _members(data))) or (batch := _view(data)).gpu is not None:
        raise InvalidType("The data is on the GPU. Use TensorGPU or TensorListGPU, or copy it to the CPU first.")
    return batch


def view_on_gpu(data: Any, stream: Any = None, device_id: int = -1) -> Batch:
    """The same for GPU memory. It waits for what the data's library, or `stream`, has yet to write."""
    members = _members(data)
    if all(is_capsule(member) or _is_on_gpu(member) for member in members):
        batch = _view_when_written(data, stream, _device_of(members[0], device_id))
        if batch.gpu is not None and device_id not in (-1, batch.gpu):
            raise InvalidValue(f"device_id is {device_id}, but the data is on GPU {batch.gpu}.")
        if batch.gpu is not None:
            return batch
    raise InvalidType("The data is not on a GPU. Use TensorCPU or TensorListCPU, or copy it to the GPU first.")


def packed_copy(batch: Batch) -> Batch:
    """A contiguous copy, on the same device."""
    return host_copy(batch) if batch.gpu is None else copy_to_gpu(batch, batch.gpu)


def copy_to_gpu(batch: Batch, number: int | None = None) -> Batch:
    """With no GPU, the copy is on the CPU, after the usual warning."""
    gpu = driver.find_gpu(number)
    return _WORKERS.run(gpu.number, lambda lane: copy_batch(lane, batch, True)) if gpu else host_copy(batch)


def _members(data: Any) -> Sequence[Any]:
    return data if isinstance(data, list | tuple) else [data]


def _view(data: Any, lane: Lane | None = None, stream: Any = None) -> Batch:
    batch = view_batch(data, lane, stream, marks_read_only=True)
    if not isinstance(data, list | tuple) or not all(isinstance(member, BatchHolder) for member in data):
        return batch
    views = list(map(batch_of, data))
    if len(layouts := {view.layout for view in views if view}) > 1:
        raise InvalidValue(f"The tensors of a list must share a layout, but have {sorted(layouts)}.")
    return batch.replace(sources=lambda index: views[index].source(0))


def _view_when_written(data: Any, stream: Any, number: int | None) -> Batch:
    def view(lane: Lane) -> Batch:
        batch = _view(data, lane, stream)
        if lane.gpu:
            lane.enqueue(lane.stream.synchronize())
        return batch

    batch = _WORKERS.run(number, view)
    if batch.gpu is not None and any(map(is_capsule, _members(data))):
        driver.get_gpu(batch.gpu).synchronize(stream_handle(stream))
    return batch


def _is_on_gpu(value: Any) -> bool:
    if isinstance(value, BatchHolder):
        return batch_of(value).gpu is not None
    if hasattr(value, "__dlpack_device__"):
        return dlpack.device_holding(value)[0] in (dlpack.CUDA, dlpack.CUDA_MANAGED)
    return hasattr(value, "__cuda_array_interface__")


def _device_of(value: Any, device_id: int) -> int | None:
    """The GPU on which to wait for the value. A capsule, or one of our tensors, needs no lane there."""
    if is_capsule(value) or isinstance(value, BatchHolder):
        return None
    if hasattr(value, "__dlpack_device__"):
        return int(value.__dlpack_device__()[1])
    return driver.current_device() if device_id == -1 else device_id

"""Viewing whatever the user's code hands over as a batch, without copying it."""

import math
import sys
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._data import dlpack
from stoker._data.batch import Batch, BatchHolder, batch_of, host_array, uniform_shapes
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._device import driver
from stoker._device.export import host_copy, stream_handle
from stoker._device.lane import Lane
from stoker._device.transfer import copy_batch

_DEFAULT_STREAM = 1  # in DLPack
_HELD_ONCE = (lambda holder: sys.getrefcount(holder[0]))([object()])
_WORTH_KEEPING = 1 << 18  # bytes. Fewer are copied sooner than a lane is woken
NEEDED_ON_CPU = "the data is on the GPU, and a parallel source must give it on the CPU."


def split_outputs(result: Any, count: int | None) -> Sequence[Any]:
    """The entry for each output. With a `count` of None, the result is the only output."""
    if count is None:
        return (result,)
    if not hasattr(result, "__len__") or isinstance(result, str | bytes | dict):
        raise TypeError(f"num_outputs is {count}, so a tuple or list is expected, not {type(result).__name__}.")
    if len(result) != count:
        raise ValueError(f"num_outputs is {count}, but {len(result)} value(s) were returned. Make them agree.")
    return [result[index] for index in range(count)]


def is_given_away(holder: Sequence[Any], *path: int) -> bool:
    """Whether `holder[i][j]...` is a large array that nothing else leads to, so that the user cannot change it."""
    if sys.getrefcount(holder[path[0]]) != _HELD_ONCE:
        return False
    value = holder[path[0]]
    if len(path) > 1:
        return type(value) in (tuple, list) and path[1] < len(value) and is_given_away(value, *path[1:])
    is_plain = type(value) is np.ndarray and value.flags.owndata and not value.dtype.hasobject
    return is_plain and value.nbytes >= _WORTH_KEEPING and not weakref.getweakrefcount(value)


def copy_sample(
    value: Any, lane: Lane, stream: Any = None, copy_array: Callable[[np.ndarray], np.ndarray] = np.copy
) -> np.ndarray | Batch:
    """A sample for `view_batch` that stays as it is, whatever the user's code then does with its own memory."""
    view = _view(value, lane, stream)
    if isinstance(view, np.ndarray):
        return copy_array(view)
    if view.gpu is None or lane.gpu is None:
        return host_copy(view)
    copy = copy_batch(lane, view, to_gpu=True)
    lane.flush()
    lane.gpu.synchronize(lane.stream_handle)
    return copy


def host_view(value: Any) -> np.ndarray:
    """The sample as an array, in its own memory where it has any."""
    view = value if type(value) is np.ndarray else _view(value, None, None)
    if isinstance(view, Batch) and view.gpu is not None:
        raise TypeError(NEEDED_ON_CPU)
    return view.sample(0) if isinstance(view, Batch) else view


def host_sample(value: Any) -> np.ndarray:
    """A C-contiguous array in the machine's byte order."""
    view = host_view(value)
    return np.asarray(view, view.dtype.newbyteorder("="), order="C")


def view_batch(data: Any, lane: Lane | None = None, stream: Any = None, marks_read_only: bool = False) -> Batch:
    """Takes a list of samples, a TensorList, or an array whose first dimension counts the samples.

    Work on `lane` will see GPU data as `stream` leaves it, or by default as its library's current stream does.
    `marks_read_only` is for a batch that will be lent on as it is.
    """
    if hasattr(data, "is_dense_tensor"):
        return batch_of(data)
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.dtype == object and data.ndim):
        views = [_view(sample, lane, stream) for sample in data]
        batch = _joined(views)
    else:
        views = [_view(data, lane, stream)]
        batch = _split(views[0])
    return dlpack.marked_read_only(batch) if marks_read_only and any(map(_is_read_only, views)) else batch


def _is_read_only(view: np.ndarray | Batch) -> bool:
    """An array that is not contiguous is copied."""
    return (
        dlpack.is_read_only(view) if isinstance(view, Batch) else view.flags.c_contiguous and not view.flags.writeable
    )


def _split(whole: np.ndarray | Batch) -> Batch:
    if not whole.ndim:
        raise ValueError("a batch is expected, and this is a single number. Give a list of samples, or batch=False.")
    if not isinstance(whole, Batch):
        return Batch.from_dense(whole)
    shape = tuple(whole.shapes[0].tolist())
    addresses = np.empty(shape[0], np.int64)
    _native.space_evenly(addresses, whole.addresses.item(0), math.prod(shape[1:]) * whole.itemsize)
    return Batch(addresses, uniform_shapes(shape), whole.dtype, whole.layout[1:], whole.gpu, whole.owners)


def _joined(views: list[Any]) -> Batch:
    if not views:
        return Batch.from_dense(np.empty((0, 0), np.uint8))
    if not any(isinstance(view, Batch) for view in views):
        return Batch.from_samples(views)
    parts = [view if isinstance(view, Batch) else Batch.from_samples([view]) for view in views]
    first = parts[0]
    for index, part in enumerate(parts):
        if (part.dtype, part.ndim, part.gpu) != (first.dtype, first.ndim, first.gpu):
            raise ValueError(
                "the samples of a batch must share a type, a number of dimensions and a device, but sample 0 is "
                f"{_describe(first)} and sample {index} is {_describe(part)}."
            )
    addresses, shapes = np.concatenate([p.addresses for p in parts]), np.concatenate([p.shapes for p in parts])
    return Batch(addresses, shapes, first.dtype, first.layout, first.gpu, (parts,))


def _describe(sample: Batch) -> str:
    place = "the CPU" if sample.gpu is None else f"GPU {sample.gpu}"
    return f"{numpy_dtype(sample.dtype)} {tuple(sample.shapes[0].tolist())} on {place}"


def _view(value: Any, lane: Lane | None, stream: Any) -> np.ndarray | Batch:
    """A host array, or a batch of one sample."""
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    if isinstance(value, Batch):
        return value
    if isinstance(value, BatchHolder) and not hasattr(value, "is_dense_tensor"):
        return batch_of(value)
    if lane is not None and stream is None and (batch := _from_torch_on_gpu(value, lane)):
        return batch
    if type(value).__name__ == "PyCapsule":
        return _from_foreign(dlpack.from_capsule(value))
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value.detach() if hasattr(value, "detach") else value, lane, stream)
    if hasattr(value, "__cuda_array_interface__"):
        return _from_cuda_interface(value, lane, stream)
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8)
    try:
        return _from_numbers(value)
    except (TypeError, ValueError):
        raise TypeError(
            f"a sample must be an array, a tensor, bytes or numbers, not {value!r:.60}. "
            "If that is several outputs, say how many with num_outputs."
        ) from None


def _from_numbers(value: Any) -> np.ndarray:
    """Python's floats become float32. Its integers become int64, so that the type does not follow the value."""
    array = np.asarray(value)
    dali_dtype(array.dtype)
    is_typed = hasattr(value, "__array_interface__") or hasattr(value, "__array__") or _holds_arrays(value)
    return array.astype(np.float32) if array.dtype.kind == "f" and not is_typed else array


def _holds_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(hasattr(item, "dtype") for item in value)


def _from_torch_on_gpu(value: Any, lane: Lane) -> Batch | None:
    """A dense tensor on the lane's GPU. torch's own `__dlpack__` takes longer than many an operator."""
    torch = sys.modules.get("torch")
    if not (torch and lane.gpu and type(value) is torch.Tensor and value.is_cuda and value.layout is torch.strided):
        return None
    if value.get_device() != lane.gpu.number or not value.is_contiguous() or value.is_neg() or value.is_conj():
        return None
    lane.stream.follow(torch.cuda.current_stream(lane.gpu.number).cuda_stream).run_here()
    return dlpack.from_capsule(torch.utils.dlpack.to_dlpack(value.detach())).as_batch()


def _from_dlpack(value: Any, lane: Lane | None, stream: Any) -> np.ndarray | Batch:
    kind, number = dlpack.device_holding(value)
    if kind not in (dlpack.CUDA, dlpack.CUDA_MANAGED):
        return _from_foreign(dlpack.from_array(value))
    if lane is None:
        raise TypeError(NEEDED_ON_CPU)
    gpu, consumer = driver.get_gpu(number), lane.stream_handle if lane.gpu else _DEFAULT_STREAM
    if stream is not None:
        gpu.synchronize(stream_handle(stream))
    with gpu.current():  # torch exports only from the thread's own device
        foreign = dlpack.from_array(value, stream=consumer)
        if foreign.strides is not None and (pack := getattr(value, "contiguous", None) or getattr(value, "copy", None)):
            foreign = dlpack.from_array(pack(), stream=consumer)
    return _from_foreign(foreign)


def _from_cuda_interface(value: Any, lane: Lane | None, stream: Any) -> np.ndarray | Batch:
    if lane is None:
        raise TypeError(NEEDED_ON_CPU)
    interface, gpu = value.__cuda_array_interface__, lane.gpu or driver.get_gpu(driver.current_device())
    gpu.synchronize(stream_handle(interface.get("stream") if stream is None else stream))
    element, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    steps = [stride // element.itemsize for stride in interface.get("strides") or ()]
    strides = None if dlpack.is_c_order(list(shape), steps) else tuple(steps)
    address, is_read_only = interface["data"]
    foreign = dlpack.Foreign(address or 0, shape, strides, dali_dtype(element), gpu.number, value, is_read_only)
    return _from_foreign(foreign)


def _from_foreign(foreign: dlpack.Foreign) -> np.ndarray | Batch:
    address, shape, strides, dtype, gpu, owner, is_read_only = foreign
    if gpu is None:
        array = _strided_host_array(address, shape, strides, dtype, owner)
        array.flags.writeable = not is_read_only
        return array
    if strides is not None:
        raise ValueError("an array on the GPU must be C-contiguous. Make a contiguous copy of it first.")
    return foreign.as_batch()


def _strided_host_array(
    address: int, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: DALIDataType, owner: object
) -> np.ndarray:
    element = numpy_dtype(dtype)
    if strides is None:
        return host_array(address, shape, element, owner)
    first = host_array(address, (1,), np.dtype(f"u{element.itemsize}"), owner)
    return np.lib.stride_tricks.as_strided(first, shape, [step * element.itemsize for step in strides]).view(element)

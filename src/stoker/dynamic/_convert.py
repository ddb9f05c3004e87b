"""Making tensors and batches from other data, and from each other."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch as Samples
from stoker._data.batch import uniform_shapes
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._engine.dynamic.exposure import copy_of
from stoker._engine.dynamic.recording import Value
from stoker._graph.node import CallSite
from stoker.dynamic import _base, _batch, _calls, _tensor
from stoker.dynamic._context import workers
from stoker.dynamic._device import DeviceLike, gpu_number
from stoker.dynamic._foreign import take_in
from stoker.dynamic._types import type_id
from stoker.errors import StokerError
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._base import BatchView

D = TypeVar("D", bound="_base.Data")

_LISTS = (list, tuple)
_UNTYPED = (int, float, bool, *_LISTS)


def tensor(
    data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, pad: bool = False
) -> _tensor.Tensor:
    """A Tensor with a copy of the data. The arguments are those of `as_tensor`."""
    return _make_tensor(data, dtype, device, layout, pad, "ndd.tensor", copy=True)


def as_tensor(
    data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, pad: bool = False
) -> _tensor.Tensor:
    """A Tensor that shares the data's memory, unless it has to be converted, moved or made contiguous.

    Args:
        data: A Tensor, another library's array, numbers, or a Batch, whose samples become the first dimension.
        dtype, device, layout: What the result should have. By default, what the data has.
        pad: Fills a batch's samples out with zeros to one shape. Without it, shapes that differ are an error.
    """
    if type(data) is _batch.Batch and dtype is device is layout is None:  # as a training loop does at each step
        return joined(data, pad, "ndd.as_tensor")
    return _make_tensor(data, dtype, device, layout, pad, "ndd.as_tensor", copy=False)


def batch(tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None) -> _batch.Batch:
    """A Batch with a copy of the data. The arguments are those of `as_batch`."""
    return _make_batch(tensors, dtype, device, layout, "ndd.batch", copy=True)


def as_batch(tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None) -> _batch.Batch:
    """A Batch that shares the data's memory, unless it has to be converted, moved or made contiguous.

    Args:
        tensors: A Batch, a list of samples, or one array whose first dimension counts the samples.
        dtype, device, layout: What the result should have. By default, what the data has.
    """
    return _make_batch(tensors, dtype, device, layout, "ndd.as_batch", copy=False)


def wrap(value: Value, is_batch: bool) -> Any:
    return (_batch.Batch if is_batch else _tensor.Tensor)._of(value)


def is_batch(data: Any) -> bool:
    return isinstance(data, _batch.Batch | TensorListCPU | TensorListGPU)


def private(data: Any) -> _base.Data:
    """An operator's input, as it is now."""
    wrapped = _wrapped(data, None)
    if not wrapped._value.exposed:
        return wrapped
    # An array that was taken in just now has already waited for its producer.
    return wrapped._of(copy_of(wrapped._value, workers(), written=isinstance(data, BatchView | list | tuple)))


def joined(samples: _base.Data, pad: bool, spelling: str) -> _tensor.Tensor:
    """A batch as one tensor."""
    found = samples._computed()
    if not _native.is_dense(found.addresses, found.shapes, found.itemsize):
        if found.is_uniform:
            samples = samples._of(copy_of(samples._value, workers()))
        elif pad:
            samples = _calls.apply("pad", spelling, samples)
        else:
            problem = f"{found.describe_raggedness()}. Pass pad=True, or resize or crop them to one shape."
            raise CallSite.here(spelling).blame(ValueError(problem))
        found = samples._computed()
    dense_shape = found.dense_shape
    address = found.addresses[:1] if dense_shape[0] else np.zeros(1, np.int64)
    shape, layout = uniform_shapes((1, *dense_shape)), found.layout and f"N{found.layout}"
    whole = Samples(address, shape, found.dtype, layout, found.gpu, found.owners, holds_ids=found.holds_ids)
    return _tensor.Tensor._of(samples._value.view(whole))


class Blamed:
    """Adds the user's line to an error about their data. A class, since contextlib's frames would hide that line."""

    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, OverflowError | BufferError):
            error = ValueError(error)
        if isinstance(error, TypeError | ValueError) and not isinstance(error, StokerError):
            raise CallSite.here(self._spelling).blame(error) from None


def unpickled(samples: list[np.ndarray], dtype: DALIDataType, layout: str, gpu: int | None, is_batch: bool) -> Any:
    stored = as_batch(samples, None if samples else dtype, None, layout)._computed().replace(dtype=dtype)
    data = wrap(Value(stored, len(stored), None), is_batch)
    return data if gpu is None else data.gpu(gpu)


def _make_tensor(
    data: Any, dtype: Any, device: DeviceLike, layout: str | None, pad: bool, spelling: str, copy: bool
) -> _tensor.Tensor:
    with Blamed(spelling):
        wanted = None if dtype is None else type_id(dtype)
        found = _wrapped(data, wanted, pad)
        result = joined(found, pad, spelling) if found._is_batch else _tensor.Tensor._of(found._value)
        return _adjusted(result, wanted, device, layout, spelling, found._value if copy else None)


def _make_batch(
    data: Any, dtype: Any, device: DeviceLike, layout: str | None, spelling: str, copy: bool
) -> _batch.Batch:
    with Blamed(spelling):
        wanted = None if dtype is None else type_id(dtype)
        is_array = any(hasattr(data, name) for name in ("__array__", "__dlpack__", "__cuda_array_interface__"))
        if isinstance(data, Iterable) and not is_array and not is_batch(data):
            items = map(_kept_apart, data) if copy and not isinstance(data, list | tuple) else data
            result = _gathered(list(items), wanted, device, layout)
        else:
            found = _wrapped(data, wanted)
            result = found if type(found) is _batch.Batch else _batch.Batch._of(_as_samples(found))
        return _adjusted(result, wanted, device, layout, spelling, result._value if copy else None)


def _kept_apart(item: Any) -> Any:
    """A generator may fill the same array for its next item."""
    if isinstance(item, _base.Data) or not hasattr(item, "__dlpack__"):
        return item
    return _tensor.Tensor._of(copy_of(take_in(item), workers()))


def _wrapped(data: Any, dtype: DALIDataType | None, pad: bool = False) -> _base.Data:
    if isinstance(data, _base.Data):
        return data
    if isinstance(data, list | tuple) and _holds_tensors(data, pad):
        if any(map(is_batch, data)):
            raise TypeError("a list or tuple of batches is not a tensor. Unpack it, as in ndd.stack(*batches).")
        samples = _gathered(list(data), dtype, None, None)
        if not (pad or samples._computed().is_uniform):
            raise ValueError(
                f"a list is taken as one tensor, but {samples._computed().describe_raggedness()}. "
                "Make a batch of it with ndd.batch, or a tensor with ndd.tensor(..., pad=True)."
            )
        whole = joined(samples, pad, "ndd.as_tensor")
        return _tensor.Tensor._of(whole._value.view(whole._computed().replace(layout="")))
    return wrap(take_in(data, dtype), is_batch(data))


def _holds_tensors(items: list[Any] | tuple[Any, ...], pad: bool) -> bool:
    kinds = set(map(type, items))
    return any(
        hasattr(kind, "__dlpack__") or issubclass(kind, _base.Data | bytes) or (pad and kind in _LISTS)
        for kind in kinds
    )


def _as_samples(data: _base.Data) -> Value:
    """Splits a tensor along its first dimension."""
    if data._is_batch:
        return data._value
    whole = data._computed()
    if not whole.ndim:
        raise ValueError("a lone number has no samples. Put it in a list, or use Batch.broadcast.")
    count, shape = int(whole.shapes[0, 0]), whole.shapes[:, 1:]
    addresses = whole.addresses[0] + np.arange(count) * int(shape.prod()) * whole.itemsize
    shapes = shape.repeat(count, axis=0)
    return data._value.view(whole.replace(addresses=addresses, shapes=shapes, layout=whole.layout[1:], sources=None))


def _gathered(items: list[Any], dtype: DALIDataType | None, device: DeviceLike, layout: str | None) -> _batch.Batch:
    """A batch of the items, each in its own memory."""
    if not items:
        if dtype is None:
            raise ValueError("an empty batch has no type to go by. Give 'dtype'.")
        nothing = Samples(np.empty(0, np.int64), np.empty((0, len(layout or "")), np.int64), dtype)
        return _batch.Batch._of(Value(nothing, 0, None))
    if all(type(item) in (int, float, bool) for item in items):
        return _batch.Batch._of(_as_samples(_wrapped(items, dtype)))
    if any(map(is_batch, items)):
        raise TypeError("a batch cannot hold batches. Pass their samples, as in [*first, *second].")
    tensors = [_wrapped(item, dtype) for item in items]
    if dtype is None and any(type(item) in _UNTYPED for item in items):
        tensors = _with_one_type(items, tensors)
    gpu = gpu_number(device, tensors[0]._value.gpu)
    if len({data._value.gpu for data in tensors}) > 1:
        tensors = [data.cpu() if gpu is None else data.gpu(gpu) for data in tensors]
    if dtype is not None and len({data._computed().dtype for data in tensors}) > 1:
        tensors = [_adjusted(data, dtype, None, None, "ndd.as_batch", None) for data in tensors]
    parts = [data._computed() for data in tensors]
    first, named = parts[0], layout or next((part.layout for part in parts if part.layout), "")
    for index, part in enumerate(parts):
        if (part.dtype, part.ndim) != (first.dtype, first.ndim) or (not layout and part.layout not in ("", named)):
            raise ValueError(
                "the samples of a batch must share a type, a number of dimensions and a layout, but sample 0 is "
                f"{_describe(first)} and sample {index} is {_describe(part)}."
                + " Give 'dtype' to convert them."
                * (part.dtype != first.dtype)
            )
    addresses = np.concatenate([part.addresses for part in parts])
    shapes = np.concatenate([part.shapes for part in parts])
    owners = tuple({id(owner): owner for part in parts for owner in part.owners}.values())
    samples = Samples(addresses, shapes, first.dtype, "" if layout else named, first.gpu, owners)
    samples.holds_ids = any(part.holds_ids for part in parts)
    if any(part.sources for part in parts):
        samples.sources = lambda index: parts[index].source(0)
    memories = tuple({memory: None for data in tensors for memory in data._value.memories})
    return _batch.Batch._of(Value(samples, len(parts), tensors[0]._value.gpu, memories))


def _with_one_type(items: list[Any], tensors: list[_base.Data]) -> list[_base.Data]:
    """Python's numbers take the type of the arrays among the items, or else the widest that any of them needs."""
    parts = [data._computed() for data in tensors]
    if len({part.dtype for part in parts}) == 1:
        return tensors

    def kind(part: Samples) -> int:
        return {"b": 0, "i": 1, "u": 1}.get(numpy_dtype(part.dtype).kind, 2)

    typed = [part for item, part in zip(items, parts, strict=True) if type(item) not in _UNTYPED]
    chosen = max(typed or parts, key=lambda part: (part.volumes[0] > 0, kind(part), part.itemsize))
    return [
        _wrapped(item, chosen.dtype)
        if type(item) in _UNTYPED and (kind(part) <= kind(chosen) or not part.volumes[0])
        else data
        for item, data, part in zip(items, tensors, parts, strict=True)
    ]


def _describe(part: Samples) -> str:
    return f"{part.dtype.name} {tuple(part.shapes[0].tolist())} {part.layout}".rstrip()


def _adjusted(
    data: D, dtype: DALIDataType | None, device: DeviceLike, layout: str | None, spelling: str, unshared: Value | None
) -> D:
    """The result shares no memory with `unshared`."""
    if layout is not None and layout != (data.layout or ""):
        if not isinstance(layout, str):
            raise TypeError(f"'layout' must be a string such as 'HWC', not {layout!r:.60}.")
        if layout and len(layout) != data.ndim:
            raise ValueError(f"the layout {layout!r} does not fit {data.ndim} dimensions.")
        data = data._of(data._value.view(data._computed().replace(layout=layout)))
    if dtype is not None and dtype != data._computed().dtype:
        data = _calls.apply("cast", spelling, data, dtype=dtype)
    if device is not None:
        data = data.to_device(device)
    if unshared is not None and data._value.memories[0] in unshared.memories:
        data = data._of(copy_of(data._value, workers()))
    return data

"""Making tensors and batches from other data, and from each other."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch as Samples
from stoker._data.batch import uniform_shapes
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._engine.dynamic.exposure import copy_of
from stoker._engine.dynamic.recording import Value
from stoker._graph.node import CallSite
from stoker.dynamic._base import (
    PLAIN_KINDS,
    D,
    Data,
    applied,
    computed,
    copied,
    is_batched,
    value_of,
    with_layout,
    wrap,
)
from stoker.dynamic._context import workers
from stoker.dynamic._device import Device, DeviceLike, gpu_number
from stoker.dynamic._foreign import take_in
from stoker.dynamic._type_ids import type_id
from stoker.errors import StokerError
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._base import BatchView

_LISTS = (list, tuple)
_UNTYPED = (int, float, bool, *_LISTS)


def is_batch(data: Any) -> bool:
    return is_batched(data) or isinstance(data, TensorListCPU | TensorListGPU)


def private(data: Any) -> Data:
    """An operator's input, as it is now."""
    wrapped = _wrapped(data, None)
    if not value_of(wrapped).exposed:
        return wrapped
    # An array that was taken in just now has already waited for its producer.
    return copied(wrapped, written=isinstance(data, BatchView | list | tuple))


def joined(samples: Data, pad: bool, spelling: str) -> Any:
    """A batch as one tensor."""
    found = computed(samples)
    if not _native.is_dense(found.addresses, found.shapes, found.itemsize):
        if found.is_uniform:
            samples = copied(samples)
        elif pad:
            samples = applied(samples, "pad", spelling)
        else:
            problem = f"{found.describe_raggedness()}. Pass pad=True, or resize or crop them to one shape."
            raise CallSite.here(spelling).blame(ValueError(problem))
        found = computed(samples)
    dense_shape = found.dense_shape
    address = found.addresses[:1] if dense_shape[0] else np.zeros(1, np.int64)
    shape, layout = uniform_shapes((1, *dense_shape)), found.layout and f"N{found.layout}"
    whole = Samples(address, shape, found.dtype, layout, found.gpu, found.owners, holds_ids=found.holds_ids)
    return wrap(value_of(samples).view(whole), False)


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
    made = make_batch(samples, None if samples else dtype, None, layout, "ndd.as_batch", copy=False)
    stored = computed(made).replace(dtype=dtype)
    data = wrap(Value(stored, len(stored), None), is_batch)
    return data if gpu is None else data.gpu(gpu)


def make_tensor(
    data: Any,
    dtype: Any,
    device: DeviceLike = None,
    layout: str | None = None,
    pad: bool = False,
    *,
    spelling: str,
    copy: bool,
) -> Any:
    with Blamed(spelling):
        wanted = None if dtype is None else type_id(dtype)
        found = _wrapped(data, wanted, pad)
        result = joined(found, pad, spelling) if is_batched(found) else wrap(value_of(found), False)
        return _adjusted(result, wanted, device, layout, spelling, value_of(found) if copy else None)


def make_batch(data: Any, dtype: Any, device: DeviceLike, layout: str | None, spelling: str, copy: bool) -> Any:
    with Blamed(spelling):
        wanted = None if dtype is None else type_id(dtype)
        is_array = any(hasattr(data, name) for name in ("__array__", "__dlpack__", "__cuda_array_interface__"))
        if isinstance(data, Iterable) and not is_array and not is_batch(data):
            items = map(_kept_apart, data) if copy and not isinstance(data, list | tuple) else data
            result = _gathered(list(items), wanted, device, layout)
        else:
            found = _wrapped(data, wanted)
            result = found if type(found) is PLAIN_KINDS[True] else wrap(_as_samples(found), True)
        return _adjusted(result, wanted, device, layout, spelling, value_of(result) if copy else None)


def _kept_apart(item: Any) -> Any:
    """A generator may fill the same array for its next item."""
    if isinstance(item, Data) or not hasattr(item, "__dlpack__"):
        return item
    return wrap(copy_of(take_in(item), workers()), False)


def _wrapped(data: Any, dtype: DALIDataType | None, pad: bool = False) -> Data:
    if isinstance(data, Data):
        return data
    if isinstance(data, list | tuple) and _holds_tensors(data, pad):
        if any(map(is_batch, data)):
            raise TypeError("a list or tuple of batches is not a tensor. Unpack it, as in ndd.stack(*batches).")
        samples = _gathered(list(data), dtype, None, None)
        if not (pad or computed(samples).is_uniform):
            raise ValueError(
                f"a list is taken as one tensor, but {computed(samples).describe_raggedness()}. "
                "Make a batch of it with ndd.batch, or a tensor with ndd.tensor(..., pad=True)."
            )
        whole = joined(samples, pad, "ndd.as_tensor")
        return with_layout(whole, "")
    return wrap(take_in(data, dtype), is_batch(data))


def _holds_tensors(items: list[Any] | tuple[Any, ...], pad: bool) -> bool:
    kinds = set(map(type, items))
    return any(
        hasattr(kind, "__dlpack__") or issubclass(kind, Data | bytes) or (pad and kind in _LISTS) for kind in kinds
    )


def _as_samples(data: Data) -> Value:
    """Splits a tensor along its first dimension."""
    if is_batched(data):
        return value_of(data)
    whole = computed(data)
    if not whole.ndim:
        raise ValueError("a lone number has no samples. Put it in a list, or use Batch.broadcast.")
    count, shape = int(whole.shapes[0, 0]), whole.shapes[:, 1:]
    addresses = whole.addresses[0] + np.arange(count) * int(shape.prod()) * whole.itemsize
    shapes = shape.repeat(count, axis=0)
    return value_of(data).view(whole.replace(addresses=addresses, shapes=shapes, layout=whole.layout[1:], sources=None))


def _gathered(items: list[Any], dtype: DALIDataType | None, device: DeviceLike, layout: str | None) -> Any:
    """A batch of the items, each in its own memory."""
    if not items:
        if dtype is None:
            raise ValueError("an empty batch has no type to go by. Give 'dtype'.")
        nothing = Samples(np.empty(0, np.int64), np.empty((0, len(layout or "")), np.int64), dtype)
        return wrap(Value(nothing, 0, None), True)
    if all(type(item) in (int, float, bool) for item in items):
        return wrap(_as_samples(_wrapped(items, dtype)), True)
    if any(map(is_batch, items)):
        raise TypeError("a batch cannot hold batches. Pass their samples, as in [*first, *second].")
    tensors = [_wrapped(item, dtype) for item in items]
    if dtype is None and any(type(item) in _UNTYPED for item in items):
        tensors = _with_one_type(items, tensors)
    gpu = gpu_number(device, value_of(tensors[0]).gpu)
    if len({value_of(data).gpu for data in tensors}) > 1:
        tensors = [data.to_device("cpu" if gpu is None else Device("gpu", gpu)) for data in tensors]
    if dtype is not None and len({computed(data).dtype for data in tensors}) > 1:
        tensors = [_adjusted(data, dtype, None, None, "ndd.as_batch", None) for data in tensors]
    parts = [computed(data) for data in tensors]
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
    memories = tuple({memory: None for data in tensors for memory in value_of(data).memories})
    return wrap(Value(samples, len(parts), value_of(tensors[0]).gpu, memories), True)


def _with_one_type(items: list[Any], tensors: list[Data]) -> list[Data]:
    """Python's numbers take the type of the arrays among the items, or else the widest that any of them needs."""
    parts = [computed(data) for data in tensors]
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
    if layout is not None and layout != computed(data).layout:
        if not isinstance(layout, str):
            raise TypeError(f"'layout' must be a string such as 'HWC', not {layout!r:.60}.")
        if layout and len(layout) != computed(data).ndim:
            raise ValueError(f"the layout {layout!r} does not fit {computed(data).ndim} dimensions.")
        data = with_layout(data, layout)
    if dtype is not None and dtype != computed(data).dtype:
        data = applied(data, "cast", spelling, dtype=dtype)
    if device is not None:
        data = data.to_device(device)
    if unshared is not None and value_of(data).memories[0] in unshared.memories:
        data = copied(data)
    return data

"""One tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from stoker._data import dlpack
from stoker._engine.dynamic.exposure import expose
from stoker._graph.constants import ENUM_TYPES
from stoker._graph.expressions import subscript
from stoker.dynamic import _convert
from stoker.dynamic._base import PLAIN_KINDS, computed, copied, on_host
from stoker.dynamic._context import workers
from stoker.dynamic._device import DeviceLike
from stoker.dynamic._methods import LazyData
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors import TensorCPU, TensorGPU
from stoker.tensors._tensors import wrap_tensor

_OPERATORS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
}
"""What NumPy calls for each of Python's operators when an array is on its left."""


class Tensor(LazyData, is_batch=False):
    """An array on the CPU or a GPU, which may not be computed yet. Make one with `ndd.tensor` or `ndd.as_tensor`."""

    def __init__(
        self, data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, *, copy: bool = False
    ) -> None:
        self._value = (tensor if copy else as_tensor)(data, dtype, device, layout)._value

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(computed(self).shapes[0].tolist())

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return computed(self).itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def item(self) -> Any:
        """Its only element, as a Python value."""
        if self.size != 1:
            raise InvalidValue(f"A tensor of shape {self.shape} is not one value. Index it first.")
        batch = on_host(self)
        item = batch.sample(0).item()
        return next((kind(item) for kind, dtype in ENUM_TYPES.items() if dtype == batch.dtype), item)

    def torch(self, copy: bool = False) -> Any:
        """A torch.Tensor in the same memory, or in a copy. It is complete, so any stream may use it."""
        import torch

        return torch.from_dlpack((copied(self) if copy else self)._exported())

    def __getitem__(self, ranges: Any) -> Any:
        """Indexes as NumPy does, with integers, slices and `...`. The result is a copy."""
        return subscript(self, ranges)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise InvalidType("A tensor with no dimensions has nothing to iterate over. Use .item().")
        return iter(_convert.make_batch(self, None, None, None, "ndd.as_batch", copy=False))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.size != 1:
            raise InvalidType(f"A tensor of shape {self.shape} is not an integer.")
        return operator.index(self.item())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        batch = computed(self)
        if batch.gpu is not None:
            raise InvalidType("This tensor is on the GPU. Call .cpu() before handing it to NumPy.")
        return np.array((batch if copy else expose(self._value, workers())).sample(0), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        """NumPy takes a CPU tensor as an array. It cannot read a GPU's, so `array * tensor` is then our own work."""
        if self._value.gpu is not None and method == "__call__" and ufunc in _OPERATORS and not options:
            return _OPERATORS[ufunc](*map(as_tensor, inputs))
        if "out" in options:
            options["out"] = tuple(map(_for_numpy, options["out"]))
        if "where" in options:
            options["where"] = _for_numpy(options["where"])
        return getattr(ufunc, method)(*map(_for_numpy, inputs), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(computed(self).gpu)

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        """The data is complete, so there is nothing for `stream` to wait for."""
        return self._exported().__dlpack__(stream, **options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._value.gpu is None or computed(self).gpu is None:
            raise AttributeError("This tensor is in host memory, so it has no __cuda_array_interface__.")
        return cast(TensorGPU, self._exported()).__cuda_array_interface__

    def __repr__(self) -> str:
        return self._describe(1, f"shape={self.shape}")

    def _exported(self) -> TensorCPU | TensorGPU:
        return wrap_tensor(expose(self._value, workers()))


def tensor(
    data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, pad: bool = False
) -> Tensor:
    """A Tensor with a copy of the data. The arguments are those of `as_tensor`."""
    return _convert.make_tensor(data, dtype, device, layout, pad, spelling="ndd.tensor", copy=True)


def as_tensor(
    data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, pad: bool = False
) -> Tensor:
    """A Tensor that shares the data's memory, unless it has to be converted, moved or made contiguous.

    Args:
        data: A Tensor, another library's array, numbers, or a Batch, whose samples become the first dimension.
        dtype, device, layout: What the result should have. By default, what the data has.
        pad: Fills a batch's samples out with zeros to one shape. Without it, shapes that differ are an error.
    """
    if type(data) is PLAIN_KINDS[True] and dtype is device is layout is None:  # as a training loop does at each step
        return _convert.joined(data, pad, "ndd.as_tensor")
    return _convert.make_tensor(data, dtype, device, layout, pad, spelling="ndd.as_tensor", copy=False)


def _for_numpy(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Tensor) else value

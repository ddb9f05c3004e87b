"""One tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._engine.dynamic.exposure import copy_of, expose
from stoker._graph.constants import ENUM_TYPES
from stoker._graph.expressions import subscript
from stoker.dynamic import _convert
from stoker.dynamic._base import Data
from stoker.dynamic._context import workers
from stoker.dynamic._device import DeviceLike
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors import TensorCPU, TensorGPU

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


class Tensor(Data):
    """An array on the CPU or a GPU, which may not be computed yet. Make one with `ndd.tensor` or `ndd.as_tensor`."""

    _is_batch = False

    def __init__(
        self, data: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None, *, copy: bool = False
    ) -> None:
        self._value = (_convert.tensor if copy else _convert.as_tensor)(data, dtype, device, layout)._value

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._computed().shapes[0].tolist())

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self._computed().itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def item(self) -> Any:
        """Its only element, as a Python value."""
        if self.size != 1:
            raise InvalidValue(f"A tensor of shape {self.shape} is not one value. Index it first.")
        batch = self._on_host()
        item = batch.sample(0).item()
        return next((kind(item) for kind, dtype in ENUM_TYPES.items() if dtype == batch.dtype), item)

    def torch(self, copy: bool = False) -> Any:
        """A torch.Tensor in the same memory, or in a copy. It is complete, so any stream may use it."""
        import torch

        return torch.from_dlpack((self._of(copy_of(self._value, workers())) if copy else self)._exported())

    def __getitem__(self, ranges: Any) -> Any:
        """Indexes as NumPy does, with integers, slices and `...`. The result is a copy."""
        return subscript(self, ranges)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.ndim:
            raise InvalidType("A tensor with no dimensions has nothing to iterate over. Use .item().")
        return iter(_convert.as_batch(self))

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
        batch = self._computed()
        if batch.gpu is not None:
            raise InvalidType("This tensor is on the GPU. Call .cpu() before handing it to NumPy.")
        return np.array((batch if copy else expose(self._value, workers())).sample(0), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        """NumPy takes a CPU tensor as an array. It cannot read a GPU's, so `array * tensor` is then our own work."""
        if self._value.gpu is not None and method == "__call__" and ufunc in _OPERATORS and not options:
            return _OPERATORS[ufunc](*map(_convert.as_tensor, inputs))
        if "out" in options:
            options["out"] = tuple(map(_for_numpy, options["out"]))
        if "where" in options:
            options["where"] = _for_numpy(options["where"])
        return getattr(ufunc, method)(*map(_for_numpy, inputs), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._computed().gpu)

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        """The data is complete, so there is nothing for `stream` to wait for."""
        return self._exported().__dlpack__(stream, **options)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._value.gpu is None or self._computed().gpu is None:
            raise AttributeError("This tensor is in host memory, so it has no __cuda_array_interface__.")
        return TensorGPU._wrap(expose(self._value, workers())).__cuda_array_interface__

    def __repr__(self) -> str:
        return self._describe(1, f"shape={self.shape}")

    def _exported(self) -> TensorCPU | TensorGPU:
        batch = expose(self._value, workers())
        return TensorCPU._wrap(batch) if batch.gpu is None else TensorGPU._wrap(batch)


def _for_numpy(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Tensor) else value

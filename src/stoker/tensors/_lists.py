"""Batches of tensors, whose shapes may differ."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Self, TypeVar

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.export import host_copy
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors._base import BatchView, GpuView, new_view
from stoker.tensors._sources import copy_to_gpu, empty_batch, is_capsule, packed_copy, view_on_cpu, view_on_gpu
from stoker.tensors._tensors import TensorCPU, TensorGPU, export_dlpack, only_one

T = TypeVar("T", TensorCPU, TensorGPU)


class _TensorList(BatchView, Generic[T]):
    _tensor: type[T]

    @classmethod
    def broadcast(cls, tensor: T, count: int, /) -> Self:
        """A batch in which every sample is `tensor`, without a copy."""
        if not isinstance(tensor, cls._tensor):
            raise InvalidType(f"{cls.__name__}.broadcast takes a {cls._tensor.__name__}, not {type(tensor).__name__}.")
        return new_view(cls, tensor._batch.select(np.zeros(count, np.int64)))

    def reset(self) -> None:
        """Lets go of the samples, and leaves the list empty."""
        self._batch = empty_batch()

    def __len__(self) -> int:
        return len(self._batch)

    def __getitem__(self, index: int) -> T:
        """One sample, without a copy."""
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no sample {index} in a batch of {len(self)}.")
        return new_view(self._tensor, self._batch.select(np.array([index % len(self)])))

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(len(self)))

    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def is_dense_tensor(self) -> bool:
        """Whether `as_tensor` can view the batch as one tensor."""
        return not len(self) or (self._batch.is_uniform and self._batch.is_contiguous)

    def as_tensor(self) -> T:
        """The whole batch as one tensor, whose first dimension counts the samples."""
        return self._as_one(self._uniform().dense_shape, self.layout() and f"N{self.layout()}")

    def as_reshaped_tensor(self, shape: Sequence[int], /) -> T:
        """All the elements as one tensor of this shape. The samples' own shapes may differ."""
        extents, count = tuple(map(operator.index, shape)), int(self._batch.volumes.sum())
        if math.prod(extents) != count or min(extents, default=0) < 0:
            raise InvalidValue(f"The batch has {count} elements, which do not make the shape {extents}.")
        return self._as_one(extents, "")

    def _as_one(self, shape: tuple[int, ...], layout: str) -> T:
        batch = self._batch if self._batch.is_contiguous else packed_copy(self._batch)
        address = batch.addresses[:1] if len(batch) else np.zeros(1, np.int64)
        return new_view(
            self._tensor, Batch(address, np.array([shape], np.int64), batch.dtype, layout, batch.gpu, batch.owners)
        )

    def as_cpu(self) -> TensorListCPU:
        """The batch in host memory: itself, or a copy."""
        if isinstance(self, TensorListCPU):
            return self
        return new_view(TensorListCPU, host_copy(self._batch) if len(self) else self._batch.replace(gpu=None))

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._batch.gpu)

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        """Exports `as_tensor()`."""
        is_copy = not self._uniform().is_contiguous
        if is_copy and options.get("copy") is False:
            raise BufferError("The samples lie apart in memory, so they cannot be one tensor without a copy.")
        return export_dlpack(self.as_tensor()._batch, is_copy, **options)

    def __repr__(self) -> str:
        shapes = self.shape()
        shown = ", ".join(map(str, shapes[:4])) + ", ..." * (len(shapes) > 4)
        layout = f', layout="{self.layout()}"' if self.layout() else ""
        return f"{type(self).__name__}(dtype={self.dtype}{layout}, num_samples={len(self)}, shape=[{shown}])"

    def __str__(self) -> str:
        """With the values of the first and last samples."""
        shown = [*range(len(self))] if len(self) <= 4 else [0, 1, None, -2, -1]
        rows = [
            "..."
            if index is None
            else np.array2string(np.asarray(self[index].as_cpu()), prefix="    ", edgeitems=2, threshold=50)
            for index in shown
        ]
        name, _, details = repr(self).partition("(")
        return f"{name}(" + "".join(f"\n    {row}," for row in rows) + f"\n    {details}"

    def _uniform(self) -> Batch:
        if self.dtype == DALIDataType.NO_TYPE:
            raise InvalidValue("The list is empty and has no type, so it is not a tensor.")
        if not self._batch.is_uniform:
            raise InvalidValue(
                f"The batch is not one tensor, because {self._batch.describe_raggedness()}. "
                "Resize or crop them to one size, or take them one at a time with [i]."
            )
        return self._batch


class TensorListCPU(_TensorList[TensorCPU]):
    """A batch in host memory."""

    _tensor = TensorCPU

    def __init__(
        self,
        object: Any = None,
        layout: str | None = None,
        contiguous: bool = True,
        *,
        is_pinned: bool = False,
        b: Any = None,
        tl: Any = None,
        list_of_tensors: Any = None,
    ) -> None:
        """Wraps another TensorListCPU, or an array or DLPack tensor whose first dimension counts the samples.

        A list of samples is copied into one block, unless `contiguous` is False. `b`, `tl` and `list_of_tensors` are
        other names for `object`. `is_pinned` has no effect.
        """
        data = only_one(object, b, tl, list_of_tensors)
        self._adopt(_batch_of(data, view_on_cpu, contiguous), layout)

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Sequence[Any], layout: str | None = None, contiguous: bool = False
    ) -> Self:
        """Wraps one tensor of any library for each sample."""
        return cls(list(list_of_objects), layout, contiguous)

    def _as_gpu(self) -> TensorListCPU | TensorListGPU:
        return wrap_batch(copy_to_gpu(self._batch))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """A copy, unless `copy` is False."""
        if copy is not False:
            return np.asarray(self.as_array(), dtype)
        if not self.is_dense_tensor():
            raise InvalidValue("The samples are not one block of memory, so they cannot be one array without a copy.")
        return np.array(self.as_tensor(), dtype=dtype, copy=False)

    def at(self, index: int) -> np.ndarray:
        """A copy of one sample, as a NumPy array. `np.asarray(batch[index])` is a view."""
        return np.array(self[index])

    def as_array(self) -> np.ndarray:
        """A copy of the whole batch, as one NumPy array. `np.from_dlpack(batch)` is a view."""
        array = self._uniform().dense()
        return array.copy() if self._batch.is_contiguous else array


class TensorListGPU(_TensorList[TensorGPU], GpuView):
    """A batch in GPU memory."""

    _tensor = TensorGPU

    def __init__(
        self,
        object: Any = None,
        layout: str | None = None,
        option: Any = None,
        *,
        contiguous: bool = True,
        stream: Any = None,
        device_id: int = -1,
        tl: Any = None,
        list_of_tensors: Any = None,
    ) -> None:
        """Like TensorListCPU, for DLPack tensors and objects with the CUDA array interface. By default it is empty.

        `option` is `contiguous` for a list, `stream` for a capsule, and otherwise `device_id`.
        """
        data = [] if object is tl is list_of_tensors is None else only_one(object, tl, list_of_tensors)
        if option is not None:
            if isinstance(data, list | tuple):
                contiguous = option
            elif is_capsule(data):
                stream = option
            else:
                device_id = option
        self._adopt(_batch_of(data, lambda data: view_on_gpu(data, stream, device_id), contiguous), layout)

    @classmethod
    def from_dlpack_list(
        cls, list_of_objects: Sequence[Any], layout: str | None = None, stream: Any = None, contiguous: bool = False
    ) -> Self:
        """Wraps one tensor of any library for each sample."""
        return cls(list(list_of_objects), layout, contiguous=contiguous, stream=stream)

    def at(self, index: int) -> TensorGPU:
        """The same as `[index]`."""
        return self[index]

    def as_array(self) -> np.ndarray:
        """A copy of the whole batch as one NumPy array."""
        return self.as_cpu()._uniform().dense()


def _batch_of(data: Any, view: Callable[[Any], Batch], contiguous: bool) -> Batch:
    if not isinstance(data, list | tuple):
        return view(data)
    if not data:
        return empty_batch()
    return packed_copy(view(data)) if contiguous else view(data)


def wrap_batch(batch: Batch) -> TensorListCPU | TensorListGPU:
    return new_view(TensorListCPU, batch) if batch.gpu is None else new_view(TensorListGPU, batch)

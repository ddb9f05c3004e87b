"""Batches of tensors, whose shapes may differ."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from stoker._data.batch import Batch
from stoker._device.export import host_copy
from stoker.errors import InvalidValue
from stoker.tensors._base import BatchView
from stoker.tensors._tensors import TensorCPU, TensorGPU

T = TypeVar("T", TensorCPU, TensorGPU)


class _TensorList(BatchView, Generic[T]):
    _tensor: type[T]

    def __len__(self) -> int:
        return len(self._batch)

    def __getitem__(self, index: int) -> T:
        """One sample, without a copy."""
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no sample {index} in a batch of {len(self)}.")
        return self._tensor._wrap(self._batch.select(np.array([index % len(self)])))

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(len(self)))

    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        return list(map(tuple, self._batch.shapes.tolist()))

    def is_dense_tensor(self) -> bool:
        """Whether `as_tensor` can view the batch as one tensor."""
        return self._batch.is_uniform and self._batch.is_contiguous

    def as_tensor(self) -> T:
        """The whole batch as one tensor, whose first dimension counts the samples."""
        batch = self._uniform()
        if not batch.is_contiguous:
            if batch.gpu is not None:
                raise InvalidValue(
                    "The samples lie apart in GPU memory, so they are not one tensor. Use copy_to_external."
                )
            batch = host_copy(batch)
        address = batch.addresses[:1] if len(batch) else np.zeros(1, np.int64)
        shape, layout = np.array([batch.dense_shape]), batch.layout and f"N{batch.layout}"
        return self._tensor._wrap(Batch(address, shape, batch.dtype, layout, batch.gpu, batch.owners))

    def as_cpu(self) -> TensorListCPU:
        """The batch in host memory: itself, or a copy."""
        return self if isinstance(self, TensorListCPU) else TensorListCPU._wrap(host_copy(self._batch))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.as_tensor().__dlpack_device__()

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        """Exports `as_tensor()`."""
        return self.as_tensor().__dlpack__(stream, **options)

    def __repr__(self) -> str:
        shapes = self.shape()
        shown = ", ".join(map(str, shapes[:4])) + ", ..." * (len(shapes) > 4)
        layout = f', layout="{self.layout()}"' if self.layout() else ""
        return f"{type(self).__name__}(dtype={self.dtype}{layout}, num_samples={len(self)}, shape=[{shown}])"

    def _uniform(self) -> Batch:
        if not self._batch.is_uniform:
            raise InvalidValue(
                f"The batch is not one tensor, because {self._batch.describe_raggedness()}. "
                "Resize or crop them to one size, or take them one at a time with [i]."
            )
        return self._batch


class TensorListCPU(_TensorList[TensorCPU]):
    """A batch in host memory."""

    _tensor = TensorCPU

    def __init__(self, b: Any, layout: str | None = "", is_pinned: bool = False) -> None:
        """Wraps an array whose first dimension counts the samples, or a list of samples. `is_pinned` has no effect."""
        self._batch = (
            Batch.from_samples(list(map(np.asarray, b)))
            if isinstance(b, list | tuple)
            else Batch.from_dense(np.asarray(b))
        )
        self.set_layout(layout)

    def at(self, index: int) -> np.ndarray:
        """One sample as a NumPy array, without a copy."""
        return np.asarray(self[index])

    def as_array(self) -> np.ndarray:
        """The whole batch as one NumPy array."""
        return self._uniform().dense()


class TensorListGPU(_TensorList[TensorGPU]):
    """A batch in GPU memory."""

    _tensor = TensorGPU

    def at(self, index: int) -> TensorGPU:
        """The same as `[index]`."""
        return self[index]

    def as_array(self) -> np.ndarray:
        """A copy of the whole batch as one NumPy array."""
        return self.as_cpu().as_array()

    def device_id(self) -> int | None:
        return self._batch.gpu


def wrap_batch(batch: Batch) -> TensorListCPU | TensorListGPU:
    return TensorListCPU._wrap(batch) if batch.gpu is None else TensorListGPU._wrap(batch)

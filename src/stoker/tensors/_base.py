"""What tensors and lists of tensors have in common: both are views of a batch."""

from typing import Any, Self, TypeVar

import numpy as np

from stoker._data.batch import Batch, BatchHolder
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.export import copy_out, mark_exported
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors._sources import packed_copy

View = TypeVar("View", bound="BatchView")


class BatchView(BatchHolder):
    def _adopt(self, batch: Batch, layout: str | None) -> None:
        self._batch = batch
        if layout:
            self.set_layout(layout)

    def _make_copy(self) -> Self:
        return new_view(type(self), packed_copy(self._batch))

    def __copy__(self) -> Self:
        return new_view(type(self), self._batch)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self._make_copy() if len(self._batch) else self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        """By value: a batch's addresses mean nothing in another process."""
        batch = self._batch
        if isinstance(self, GpuView):
            raise InvalidType(f"A {type(self).__name__} cannot be pickled. Call as_cpu() first.")
        samples = [batch.sample(index) for index in range(len(batch))]
        sources = [batch.source(index) for index in range(len(batch))]
        return _unpickle, (type(self), samples, sources, batch.ndim, batch.dtype, batch.layout)

    def _repr_html_(self) -> str | None:
        from stoker._display.notebook import batch_html

        return batch_html(type(self).__name__, self._batch)

    @property
    def dtype(self) -> DALIDataType:
        return self._batch.dtype

    def ndim(self) -> int:
        """The number of dimensions of a sample."""
        return self._batch.ndim

    def layout(self) -> str:
        """A letter for each dimension of a sample, such as "HWC"; or "" if they have no names."""
        return self._batch.layout

    def set_layout(self, layout: str | None) -> None:
        if layout and len(layout) != self.ndim():
            raise InvalidValue(f"The layout {layout!r} does not fit samples of {self.ndim()} dimensions.")
        self._batch = self._batch.replace(layout=layout or "")

    def reinterpret(self, new_type: DALIDataType) -> None:
        """Takes the same bytes as another type of the same size."""
        if (size := numpy_dtype(new_type).itemsize) != self._batch.itemsize:
            raise InvalidValue(
                f"{self.dtype} has {self._batch.itemsize} byte(s) and {new_type} has {size}, so one cannot be taken "
                "as the other. Use fn.cast to convert values."
            )
        self._batch = self._batch.replace(dtype=DALIDataType(new_type))

    def data_ptr(self) -> int:
        """The address of the first element."""
        if not len(self._batch):
            return 0
        if not self._batch.is_contiguous:
            raise InvalidValue("The samples lie apart in memory, so they have no one address. Use copy_to_external.")
        mark_exported(self._batch)
        return int(self._batch.addresses[0])

    def copy_to_external(
        self, ptr: Any, cuda_stream: Any = None, non_blocking: bool = False, use_copy_kernel: bool = False
    ) -> None:
        """Copies all the elements to the address `ptr`. `use_copy_kernel` has no effect."""
        if len(self._batch):
            copy_out(self._batch, ptr, cuda_stream, wait=not non_blocking)


class GpuView(BatchView):
    def device_id(self) -> int | None:
        return self._batch.gpu

    @property
    def stream(self) -> None:
        """None: the data is complete, so any stream may use it."""


def _unpickle(
    kind: type[BatchView], samples: list[np.ndarray], sources: list[str], ndim: int, dtype: DALIDataType, layout: str
) -> BatchView:
    if not samples:
        return new_view(kind, Batch(np.empty(0, np.int64), np.empty((0, ndim), np.int64), dtype, layout))
    batch = packed_copy(Batch.from_samples(samples, layout))
    return new_view(kind, batch.replace(dtype=dtype, sources=sources.__getitem__))


def new_view(kind: type[View], batch: Batch) -> View:
    view = kind.__new__(kind)
    view._batch = batch
    return view

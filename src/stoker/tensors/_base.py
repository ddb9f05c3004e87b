"""What tensors and lists of tensors have in common: both are views of a batch."""

from typing import Any, Self

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.export import copy_out, mark_exported


class BatchView:
    _batch: Batch

    @classmethod
    def _wrap(cls, batch: Batch) -> Self:
        view = cls.__new__(cls)
        view._batch = batch
        return view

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
            raise ValueError(f"The layout {layout!r} does not fit samples of {self.ndim()} dimensions.")
        self._batch = self._batch.replace(layout=layout or "")

    def data_ptr(self) -> int:
        if not self._batch.is_contiguous:
            raise ValueError("The samples lie apart in memory, so they have no one address. Use copy_to_external.")
        mark_exported(self._batch)
        return int(self._batch.addresses[0]) if len(self._batch) else 0

    def copy_to_external(
        self, ptr: Any, cuda_stream: Any = None, non_blocking: bool = False, use_copy_kernel: bool = False
    ) -> None:
        """Copies all the elements to the address `ptr`. `use_copy_kernel` has no effect."""
        copy_out(self._batch, ptr, cuda_stream, wait=not non_blocking)

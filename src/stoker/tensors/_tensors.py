"""Single tensors. Each is a batch of one sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.export import host_copy, mark_exported
from stoker.errors import InvalidType, InvalidValue
from stoker.tensors._base import BatchView, GpuView, new_view
from stoker.tensors._sources import copy_to_gpu, is_capsule, packed_copy, view_on_cpu, view_on_gpu


class _Tensor(BatchView):
    def shape(self) -> list[int]:
        return self._batch.shapes[0].tolist()

    def source_info(self) -> str:
        """Where the sample came from, such as its file; or "" if that is not known."""
        return self._batch.source(0)

    def get_property(self, key: str, /) -> str | None:
        """The "source_info" or the "layout", or None if the tensor has no such property."""
        return {"source_info": self.source_info(), "layout": self.layout()}.get(key) or None

    def squeeze(self, dim: int | None = None) -> bool:
        """Drops the dimensions of extent 1, or only `dim` if it is one. Says whether the shape changed."""
        shape, layout = self.shape(), self.layout()
        if dim is not None and not -len(shape) <= dim < len(shape):
            raise InvalidValue(f"There is no dimension {dim} in a tensor of {len(shape)} dimension(s).")
        dropped = range(len(shape)) if dim is None else [dim % len(shape)]
        kept = [axis for axis, extent in enumerate(shape) if extent != 1 or axis not in dropped]
        shapes = np.ascontiguousarray(self._batch.shapes[:, kept])
        self._batch = self._batch.replace(shapes=shapes, layout=layout and "".join(layout[axis] for axis in kept))
        return len(kept) < len(shape)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._batch.gpu)

    def __dlpack__(
        self,
        stream: int | None = None,
        *,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The data is complete, so there is nothing for `stream` to wait for."""
        return export_dlpack(self._batch, False, max_version, dl_device, copy)

    def __repr__(self) -> str:
        layout = f', layout="{self.layout()}"' if self.layout() else ""
        values = np.array2string(self.as_cpu()._batch.sample(0), prefix="    ", edgeitems=2, threshold=50)
        return f"{type(self).__name__}(\n    {values},\n    dtype={self.dtype}{layout}, shape={self.shape()})"

    def as_cpu(self) -> TensorCPU:
        """The tensor in host memory: itself, or a copy."""
        return self if isinstance(self, TensorCPU) else new_view(TensorCPU, host_copy(self._batch))


class TensorCPU(_Tensor):
    """A tensor in host memory. `np.asarray` and `torch.from_dlpack` view it without a copy."""

    def __init__(
        self, object: Any = None, layout: str | None = None, is_pinned: bool = False, *, b: Any = None
    ) -> None:
        """Wraps an array, a buffer or a DLPack tensor. `b` is another name for `object`. `is_pinned` has no effect."""
        self._adopt(view_on_cpu([only_one(object, b)]), layout)

    def _as_gpu(self) -> TensorCPU | TensorGPU:
        return wrap_tensor(copy_to_gpu(self._batch))

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self.dtype == DALIDataType.BFLOAT16:
            raise AttributeError("The array interface has no name for bfloat16.")  # NumPy goes on to __array__
        return dlpack.lent_array(self._batch).__array_interface__

    def __buffer__(self, flags: int) -> memoryview:
        """Python honours this from version 3.12."""
        return dlpack.lent_array(self._batch).data

    def __bytes__(self) -> bytes:
        return self._batch.sample(0).tobytes()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(dlpack.lent_array(self._batch), dtype=dtype, copy=copy)


class TensorGPU(_Tensor, GpuView):
    """A tensor in GPU memory. `torch.from_dlpack` and `cupy.asarray` view it without a copy, safely on any stream."""

    def __init__(self, object: Any, layout: str | None = None, stream: Any = None, *, device_id: int = -1) -> None:
        """Wraps a DLPack tensor or an object with the CUDA array interface, once it has been written.

        For all but a capsule, a whole number in the third place is `device_id`.
        """
        if isinstance(stream, int) and not is_capsule(object):
            stream, device_id = None, stream
        self._adopt(view_on_gpu([object], stream, device_id), layout)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        typestr = numpy_dtype(self.dtype).str
        return {
            "data": (self.data_ptr(), dlpack.is_read_only(self._batch)),
            "shape": tuple(self.shape()),
            "typestr": typestr,
            "strides": None,
            "version": 3,
        }

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("This tensor is on the GPU. Call as_cpu() before handing it to NumPy.")


def export_dlpack(
    batch: Batch, is_copy: bool, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
) -> Any:
    """A tensor's capsule. `is_copy` says that the batch was made for this export."""
    moves = dl_device is not None and tuple(dl_device) != dlpack.device_of(batch.gpu)
    if moves and (copy is False or tuple(dl_device) != dlpack.device_of(None)):
        raise BufferError("A tensor can be exported where it is, or as a copy on the CPU.")
    is_unprotected = dlpack.is_read_only(batch) and not dlpack.has_flags(max_version)
    if copy is False and is_unprotected:
        raise BufferError("The tensor is read-only, which only DLPack 1.0 can say. Pass max_version, or allow a copy.")
    if moves or is_unprotected or (copy and not is_copy):
        batch, is_copy = host_copy(batch) if moves else packed_copy(batch), True
    mark_exported(batch)
    return dlpack.export(batch, 0, max_version, is_copy)


def only_one(*spellings: Any) -> Any:
    """DALI's constructors have a keyword for each kind of data."""
    given = [value for value in spellings if value is not None]
    if len(given) != 1:
        raise InvalidType(f"The data must be given once, and was given {len(given)} times.")
    return given[0]


def wrap_tensor(batch: Batch) -> TensorCPU | TensorGPU:
    return new_view(TensorCPU, batch) if batch.gpu is None else new_view(TensorGPU, batch)

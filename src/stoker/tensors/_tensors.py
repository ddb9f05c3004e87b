"""Single tensors. Each is a batch of one sample."""

from __future__ import annotations

from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.export import host_copy
from stoker.tensors._base import BatchView


class _Tensor(BatchView):
    def shape(self) -> list[int]:
        return self._batch.shapes[0].tolist()

    def source_info(self) -> str:
        """Where the sample came from, such as its file; or "" if that is not known."""
        return self._batch.source(0)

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
        batch = self._batch
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            if copy is False or tuple(dl_device or self.__dlpack_device__()) != dlpack.device_of(None):
                raise BufferError("A tensor can be exported where it is, or as a copy on the CPU.")
            return TensorCPU._wrap(host_copy(batch)).__dlpack__(max_version=max_version)
        versioned = max_version is not None and max_version[0] >= 1
        return dlpack.to_capsule(self.data_ptr(), tuple(self.shape()), batch.dtype, batch.gpu, batch.owners, versioned)

    def __repr__(self) -> str:
        layout = f', layout="{self.layout()}"' if self.layout() else ""
        values = np.array2string(self.as_cpu()._batch.sample(0), prefix="    ", edgeitems=2, threshold=50)
        return f"{type(self).__name__}(\n    {values},\n    dtype={self.dtype}{layout}, shape={self.shape()})"

    def as_cpu(self) -> TensorCPU:
        """The tensor in host memory: itself, or a copy."""
        return self if isinstance(self, TensorCPU) else TensorCPU._wrap(host_copy(self._batch))


class TensorCPU(_Tensor):
    """A tensor in host memory. `np.asarray` and `torch.from_dlpack` view it without a copy."""

    def __init__(self, b: Any, layout: str | None = "", is_pinned: bool = False) -> None:
        """Wraps an array. `is_pinned` has no effect."""
        self._batch = Batch.from_samples([np.asarray(b)])
        self.set_layout(layout)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._batch.sample(0), dtype=dtype, copy=copy)


class TensorGPU(_Tensor):
    """A tensor in GPU memory. `torch.from_dlpack` and `cupy.asarray` view it without a copy, safely on any stream."""

    def device_id(self) -> int | None:
        return self._batch.gpu

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        typestr = numpy_dtype(self.dtype).str
        return {
            "data": (self.data_ptr(), False),
            "shape": tuple(self.shape()),
            "typestr": typestr,
            "strides": None,
            "version": 3,
        }

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("This tensor is on the GPU. Call as_cpu() before handing it to NumPy.")

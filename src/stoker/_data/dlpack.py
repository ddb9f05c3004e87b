"""Tensors to and from other libraries, without copying."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
_KINDS = {"i": 0, "u": 1, "f": 2, "b": 6}
_BFLOAT = 4
_READ_ONLY_FLAG, _COPIED_FLAG = 1, 2
_READ_ONLY = object()  # among a batch's owners


class Foreign(NamedTuple):
    """Another library's tensor."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements; None if it is C-contiguous
    dtype: DALIDataType
    gpu: int | None
    owner: object
    is_read_only: bool = False

    def as_batch(self) -> Batch:
        """A batch of one sample, without the strides."""
        addresses, shapes = np.array([self.address], np.int64), np.array([self.shape], np.int64)
        batch = Batch(addresses, shapes, self.dtype, "", self.gpu, (self.owner,))
        return marked_read_only(batch) if self.is_read_only else batch


def marked_read_only(batch: Batch) -> Batch:
    """For memory that was lent for reading only. Views of the batch keep the mark, and copies lose it."""
    return batch.replace(owners=(*batch.owners, _READ_ONLY))


def is_read_only(batch: Batch) -> bool:
    return bool(batch.owners) and batch.owners[-1] is _READ_ONLY


def lent_array(batch: Batch) -> np.ndarray:
    """The first sample of a host batch, for code outside the engine."""
    array = batch.sample(0)
    if is_read_only(batch):
        array.flags.writeable = False
    return array


def device_of(gpu: int | None) -> tuple[int, int]:
    return (CPU, 0) if gpu is None else (CUDA, gpu)


def device_holding(array: Any) -> tuple[int, int]:
    """torch asks CUDA whether a CPU tensor is pinned, which fails in a process that was forked after CUDA started."""
    return (CPU, 0) if getattr(array, "is_cpu", None) is True else array.__dlpack_device__()


def export(batch: Batch, index: int, max_version: tuple[int, int] | None, is_copy: bool = False) -> Any:
    """One sample as a capsule. Only one of version 1 has the flags."""
    tensor = batch.addresses.item(index), batch.shapes[index].tolist(), *_element(batch.dtype)
    flags = _READ_ONLY_FLAG * is_read_only(batch) | _COPIED_FLAG * is_copy
    return _native.to_dlpack(*tensor, *device_of(batch.gpu), batch.owners, has_flags(max_version), flags)


def export_whole(batch: Batch) -> Any:
    """A writable, contiguous batch of one shape as a capsule, in the version that every library takes."""
    tensor = batch.addresses.item(0), batch.dense_shape, *_element(batch.dtype)
    return _native.to_dlpack(*tensor, *device_of(batch.gpu), batch.owners, False, 0)


@cache
def _element(dtype: DALIDataType) -> tuple[int, int]:
    element = numpy_dtype(dtype)
    return _BFLOAT if dtype == DALIDataType.BFLOAT16 else _KINDS[element.kind], 8 * element.itemsize


def has_flags(max_version: tuple[int, int] | None) -> bool:
    return max_version is not None and max_version[0] >= 1


def from_array(array: Any, **options: Any) -> Foreign:
    """Asks for version 1, since no other can lend read-only memory."""
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # the standard's sign of a library that has only the earlier version
        capsule = array.__dlpack__(**options)
    return from_capsule(capsule)


def from_capsule(capsule: Any) -> Foreign:
    address, shape, strides, code, bits, device_type, device_id, owner, flags = _native.from_dlpack(capsule)
    if device_type not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise TypeError(f"DLPack device type {device_type} is not supported. Move the tensor to the CPU or a CUDA GPU.")
    kind = next((kind for kind, number in _KINDS.items() if number == code), None)
    if kind is None and (code, bits) != (_BFLOAT, 16):
        raise TypeError(f"DLPack type code {code} with {bits} bits is not supported.")
    dtype = dali_dtype(np.dtype(f"{kind}{bits // 8}")) if kind else DALIDataType.BFLOAT16
    gpu = device_id if device_type in (CUDA, CUDA_MANAGED) else None
    steps = None if is_c_order(shape, strides) else tuple(strides)
    return Foreign(address, tuple(shape), steps, dtype, gpu, owner, bool(flags & _READ_ONLY_FLAG))


def is_c_order(shape: list[int], strides: list[int]) -> bool:
    expected = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=False):
        if extent != 1 and stride != expected:
            return 0 in shape
        expected *= extent
    return True

"""Tensors to and from other libraries, without copying."""

from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
_KINDS = {"i": 0, "u": 1, "f": 2, "b": 6}
_BFLOAT = 4


class Foreign(NamedTuple):
    """Another library's tensor."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in elements; None if it is C-contiguous
    dtype: DALIDataType
    gpu: int | None
    owner: object


def device_of(gpu: int | None) -> tuple[int, int]:
    return (CPU, 0) if gpu is None else (CUDA, gpu)


def device_holding(array: Any) -> tuple[int, int]:
    """torch asks CUDA whether a CPU tensor is pinned, which fails in a process that was forked after CUDA started."""
    return (CPU, 0) if getattr(array, "is_cpu", None) is True else array.__dlpack_device__()


def to_capsule(
    address: int, shape: tuple[int, ...], dtype: DALIDataType, gpu: int | None, owner: object, versioned: bool
) -> Any:
    element = numpy_dtype(dtype)
    code = _BFLOAT if dtype == DALIDataType.BFLOAT16 else _KINDS[element.kind]
    return _native.to_dlpack(address, shape, code, 8 * element.itemsize, *device_of(gpu), owner, versioned)


def from_capsule(capsule: Any) -> Foreign:
    address, shape, strides, code, bits, device_type, device_id, owner = _native.from_dlpack(capsule)
    if device_type not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise TypeError(f"DLPack device type {device_type} is not supported. Move the tensor to the CPU or a CUDA GPU.")
    kind = next((kind for kind, number in _KINDS.items() if number == code), None)
    if kind is None and (code, bits) != (_BFLOAT, 16):
        raise TypeError(f"DLPack type code {code} with {bits} bits is not supported.")
    dtype = dali_dtype(np.dtype(f"{kind}{bits // 8}")) if kind else DALIDataType.BFLOAT16
    gpu = device_id if device_type in (CUDA, CUDA_MANAGED) else None
    return Foreign(address, tuple(shape), None if is_c_order(shape, strides) else tuple(strides), dtype, gpu, owner)


def is_c_order(shape: list[int], strides: list[int]) -> bool:
    expected = 1
    for extent, stride in zip(reversed(shape), reversed(strides), strict=False):
        if extent != 1 and stride != expected:
            return 0 in shape
        expected *= extent
    return True

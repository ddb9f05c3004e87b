"""Element types, colour spaces and interpolation types. Their numbers are DALI's, and the kernels' too."""

from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from stoker._imports import import_on_use


class _Named(IntEnum):
    def __bool__(self) -> bool:
        """UINT8, RGB and INTERP_NN are numbered 0, and `dtype or FLOAT` must not pass over them."""
        return True

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


class DALIDataType(_Named):
    """The type of a tensor's elements."""

    NO_TYPE = -1
    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    UINT64 = 3
    INT8 = 4
    INT16 = 5
    INT32 = 6
    INT64 = 7
    FLOAT16 = 8
    FLOAT = 9
    FLOAT64 = 10
    BOOL = 11
    STRING = 12
    FEATURE = 17
    IMAGE_TYPE = 20
    DATA_TYPE = 21
    INTERP_TYPE = 22
    TENSOR_LAYOUT = 23
    PYTHON_OBJECT = 24
    BFLOAT16 = 28

    def __call__(self) -> str:
        """A code for `np.dtype`. Older programs write `tensor.dtype()`, which was a method."""
        dtype = numpy_dtype(self)
        return dtype.name if dtype.kind == "V" else dtype.str


class DALIImageType(_Named):
    """A colour space. ANY_DATA keeps the channels that a file has."""

    RGB = 0
    BGR = 1
    GRAY = 2
    YCbCr = 3
    ANY_DATA = 4


class DALIInterpType(_Named):
    """A resampling filter."""

    INTERP_NN = 0
    INTERP_LINEAR = 1
    INTERP_CUBIC = 2
    INTERP_LANCZOS3 = 3
    INTERP_TRIANGULAR = 4
    INTERP_GAUSSIAN = 5


_NUMPY_CODES = ("u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "?")
_FROM_NUMPY = {np.dtype(code): DALIDataType(number) for number, code in enumerate(_NUMPY_CODES)}
_ENUM_TYPES = (DALIDataType.IMAGE_TYPE, DALIDataType.DATA_TYPE, DALIDataType.INTERP_TYPE)


@cache
def numpy_dtype(dtype: DALIDataType) -> np.dtype:
    if 0 <= dtype < len(_NUMPY_CODES):
        return np.dtype(_NUMPY_CODES[dtype])
    if dtype in _ENUM_TYPES:
        return np.dtype(np.int32)
    if dtype == DALIDataType.BFLOAT16:
        return np.dtype(import_on_use("ml_dtypes").bfloat16)
    raise TypeError(f"{dtype} is not a type of tensor elements.")


def dali_dtype(dtype: Any) -> DALIDataType:
    """Takes a DALIDataType, or a NumPy or torch type."""
    if isinstance(dtype, np.dtype) and (known := _FROM_NUMPY.get(dtype)) is not None:
        return known
    if isinstance(dtype, DALIDataType):
        return dtype
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype == "bfloat16":
        return DALIDataType.BFLOAT16
    described = np.dtype(dtype)
    if described in _FROM_NUMPY:
        return _FROM_NUMPY[described]
    if described.name == "bfloat16":
        return DALIDataType.BFLOAT16
    raise TypeError(f"tensors of type {described} are not supported. Use a boolean, integer or floating-point type.")


@cache
def kernel_type(dtype: DALIDataType) -> int:
    """The number by which kernels know the type. Enumerations are stored as int32."""
    return int(DALIDataType.INT32 if dtype in _ENUM_TYPES else dtype)

"""Python's numbers, lists and arrays as values in a graph."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, DALIImageType, DALIInterpType, dali_dtype, numpy_dtype

ENUM_TYPES = {
    DALIDataType: DALIDataType.DATA_TYPE,
    DALIImageType: DALIDataType.IMAGE_TYPE,
    DALIInterpType: DALIDataType.INTERP_TYPE,
}


class ScalarConstant:
    """A number with an element type, which decides the type of an expression's result. `types.Constant` makes these."""

    def __init__(self, value: Any, dtype: DALIDataType | None = None) -> None:
        if not is_scalar(value):
            raise TypeError(f"expected a bool, an int or a float, not {value!r:.60}.")
        if isinstance(value, ScalarConstant):
            value, dtype = value.value, value.dtype if dtype is None else dtype
        self.dtype = _scalar_type(value) if dtype is None else dali_dtype(dtype)
        kind = numpy_dtype(self.dtype).kind
        self.value: Any = builtins.bool(value) if kind == "b" else int(value) if kind in "iu" else float(value)

    def _as_array(self) -> np.ndarray:
        dtype = numpy_dtype(self.dtype)
        if dtype.kind in "iu" and not np.iinfo(dtype).min <= self.value <= np.iinfo(dtype).max:
            raise ValueError(f"the constant {self.value} does not fit in {dtype}. Give it a wider type.")
        with np.errstate(over="ignore"):
            return np.array(self.value, dtype)

    def __bool__(self) -> builtins.bool:
        return builtins.bool(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, ScalarConstant):
            return NotImplemented
        return (self.value, self.dtype) == (other.value, other.dtype)

    def __hash__(self) -> int:
        return hash((self.value, self.dtype))

    def __repr__(self) -> str:
        return repr(self.value)

    def __str__(self) -> str:
        return f"{self.value}:{self.dtype}"

    def bool(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.BOOL)

    def int8(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT8)

    def int16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT16)

    def int32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT32)

    def int64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.INT64)

    def uint8(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT8)

    def uint16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT16)

    def uint32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT32)

    def uint64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.UINT64)

    def float16(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT16)

    def float32(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT)

    def float64(self) -> ScalarConstant:
        return ScalarConstant(self.value, DALIDataType.FLOAT64)


def is_scalar(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic):
        return value.ndim == 0 and value.dtype.kind not in "OUSc"
    return isinstance(value, int | float | ScalarConstant)


def is_plain_number(value: Any, dtype: DALIDataType | None) -> bool:
    """One that is not of an enum type."""
    return is_scalar(value) and type(value) not in ENUM_TYPES and not any(dtype is kind for kind in ENUM_TYPES.values())


def _scalar_type(value: Any) -> DALIDataType:
    if hasattr(value, "dtype"):
        return dali_dtype(value.dtype)
    if isinstance(value, float):
        return DALIDataType.FLOAT
    if isinstance(value, bool):
        return DALIDataType.BOOL
    if -(2**31) <= value < 2**31:
        return ENUM_TYPES.get(type(value), DALIDataType.INT32)
    return DALIDataType.INT64 if value < 2**63 else DALIDataType.UINT64


def exact_array(value: Any) -> np.ndarray:
    """A copy of a number, a list, or an array in host memory."""
    if isinstance(value, ScalarConstant):
        return value._as_array()
    if type(value).__module__ == "torch":
        value = value.detach().cpu().numpy()
    array = np.array(value, order="C")
    if array.dtype.kind in "OUSc":
        raise TypeError(f"expected the output of an operator, a number or an array, not {value!r:.60}.")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def constant_array(value: Any) -> np.ndarray:
    """A copy of the value. Floats become 32 bits wide, and so do integers that fit."""
    array = exact_array(value)
    if array.itemsize < 8 or isinstance(value, ScalarConstant):
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(f"{array.dtype.kind}4")
    return narrow if array.dtype.kind == "f" or (narrow == array).all() else array


def constant_arguments(value: Any, dtype: DALIDataType | None = None) -> dict[str, Any]:
    """The arguments of the `_constant` operator that repeats `value`."""
    if dtype is not None:
        return {"value": exact_array(value), "dtype": dtype}
    first = value[0] if isinstance(value, list | tuple) and value else value
    enum_type = ENUM_TYPES.get(type(first))
    return {"value": constant_array(value)} | ({} if enum_type is None else {"dtype": enum_type})

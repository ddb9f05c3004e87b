"""Operators' arguments as JSON. Loading them runs no code of the file's choosing."""

import base64
from enum import Enum
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, DALIImageType, DALIInterpType, dali_dtype, numpy_dtype

_ENUMS = {enum.__name__: enum for enum in (DALIDataType, DALIImageType, DALIInterpType)}


def encode(value: Any) -> Any:
    """Tuples, which most arguments are, become JSON's lists. Other containers say what they are."""
    if isinstance(value, Enum) and type(value).__name__ in _ENUMS:
        return {type(value).__name__: value.value}
    if isinstance(value, np.ndarray | np.generic):
        data = np.asarray(value, value.dtype.newbyteorder("<"))
        text = base64.b64encode(data.tobytes()).decode()
        return {"array" if isinstance(value, np.ndarray) else "scalar": [int(dali_dtype(data.dtype)), data.shape, text]}
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if type(value) is tuple:
        return list(map(encode, value))
    if isinstance(value, list):
        return {"list": list(map(encode, value))}
    if isinstance(value, dict):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, type | np.dtype) and (isinstance(value, np.dtype) or issubclass(value, np.generic)):
        return encode(dali_dtype(value))
    raise TypeError(f"a {type(value).__name__} is not plain data")


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(decode, value))
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in ("array", "scalar"):
        dtype, shape, text = content
        array = np.frombuffer(base64.b64decode(text), numpy_dtype(DALIDataType(dtype))).reshape(shape).copy()
        return array if kind == "array" else array[()]
    if kind == "float":
        return float(content)
    if kind == "bytes":
        return base64.b64decode(content)
    if kind == "list":
        return list(map(decode, content))
    if kind == "dict":
        return {decode(key): decode(item) for key, item in content}
    return _ENUMS[kind](content)

"""The ids of element types, however they are described."""

from typing import Any

from stoker._data.dtypes import DALIDataType, dali_dtype
from stoker.errors import InvalidType, InvalidValue

ELEMENT_TYPES: set[DALIDataType] = set()
ID_BY_NAME: dict[str, DALIDataType] = {}
"""The short and the full name of each DType."""


class HasTypeId:
    type_id: DALIDataType


def type_id(dtype: Any) -> DALIDataType:
    """The `types.DALIDataType` for anything that `ndd.dtype` takes."""
    if isinstance(dtype, HasTypeId):
        return dtype.type_id
    if not isinstance(dtype, str):
        return element_type(dali_dtype(dtype))
    if dtype not in ID_BY_NAME:
        raise InvalidValue(f"There is no type called {dtype!r}. Use a name such as 'u8', 'f32' or 'float32'.")
    return ID_BY_NAME[dtype]


def element_type(found: DALIDataType) -> DALIDataType:
    if found not in ELEMENT_TYPES:
        raise InvalidType(f"{found} is not a type of tensor elements. Use one such as ndd.float32.")
    return found

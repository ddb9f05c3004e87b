"""Element types."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from stoker._data.dtypes import DALIDataType, dali_dtype
from stoker.dynamic._convert import make_tensor
from stoker.dynamic._type_ids import ELEMENT_TYPES, ID_BY_NAME, HasTypeId, element_type, type_id

if TYPE_CHECKING:
    from stoker.dynamic._tensor import Tensor


@dataclass(frozen=True, eq=False, repr=False)
class DType(HasTypeId):
    """The type of a tensor's elements, such as `ndd.float32`. Calling one makes a tensor of that type."""

    class Kind(enum.Enum):
        signed = 1
        unsigned = 2
        float = 3
        bool = 4
        enum = 5

    kind: Kind
    bits: int
    type_id: DALIDataType
    name: str
    exponent_bits: int | None = None
    significand_bits: int | None = None

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @staticmethod
    def from_type_id(type_id: DALIDataType) -> DType:
        return _BY_ID[element_type(type_id)]

    @staticmethod
    def from_fw_type(numpy_type: Any) -> DType:
        """Takes a NumPy or torch type."""
        return DType.from_type_id(dali_dtype(numpy_type))

    @staticmethod
    def parse(name: str) -> DType:
        """Takes a short name that counts bits, such as "u8" or "f32", or NumPy's full name."""
        return _BY_ID[type_id(name)]

    def __call__(self, data: Any, **options: Any) -> Tensor:
        return make_tensor(data, self, spelling="ndd.tensor", copy=True, **options)

    def __eq__(self, other: object) -> bool:
        return self.type_id is (other.type_id if isinstance(other, DType) else other)

    def __hash__(self) -> int:
        return hash(self.type_id)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"DType({self.name})"


_BY_ID: dict[DALIDataType, DType] = {}


def _declare(kind: str, bits: int, type_id: str, name: str, exponent_bits: int | None = None) -> DType:
    significand_bits = exponent_bits and bits - 1 - exponent_bits
    declared = DType(DType.Kind[kind], bits, DALIDataType[type_id], name, exponent_bits, significand_bits)
    ID_BY_NAME[name] = ID_BY_NAME["float32" if type_id == "FLOAT" else type_id.lower()] = declared.type_id
    ELEMENT_TYPES.add(declared.type_id)
    return _BY_ID.setdefault(declared.type_id, declared)


int8, int16, int32, int64 = (_declare("signed", bits, f"INT{bits}", f"i{bits}") for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (_declare("unsigned", bits, f"UINT{bits}", f"u{bits}") for bits in (8, 16, 32, 64))
float16 = _declare("float", 16, "FLOAT16", "f16", 5)
bfloat16 = _declare("float", 16, "BFLOAT16", "bfloat16", 8)
float32 = _declare("float", 32, "FLOAT", "f32", 8)
float64 = _declare("float", 64, "FLOAT64", "f64", 11)
boolean = _declare("bool", 8, "BOOL", "bool")
DataType = _declare("enum", 32, "DATA_TYPE", "DataType")
ImageType = _declare("enum", 32, "IMAGE_TYPE", "ImageType")
InterpType = _declare("enum", 32, "INTERP_TYPE", "InterpType")


def dtype(described: Any, /) -> DType:
    """The DType for a DType, a `types.DALIDataType`, a name, or a NumPy or torch type."""
    return described if isinstance(described, DType) else _BY_ID[type_id(described)]

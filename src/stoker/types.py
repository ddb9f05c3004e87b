"""Element types, colour spaces, interpolation types, layouts and constants."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from stoker._data.dtypes import DALIDataType, DALIImageType, DALIInterpType, dali_dtype, numpy_dtype
from stoker._graph import constants as _constants
from stoker._graph import tracing as _tracing
from stoker._graph.constants import ScalarConstant
from stoker._graph.operator import REGISTRY as _REGISTRY
from stoker._operators.python.producer import BatchInfo as BatchInfo
from stoker._operators.python.producer import SampleInfo as SampleInfo

NO_TYPE = DALIDataType.NO_TYPE
UINT8 = DALIDataType.UINT8
UINT16 = DALIDataType.UINT16
UINT32 = DALIDataType.UINT32
UINT64 = DALIDataType.UINT64
INT8 = DALIDataType.INT8
INT16 = DALIDataType.INT16
INT32 = DALIDataType.INT32
INT64 = DALIDataType.INT64
FLOAT16 = DALIDataType.FLOAT16
BFLOAT16 = DALIDataType.BFLOAT16
FLOAT = DALIDataType.FLOAT
FLOAT64 = DALIDataType.FLOAT64
BOOL = DALIDataType.BOOL
STRING = DALIDataType.STRING
FEATURE = DALIDataType.FEATURE
IMAGE_TYPE = DALIDataType.IMAGE_TYPE
DATA_TYPE = DALIDataType.DATA_TYPE
INTERP_TYPE = DALIDataType.INTERP_TYPE
TENSOR_LAYOUT = DALIDataType.TENSOR_LAYOUT
PYTHON_OBJECT = DALIDataType.PYTHON_OBJECT

RGB = DALIImageType.RGB
BGR = DALIImageType.BGR
GRAY = DALIImageType.GRAY
YCbCr = DALIImageType.YCbCr
ANY_DATA = DALIImageType.ANY_DATA

INTERP_NN = DALIInterpType.INTERP_NN
INTERP_LINEAR = DALIInterpType.INTERP_LINEAR
INTERP_CUBIC = DALIInterpType.INTERP_CUBIC
INTERP_LANCZOS3 = DALIInterpType.INTERP_LANCZOS3
INTERP_TRIANGULAR = DALIInterpType.INTERP_TRIANGULAR
INTERP_GAUSSIAN = DALIInterpType.INTERP_GAUSSIAN

NHWC = "HWC"
NCHW = "CHW"
NFHWC = "FHWC"
NFCHW = "FCHW"
SAME = ""

CPU_ONLY_DEVICE_ID = -99999


class TensorLayout(str):
    """A letter for each axis, such as "HWC". A plain string serves wherever a layout is asked for."""


class PipelineAPIType(Enum):
    """The ways of taking batches from a pipeline: `run`, an iterator, or `schedule_run`."""

    BASIC = 0
    ITERATOR = 1
    SCHEDULED = 2


class CUDAStream:
    """Holds a CUDA stream's handle. The default is the default stream."""

    def __init__(self, ptr: int = 0) -> None:
        self.ptr = ptr


def Constant(
    value: Any,
    dtype: DALIDataType | None = None,
    shape: int | Sequence[int] | None = None,
    layout: str | None = None,
    device: str | None = None,
    **kwargs: Any,
) -> Any:
    """A number, a list or an array that is the same for every sample.

    A number alone, or with only `dtype`, gives a `ScalarConstant`. Anything else, a value of an enum type included,
    gives a node: see `ConstantNode`.
    """
    if _constants.is_plain_number(value, dtype) and shape is layout is device is None and not kwargs:
        return ScalarConstant(value, dtype)
    return ConstantNode(device, value, dtype, shape, layout, **kwargs)


def ConstantNode(
    device: str | None,
    value: Any,
    dtype: DALIDataType | None,
    shape: int | Sequence[int] | None,
    layout: str | None,
    **kwargs: Any,
) -> _tracing.DataNode:
    """A batch of copies of `value`. Without `dtype`, floats become 32 bits wide, and so do integers that fit."""
    arguments = _constants.constant_arguments(value, dtype)
    keywords = arguments | {"shape": shape, "layout": layout, "device": device} | kwargs
    return _tracing.trace(_REGISTRY["_constant"], (), keywords, "types.Constant")


def to_numpy_type(dali_type: DALIDataType) -> type:
    """The NumPy scalar type for an element type."""
    return numpy_dtype(dali_type).type


def to_dali_type(framework_type: Any) -> DALIDataType:
    """The element type for a NumPy or torch type."""
    return dali_dtype(framework_type)

"""fn.cast and fn.cast_like."""

from typing import Any

from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.expression.program import Expression
from stoker._operators.image_view import ImageView


class Cast(KeepsIds, name="cast"):
    """Converts to another element type.

    Floats become integers by rounding half away from zero. Values that do not fit are clamped, and NaN becomes 0.
    They are rounded on the way to BOOL too, so 0.4 is False.
    """

    inputs = (Input("data", "Any batch."),)
    defers_output = accepts_deferred = True
    passes = ("image", "elementwise")
    dtype = Arg(DALIDataType, REQUIRED, "The type to convert to.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        return _cast(call, inputs[0], self.dtype)


class CastLike(KeepsIds, name="cast_like"):
    """Converts to the element type of another batch, as `cast` does."""

    inputs = (Input("input_0", "Any batch."), Input("input_1", "The batch whose type to take.", shape_only=True))
    defers_output = accepts_deferred = True
    passes = ("image", "elementwise")

    def execute(self, call: Call, *inputs: Any) -> Any:
        return _cast(call, inputs[0], inputs[1].dtype)


def _cast(call: Call, data: Any, dtype: DALIDataType) -> Any:
    if data.dtype == dtype:
        return data
    if isinstance(data, ImageView) and data.can_cast(dtype):
        return data.cast(dtype)
    return Expression.of(call, data).cast(dtype)

"""fn.full, fn.zeros, fn.ones and their `_like` forms."""

from typing import ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.tensor.axes import checked_layout
from stoker._operators.tensor.fills import checked_fill
from stoker._operators.tensor.gather import Gather, convert
from stoker._operators.tensor.late_checks import check_values_later
from stoker._operators.tensor.strided import broadcast, with_rank

_LIKE = Input("data_like", "The batch whose shapes, type and layout to take.", shape_only=True)
_FILL = Input("fill_value", "A number, or a tensor that broadcasts to the output's shape as in NumPy.")


def _filled(call: Call, values: Batch, shapes: np.ndarray, layout: str) -> Batch:
    ndim = shapes.shape[1]
    given = with_rank(values, max(ndim, values.ndim)).shapes
    wanted = with_rank(values.replace(shapes=shapes), given.shape[1]).shapes
    require((given == wanted) | (given == 1), "the fill value must broadcast to the output's shape", values.shapes)
    output = broadcast(call, values.replace(shapes=given), wanted)
    return output.replace(shapes=shapes, layout=checked_layout(layout, ndim))


def _uniform(call: Call, value: int, shapes: np.ndarray, dtype: DALIDataType, layout: str) -> Batch:
    """All of it is padding, so nothing is read."""
    output = call.allocate(shapes, dtype, checked_layout(layout, shapes.shape[1]))
    counts = output.volumes[:, None]
    nothing = np.zeros_like(counts)
    Gather(output, output.addresses, counts, nothing + 1, nothing, nothing).write(call, output, fill=value)
    return output


class Shaped(Operator):
    shape = Arg(int, None, "The shape of each sample.", many=True, per_sample=True)
    layout = Arg(str, "", "The output's layout.")

    def shapes(self, call: Call, default: np.ndarray) -> np.ndarray:
        shapes = call.vectors("shape") if "shape" in self.given else default
        require(shapes >= 0, "'shape' cannot be negative", shapes)
        return shapes


class Full(Shaped, name="full"):
    """Repeats a value to fill a shape, which by default is its own. The output has the value's type."""

    inputs = (_FILL,)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (values,) = inputs
        return _filled(call, values, self.shapes(call, values.shapes), self.layout)


class FullLike(Operator, name="full_like"):
    """Repeats a value to fill the shape of another batch, and converts it to that batch's type."""

    inputs = (_LIKE, _FILL)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        like, values = inputs
        if values.dtype != like.dtype:
            dtype = numpy_dtype(like.dtype)
            check_values_later(call, values, lambda fill: checked_fill("fill_value", fill, dtype, is_constant=False))
            values = convert(call, values, like.dtype)
        return _filled(call, values, like.shapes, like.layout)


class Filled(Shaped):
    value: ClassVar[int]
    dtype = Arg(DALIDataType, DALIDataType.INT32, "The output's type.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        shapes = self.shapes(call, np.empty((call.batch_size, 0), np.int64))
        return _uniform(call, self.value, shapes, self.dtype, self.layout)


class Zeros(Filled, name="zeros"):
    """Gives zeros: by default, one for each sample."""

    value = 0


class Ones(Filled, name="ones"):
    """Gives ones: by default, one for each sample."""

    value = 1


class FilledLike(Operator):
    inputs = (_LIKE,)
    value: ClassVar[int]
    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (like,) = inputs
        return _uniform(call, self.value, like.shapes, like.dtype if self.dtype is None else self.dtype, like.layout)


class ZerosLike(FilledLike, name="zeros_like"):
    """Gives zeros in the shape of another batch."""

    value = 0


class OnesLike(FilledLike, name="ones_like"):
    """Gives ones in the shape of another batch."""

    value = 1

"""fn.reductions.*."""

from typing import ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.tensor.axes import chosen_axes
from stoker._operators.tensor.columns import Ending, Finish, Reduction, collapsed, counts_along, partial_type, reduce
from stoker._operators.tensor.gather import Gather, convert


class Reducer(Operator):
    inputs: ClassVar[tuple[Input, ...]] = (Input("input", "Any batch."),)
    axes = Arg(int, None, "The axes to reduce: by default, all. Negative numbers count from the end.", many=True)
    axis_names = Arg(str, None, "The same, as letters of the layout.")
    keep_dims = Arg(bool, False, "Keeps those axes, with extent 1.")

    def check(self) -> None:
        self.exclusive("axes", "axis_names")

    def reduced(self, call: Call, axes: list[int], *inputs: Batch) -> Batch:
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        data = inputs[0]
        axes = chosen_axes(self.axes, self.axis_names, data.ndim, data.layout)
        result = self.reduced(call, axes, *inputs)
        kept = [axis for axis in range(data.ndim) if self.keep_dims or axis not in axes]
        layout = "".join(data.layout[axis] for axis in kept) if data.layout else ""
        return result.replace(shapes=result.shapes.take(kept, axis=1), layout=layout)


class Extreme(Reducer):
    reduction: ClassVar[Reduction]

    def reduced(self, call: Call, axes: list[int], *inputs: Batch) -> Batch:
        return reduce(call, inputs[0], axes, self.reduction, inputs[0].dtype, Ending())


class Min(Extreme, name="reductions.min"):
    """Gives the least element along some axes, passing over NaN."""

    reduction = Reduction.MIN


class Max(Extreme, name="reductions.max"):
    """Gives the greatest element along some axes, passing over NaN."""

    reduction = Reduction.MAX


def _real_type(data: Batch) -> DALIDataType:
    return DALIDataType.FLOAT64 if data.dtype == DALIDataType.FLOAT64 else DALIDataType.FLOAT


class Sum(Reducer, name="reductions.sum"):
    """Adds up the elements along some axes. Sums of integers are exact, and wrap around if their type is too narrow."""

    dtype = Arg(DALIDataType, None, "The output's type. By default, 64 bits for integers, and FLOAT for narrow floats.")

    def reduced(self, call: Call, axes: list[int], *inputs: Batch) -> Batch:
        (data,) = inputs
        is_whole = numpy_dtype(data.dtype).kind in "iub"
        natural = partial_type(Reduction.WHOLE_SUM, data.dtype) if is_whole else _real_type(data)
        dtype = natural if self.dtype is None else self.dtype
        if not is_whole or numpy_dtype(dtype).kind not in "iu":
            return reduce(call, data, axes, Reduction.REAL_SUM, dtype, Ending())
        sums = reduce(call, data, axes, Reduction.WHOLE_SUM, natural, Ending())
        return _low_bits(call, sums, dtype)


def _low_bits(call: Call, words: Batch, dtype: DALIDataType) -> Batch:
    parts, counts = words.replace(dtype=dtype), words.volumes[:, None]
    if parts.itemsize == words.itemsize:
        return parts
    strides = np.full_like(counts, words.itemsize // parts.itemsize)
    output = call.allocate(words.shapes, dtype)
    Gather(parts, parts.addresses, counts, strides, np.zeros_like(counts), counts).write(call, output)
    return output


class Average(Reducer):
    reduction: ClassVar[Reduction] = Reduction.SQUARES
    finish: ClassVar[Finish] = Finish.QUOTIENT
    dtype = Arg(
        DALIDataType, None, "The output's type: by default FLOAT, or for FLOAT64, that. Integers are truncated."
    )

    def reduced(self, call: Call, axes: list[int], *inputs: Batch) -> Batch:
        (data,) = inputs
        dtype = _real_type(data) if self.dtype is None else self.dtype
        return reduce(
            call, data, axes, self.reduction, dtype, Ending(self.finish, counts_along(call, data, tuple(axes)))
        )


class Mean(Average, name="reductions.mean"):
    """Gives the mean of the elements along some axes."""

    reduction = Reduction.REAL_SUM


class MeanSquare(Average, name="reductions.mean_square"):
    """Gives the mean of the elements' squares along some axes."""


class RootMeanSquare(Average, name="reductions.rms"):
    """Gives the square root of the mean of the elements' squares along some axes."""

    finish = Finish.ROOT


class Spread(Reducer):
    inputs = (Input("data", "Any batch."), Input("mean", "One number, or one for each element of the output."))
    finish: ClassVar[Finish]
    ddof = Arg(int, 0, "Is taken from the number of elements before dividing by it.", minimum=0)

    def reduced(self, call: Call, axes: list[int], *inputs: Batch) -> Batch:
        data, means = inputs
        shapes, counts = collapsed(data.shapes, axes), means.volumes
        fits = (counts == 1) | (_without_ones(shapes, means.ndim) == _without_ones(means.shapes, data.ndim)).all(axis=1)
        require(fits, "the mean must be one number, or have the shape of the output", means.shapes, data.sources)
        means = means.replace(shapes=np.where(counts[:, None] == 1, 1, shapes))
        if means.dtype != DALIDataType.FLOAT:
            means = convert(call, means, DALIDataType.FLOAT)
        ending = Ending(self.finish, np.maximum(counts_along(call, data, tuple(axes)) - self.ddof, 0))
        return reduce(call, data, axes, Reduction.SQUARES, _real_type(data), ending, means)


def _without_ones(shapes: np.ndarray, more: int) -> np.ndarray:
    """Moves the extents of 1 to the end, and adds `more` of them."""
    padded = np.concatenate([shapes, np.ones((len(shapes), more), np.int64)], axis=1)
    return np.take_along_axis(padded, (padded == 1).argsort(axis=1, kind="stable"), axis=1)


class Variance(Spread, name="reductions.variance"):
    """Gives the variance about a given mean along some axes."""

    finish = Finish.QUOTIENT


class StdDev(Spread, name="reductions.std_dev"):
    """Gives the standard deviation about a given mean along some axes."""

    finish = Finish.ROOT

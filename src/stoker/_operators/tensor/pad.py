"""fn.pad."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.class_ids import KeepsIds
from stoker._operators.ragged import listed_argument
from stoker._operators.tensor.axes import chosen_axes
from stoker._operators.tensor.axis_rows import argument_rows, axis_rows
from stoker._operators.tensor.borders import pad_window
from stoker._operators.tensor.fills import fill_of


class Pad(KeepsIds, name="pad"):
    """Extends samples at the end of some axes: by default, to the largest extent in the batch."""

    mixes_samples = True
    inputs = (Input("data", "Any batch."),)
    axes = Arg(int, None, "The axes to pad. By default, all.", many=True, per_sample=True)
    axis_names = Arg(str, None, "The same, as letters of the layout.")
    shape = Arg(int, -1, "The least extent on each of them; -1 for the batch's largest.", many=True, per_sample=True)
    align = Arg(int, 1, "Extents are then rounded up to multiples of these.", many=True, per_sample=True)
    fill_value = Arg(float, 0.0, "The value of the new elements.", per_sample=True)

    def check(self) -> None:
        self.exclusive("axes", "axis_names")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        least, align = self._rules(call, data.ndim, data.layout)
        shapes = np.maximum(np.where(least < 0, data.shapes.max(axis=0, initial=0), least), data.shapes)
        if align is not None:
            shapes = -(-shapes // align) * align
        if not np.count_nonzero(shapes != data.shapes):
            return data
        fill = fill_of(call, "fill_value", numpy_dtype(data.dtype))
        if fill.shape[1] != 1:
            raise ValueError(f"'fill_value' must have 1 value for each sample, not {fill.shape[1]}.")
        return pad_window(call, data, (np.zeros(shapes.shape, np.int64), shapes), data.dtype, fill)

    @remembered
    def _rules(self, call: Call, ndim: int, layout: str) -> tuple[np.ndarray, np.ndarray | None]:
        """For every axis: the least extent, or -1 for the batch's largest; and its multiple, if any is not 1."""
        axes, used = self._axes(call, ndim, layout)
        extents, multiples = (self._for_each_axis(call, name, used) for name in ("shape", "align"))
        require((multiples > 0) | ~used, "'align' must be positive", multiples)
        least, align = np.zeros((len(axes), ndim), np.int64), np.ones((len(axes), ndim), np.int64)
        places = used.nonzero()[0], axes[used]
        least[places], align[places] = np.where(extents > 0, extents, -1)[used], multiples[used]
        return least, align if (align > 1).any() else None

    def _axes(self, call: Call, ndim: int, layout: str) -> tuple[np.ndarray, np.ndarray]:
        """As `axis_rows`."""
        if "axes" in call.per_sample:
            listed, counts = listed_argument(call, "axes")
            return axis_rows(counts, listed, ndim)
        chosen = chosen_axes(self.axes or None, self.axis_names or None, ndim, layout)
        axes = np.tile(np.array(chosen, np.int64), (call.batch_size, 1))
        return axes, np.ones(axes.shape, bool)

    def _for_each_axis(self, call: Call, name: str, used: np.ndarray) -> np.ndarray:
        if getattr(self, name) == ():
            return np.full(used.shape, self.arguments[name].default)
        return argument_rows(call, name, used).astype(np.int64)

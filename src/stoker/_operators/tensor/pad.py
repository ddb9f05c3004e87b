"""fn.pad."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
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
        axes, used = self._axes(call, data)
        least, align = (self._for_each_axis(call, name, used) for name in ("shape", "align"))
        align[~used] = 1
        require(align > 0, "'align' must be positive", align)
        wanted = np.where(least > 0, least, data.shapes.max(axis=0, initial=0)[axes])
        extents = np.maximum(wanted, np.take_along_axis(data.shapes, axes, axis=1))
        shapes = data.shapes.copy()
        shapes[used.nonzero()[0], axes[used]] = (-(-extents // align) * align)[used]
        if (shapes == data.shapes).all():
            return data
        fill = fill_of(call, "fill_value", numpy_dtype(data.dtype))
        if fill.shape[1] != 1:
            raise ValueError(f"'fill_value' must have 1 value for each sample, not {fill.shape[1]}.")
        return pad_window(call, data, (np.zeros_like(shapes), shapes), data.dtype, fill)

    def _axes(self, call: Call, data: Batch) -> tuple[np.ndarray, np.ndarray]:
        """As `axis_rows`."""
        if "axes" in call.per_sample:
            listed, counts = listed_argument(call, "axes")
            return axis_rows(counts, listed, data.ndim)
        chosen = chosen_axes(self.axes or None, self.axis_names or None, data.ndim, data.layout)
        axes = np.tile(np.array(chosen, np.int64), (len(data), 1))
        return axes, np.ones(axes.shape, bool)

    def _for_each_axis(self, call: Call, name: str, used: np.ndarray) -> np.ndarray:
        if getattr(self, name) == ():
            return np.full(used.shape, self.arguments[name].default)
        return argument_rows(call, name, used).astype(np.int64)

"""fn.pad."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.axes import axes_from_names
from stoker._operators.tensor.fills import wrapped
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.strided import copy_strided


class Pad(KeepsIds, name="pad"):
    """Extends samples at the end of some axes: by default, to the largest extent in the batch."""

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
        axes = self._axes(call, data)
        least, align = (self._for_each_axis(call, name, axes) for name in ("shape", "align"))
        require(align > 0, "'align' must be positive", align)
        wanted = np.where(least > 0, least, data.shapes.max(axis=0, initial=0)[axes])
        extents = np.maximum(wanted, np.take_along_axis(data.shapes, axes, axis=1))
        shapes = data.shapes.copy()
        np.put_along_axis(shapes, axes, -(-extents // align) * align, axis=1)
        if (shapes == data.shapes).all():
            return data
        fill = call.vectors("fill_value", 1)
        output = call.allocate(shapes, data.dtype, data.layout)
        padded = Gather.of(data).window(np.zeros_like(shapes), shapes)
        copy_strided(call, padded, output, wrapped(fill, numpy_dtype(data.dtype)))
        return output

    def _axes(self, call: Call, data: Batch) -> np.ndarray:
        if self.axes or "axes" in call.per_sample:
            axes = call.vectors("axes")
            require((axes >= -data.ndim) & (axes < data.ndim), f"'axes' must fit {data.ndim} dimensions", axes)
            axes %= max(data.ndim, 1)
            require(np.diff(np.sort(axes), axis=1) > 0, "'axes' may give each axis only once", axes)
            return axes
        chosen = axes_from_names(self.axis_names, data.layout) if self.axis_names else range(data.ndim)
        return np.tile(np.array(chosen, np.int64), (len(data), 1))

    def _for_each_axis(self, call: Call, name: str, axes: np.ndarray) -> np.ndarray:
        if getattr(self, name) == ():
            return np.full(axes.shape, self.arguments[name].default)
        return call.vectors(name, axes.shape[1])

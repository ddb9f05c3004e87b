"""fn.slice."""

from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.filters.stencil import Border
from stoker._operators.image.view import ImageView
from stoker._operators.image.windows import Window, is_inside, require_inside
from stoker._operators.tensor.fills import wrapped
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.join import copy_scattered
from stoker._operators.tensor.slice_window import SLICE_INPUTS, SliceWindow
from stoker._operators.tensor.strided import copy_strided
from stoker._operators.tensor.take import take_window

_BORDERS = {
    "edge": Border.CLAMP,
    "clamp": Border.CLAMP,
    "reflect": Border.REFLECT_1001,
    "reflect_1001": Border.REFLECT_1001,
    "reflect_101": Border.REFLECT_101,
    "wrap": Border.WRAP,
}


class Slice(SliceWindow, name="slice"):
    """Cuts a box out of each sample. With no layout and no `axes`, the values belong to axes 1 and 0."""

    # The anchor and the shape stay where they are, and `execute` fetches them from the GPU if it must.
    inputs = (Input("data", "Any batch."), *(given._replace(shape_only=True) for given in SLICE_INPUTS))
    defers_output = accepts_deferred = True
    renamed: ClassVar = {"output_dtype": "dtype"}

    out_of_bounds_policy = Arg(
        str,
        "error",
        'For a box that reaches outside: "error"; "trim_to_shape" to cut it short; or what lies there: "pad" (or '
        '"constant"), "edge" (or "clamp"), "reflect" (or "reflect_1001"), "reflect_101" (the edge only once), "wrap".',
        choices=("error", "trim_to_shape", "pad", "constant", *_BORDERS),
    )
    fill_values = Arg(float, (0.0,), 'With "pad", the value of padding, or one for each channel.', many=True)
    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")
    image_type = hint(DALIImageType, None)

    def execute(self, call: Call, *inputs: Any) -> Any:
        data, *bounds = inputs
        bounds = [batch if batch.gpu is None else copy_scattered(call.lane, batch, to_gpu=False) for batch in bounds]
        extents = data.shapes
        unnamed = "HW"[: extents.shape[1]] * ("axis_names" not in self.given)
        window = self.slice_window(call, extents, data.layout or unnamed, bounds)
        dtype = data.dtype if self.dtype is None else self.dtype
        if not is_inside(window, extents).all():
            if self.out_of_bounds_policy == "error":
                require_inside(window, extents, data.sources, "Pass another out_of_bounds_policy to allow it.")
            if self.out_of_bounds_policy in _BORDERS:
                return self._extended(call, call.concrete(data), window, dtype)
            if self.out_of_bounds_policy != "trim_to_shape":
                return self._padded(call, call.concrete(data), window, dtype)
            starts = window[0].clip(0, extents)
            window = starts, (window[0] + window[1]).clip(0, extents) - starts
        anchors, sizes = window
        if data.layout == "HWC" and dtype == data.dtype and sizes.all() and (sizes[:, 2] == extents[:, 2]).all():
            data = ImageView.of(call, data)
            if isinstance(data, ImageView):
                return data.crop(anchors[:, :2].copy(), sizes[:, :2].copy())
        return _copy(call, call.concrete(data), window, dtype)

    def _padded(self, call: Call, data: Batch, window: Window, dtype: DALIDataType) -> Batch:
        fill = wrapped(np.array(self.fill_values or 0, np.float32, ndmin=1), numpy_dtype(dtype))
        if len(fill) == 1:
            return _copy(call, data, window, dtype, fill)
        axis = data.layout.index("C") if "C" in data.layout else data.ndim - 1
        rule = f"'fill_values' has {len(fill)} values, so the output must have that many channels"
        require(window[1][:, axis] == len(fill), rule, window[1][:, axis], data.sources)
        return Gather.of(data).window(*window).compute(call, dtype, data.layout, channel_axis=axis, fill=fill)

    def _extended(self, call: Call, data: Batch, window: Window, dtype: DALIDataType) -> Batch:
        """Cuts out what lies inside, and then extends it an axis at a time, innermost first."""
        (anchors, sizes), border = window, _BORDERS[self.out_of_bounds_policy]
        has_source = (data.volumes > 0) | ~sizes.all(axis=1)
        require(
            has_source, f'"{self.out_of_bounds_policy}" needs a sample that is not empty', data.shapes, data.sources
        )
        inside = is_inside(window, data.shapes) | (data.volumes == 0)[:, None]
        data = _copy(call, data, (anchors * inside, np.where(inside, sizes, data.shapes)), dtype)
        for axis in np.flatnonzero(~inside.all(axis=0))[::-1].tolist():
            data = take_window(call, data, axis, anchors[:, axis] * ~inside[:, axis], sizes[:, axis], border)
        return data


def _copy(call: Call, data: Batch, window: Window, dtype: DALIDataType, fill: np.ndarray | float = 0.0) -> Batch:
    gather, sizes = Gather.of(data).window(*window), window[1]
    if dtype == data.dtype and (sizes == data.shapes)[:, 1:].all() and is_inside(window, data.shapes).all():
        return data.replace(addresses=gather.addresses, shapes=sizes)
    output = call.allocate(sizes, dtype, data.layout)
    copy_strided(call, gather, output, fill)
    return output

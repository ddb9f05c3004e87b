"""fn.slice."""

from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType, numpy_dtype
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.image_view import ImageView
from stoker._operators.layouts import channel_axis, guess_layout
from stoker._operators.tensor.borders import BORDERS, copy_window, extend, pad_window, warn_of_unused_fill
from stoker._operators.tensor.fills import as_elements
from stoker._operators.tensor.gather import Gather, convert
from stoker._operators.tensor.join import copy_scattered
from stoker._operators.tensor.region import Region
from stoker._operators.tensor.slice_window import SLICE_INPUTS, SliceWindow
from stoker._operators.windows import Window, all_inside, require_inside


class Slice(SliceWindow, KeepsIds, name="slice"):
    """Cuts a box out of each sample.

    With no layout and no `axes`, the values belong to axes 1 and 0, or to 2 and 1 of what is plainly a CHW image.
    """

    # The anchor and the shape stay where they are, and `execute` fetches them from the GPU if it must.
    inputs = (Input("data", "Any batch."), *(given._replace(shape_only=True) for given in SLICE_INPUTS))
    defers_output = accepts_deferred = True
    renamed: ClassVar = {"output_dtype": "dtype"}

    out_of_bounds_policy = Arg(
        str,
        "error",
        'For a box that reaches outside: "error"; "trim_to_shape" to cut it short; or what lies there: "pad" (or '
        '"constant"), "edge" (or "clamp"), "reflect" (or "reflect_1001"), "reflect_101" (the edge only once), "wrap".',
        choices=("error", "trim_to_shape", "pad", "constant", *BORDERS),
    )
    fill_values = Arg(float, (0.0,), 'With "pad", the value of padding, or one for each channel.', many=True)
    dtype = Arg(DALIDataType, None, "The output's type. By default, the input's.")
    image_type = hint(DALIImageType, None)

    def check(self) -> None:
        super().check()
        warn_of_unused_fill(self.fill_values, self.out_of_bounds_policy)

    def execute(self, call: Call, *inputs: Any) -> Any:
        data, *bounds = inputs
        bounds = [batch if batch.gpu is None else copy_scattered(call.lane, batch, to_gpu=False) for batch in bounds]
        extents = data.shapes
        window = self.slice_window(call, extents, data.layout or self._assumed_layout(extents), bounds)
        dtype = data.dtype if self.dtype is None else self.dtype
        if not all_inside(window, extents):
            if self.out_of_bounds_policy == "error":
                require_inside(window, extents, data.sources, "Pass another out_of_bounds_policy to allow it.")
            if self.out_of_bounds_policy in BORDERS:
                return extend(call, call.concrete(data), window, dtype, self.out_of_bounds_policy)
            if self.out_of_bounds_policy != "trim_to_shape":
                return self._padded(call, call.concrete(data), window, dtype)
            starts = window[0].clip(0, extents)
            window = starts, (window[0] + window[1]).clip(0, extents) - starts
        anchors, sizes = window
        if isinstance(data, Region):
            data = data.crop(anchors, sizes)
            return data if dtype == data.dtype else convert(call, call.concrete(data), dtype)
        if data.layout == "HWC" and dtype == data.dtype and sizes.all() and (sizes[:, 2] == extents[:, 2]).all():
            data = ImageView.of(call, data)
            if isinstance(data, ImageView):
                return data.crop(anchors[:, :2].copy(), sizes[:, :2].copy())
        return copy_window(call, call.concrete(data), window, dtype)

    def _assumed_layout(self, shapes: np.ndarray) -> str:
        if not self.given.isdisjoint(("axis_names", "axes")):
            return ""
        return "CHW" if guess_layout(shapes) == "CHW" else "HW"[: shapes.shape[1]]

    def _padded(self, call: Call, data: Batch, window: Window, dtype: DALIDataType) -> Batch:
        fill = as_elements("fill_values", self.fill_values or [0], numpy_dtype(dtype))
        if len(fill) == 1:
            return pad_window(call, data, window, dtype, fill[None])
        axis = channel_axis(data)
        rule = f"'fill_values' has {len(fill)} values, so the output must have that many channels"
        require(window[1][:, axis] == len(fill), rule, window[1][:, axis], data.sources)
        return Gather.of(data).window(*window).compute(call, dtype, data.layout, channel_axis=axis, fill=fill)

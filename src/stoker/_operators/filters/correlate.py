"""fn.filter."""

from collections.abc import Sequence

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.filters.bands import correlation_kernel
from stoker._operators.filters.stencil import (
    LinearFilter,
    Pass,
    filtered_type,
    parse_border,
    spatial_axes,
    stencil_jobs,
)
from stoker._operators.frames import is_sequence

CORRELATE = ElementKernel(_native.correlate, Kernel("_operators/filters/linear.cu", "correlate"))


class Filter(LinearFilter, name="filter"):
    """Slides a filter over each channel and sums the products, in float32. The filter is not flipped.

    The filter, the fill value and the anchor may vary by frame.
    """

    inputs = (
        Input("data", "Images, volumes or sequences. Every axis but 'F' and 'C' is filtered."),
        Input("filter", "float32 weights, with an axis for each spatial axis of the data."),
        Input("fill_value", 'The number outside the data when border="constant". By default, 0.', optional=True),
    )
    anchor = Arg(
        int,
        (-1,),
        'The index in the filter that lies over the output pixel; -1 is the middle. Not used with mode="valid".',
        many=True,
        per_sample=True,
    )
    border = Arg(
        str,
        "reflect_101",
        'What lies before "abc": "reflect_101" (cb), "reflect_1001" (ba), "wrap" (bc), "clamp" (aa) or "constant".',
    )
    mode = Arg(str, "same", '"same" keeps the size; "valid" keeps only the places where the whole filter fits.')
    dtype = Arg(DALIDataType, None, "The output's type: FLOAT, or by default the input's.")

    def check(self) -> None:
        parse_border("border", self.border)
        if self.mode.lower() not in ("same", "valid"):
            raise ValueError(f"'mode' must be 'same' or 'valid', not {self.mode!r}.")

    def rank_asked(self, call: Call, inputs: Sequence[Batch]) -> int | None:
        return inputs[1].ndim - is_sequence(inputs[1])

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        images, weights, *fill = inputs
        correlation, shapes, dtype = self._plan(call, *inputs)
        fields: dict[str, np.ndarray | int] = {"weights": weights.addresses}
        for values in fill:
            fields |= {"fill": values.addresses, "fill_type": kernel_type(values.dtype)}
        return correlation.run(call, images, call.allocate(shapes, dtype, images.layout), **fields)

    @remembered
    def _plan(self, call: Call, images: Batch, weights: Batch, *fill: Batch) -> tuple[Pass, np.ndarray, DALIDataType]:
        axes, window = spatial_axes(images), weights.shapes
        rank = len(axes)
        if weights.dtype != DALIDataType.FLOAT:
            raise TypeError(f"the filter must be float32, not {weights.dtype.name}. Convert it with fn.cast first.")
        if weights.ndim != rank:
            raise ValueError(
                f"the filter has {weights.ndim} dimension(s), but the data, whose layout is '{images.layout}', has "
                f"{rank} spatial ones. Mark frames and channels in its layout, and per-frame filters with fn.per_frame."
            )
        is_empty = (images.volumes == 0)[:, None]
        require((window > 0) | is_empty, "the filter cannot be empty", window)
        jobs, shapes = stencil_jobs(images, axes), images.shapes.copy()
        if self.mode.lower() == "valid":
            extents = shapes[:, axes.start : axes.stop]
            rule = 'with mode="valid", the filter must fit inside the data'
            require((window <= extents) | is_empty, rule, window, images.sources)
            jobs["output_extent"][:, -rank:] = extents[:] = np.clip(extents - window + 1, 0, extents)
            jobs["count"] = shapes.prod(axis=1)
        else:
            anchors = call.vectors("anchor", rank)
            is_inside = (anchors >= -1) & (anchors < window)
            require(is_inside | is_empty, "'anchor' must be inside the filter, or -1", anchors)
            jobs["anchor"][:, -rank:] = np.where(anchors < 0, window // 2, anchors)
        jobs["window"][:, -rank:], jobs["border"] = window, parse_border("border", self.border)
        for values in fill:
            require((values.volumes[:, None] == 1) | is_empty, "the fill value must be one number", values.shapes)
        dtype = filtered_type(images, self.dtype)
        tiled = call.on_gpu and rank > 1 and correlation_kernel(jobs, images, dtype, bool(fill))
        return Pass(tiled or CORRELATE, jobs), shapes, dtype

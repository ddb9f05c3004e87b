"""fn.erase."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.geometry.matrices import table
from stoker._operators.ragged import listed_argument
from stoker._operators.tensor.axes import chosen_axes
from stoker._operators.tensor.fills import as_elements
from stoker._operators.tensor.gather import strides_of
from stoker._operators.tensor.join import pack

ERASE = Kernel("_operators/tensor/erase.cu", "erase")
_MOST_AXES = _native.ERASE_JOB["shape"].shape[0]


class Erase(Operator, name="erase"):
    """Fills boxes with a value. Samples may have different numbers of boxes, and boxes may reach outside."""

    inputs = (Input("input", "Any batch."),)
    anchor = table(float, (), "Where each box starts on each axis, box after box. By default, 0.")
    shape = table(float, (), "Each box's extents, likewise.")
    axes = Arg(int, None, "The axes that those values belong to. By default, all but 'C'.", many=True)
    axis_names = Arg(str, None, "The same, as letters of the layout. It takes precedence over `axes`.")
    fill_value = Arg(float, (0.0,), "The value, or one for each channel.", many=True, per_sample=True)
    centered_anchor = Arg(bool, False, "Whether an anchor is the middle of its box.")
    normalized_anchor = Arg(bool, False, "Whether anchors are shares of the extents.")
    normalized_shape = Arg(bool, False, "Whether shapes are.")
    normalized = Arg(bool, False, "Sets both of those.")

    def check(self) -> None:
        self.exclusive("normalized", ("normalized_anchor", "normalized_shape"))

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        if not 0 < data.ndim <= _MOST_AXES:
            raise ValueError(f"the input must have from 1 to {_MOST_AXES} dimensions, not {data.ndim}.")
        samples, starts, sizes = self._boxes(call, data)
        fill = as_elements(call.vectors("fill_value"), numpy_dtype(data.dtype))
        channels, first_axis = fill.shape[1], _MOST_AXES - data.ndim
        jobs = np.zeros(len(samples), _native.ERASE_JOB)
        jobs["channel_axis"], fill_offsets = -1, samples * channels
        if channels != 1:
            axis = data.layout.index("C") if "C" in data.layout else data.ndim - 1
            rule = f"'fill_value' has {channels} values, so the input must have that many channels"
            require(data.shapes[:, axis] == channels, rule, data.shapes[:, axis], data.sources)
            jobs["channel_axis"], fill_offsets = first_axis + axis, fill_offsets + starts[:, axis]
        if not sizes.all(axis=1).any():
            return data
        lane, strides = call.lane, strides_of(data.shapes)[samples]
        output = pack(lane, data) if call.on_gpu else call.allocate(data.shapes, data.dtype, data.layout)
        jobs["shape"][:, :first_axis], jobs["shape"][:, first_axis:], jobs["stride"][:, first_axis:] = 1, sizes, strides
        jobs["corner"] = output.addresses[samples] + (starts * strides).sum(axis=1) * data.itemsize
        jobs["values"] = call.table(fill.view(np.uint8)) + fill_offsets * data.itemsize
        jobs["count"], jobs["unit"] = sizes.prod(axis=1), data.itemsize
        if call.on_gpu:
            ERASE.launch_tiles(lane, call.table(jobs), jobs["count"], ELEMENTS_PER_TILE)
        else:
            sources, first_boxes = np.ascontiguousarray(data.addresses), samples.searchsorted(np.arange(len(data) + 1))
            output.sources = data.sources
            lane.keep(data.owners)
            lane.submit(_native.copy_and_erase(output.addresses, sources, data.sample_bytes, jobs, first_boxes))
        return output

    def _boxes(self, call: Call, data: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each box's sample, and its start and size on every axis, cut to fit. It is found in float32, as in DALI."""
        axes = chosen_axes(self.axes, self.axis_names, data.ndim, data.layout)
        if self.axes is None and self.axis_names is None:
            axes = [axis for axis in axes if data.layout[axis : axis + 1] != "C"]
        if not axes:
            raise ValueError("give at least one axis for the boxes.")
        shapes, counts = listed_argument(call, "shape")
        anchors, anchor_counts = np.zeros_like(shapes), counts
        if self.anchor or "anchor" in call.per_sample:
            anchors, anchor_counts = listed_argument(call, "anchor")
        rule = f"'anchor' and 'shape' must each have {len(axes)} values for every box, one for each of the axes {axes}"
        require((counts == anchor_counts) & (counts % len(axes) == 0), rule, np.c_[anchor_counts, counts], data.sources)
        samples = np.arange(len(data)).repeat(counts // len(axes))
        sizes = data.shapes[samples]
        extents = sizes[:, axes]
        anchors, shapes = (values.astype(np.float32).reshape(extents.shape) for values in (anchors, shapes))
        with np.errstate(all="ignore"):
            if self.normalized or self.normalized_anchor:
                anchors = anchors * extents.astype(np.float32)
            if self.normalized or self.normalized_shape:
                shapes = shapes * extents.astype(np.float32)
            if self.centered_anchor:
                anchors = anchors - shapes / 2
            ends = anchors + shapes
        spoiled = np.bincount(samples, np.isnan(ends).any(axis=1), len(data))
        require(spoiled == 0, "no box's 'anchor' or 'shape' can be NaN", spoiled, data.sources)
        starts = np.zeros_like(sizes)
        starts[:, axes] = anchors.clip(0, extents)
        sizes[:, axes] = np.maximum(ends.clip(0, extents).astype(np.int64) - starts[:, axes], 0)
        return samples, starts, sizes

"""fn.erase."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel, first_tiles_of
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered, writable
from stoker._operators.class_ids import KeepsIds
from stoker._operators.layouts import channel_axis
from stoker._operators.ragged import listed_argument
from stoker._operators.table_arguments import table
from stoker._operators.tensor.axes import chosen_axes
from stoker._operators.tensor.fills import fill_of
from stoker._operators.tensor.join import pack

ERASE = Kernel("_operators/tensor/erase.cu", "erase")
_MOST_AXES = _native.ERASE_JOB["shape"].shape[0]


class Erase(KeepsIds, name="erase"):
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
        extents = np.asarray(self.shape)
        if extents.size and ((extents > 0) & (extents < 1)).all() and not (self.normalized or self.normalized_shape):
            raise ValueError("'shape' is less than one element. If it holds shares, pass normalized_shape=True.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        if not 0 < data.ndim <= _MOST_AXES:
            raise ValueError(f"the input must have from 1 to {_MOST_AXES} dimensions, not {data.ndim}.")
        jobs, first_boxes = self._boxes(call, data)
        dtype = numpy_dtype(data.dtype)
        fill = fill_of(call, "fill_value", dtype)
        channels, axis = fill.shape[1], -1
        if channels != 1:
            axis = channel_axis(data)
            rule = f"'fill_value' has {channels} values, so the input must have that many channels"
            require(data.shapes[:, axis] == channels, rule, data.shapes[:, axis], data.sources)
        if not _native.total_of(jobs["count"]):
            return data
        lane, jobs = call.lane, writable(jobs)
        output = pack(lane, data) if call.on_gpu else call.allocate(data.shapes, data.dtype, data.layout)
        values, pitch = call.table(fill.view(np.uint8)), fill.strides[0] * (len(fill) > 1)
        _native.aim_boxes(jobs, first_boxes, output.addresses, data.shapes, dtype.itemsize, values, pitch, axis)
        if call.on_gpu:
            ERASE.launch_tiles(lane, call.table(jobs), jobs["count"], ELEMENTS_PER_TILE)
        else:
            sources, output.sources = np.ascontiguousarray(data.addresses), data.sources
            lane.keep(data.owners)
            lane.submit(_native.copy_and_erase(output.addresses, sources, data.sample_bytes, jobs, first_boxes))
        return output

    @remembered
    def _boxes(self, call: Call, data: Batch) -> tuple[np.ndarray, np.ndarray]:
        """A job for each box, cut to fit but not yet aimed at any memory; and where each sample's jobs start."""
        axes = chosen_axes(self.axes, self.axis_names, data.ndim, data.layout)
        if self.axes is None and self.axis_names is None:
            axes = [axis for axis in axes if data.layout[axis : axis + 1] != "C"]
        if not axes:
            raise ValueError("give at least one axis for the boxes.")
        shapes, counts = listed_argument(call, "shape")
        has_anchors = self.anchor or "anchor" in call.per_sample
        anchors, anchor_counts = listed_argument(call, "anchor") if has_anchors else (np.zeros(len(shapes)), counts)
        first_boxes, box_count = first_tiles_of(counts, len(axes))
        if box_count * len(axes) != len(shapes) or counts.tobytes() != anchor_counts.tobytes():
            rule = f"'anchor' and 'shape' must each have {len(axes)} values for every box, one for each of the axes"
            fits = (counts == anchor_counts) & (counts % len(axes) == 0)
            require(fits, f"{rule} {axes}", np.c_[anchor_counts, counts], data.sources)
        jobs = np.zeros(box_count, _native.ERASE_JOB)
        scaled = self.normalized or self.normalized_anchor, self.normalized or self.normalized_shape
        anchors, shapes = np.asarray(anchors, np.float32), np.asarray(shapes, np.float32)
        spoiled = _native.cut_boxes(
            jobs, first_boxes, data.shapes, axes, anchors, shapes, *scaled, self.centered_anchor
        )
        if spoiled >= 0:
            sample = describe_sample(spoiled, data.source(spoiled))
            raise ValueError(f"no box's 'anchor' or 'shape' can be NaN, but {sample} has such a box.")
        return jobs, first_boxes

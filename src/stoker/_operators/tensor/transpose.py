"""fn.transpose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.kernels import ELEMENTS_PER_TILE, ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.image_view import ImageView
from stoker._operators.tensor.axes import axes_from_numbers, checked_layout
from stoker._operators.tensor.gather import strides_of
from stoker._operators.tensor.join import widest_unit

TRANSPOSE = ElementKernel(_native.transpose, Kernel("_operators/tensor/transpose.cu", "transpose"))
_MOST_AXES = _native.TRANSPOSE_JOB["shape"].shape[0] + 2
_TILE_SIDE = 32


class Transpose(KeepsIds, name="transpose"):
    """Puts the axes in another order."""

    inputs = (Input("input", "Any batch."),)
    defers_output = accepts_deferred = True
    perm = Arg(int, None, "The input's axis that each of the output's is. By default, they are reversed.", many=True)
    transpose_layout = Arg(bool, True, "Whether the layout's letters move with their axes.")
    output_layout = Arg(str, None, "The output's layout, instead.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        (data,) = inputs
        ndim = data.shapes.shape[1]
        order = axes_from_numbers(self.perm or range(ndim)[::-1], ndim, "perm")
        if len(order) != ndim:
            raise ValueError(f"'perm' must give each of the input's {ndim} axes, but has {len(order)}.")
        layout = data.layout
        if self.output_layout is not None:
            layout = checked_layout(self.output_layout, ndim)
        elif layout and self.transpose_layout:
            layout = "".join(layout[axis] for axis in order)
        if (data.layout, order, layout) == ("HWC", [2, 0, 1], "CHW"):
            data = ImageView.of(call, data) if call.on_gpu else data
            if isinstance(data, ImageView):
                return data.channels_first()
        return transpose(call, call.concrete(data), order).replace(layout=layout)


def transpose(call: Call, data: Batch, order: Sequence[int]) -> Batch:
    shapes = data.shapes.take(order, axis=1)
    extents, order = _merged(data.shapes, order)
    if len(order) < 2:
        return data.replace(shapes=shapes)
    output = call.allocate(shapes, data.dtype)
    cell = np.full(len(data), data.itemsize)
    if order[-1] == len(order) - 1:
        cell, extents, order = cell * extents[:, -1], extents[:, :-1], order[:-1]
    if len(order) > _MOST_AXES:
        raise ValueError(f"at most {_MOST_AXES} runs of axes can be reordered, not {len(order)}.")
    source_strides, output_strides = strides_of(extents), strides_of(extents[:, order])[:, np.argsort(order)]
    row_axis, column_axis = len(order) - 1, order[-1]
    outer = [axis for axis in order if axis not in (row_axis, column_axis)]

    jobs = np.zeros(len(data), _native.TRANSPOSE_JOB)
    jobs["source"], jobs["output"], jobs["outer_axes"] = data.addresses, output.addresses, len(outer)
    jobs["unit"] = unit = widest_unit(cell | data.addresses | output.addresses)
    jobs["units"] = cell // unit
    jobs["rows"], jobs["columns"] = rows, columns = extents[:, row_axis], extents[:, column_axis]
    jobs["column_stride"], jobs["row_stride"] = source_strides[:, column_axis], output_strides[:, row_axis]
    for field, table in (("shape", extents), ("source_stride", source_strides), ("output_stride", output_strides)):
        jobs[field][:, : len(outer)] = table[:, outer]
    area = np.maximum(ELEMENTS_PER_TILE * 16 // np.maximum(cell, 16), 1)  # large cells make small tiles
    height = np.maximum(np.minimum(np.minimum(rows, area), np.maximum(area // np.maximum(columns, 1), _TILE_SIDE)), 1)
    jobs["tile_rows"], jobs["tile_columns"] = height, (width := area // height)
    tiles = -(-rows // height) * -(-columns // width) * extents[:, outer].prod(axis=1)
    jobs["count"] = tiles * (cell > 0) * ELEMENTS_PER_TILE
    call.lane.keep(data.owners)
    TRANSPOSE.run(call.lane, jobs, call.on_gpu)
    return output


def _merged(shapes: np.ndarray, order: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """The same reordering with the fewest axes: those of extent 1 go, and neighbours that stay together join."""
    matter = np.flatnonzero((shapes != 1).any(axis=0)).tolist()
    places = [matter.index(axis) for axis in order if axis in matter]
    heads = [place for number, place in enumerate(places) if not number or places[number - 1] != place - 1]
    if not heads:
        return shapes[:, :0], []
    starts = sorted(heads)
    return np.multiply.reduceat(shapes[:, matter], starts, axis=1), [starts.index(head) for head in heads]

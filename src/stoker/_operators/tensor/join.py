"""fn.cat, fn.stack and fn.copy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._device.lane import Lane
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, describe_sample
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.class_ids import JoinsIds, KeepsIds
from stoker._operators.tensor.axes import axes_from_names, axes_from_numbers, require_layout

PLACE = ElementKernel(_native.place, Kernel("_operators/tensor/place.cu", "place"), ELEMENTS_PER_TEAM_TILE)


class Rows(NamedTuple):
    """Those that a part fills in the output. Sizes are in bytes."""

    size: np.ndarray
    pitch: np.ndarray
    number: np.ndarray | int


def widest_unit(bits: np.ndarray) -> np.ndarray:
    """The most bytes, up to 8, that a kernel can move at once, given its addresses and sizes joined with `|`."""
    return (bits | 8) & -(bits | 8)


def _place(lane: Lane, sources: np.ndarray, targets: np.ndarray, rows: Rows, on_gpu: bool) -> None:
    jobs = np.empty(sources.shape, _native.PLACE_JOB)
    unit = widest_unit(rows.size | rows.pitch | sources | targets)
    jobs["source"], jobs["output"], jobs["unit"] = sources, targets, unit
    jobs["row"], jobs["pitch"] = (row := rows.size // unit), rows.pitch // unit
    jobs["count"] = row * rows.number
    PLACE.run(lane, jobs.reshape(-1), on_gpu)


@remembered
def _joined(call: Call, axis: int, is_new: bool, *parts: Batch) -> tuple[np.ndarray, np.ndarray, Rows]:
    """The output's shapes; and with a column for each part, the bytes before its first row, and its rows."""
    _require_alike(parts, None if is_new else axis)
    tables = [np.insert(parts[0].shapes, axis, 1, axis=1)] * len(parts) if is_new else [part.shapes for part in parts]
    shapes, extents = tables[0].copy(), np.array([table[:, axis] for table in tables]).T
    shapes[:, axis] = extents.sum(axis=1)
    sizes = extents * (shapes[:, axis + 1 :].prod(axis=1, keepdims=True) * parts[0].itemsize)
    ends = sizes.cumsum(axis=1)
    return shapes, ends - sizes, Rows(sizes, ends[:, -1:], shapes[:, :axis].prod(axis=1, keepdims=True))


def _concatenate(call: Call, parts: Sequence[Batch], axis: int, is_new: bool, layout: str) -> Batch:
    """One launch, in which a sample's parts follow each other, so that its rows are joined in the cache."""
    shapes, offsets, rows = _joined(call, axis, is_new, *parts)
    output = call.allocate(shapes, parts[0].dtype, layout)
    call.lane.keep(parts)
    sources = np.array([part.addresses for part in parts]).T
    _place(call.lane, sources, output.addresses[:, None] + offsets, rows, call.on_gpu)
    return output


def pack(lane: Lane, batch: Batch) -> Batch:
    """A contiguous copy, in one launch however scattered the samples are."""
    on_gpu, sizes = batch.gpu is not None, batch.sample_bytes
    output = lane.allocate(batch.shapes, batch.dtype, batch.layout, "device" if on_gpu else "host")
    output.sources = batch.sources
    lane.keep(batch)
    _place(lane, batch.addresses, output.addresses, Rows(sizes, sizes, 1), on_gpu)
    return output


def copy_scattered(lane: Lane, batch: Batch, to_gpu: bool) -> Batch:
    """`copy_batch`, without a driver call for each sample where they lie apart on the GPU, as after a merge."""
    if batch.gpu is None or batch.is_contiguous:
        copy = copy_batch(lane, batch, to_gpu)
    else:
        copy = pack(lane, batch) if to_gpu else copy_batch(lane, pack(lane, batch), to_gpu)
    copy.holds_ids = batch.holds_ids
    return copy


def _require_alike(parts: Sequence[Batch], free_axis: int | None) -> None:
    first = parts[0]
    for number, part in enumerate(parts[1:], 1):
        if (part.dtype, part.ndim) != (first.dtype, first.ndim):
            raise TypeError(
                f"the inputs must share a type and a number of dimensions, but input 0 is {first.ndim}-D "
                f"{numpy_dtype(first.dtype)} and input {number} is {part.ndim}-D {numpy_dtype(part.dtype)}."
            )
        differs = part.shapes != first.shapes
        if free_axis is not None:
            differs[:, free_axis] = False
        if differs.any():
            index = int(differs.any(axis=1).argmax())
            raise ValueError(
                f"the inputs' shapes must be equal{'' if free_axis is None else f' except on axis {free_axis}'}, but "
                f"{describe_sample(index, first.source(index))} is {tuple(first.shapes[index].tolist())} in input 0 "
                f"and {tuple(part.shapes[index].tolist())} in input {number}."
            )


def _shared_layout(parts: Sequence[Batch]) -> str:
    layouts = sorted({part.layout for part in parts} - {""})
    if len(layouts) > 1:
        raise ValueError(f"'axis_name' needs the inputs to share a layout, but they have {' and '.join(layouts)}.")
    return layouts[0] if layouts else ""


class Join(JoinsIds):
    inputs = (Input("inputs", "Batches of one type and rank."),)
    variadic = True
    axis_name: Arg

    def check(self) -> None:
        if self.axis_name is not None and len(self.axis_name) != 1:
            raise ValueError(f"'axis_name' must be one letter, not '{self.axis_name}'.")


class Cat(Join, name="cat"):
    """Joins the inputs' samples along an axis that they have. Their other extents must be equal."""

    axis = Arg(int, 0, "The axis to join along. Negative numbers count from the end.")
    axis_name = Arg(str, None, "The same, as a letter of the layout.")

    def check(self) -> None:
        super().check()
        self.exclusive("axis", "axis_name")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        if self.axis_name:
            layout = _shared_layout(inputs)
            (axis,) = axes_from_names(self.axis_name, layout, "axis_name")
        else:
            layout = inputs[0].layout
            (axis,) = axes_from_numbers([self.axis], inputs[0].ndim, "axis")
        return _concatenate(call, inputs, axis, False, layout)


class Stack(Join, name="stack"):
    """Joins the inputs' samples along a new axis. Their shapes must be equal."""

    axis = Arg(int, 0, "The new axis's place in the output. Negative numbers count from the end.")
    axis_name = Arg(str, None, "Its letter in the layout. Without one, the output has no layout.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (axis,) = axes_from_numbers([self.axis], inputs[0].ndim + 1, "axis")
        layout = ""
        if self.axis_name:
            layout = _shared_layout(inputs)
            require_layout(layout, inputs[0].ndim)
            layout = layout[:axis] + self.axis_name + layout[axis:]
        return _concatenate(call, inputs, axis, True, layout)


class Copy(KeepsIds, name="copy"):
    """Copies a batch into new memory."""

    inputs = (Input("data", "Any batch."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        return pack(call.lane, inputs[0])

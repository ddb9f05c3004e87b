"""fn.cat, fn.stack and fn.copy."""

from collections.abc import Sequence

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
from stoker._operators.class_ids import JoinsIds, KeepsIds
from stoker._operators.tensor.axes import axes_from_names, axes_from_numbers, require_layout

PLACE = ElementKernel(_native.place, Kernel("_operators/tensor/place.cu", "place"), ELEMENTS_PER_TEAM_TILE)


def widest_unit(bits: np.ndarray) -> np.ndarray:
    """The most bytes, up to 8, that a kernel can move at once, given its addresses and sizes joined with `|`."""
    return (bits | 8) & -(bits | 8)


def concatenate(lane: Lane, parts: Sequence[Batch], axis: int, layout: str) -> Batch:
    """One launch, whatever the number of parts. Their shapes must agree on the other axes."""
    shapes = parts[0].shapes.copy()
    shapes[:, axis] = sum(part.shapes[:, axis] for part in parts)
    on_gpu = parts[0].gpu is not None
    output = lane.allocate(shapes, parts[0].dtype, layout, "device" if on_gpu else "host")
    rows = np.stack([part.shapes[:, axis:].prod(axis=1) for part in parts]) * output.itemsize
    sources = np.stack([part.addresses for part in parts])
    targets, pitch = output.addresses + rows.cumsum(axis=0) - rows, rows.sum(axis=0)
    unit = widest_unit(rows | sources | targets | pitch)
    jobs = np.empty(rows.shape, _native.PLACE_JOB)
    jobs["source"], jobs["output"], jobs["unit"] = sources, targets, unit
    jobs["row"], jobs["pitch"] = rows // unit, pitch // unit
    jobs["count"] = jobs["row"] * shapes[:, :axis].prod(axis=1)
    lane.keep(parts)
    PLACE.run(lane, jobs.T.ravel(), on_gpu)  # a sample's parts together, so that its rows are joined in the cache
    return output


def pack(lane: Lane, batch: Batch) -> Batch:
    """A contiguous copy, in one launch however scattered the samples are."""
    packed = concatenate(lane, [batch.replace(shapes=batch.volumes[:, None])], 0, "")
    return packed.replace(shapes=batch.shapes, layout=batch.layout, sources=batch.sources)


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
        _require_alike(inputs, axis)
        return concatenate(call.lane, inputs, axis, layout)


class Stack(Join, name="stack"):
    """Joins the inputs' samples along a new axis. Their shapes must be equal."""

    axis = Arg(int, 0, "The new axis's place in the output. Negative numbers count from the end.")
    axis_name = Arg(str, None, "Its letter in the layout. Without one, the output has no layout.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        _require_alike(inputs, None)
        (axis,) = axes_from_numbers([self.axis], inputs[0].ndim + 1, "axis")
        layout = ""
        if self.axis_name:
            layout = _shared_layout(inputs)
            require_layout(layout, inputs[0].ndim)
            layout = layout[:axis] + self.axis_name + layout[axis:]
        shapes = np.insert(inputs[0].shapes, axis, 1, axis=1)
        return concatenate(call.lane, [part.replace(shapes=shapes) for part in inputs], axis, layout)


class Copy(KeepsIds, name="copy"):
    """Copies a batch into new memory."""

    inputs = (Input("data", "Any batch."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        return pack(call.lane, inputs[0])

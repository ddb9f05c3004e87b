"""fn.reshape, fn.reinterpret, fn.expand_dims and fn.squeeze, which copy nothing."""

from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.axes import axes_from_names, axes_from_numbers, checked_layout, require_layout
from stoker._operators.tensor.join import pack
from stoker._operators.tensor.region import reshaped


def _reshaped(data: Batch, shapes: np.ndarray, layout: str) -> Batch:
    wrong = shapes.prod(axis=1, dtype=np.float64) != data.volumes
    if wrong.any():
        index = int(wrong.argmax())
        raise ValueError(
            f"{describe_sample(index, data.source(index))} has the shape {tuple(data.shapes[index].tolist())}, and "
            f"cannot take the shape {tuple(shapes[index].tolist())}, which holds another number of elements."
        )
    return data.replace(shapes=np.ascontiguousarray(shapes), layout=checked_layout(layout, shapes.shape[1]))


class Reshaper(KeepsIds):
    defers_output = accepts_deferred = True

    def execute(self, call: Call, *inputs: Any) -> Any:
        return reshaped(call, inputs[0], lambda data: self.change(call, data, *inputs[1:]))

    def change(self, call: Call, *inputs: Batch) -> Batch:
        """The first input with other shapes or another layout. Its values may not be there yet."""
        raise NotImplementedError


class Reshape(Reshaper, name="reshape"):
    """Gives samples another shape or layout, with their elements in the same order."""

    inputs = (
        Input("data", "Any batch."),
        Input("shape_input", "Each sample's new shape, instead of `shape`.", optional=True, on_host=True),
    )
    shape = Arg(int, None, "The new extents. A negative one takes what the rest leave.", many=True, per_sample=True)
    rel_shape = Arg(float, None, "The same, as multiples of the old extents.", many=True, per_sample=True)
    src_dims = Arg(
        int, None, "The old axis that each new one takes its extent from; -1 for 1.", many=True, per_sample=True
    )
    layout = Arg(str, None, "The new layout. By default the old one, if the number of dimensions stays.")

    def check(self) -> None:
        self.exclusive("shape", "rel_shape")

    def change(self, call: Call, *inputs: Batch) -> Batch:
        return self._with_shapes(inputs[0], self._requested(call, *inputs))

    def _with_shapes(self, data: Batch, shapes: np.ndarray) -> Batch:
        free = shapes < 0
        if free.any():
            require(free.sum(axis=1) < 2, "only one extent may be negative", shapes, data.sources)
            others = np.where(free, 1, shapes).prod(axis=1)
            shapes = np.where(free, (data.volumes // np.maximum(others, 1))[:, None], shapes)
        kept = data.layout if shapes.shape[1] == data.ndim else ""
        return _reshaped(data, shapes, kept if self.layout is None else self.layout)

    def _requested(self, call: Call, data: Batch, given: Batch | None = None) -> np.ndarray:
        if given is not None:
            if not self.given.isdisjoint(("shape", "rel_shape")):
                raise ValueError("give the new shape either as an input or as an argument, not both.")
            if numpy_dtype(given.dtype).kind not in "iu":
                raise TypeError(f"the new shape must hold integers, not {numpy_dtype(given.dtype)}. Cast it first.")
            return call.readable(given).replace(shapes=given.volumes[:, None]).dense().astype(np.int64)
        if self.given.isdisjoint(("shape", "rel_shape", "src_dims", "layout")):
            raise ValueError("give a new shape or a new layout.")
        if "shape" in self.given:
            return call.vectors("shape")
        extents = data.shapes
        if "src_dims" in self.given:
            axes = call.vectors("src_dims")
            require((axes >= -1) & (axes < data.ndim), f"'src_dims' must be between -1 and {data.ndim - 1}", axes)
            extents = np.take_along_axis(np.insert(extents, data.ndim, 1, axis=1), axes, axis=1)
        return self._scaled(call, extents) if "rel_shape" in self.given else extents

    def _scaled(self, call: Call, extents: np.ndarray) -> np.ndarray:
        shares = call.vectors("rel_shape")
        require(np.abs(shares) < 2.0**31, "'rel_shape' must be finite", shares)
        count, known = shares.shape[1], extents.shape[1]
        if "src_dims" in self.given and count != known:
            raise ValueError(f"'rel_shape' has {count} values and 'src_dims' has {known}. They must have as many.")
        require(
            shares[:, known:] < 0, f"the input has {known} axes, so 'rel_shape' can only add a negative one", shares
        )
        extents = np.pad(extents, ((0, 0), (0, max(count - known, 0))))[:, :count]
        return np.where(shares < 0, -1, np.floor(extents * shares.astype(np.float64) + 0.5)).astype(np.int64)


class Reinterpret(Reshape, name="reinterpret"):
    """Reads the same bytes as another type. Unless a shape is given, the last extent changes to suit."""

    defers_output = accepts_deferred = False
    dtype = Arg(DALIDataType, None, "The type to read them as. By default, the input's.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        data = inputs[0]
        if self.dtype is None:
            return self.change(call, *inputs)
        is_shaped = len(inputs) > 1 or not self.given.isdisjoint(("shape", "rel_shape"))
        shapes = self._requested(call, *inputs) if is_shaped or "src_dims" in self.given else data.shapes
        size = numpy_dtype(self.dtype).itemsize
        if not is_shaped and size != data.itemsize:
            shapes = shapes.copy() if shapes.shape[1] else np.ones((len(data), 1), np.int64)
            row = shapes[:, -1] * data.itemsize
            require(row % size == 0, f"the bytes along the last axis must be a multiple of {size}", row, data.sources)
            shapes[:, -1] = row // size
        total = data.sample_bytes
        require(total % size == 0, f"a sample's bytes must be a multiple of {size}", total, data.sources)
        if (data.addresses % size).any():  # kernels need aligned elements
            data = pack(call.lane, data)
        layout = self.layout if self.layout is not None else data.layout * (shapes.shape[1] == data.ndim)
        flat = data.replace(shapes=(total // size)[:, None], dtype=self.dtype, layout="")
        return self._with_shapes(flat, shapes).replace(layout=layout)


class ExpandDims(Reshaper, name="expand_dims"):
    """Inserts axes of extent 1."""

    inputs = (Input("data", "Any batch."),)
    axes = Arg(int, REQUIRED, "Their places in the output. Negative numbers count from the end.", many=True)
    new_axis_names = Arg(str, "", "Their letters in the layout. Without these, the output has no layout.")

    def check(self) -> None:
        if self.new_axis_names and len(self.new_axis_names) != len(self.axes):
            raise ValueError(f"'new_axis_names' must have a letter for each of the {len(self.axes)} axes.")

    def change(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        ndim = data.ndim + len(self.axes)
        new = axes_from_numbers(self.axes, ndim)
        old = [axis for axis in range(ndim) if axis not in new]
        shapes = np.ones((len(data), ndim), np.int64)
        shapes[:, old] = data.shapes
        layout = "" if new else data.layout
        if self.new_axis_names:
            require_layout(data.layout, data.ndim)
            layout = "".join(name for _, name in sorted(zip(old + new, data.layout + self.new_axis_names, strict=True)))
        return data.replace(shapes=shapes, layout=layout)


class Squeeze(Reshaper, name="squeeze"):
    """Removes axes of extent 1."""

    inputs = (Input("data", "Any batch."),)
    axes = Arg(int, None, "The axes to remove. Negative numbers count from the end.", many=True, per_sample=True)
    axis_names = Arg(str, None, "The same, as letters of the layout.")

    def check(self) -> None:
        self.exclusive("axes", "axis_names")
        if self.given.isdisjoint(("axes", "axis_names")):
            raise ValueError("give the axes to remove, as 'axes' or 'axis_names'.")

    def change(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        kept = np.ones(data.shapes.shape, bool)
        if self.axis_names is not None:
            kept[:, axes_from_names(self.axis_names, data.layout)] = False
        else:
            axes = call.vectors("axes")
            for row in np.unique(axes, axis=0):
                kept[np.ix_((axes == row).all(axis=1), axes_from_numbers(row.tolist(), data.ndim))] = False
        if not (same_axes := (kept == kept[0]).all()):
            call.refuse_group()
        layout = "".join(name for name, stays in zip(data.layout, kept[0], strict=False) if stays and same_axes)
        return _reshaped(data, data.shapes[kept].reshape(len(data), int(kept[0].sum())), layout)

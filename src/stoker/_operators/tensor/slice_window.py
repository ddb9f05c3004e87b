"""The arguments that describe a slice along some axes."""

from collections.abc import Sequence

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._graph.remembering import remembered
from stoker._operators.ragged import flat_values
from stoker._operators.tensor.axis_rows import argument_rows, axis_rows, read_rows
from stoker._operators.windows import Window, round_half_away

SLICE_INPUTS = (
    Input("anchor", "Where each slice starts, instead of the arguments that say so.", optional=True, on_host=True),
    Input("shape_input", "Each slice's extents; given together with `anchor`.", optional=True, on_host=True),
)
STARTS, STOPS = ("start", "rel_start"), ("end", "rel_end", "shape", "rel_shape")


class SliceWindow(Operator):
    axes = Arg(int, (1, 0), "The axes that the other arguments' values belong to.", many=True, per_sample=True)
    axis_names = Arg(str, "WH", "The same, as letters of the layout. It takes precedence over `axes`.")
    start = Arg(int, None, "Where the slice starts.", many=True, per_sample=True)
    rel_start = Arg(float, None, "The same, as a share of each extent.", many=True, per_sample=True)
    end = Arg(int, None, "Where it ends.", many=True, per_sample=True)
    rel_end = Arg(float, None, "The same, as a share of each extent.", many=True, per_sample=True)
    shape = Arg(int, None, "Its extents, instead of an end.", many=True, per_sample=True)
    rel_shape = Arg(float, None, "The same, as a share of each extent.", many=True, per_sample=True)
    normalized_anchor = Arg(bool, True, "Whether a floating-point `anchor` is a share of each extent.")
    normalized_shape = Arg(bool, True, "Whether a floating-point `shape_input` is a share of each extent.")

    def check(self) -> None:
        super().check()
        self.exclusive(*STARTS)
        self.exclusive(*STOPS)

    def slice_window(self, call: Call, shapes: np.ndarray, layout: str, inputs: Sequence[Batch]) -> Window:
        """A window over all the axes, which may reach outside `shapes`."""
        places, used = self._sliced_axes(call, shapes.shape[1], layout)
        extents = shapes.take(places)
        if inputs:
            start, end = self._from_inputs(call, extents, used, inputs)
        else:
            start, end = self._from_arguments(call, extents, used)
        bounds = np.concatenate([start, end], axis=1)
        require(np.abs(bounds) < 2.0**40, "a slice's bounds must be finite", bounds)
        bounds = round_half_away(bounds)
        start, end = bounds[:, : used.shape[1]], bounds[:, used.shape[1] :]
        require(end >= start, "a slice cannot end before it starts (start, then end)", bounds)
        anchors, sizes, places = np.zeros(shapes.shape, np.int64), shapes.copy(), places[used]
        anchors.put(places, start[used])
        sizes.put(places, (end - start)[used])
        return anchors, sizes

    @remembered
    def _sliced_axes(self, call: Call, ndim: int, layout: str) -> tuple[np.ndarray, np.ndarray]:
        """For each sample, its axes' places in the flat table of shapes, and which are in use: their numbers vary."""
        is_named = "axes" not in self.given or "axis_names" in self.given
        if is_named:
            if not set(self.axis_names) <= set(layout):
                raise ValueError(f"'axis_names' is '{self.axis_names}', but only the axes '{layout}' can be sliced.")
            counts = np.full(call.batch_size, len(self.axis_names))
            listed = np.tile([layout.index(letter) for letter in self.axis_names], call.batch_size)
        elif "axes" in call.per_sample:
            counts, listed = call.per_sample["axes"].volumes, flat_values(call, call.per_sample["axes"])
        else:
            counts, listed = np.full(call.batch_size, len(self.axes)), np.tile(self.axes, call.batch_size)
        axes, used = axis_rows(counts, listed, ndim)
        return axes + ndim * np.arange(len(axes))[:, None], used

    def _from_arguments(self, call: Call, extents: np.ndarray, used: np.ndarray) -> Window:
        names = [name for name in STARTS + STOPS if name in self.given]
        is_whole = np.zeros((len(used), 1), bool)
        if "axes" in call.per_sample and names and call.per_sample.keys() >= set(names):
            # A sample with no axes and no values for them is not cut at all.
            is_whole[:, 0] = sum(call.per_sample[name].volumes for name in ("axes", *names)) == 0
        start, end = slice_bounds({name: argument_rows(call, name, used & ~is_whole) for name in names}, extents)
        return start, np.where(is_whole, extents, end)

    def _from_inputs(self, call: Call, extents: np.ndarray, used: np.ndarray, inputs: Sequence[Batch]) -> Window:
        if len(inputs) != 2 or not self.given.isdisjoint(STARTS + STOPS):
            raise ValueError("give the slice either as two inputs (anchor and shape) or as named arguments.")
        anchor, shape = read_rows(call, inputs[0], "the anchor", used), read_rows(call, inputs[1], "the shape", used)
        if self.normalized_anchor and numpy_dtype(inputs[0].dtype).kind not in "iub":
            anchor *= extents
        if self.normalized_shape and numpy_dtype(inputs[1].dtype).kind not in "iub":
            shape *= extents
        return anchor, anchor + shape


def slice_bounds(values: dict[str, np.ndarray], extents: np.ndarray) -> Window:
    """Starts and ends, not yet rounded, from the values of some of STARTS and STOPS."""
    # Which way a half rounds depends on the precision, so each product has the one that it has in DALI.
    pixels = {
        name: (value * extents).astype(np.float32).astype(np.float64) if name.startswith("rel_") else value
        for name, value in values.items()
    }
    start = pixels.get("start", pixels.get("rel_start", np.zeros(extents.shape)))
    if "rel_start" in values and "rel_shape" in values:
        return start, (values["rel_start"] + values["rel_shape"]) * extents
    length = pixels.get("shape", pixels.get("rel_shape"))
    return start, pixels.get("end", pixels.get("rel_end", extents)) if length is None else start + length

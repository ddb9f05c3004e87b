"""The arguments that describe a slice along some axes."""

from collections.abc import Sequence

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.image.windows import Window, round_half_away

SLICE_INPUTS = (
    Input("anchor", "Where each slice starts, instead of the arguments that say so.", optional=True, on_host=True),
    Input("shape_input", "Each slice's extents; given together with `anchor`.", optional=True, on_host=True),
)
_STARTS, _STOPS = ("start", "rel_start"), ("end", "rel_end", "shape", "rel_shape")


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
        self.exclusive(*_STARTS)
        self.exclusive(*_STOPS)

    def slice_window(self, call: Call, shapes: np.ndarray, layout: str, inputs: Sequence[Batch]) -> Window:
        """A window over all the axes, which may reach outside `shapes`."""
        axes = self._sliced_axes(call, shapes.shape[1], layout)
        extents = np.take_along_axis(shapes, axes, axis=1).astype(np.float64)
        start, end = self._from_inputs(call, extents, inputs) if inputs else self._from_arguments(call, extents)
        require(
            (np.abs(start) < 2.0**40) & (np.abs(end) < 2.0**40), "a slice's bounds must be finite", np.c_[start, end]
        )
        start, end = round_half_away(start), round_half_away(end)
        require(end >= start, "a slice cannot end before it starts (start, then end)", np.c_[start, end])
        anchors, sizes = np.zeros_like(shapes), shapes.copy()
        np.put_along_axis(anchors, axes, start, axis=1)
        np.put_along_axis(sizes, axes, end - start, axis=1)
        return anchors, sizes

    def _sliced_axes(self, call: Call, ndim: int, layout: str) -> np.ndarray:
        if "axes" in self.given and "axis_names" not in self.given:
            axes = call.vectors("axes")
            require((axes >= -ndim) & (axes < ndim), f"'axes' must be between {-ndim} and {ndim - 1}", axes)
            axes %= ndim
        else:
            if not set(self.axis_names) <= set(layout):
                raise ValueError(f"'axis_names' is '{self.axis_names}', but the layout is '{layout}'.")
            axes = np.tile(
                np.array([layout.index(letter) for letter in self.axis_names], np.int64), (call.batch_size, 1)
            )
        require(np.diff(np.sort(axes), axis=1) > 0, "an axis can be sliced only once", axes)
        return axes

    def _from_arguments(self, call: Call, extents: np.ndarray) -> Window:
        def value(names: tuple[str, ...]) -> tuple[str, np.ndarray | None]:
            name = next((name for name in names if name in self.given), "")
            if not name:
                return name, None
            return name, call.vectors(name, extents.shape[1]) * (extents if name.startswith("rel_") else 1.0)

        (_, start), (stop_name, stop) = value(_STARTS), value(_STOPS)
        start = np.zeros_like(extents) if start is None else start
        return start, extents if stop is None else start + stop if stop_name.endswith("shape") else stop

    def _from_inputs(self, call: Call, extents: np.ndarray, inputs: Sequence[Batch]) -> Window:
        if len(inputs) != 2 or not self.given.isdisjoint(_STARTS + _STOPS):
            raise ValueError("give the slice either as two inputs (anchor and shape) or as named arguments.")
        values = []
        for batch, name, relative in zip(
            inputs, ("anchor", "shape"), (self.normalized_anchor, self.normalized_shape), strict=True
        ):
            require(batch.volumes == extents.shape[1], f"the {name} must have {extents.shape[1]} values", batch.volumes)
            numbers = call.readable(batch).replace(shapes=batch.volumes[:, None]).dense().astype(np.float64)
            values.append(numbers * extents if relative and numpy_dtype(batch.dtype).kind == "f" else numbers)
        return values[0], values[0] + values[1]

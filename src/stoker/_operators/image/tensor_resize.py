"""fn.tensor_resize."""

from typing import Any

import numpy as np

from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.image.resampling import Resampler
from stoker._operators.image.resize_geometry import ROUNDINGS, ResizeMapping, SizeRules
from stoker._operators.layouts import Spatial
from stoker._operators.tensor.axes import chosen_axes


class TensorResize(Resampler, SizeRules, name="tensor_resize"):
    """Resizes along any axes, whatever the layout.

    `mode` counts every axis, channels too: one that is not listed asks for the size that it has.
    """

    inputs = (Input("input", "Any batch."),)
    accepts_deferred = defers_output = False

    axes = Arg(int, None, "The axes that the other arguments' values belong to. By default, all.", many=True)
    axis_names = Arg(str, None, "The same, as letters of the layout.")
    sizes = Arg(
        float,
        None,
        "The output's extents. A zero is worked out from the rest; a negative flips.",
        many=True,
        per_sample=True,
    )
    scales = Arg(float, None, "The same, as multiples of the input's extents.", many=True, per_sample=True)
    size_rounding = Arg(str, "round", "How a size becomes a whole number.", choices=tuple(ROUNDINGS))
    alignment = Arg(
        float,
        (0.5,),
        "The point of the region that `subpixel_scale` keeps in place, from 0 (its start) to 1 (its end).",
        many=True,
        per_sample=True,
    )

    def check(self) -> None:
        super().check()
        self.exclusive("axes", "axis_names")
        self.exclusive("sizes", "scales")
        if self.given.isdisjoint(("sizes", "scales")):
            raise ValueError("say what size to resize to, with 'sizes' or 'scales'.")
        if "scales" in self.given and self.mode in ("not_larger", "not_smaller"):
            raise ValueError(f"the mode \"{self.mode}\" needs 'sizes', not 'scales'.")

    def execute(self, call: Call, *inputs: Any) -> Any:
        (data,) = inputs
        axes = np.array(chosen_axes(self.axes, self.axis_names, data.ndim, data.layout), np.int64)
        if not len(axes):
            raise ValueError("there must be at least one axis to resize.")
        extents = data.shapes[:, axes]
        if "sizes" in self.given:
            wanted = call.vectors("sizes", len(axes))
        else:
            wanted = call.vectors("scales", len(axes)) * extents.astype(np.float32)
        alignment = call.vectors("alignment", len(axes))
        require(np.abs(alignment) <= 1 << 20, "'alignment' must be a share of the region", alignment)
        start, end = self.region(call, extents)
        limits = self.limits(call, wanted)

        def on_all_axes(values: np.ndarray, others: np.ndarray | float) -> np.ndarray:
            table = np.empty(data.shapes.shape, np.float32)
            table[:] = others
            table[:, axes] = values
            return table

        sizes, start, end = self.fit(
            on_all_axes(wanted, data.shapes),
            self.mode,
            data.shapes,
            (on_all_axes(start, 0), on_all_axes(end, data.shapes)),
            None if limits is None else on_all_axes(limits, 0),
            data.sources,
            self.size_rounding,
            on_all_axes(alignment, 0.5),
        )
        changes = (sizes != data.shapes) | (start != 0) | (end != data.shapes.astype(np.float32))
        if (changes != changes[:1]).any():
            call.refuse_group()
        changed = np.flatnonzero(changes.any(axis=0)).tolist() or [0]
        span = slice(changed[0], changed[-1] + 1)  # frames and channels at either end are left alone
        layout = "HWC" if (span, data.ndim) == (slice(0, 2), 3) else "?" * data.ndim
        mapping = ResizeMapping(sizes[:, span], start[:, span], end[:, span])
        resized = self.resample(call, data.replace(layout=layout), Spatial(layout, span), mapping)
        return call.concrete(resized).replace(layout=data.layout)

"""fn.experimental.warp_perspective and fn.experimental.remap, which follow OpenCV."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIInterpType
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._graph.remembering import remembered
from stoker._operators.geometry import warping
from stoker._operators.geometry.matrices import as_floats, set_matrices
from stoker._operators.table_arguments import table

_IMAGES = Input("input", "Images or sequences of them: uint8, uint16, int16, int32 or float.")
_FILTERS = (*warping.NEAREST_OR_LINEAR, DALIInterpType.INTERP_CUBIC)
_FIRST_CENTRES = {"corner": 0.5, "center": 0.0}


class OriginWarp(warping.Warp):
    pixel_origin = Arg(
        str,
        "corner",
        "The point of the first pixel that is (0, 0). OpenCV's is 'center'.",
        choices=("corner", "center"),
    )

    def set_mapping(self, jobs: np.ndarray, mapping: warping.WarpMapping) -> None:
        jobs["mapping"], jobs["centre"] = mapping, _FIRST_CENTRES[self.pixel_origin]
        jobs["grid"] = jobs["source"]["filter"] == DALIInterpType.INTERP_NN


class WarpPerspective(OriginWarp, name="experimental.warp_perspective"):
    """Applies a homography to points (x, y, 1)."""

    inputs = (_IMAGES, Input("matrix_input", "In place of `matrix`; it may be on the GPU.", optional=True))
    matrix = table(float, (), "3x3, by rows. It may vary by frame.")
    inverse_map = Arg(bool, True, "Whether the matrix maps the output to the input, rather than the other way.")
    size = Arg(float, (), "The output's (height, width), rounded. By default, the input's.", many=True, per_sample=True)
    interp_type = Arg(DALIInterpType, DALIInterpType.INTERP_LINEAR, warping.FILTER_HELP, choices=_FILTERS)
    border_mode = Arg(str, "constant", "What lies outside the input.", choices=warping.BORDERS)
    fill_value = Arg(
        float, (), "The constant border: one value, or one for each of up to 4 channels. By default 0.", True
    )

    def check(self) -> None:
        if len(self.fill_value) > 4:
            raise ValueError(f"'fill_value' may have at most 4 values, not {len(self.fill_value)}.")

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        images, *given = inputs
        plan = self._plan if given else self._known_plan
        return plan(call, images, self.filter_for(call, images), *given).run(call, images)

    def _plan(self, call: Call, images: Batch, kernel: DALIInterpType, given: Batch | None = None) -> warping.WarpPlan:
        sizes = warping.requested_sizes(call, images, rounds=True)
        plan = warping.plan_warp(call, images, sizes, kernel, self._fill(images), None, self.border_mode).writable()
        jobs = plan.jobs
        self.set_mapping(jobs, warping.WarpMapping.PERSPECTIVE)
        if (images.dtype, kernel) == (DALIDataType.INT16, DALIInterpType.INTERP_LINEAR):
            jobs["grid"] = 32  # as in DALI, for this type alone
        set_matrices(call, jobs, given, (3, 3), invert=not self.inverse_map)
        return plan

    _known_plan = remembered(_plan)

    def _fill(self, images: Batch) -> tuple[float, ...]:
        if len(self.fill_value) > 1:
            channels = images.shapes[:, images.layout.index("C")] if "C" in images.layout else np.ones(len(images), int)
            rule = f"'fill_value' is for images with {len(self.fill_value)} channels"
            require(channels == len(self.fill_value), rule, channels, images.sources)
        return tuple(np.resize(self.fill_value or 0.0, 4).tolist())


class Remap(OriginWarp, name="experimental.remap"):
    """Gives output[y, x] = input[mapy[y, x], mapx[y, x]], with zeros outside the input. The maps set the size."""

    inputs = (
        _IMAGES,
        Input(
            "mapx", "The x of each output pixel's source: (height, width), or with one channel. It may vary by frame."
        ),
        Input("mapy", "The same for y."),
    )
    interp = Arg(DALIInterpType, DALIInterpType.INTERP_LINEAR, warping.FILTER_HELP, choices=_FILTERS)

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        images, *maps = inputs
        for name, given in zip(("mapx", "mapy"), maps, strict=True):
            is_plane = (given.shapes[:, 2:] == 1).all(axis=1) & (given.ndim in (2, 3))
            require(is_plane, f"'{name}' must have the shape (height, width) or (height, width, 1)", given.shapes)
        sizes = maps[0].shapes[:, :2]
        require(maps[1].shapes[:, :2] == sizes, "'mapy' must have the size of 'mapx'", maps[1].shapes)
        plan = warping.plan_warp(call, images, sizes, self.filter_for(call, images, "interp"), 0.0).writable()
        self.set_mapping(plan.jobs, warping.WarpMapping.TABLES)
        plan.jobs["x_table"], plan.jobs["y_table"] = (as_floats(call, given).addresses for given in maps)
        return plan.run(call, images)

"""fn.bbox_rotate."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.boxes.selection import BoxSelection, check_box_layout
from stoker._operators.geometry.affine import enclosing_canvas

_EXPANSIONS = {"expand": 1.0, "halfway": 0.5, "fixed": 0.0}


class BBoxRotate(Operator, name="bbox_rotate"):
    """Moves boxes with an image that fn.rotate turns. Give both the same `angle`, and `keep_size` or `size`.

    Boxes are cut to the new canvas, and dropped if too little is left. Labels, if given, are a second output.
    """

    inputs = (
        Input("bboxes", "float32 (N, 4)."),
        Input("labels", "Whole numbers: one, or one row, for each box.", optional=True),
    )
    devices = ("cpu",)
    angle = Arg(float, REQUIRED, "Degrees, counter-clockwise.", per_sample=True)
    input_shape = Arg(int, REQUIRED, "The image's shape before it is turned.", many=True, per_sample=True)
    shape_layout = Arg(str, "HW", "The order of the axes in `input_shape`. Values after these are passed over.")
    keep_size = Arg(bool, False, "Keeps the canvas's size, instead of growing it to hold the image.")
    size = Arg(float, None, "The canvas's (height, width), instead.", many=True, per_sample=True)
    bbox_layout = Arg(str, "xyXY", "A box's columns: 'xyXY' for two corners, or 'xyWH' for a corner and a size.")
    bbox_normalized = Arg(bool, True, "Whether boxes are fractions of the image, instead of pixels.")
    mode = Arg(
        str,
        "expand",
        "The new box encloses the turned one ('expand'), keeps its size ('fixed'), or is between the two ('halfway').",
        choices=tuple(_EXPANSIONS),
    )
    remove_threshold = Arg(float, 0.1, "Drops a box if less than this share of it is on the canvas.")

    @property
    def output_count(self) -> int:
        return self.input_count

    @property
    def _has_size(self) -> bool:
        return "size" in self.given and self.size != ()

    def check(self) -> None:
        check_box_layout(self.bbox_layout, (4,))
        if self.keep_size and self._has_size:
            raise ValueError("'keep_size' and 'size' cannot be used together. Give only one of them.")
        if not {"H", "W"} <= set(self.shape_layout):
            raise ValueError(f"'shape_layout' must have an H and a W, but is '{self.shape_layout}'.")
        if not 0 <= self.remove_threshold <= 1:
            raise ValueError(f"'remove_threshold' must be between 0 and 1, not {self.remove_threshold}.")

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        shapes, axes = call.vectors("input_shape"), [self.shape_layout.index(axis) for axis in "WH"]
        if shapes.shape[1] <= max(axes):
            raise ValueError(f"'input_shape' has {shapes.shape[1]} value(s), too few for '{self.shape_layout}'.")
        extents, degrees = shapes[:, axes], call.scalars("angle")
        require(extents > 0, "'input_shape' must be above zero", shapes)
        require(np.isfinite(degrees), "'angle' must be finite", degrees)
        radians = np.radians(degrees, dtype=np.float64)

        jobs = np.zeros(call.batch_size, _native.ROTATE_BOXES_JOB)
        jobs["cosine"], jobs["sine"], jobs["extents"] = np.cos(radians), np.sin(radians), extents
        if self._has_size:
            jobs["canvas"] = call.vectors("size", 2)[:, ::-1]
            require(jobs["canvas"] > 0, "'size' must be above zero", jobs["canvas"][:, ::-1])
        elif self.keep_size:
            jobs["canvas"] = extents
        else:
            turns = np.stack([jobs["cosine"], -jobs["sine"], jobs["sine"], jobs["cosine"]], axis=1).reshape(-1, 2, 2)
            jobs["canvas"] = enclosing_canvas(extents, turns, None)
        jobs["expansion"], jobs["remove_threshold"] = _EXPANSIONS[self.mode], self.remove_threshold
        jobs["is_relative"] = self.bbox_normalized
        selection = BoxSelection(call, jobs["selection"], inputs, self.bbox_layout)
        call.lane.submit_small(_native.rotate_boxes(jobs))
        call.lane.flush()
        return selection.results()

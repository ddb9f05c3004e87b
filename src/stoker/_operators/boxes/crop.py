"""fn.random_bbox_crop and fn.ssd_random_crop."""

import warnings
from collections.abc import Sequence

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.node import warn
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.boxes.selection import BoxSelection, check_box_layout
from stoker._operators.class_ids import KeepsIds
from stoker._operators.layouts import labelled
from stoker._operators.tensor.gather import Gather
from stoker._operators.windows import round_half_away

MOST_ATTEMPTS = 100_000  # so that a request that nothing can meet ends
_LARGEST_EXTENT = 1 << 24  # float32 holds whole numbers up to here


def _search(call: Call, jobs: np.ndarray, thresholds: Sequence[float], boxes: Batch) -> None:
    jobs["key"], jobs["position"] = call.key, call.positions
    jobs["thresholds"], jobs["threshold_count"] = call.table(np.array(thresholds, np.float32)), len(thresholds)
    call.lane.submit(_native.crop_boxes(jobs))
    call.lane.flush()
    if jobs["stray_box"].any():
        sample = int(jobs["stray_box"].argmax())
        box = boxes.sample(sample).reshape(-1, 2 * jobs["selection"]["ndim"][0])[jobs["stray_box"][sample] - 1]
        raise ValueError(
            f"boxes must lie between 0 and 1, but {describe_sample(sample, boxes.source(sample))} has "
            f"{[float(f'{value:g}') for value in box]}. Divide pixels by the image's size, as readers.coco does with "
            "ratio=True, and check whether the boxes hold two corners or a corner and a size."
        )


class RandomBBoxCrop(RandomOperator, name="random_bbox_crop"):
    """Draws a window that overlaps a sample's boxes well enough, and moves the boxes into it.

    The outputs are the window's anchor (x, y[, z]) and shape, for fn.slice; the boxes that remain, cut to the window
    and relative to it; their labels, if labels were given; and their indices, if asked for. The window is in fractions
    of the image, or in pixels with `crop_shape`, and is float32 in both cases.

    A sample picks one of `thresholds`, or perhaps no crop, and tries `num_attempts` windows before it picks again.
    A window must keep at least one box, unless there were none.
    """

    inputs = (
        Input("boxes", "float32 (N, 4) or (N, 6), as fractions of the image. An overshoot up to 0.01 is clipped."),
        Input("labels", "Whole numbers: one, or one row, for each box.", optional=True),
    )
    devices = ("cpu",)

    thresholds = Arg(float, (0.0,), "The least overlaps to pick from, each between 0 and 1.", many=True)
    threshold_type = Arg(
        str,
        "iou",
        "How overlap is measured: intersection over union, or the share of the box inside the window.",
        choices=("iou", "overlap"),
    )
    all_boxes_above_threshold = Arg(bool, True, "Whether every box must reach the threshold, or only one.")
    allow_no_crop = Arg(bool, True, "Adds keeping the whole image to the picks, unless `crop_shape` is given.")
    scaling = Arg(float, (1.0, 1.0), "The range of each side of the window, as a share of the image's.", many=True)
    aspect_ratio = Arg(
        float,
        (1.0, 1.0),
        "The range of width over height; for volumes, one range or three (x/y, x/z, y/z). It is in pixels with "
        "`input_shape`, and otherwise relative to the image's own ratio.",
        many=True,
    )
    crop_shape = Arg(int, None, "A fixed shape for the window, in pixels.", many=True, per_sample=True)
    input_shape = Arg(int, None, "The image's shape, which `crop_shape` needs.", many=True, per_sample=True)
    shape_layout = Arg(str, "", "The order of the axes in those two shapes. By default, 'WH' or 'WHD'.")
    num_attempts = Arg(int, 1, "Windows to try for each pick.", minimum=1)
    total_num_attempts = Arg(
        int, -1, f"Windows to try in all before settling for the best. By default, and at most, {MOST_ATTEMPTS:,}."
    )
    quiet = Arg(bool, False, "Gives no warning on settling for the best window.")
    bbox_layout = Arg(
        str, "", "A box's columns: starts x, y, z; ends X, Y, Z; sizes W, H, D. By default, 'xyXY' or 'xyzXYZ'."
    )
    ltrb = Arg(bool, True, "Deprecated: True is bbox_layout='xyXY', and False is 'xyWH'.")
    bbox_prune_threshold = Arg(
        float, None, "Keeps boxes that have this share inside the window. By default, those whose centre is inside."
    )
    output_bbox_indices = Arg(bool, False, "Also gives the input row of each remaining box, as int32.")

    @property
    def output_count(self) -> int:
        return 2 + self.input_count + self.output_bbox_indices

    def check(self) -> None:
        self.exclusive("crop_shape", ("scaling", "aspect_ratio"))
        self.exclusive("ltrb", "bbox_layout")
        if "ltrb" in self.given:
            warn("fn.random_bbox_crop", "'ltrb' is deprecated. Use 'bbox_layout'.", DeprecationWarning)
        if "crop_shape" in self.given and "input_shape" not in self.given:
            raise ValueError("'crop_shape' needs 'input_shape' too.")
        if self.bbox_layout:
            check_box_layout(self.bbox_layout, (4, 6))
        if not self.thresholds or not all(0 <= value <= 1 for value in self.thresholds):
            raise ValueError(f"'thresholds' must be one or more values between 0 and 1, not {list(self.thresholds)}.")
        if not 0 <= (self.bbox_prune_threshold or 0) <= 1:
            raise ValueError(f"'bbox_prune_threshold' must be between 0 and 1, not {self.bbox_prune_threshold}.")
        if self.total_num_attempts == 0:
            raise ValueError("'total_num_attempts' must be at least 1.")
        scaling, aspect = self.scaling, self.aspect_ratio
        if len(scaling) != 2 or not (0 <= scaling[0] <= scaling[1] and 0 < scaling[1] < np.inf):
            raise ValueError(f"'scaling' must be a lower and an upper limit, neither negative, not {list(scaling)}.")
        if len(aspect) not in (2, 6) or not all(0 < aspect[i] <= aspect[i + 1] for i in range(0, len(aspect), 2)):
            raise ValueError(f"'aspect_ratio' must be one or three rising pairs above zero, not {list(aspect)}.")

    def prepare(self, key: int) -> None:
        job = self._job = np.zeros(1, _native.CROP_BOXES_JOB)
        job["attempts"] = min(self.num_attempts, MOST_ATTEMPTS)
        job["total_attempts"] = (
            self.total_num_attempts if 0 < self.total_num_attempts < MOST_ATTEMPTS else MOST_ATTEMPTS
        )
        job["scaling"], job["aspect"], job["extents"] = self.scaling, np.reshape(self.aspect_ratio, (-1, 2)), 1
        job["prune_threshold"] = -1 if self.bbox_prune_threshold is None else self.bbox_prune_threshold
        job["allows_no_crop"] = self.allow_no_crop and "crop_shape" not in self.given
        job["needs_all_boxes"] = self.all_boxes_above_threshold
        job["measures_overlap"] = self.threshold_type == "overlap"

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        boxes = inputs[0]
        layout = self.bbox_layout or self._default_layout(call, boxes)
        ndim, jobs = len(layout) // 2, self._job.repeat(len(boxes))
        for name, field in (("input_shape", "extents"), ("crop_shape", "fixed_shape")):
            if name in self.given:
                jobs[field][:, :ndim] = self._shape(call, name, ndim)
        selection = BoxSelection(call, jobs["selection"], inputs, layout, self.output_bbox_indices)
        _search(call, jobs, self.thresholds, boxes)
        if not self.quiet and jobs["gave_up"].any():
            message = (
                f"no window met the conditions in {jobs['total_attempts'][0]:,} attempts, so the best one was used. "
                "Loosen them, or pass quiet=True."
            )
            warnings.warn(call.node.locate(message), stacklevel=1)
        return [
            *(Batch.from_dense(jobs[field][:, :ndim].copy()) for field in ("anchor", "shape")),
            *selection.results(),
        ]

    def _default_layout(self, call: Call, boxes: Batch) -> str:
        widths = boxes.shapes[:, -1] if boxes.ndim > 1 else np.zeros(0)
        if (widths != widths[:1]).any():
            call.refuse_group()
        is_solid = (widths == 6).any() or (
            not (widths == 4).any()
            and "input_shape" in self.given
            and call.vectors("input_shape").shape[1] == 3
            and "C" not in self.shape_layout
        )
        return ("xyzXYZ", "xyzWHD")[not self.ltrb] if is_solid else ("xyXY", "xyWH")[not self.ltrb]

    def _shape(self, call: Call, name: str, ndim: int) -> np.ndarray:
        """In the order x, y, z."""
        values, axes = call.vectors(name), "WHD"[:ndim]
        layout = self.shape_layout or axes
        if not set(axes) <= set(layout) or values.shape[1] != len(layout):
            raise ValueError(
                f"'{name}' has {values.shape[1]} values and 'shape_layout' is '{layout}', "
                f"but these boxes need a value for each of {', '.join(axes)}."
            )
        values = values[:, [layout.index(axis) for axis in axes]]
        require((values > 0) & (values < _LARGEST_EXTENT), f"'{name}' must be a count of pixels, under 2**24", values)
        return values


class SsdRandomCrop(RandomOperator, KeepsIds, name="ssd_random_crop"):
    """Crops images and their boxes as SSD's training does. Gives the images, boxes and labels.

    Deprecated: use fn.random_bbox_crop with a slicing decoder, which decodes only the window.
    """

    inputs = (
        Input("images", "Images with the layout 'HWC'."),
        Input("boxes", "float32 (N, 4): left, top, right and bottom, as fractions of the image."),
        Input("labels", "A whole number for each box."),
    )
    devices = ("cpu",)
    num_attempts = Arg(int, 1, "Windows to try for each threshold that is picked.", minimum=1)

    @property
    def output_count(self) -> int:
        return 3

    def check(self) -> None:
        warn("fn.ssd_random_crop", "it is deprecated. Use fn.random_bbox_crop.", DeprecationWarning)

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        images, boxes, labels = inputs
        if images.ndim != 3 or labelled(images).layout != "HWC":
            raise ValueError(f"the images must be 'HWC', not {images.ndim}-dimensional '{labelled(images).layout}'.")
        jobs = np.zeros(len(images), _native.CROP_BOXES_JOB)
        jobs["attempts"], jobs["total_attempts"] = min(self.num_attempts, MOST_ATTEMPTS), MOST_ATTEMPTS
        jobs["scaling"], jobs["aspect"], jobs["extents"], jobs["prune_threshold"] = (0.3, 1), (0.5, 2), 1, -1
        jobs["allows_no_crop"] = jobs["needs_all_boxes"] = True
        selection = BoxSelection(call, jobs["selection"], [boxes, labels], "xyXY")
        _search(call, jobs, (0, 0.1, 0.3, 0.5, 0.7, 0.9), boxes)

        start, size, extents = jobs["anchor"][:, 1::-1], jobs["shape"][:, 1::-1], images.shapes[:, :2]
        anchors, shapes = np.zeros_like(images.shapes), images.shapes.copy()
        anchors[:, :2] = np.minimum(round_half_away(start * extents), np.maximum(extents - 1, 0))
        ends = np.maximum(round_half_away((start + size) * extents), anchors[:, :2] + 1)
        shapes[:, :2] = np.minimum(ends, extents) - anchors[:, :2]
        return [
            Gather.of(images).window(anchors, shapes).compute(call, images.dtype, images.layout),
            *selection.results(),
        ]

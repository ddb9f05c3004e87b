"""fn.bb_flip and fn.bbox_paste."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg, flag
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input, Operator
from stoker._operators.boxes.inputs import count_boxes
from stoker._operators.tensor.late_checks import check_values_later

MOVE = ElementKernel(_native.move_boxes, Kernel("_operators/boxes/move.cu", "move_boxes"))
_FARTHEST = 8  # times the image's size: a box may reach outside, but one that goes further is in pixels


class MoveBoxes(Operator):
    inputs = (Input("boxes", "float32 (N, 4), as fractions of the image."),)
    ltrb = Arg(bool, False, "Whether a box is (left, top, right, bottom) instead of (left, top, width, height).")

    def describe_move(self, call: Call, scale: np.ndarray, shift: np.ndarray) -> None:
        """Fills in both, which are (N, 2): x, then y."""
        raise NotImplementedError

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (boxes,) = inputs
        jobs = np.zeros(len(boxes), _native.MOVE_BOXES_JOB)
        jobs["count"], jobs["has_corners"] = 2 * count_boxes(boxes), self.ltrb
        self.describe_move(call, jobs["scale"], jobs["shift"])
        check_values_later(call, boxes, lambda values: _refuse_pixels(boxes, values))
        output = call.allocate(boxes.shapes, boxes.dtype, boxes.layout)
        jobs["source"], jobs["output"] = boxes.addresses, output.addresses
        MOVE.run(call.lane, jobs, call.on_gpu)
        return output


def _refuse_pixels(boxes: Batch, values: np.ndarray) -> None:
    if values.max() > _FARTHEST:
        sample = int(boxes.volumes.cumsum().searchsorted(values.argmax(), side="right"))
        raise ValueError(
            f"boxes must be fractions of the image, but {describe_sample(sample, boxes.source(sample))} has a value of "
            f"{values.max():g}. Divide pixels by the image's size, as readers.coco does with ratio=True."
        )


class BbFlip(MoveBoxes, name="bb_flip"):
    """Mirrors boxes, to go with fn.flip."""

    horizontal = flag(1, "Swaps left and right, unless zero.")
    vertical = flag(0, "Swaps top and bottom, unless zero.")

    def describe_move(self, call: Call, scale: np.ndarray, shift: np.ndarray) -> None:
        shift[:, 0], shift[:, 1] = call.scalars("horizontal") != 0, call.scalars("vertical") != 0
        scale[:] = 1 - 2 * shift


class BBoxPaste(MoveBoxes, name="bbox_paste"):
    """Moves boxes with an image that fn.paste puts on a larger canvas."""

    ratio = Arg(float, REQUIRED, "The canvas's size over the image's.", per_sample=True)
    paste_x = Arg(float, 0.5, "Where the image sits, from 0 (far left) to 1 (far right).", per_sample=True)
    paste_y = Arg(float, 0.5, "Where the image sits, from 0 (top) to 1 (bottom).", per_sample=True)

    def describe_move(self, call: Call, scale: np.ndarray, shift: np.ndarray) -> None:
        ratio = call.scalars("ratio")
        require(ratio > 0, "'ratio' must be above zero", ratio)
        scale[:] = 1 / ratio[:, None]
        shift[:, 0], shift[:, 1] = call.scalars("paste_x"), call.scalars("paste_y")
        shift *= 1 - scale

import numpy as np
import pytest
from support.boxes import random_boxes, to_sizes
from support.check import DALI, ROUNDING, check_operator
from support.pipelines import Data, run

BOXES, LABELS = random_boxes([3, 0, 40, 1])
FLAGS = [np.int32(flag) for flag in (1, 1, 0, 1)]


@pytest.mark.parametrize("ltrb", [True, False])
def test_flip(ltrb):
    def reference(boxes, horizontal):
        near, far = boxes[:, :2], boxes[:, 2:] if ltrb else boxes[:, :2] + boxes[:, 2:]
        flips = np.array([horizontal, 1], bool)
        return np.hstack([np.where(flips, 1 - far, near), np.where(flips, 1 - near, far) if ltrb else boxes[:, 2:]])

    check_operator(
        lambda api, boxes, flag: api.fn.bb_flip(boxes, horizontal=flag, vertical=1, ltrb=ltrb),
        BOXES if ltrb else to_sizes(BOXES),
        FLAGS,
        reference=reference,
        tolerance=ROUNDING,
    )


@pytest.mark.parametrize("ltrb", [True, False])
def test_paste_of_flat_boxes(ltrb):
    def reference(boxes, ratio):
        shift = np.float32([0.25, 1]) * (ratio - 1) / ratio
        return (boxes.reshape(-1, 4) / ratio + np.r_[shift, shift * ltrb]).ravel()

    check_operator(
        lambda api, boxes, ratio: api.fn.bbox_paste(boxes, ratio=ratio, paste_x=0.25, paste_y=1.0, ltrb=ltrb),
        [boxes.ravel() for boxes in (BOXES if ltrb else to_sizes(BOXES))],
        [np.float32(ratio) for ratio in (1, 2, 3.5, 1.1)],
        reference=reference,
        tolerance=ROUNDING,
    )


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_only_rounding_errors_are_clipped(device):
    boxes = np.float32([[-1e-6, 0.25, 1.00001, 0.5], [-0.5, 0.25, 1.25, 0.5]])
    (flipped,) = run(lambda api, boxes: api.fn.bb_flip(boxes, ltrb=True, device=device), [boxes])
    assert flipped.samples[0].tolist() == [[0, 0.25, 1, 0.5], [-0.25, 0.25, 1.5, 0.5]]


@pytest.mark.parametrize(
    ("boxes", "message"), [(np.zeros((2, 5), np.float32), r"shape \(N, 4\)"), (np.zeros((2, 4)), "float32")]
)
def test_bad_boxes(boxes, message):
    with pytest.raises(RuntimeError, match=message):
        run(lambda api, boxes: api.fn.bb_flip(boxes), [boxes])


def test_rotation_encloses_the_turned_corners():
    def reference(boxes, angle):
        cosine, sine = np.cos(np.radians(float(angle))), np.sin(np.radians(float(angle)))
        corners = boxes[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 4, 2) - [100, 50]
        turned = corners @ [[cosine, -sine], [sine, cosine]] + [150, 200]
        return np.hstack([turned.min(axis=1), turned.max(axis=1)]).astype(np.float32)

    check_operator(
        lambda api, boxes, angle: api.fn.bbox_rotate(
            boxes, angle=angle, input_shape=[100, 200], size=[400.0, 300.0], bbox_normalized=False
        ),
        [boxes * np.float32([200, 100, 200, 100]) for boxes in BOXES],
        [np.float32(angle) for angle in (30, 10, -110, 90)],
        reference=reference,
        tolerance=DALI,
        on_host=True,
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep_size": True, "remove_threshold": 0.6},
        {"keep_size": True, "remove_threshold": 0.0, "bbox_layout": "xyWH"},
        {"mode": "fixed"},
        {"mode": "halfway", "shape_layout": "WH", "size": [90.0, 120.0]},
    ],
    ids=str,
)
def test_rotation_against_dali(options):
    boxes, labels = random_boxes([6] * 23 + [0])
    check_operator(
        lambda api, boxes, labels, angle: tuple(
            api.fn.bbox_rotate(boxes, labels, angle=angle, input_shape=[101, 150, 3], **options)
        ),
        to_sizes(boxes) if "bbox_layout" in options else boxes,
        Data([label[:, None] for label in labels]),
        [np.float32(angle) for angle in (0, 90, 180, -270, *np.linspace(-200, 370, 20))],
        on_host=True,
        empty=False,
    )

import numpy as np
import pytest
from support.boxes import random_boxes
from support.check import DALI, EXACT, ROUNDING, check_operator
from support.pipelines import run

(ANCHORS,), _ = random_boxes([2100], seed=5)
QUARTERS = [0, 0, 0.5, 0.5, 0.5, 0, 1, 0.5, 0, 0.5, 0.5, 1, 0.5, 0.5, 1, 1]


def centred(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def match(boxes, criteria):
    """Each anchor's box, or -1."""
    if not len(boxes):
        return np.full(len(ANCHORS), -1)
    sides = np.minimum(boxes[:, None, 2:], ANCHORS[:, 2:]) - np.maximum(boxes[:, None, :2], ANCHORS[:, :2])
    shared = sides.clip(0).prod(axis=2)
    overlaps = shared / (centred(boxes)[:, None, 2:].prod(axis=2) + centred(ANCHORS)[:, 2:].prod(axis=1) - shared)
    overlaps[range(len(boxes)), overlaps.argmax(axis=1)] = 2
    return np.where(overlaps.max(axis=0) > criteria, len(boxes) - 1 - overlaps[::-1].argmax(axis=0), -1)


@pytest.mark.parametrize("offset", [False, True])
def test_encoding(offset):
    means, stds = [0.1, 0.2, 0.3, 0.4], [0.1, 0.1, 0.2, 0.2]

    def reference(boxes, labels):
        matched, own = match(boxes, 0.4), centred(ANCHORS)
        found = np.where(matched[:, None] < 0, own, centred(np.vstack([boxes, ANCHORS[:1]]))[matched])
        if offset:
            found = np.hstack([(found[:, :2] - own[:, :2]) / own[:, 2:], np.log(found[:, 2:] / own[:, 2:])])
            found = np.where(matched[:, None] < 0, 0, (found - means) / stds)
        return found.astype(np.float32), np.append(labels, np.int32(0))[matched]

    options = {"criteria": 0.4, "offset": offset, "scale": 300.0, "means": means, "stds": stds}
    check_operator(
        lambda api, *inputs: tuple(api.fn.box_encoder(*inputs, anchors=ANCHORS.ravel().tolist(), **options)),
        *random_boxes([3, 0, 9, 1]),
        reference=reference,
        tolerance=DALI._replace(levels=0),
        dali=DALI._replace(levels=0),
        across_devices=ROUNDING if offset else EXACT,
        empty=False,
    )


def test_ties_go_to_the_later_anchor_and_box():
    boxes = [[[0.25, 0.25, 0.75, 0.75]], [[0, 0, 0.5, 0.5]] * 2, [[0.2] * 4], [[0, 0, 1, 0.5]]]
    _, labels = check_operator(
        lambda api, *inputs: tuple(api.fn.box_encoder(*inputs, anchors=QUARTERS)),
        [np.float32(sample) for sample in boxes],
        [np.int32([5, 9][: len(sample)]) for sample in boxes],
        empty=False,
    )
    assert np.array(labels.samples).tolist() == [[0, 0, 0, 5], [9, 0, 0, 0], [0, 0, 0, 5], [0, 5, 0, 0]]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_batch_with_no_boxes_and_wide_labels(device):
    boxes, labels = run(
        lambda api, *inputs: tuple(api.fn.box_encoder(*inputs, anchors=QUARTERS, device=device)),
        [np.float32([])],
        [np.int64([])],
    )
    assert labels.samples[0].tolist() == [0] * 4
    assert boxes.samples[0].tolist() == centred(np.reshape(QUARTERS, (4, 4))).tolist()


def test_labels_must_match_the_boxes():
    with pytest.raises(RuntimeError, match=r"1 label\(s\) for 2 box"):
        run(lambda api, *inputs: tuple(api.fn.box_encoder(*inputs, anchors=QUARTERS)), [ANCHORS[:2]], [np.int32([1])])

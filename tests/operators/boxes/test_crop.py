import numpy as np
import pytest
from support.boxes import assert_same_distribution, draw, random_boxes
from support.check import check_operator
from support.pipelines import Data, collect, run

import stoker
from stoker import dynamic as ndd
from stoker import fn, ops

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
PAIR = np.float32([[0.1, 0.2, 0.5, 0.6], [0.45, 0.1, 0.9, 0.5]])
SOLID = np.float32([[0.1, 0.2, 0.3, 0.6, 0.7, 0.9]])
LOOSE = {"scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0]}


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("prune", [None, 0.0, 0.4])
def test_boxes_follow_the_window(ndim, prune):
    boxes, labels = random_boxes([5, 0, 12, 1, 30, 2], ndim)
    options = LOOSE | {"allow_no_crop": False, "bbox_prune_threshold": prune, "output_bbox_indices": True}
    outputs = check_operator(
        lambda api, *inputs: tuple(api.fn.random_bbox_crop(*inputs, **options)),
        boxes,
        labels,
        dali=None,
        on_host=True,
        empty=False,
    )
    for given, names, anchor, shape, moved, kept, indices in zip(
        boxes, labels, *(o.samples for o in outputs), strict=True
    ):
        corners = given.reshape(-1, 2, ndim)
        cut, centres = corners.clip(anchor, anchor + shape), corners.mean(axis=1)
        share = np.diff(cut, axis=1).prod(axis=(1, 2)) / np.diff(corners, axis=1).prod(axis=(1, 2))
        stays = ((centres >= anchor) & (centres <= anchor + shape)).all(axis=1) if prune is None else share > prune
        assert indices.tolist() == np.flatnonzero(stays).tolist()
        assert stays.any() or not len(given)
        assert kept.tolist() == names[stays].tolist()
        np.testing.assert_allclose(moved, ((cut[stays] - anchor) / shape).reshape(-1, 2 * ndim), atol=1e-5)
        assert (anchor >= 0).all() and (anchor + shape <= 1).all() and ((moved >= 0) & (moved <= 1)).all()


@pytest.mark.parametrize(
    ("boxes", "options"),
    [
        (PAIR, LOOSE | {"thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9], "num_attempts": 20}),
        (PAIR, LOOSE | {"thresholds": [0.4], "all_boxes_above_threshold": False, "allow_no_crop": False}),
        (PAIR, LOOSE | {"thresholds": [0.5, 1.0], "threshold_type": "overlap", "input_shape": [100, 160]}),
        (PAIR, {"scaling": [0.3, 0.9], "aspect_ratio": [2.0, 2.0], "bbox_prune_threshold": 0.3}),
        (PAIR, {"scaling": [0.8, 1.6], "allow_no_crop": False}),
        (PAIR, LOOSE | {"thresholds": [0.9], "total_num_attempts": 8, "quiet": True, "allow_no_crop": False}),
        (PAIR, {"crop_shape": [30, 220], "input_shape": [100, 200], "shape_layout": "HW", "allow_no_crop": False}),
        (PAIR[:1], LOOSE | {"bbox_layout": "xyWH", "thresholds": [0.3]}),
        (PAIR[:0], LOOSE | {"thresholds": [0.5]}),
        (SOLID, {"scaling": [0.3, 1.0], "aspect_ratio": [1, 1, 0.5, 2, 0.8, 3], "thresholds": [0.2]}),
    ],
)
def test_distribution_is_dalis(boxes, options):
    assert_same_distribution(
        lambda api, boxes: tuple(api.fn.random_bbox_crop(boxes, **options)),
        boxes,
        features=lambda anchor, shape, kept: [*anchor, *shape, len(kept), *kept.sum(axis=0)],
    )


def test_an_impossible_request_ends_with_a_warning():
    options = {"scaling": [0.1, 0.2], "thresholds": [1.0], "allow_no_crop": False}
    with pytest.warns(UserWarning, match="100,000 attempts"):
        _, shapes, _ = draw(lambda api, boxes: tuple(api.fn.random_bbox_crop(boxes, **options)), PAIR, count=1)
    assert (shapes[0] <= 0.2).all()


def test_a_square_window_stays_inside_an_oblong_image():
    options = {"scaling": [0.5, 1.0], "input_shape": [100, 300], "allow_no_crop": False}
    anchors, shapes, _ = draw(lambda api, boxes: tuple(api.fn.random_bbox_crop(boxes, **options)), PAIR, count=50)
    assert np.min(anchors) >= 0 and np.add(anchors, shapes).max() <= 1
    np.testing.assert_allclose(*(np.array(shapes) * [100, 300]).T, rtol=1e-5)


def test_an_overshoot_is_clipped_but_pixels_are_refused():
    def graph(api, boxes):
        return api.fn.random_bbox_crop(boxes)[2]

    assert run(graph, [np.float32([[-1e-7, 0, 1.002, 1]])])[0].samples[0].tolist() == [[0, 0, 1, 1]]
    for box in ([10, 20, 30, 40], [0, 0, np.nan, 1]):
        with pytest.raises(RuntimeError, match=r"between 0 and 1, but sample 1 has .*ratio=True"):
            run(graph, [PAIR, np.float32([box])])


@pytest.mark.parametrize(
    "options",
    [
        {"crop_shape": [3, 3]},
        {"bbox_layout": "xyXW"},
        {"thresholds": [1.5]},
        {"scaling": [0.9, 0.1]},
        {"aspect_ratio": [0, 1]},
    ],
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fn.random_bbox_crop(PAIR, **options)


@pytest.mark.parametrize("inputs", [(PAIR,), (PAIR, np.int64([4, 5]))])
def test_outputs_follow_the_inputs_in_every_form(inputs):
    with stoker.Pipeline(1, 1, None) as pipe:
        pipe.set_outputs(*ops.RandomBBoxCrop()(*inputs))
    loaded = collect(stoker.Pipeline.deserialize(pipe.serialize()).run())
    eager = ndd.random_bbox_crop(*inputs)
    expected = [[0, 0], [1, 1], *(value.tolist() for value in inputs)]
    assert [data.samples[0].tolist() for data in loaded] == [np.asarray(t).tolist() for t in eager] == expected


def test_ssd_crop_keeps_boxes_on_their_pixels():
    image = np.zeros((100, 200, 3), np.uint8)
    image[20:60, 20:100] = 255
    images, boxes, labels = check_operator(
        lambda api, *inputs: tuple(api.fn.ssd_random_crop(*inputs, num_attempts=5)),
        Data([image] * 20, "HWC"),
        [PAIR[:1]] * 20,
        [np.int32([7])] * 20,
        dali=None,
        on_host=True,
        empty=False,
    )
    assert len({crop.shape for crop in images.samples}) > 5
    for crop, (box,), label in zip(images.samples, boxes.samples, labels.samples, strict=True):
        ys, xs = np.nonzero(crop[..., 0])
        np.testing.assert_allclose(
            box * (crop.shape[1::-1] * 2), [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], atol=1
        )
        assert label.tolist() == [7]


@pytest.mark.parametrize("attempts", [1, 10])
def test_ssd_distribution_is_dalis(attempts):
    assert_same_distribution(
        lambda api, *inputs: tuple(api.fn.ssd_random_crop(*inputs, num_attempts=attempts)),
        np.zeros((40, 50, 1), np.uint8),
        PAIR,
        np.int32([1, 2]),
        features=lambda image, boxes, labels: [*image.shape, labels.sum(), *boxes.sum(axis=0)],
    )

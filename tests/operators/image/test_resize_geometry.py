import numpy as np
import pytest
from support.check import HAS_DALI, check_operator
from support.pipelines import Data, run, run_dali
from support.samples import assert_refused, calling, floats, images, noise


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ({"size": 5}, (5, 5)),
        ({"size": [4.5, 7.3]}, (5, 7)),
        ({"size": [4.5, 7.3], "subpixel_scale": False}, (5, 7)),
        ({"size": [0, -7]}, (5, 7)),
        ({"size": [0, 0], "max_size": 4}, (9, 12)),
        ({"size": [0.2, 0.1]}, (1, 1)),
        ({"resize_y": -18}, (18, 24)),
        ({"resize_y": 18, "max_size": [30, 20]}, (18, 20)),
        ({"resize_x": 6, "mode": "stretch"}, (9, 6)),
        ({"size": [6, 20], "mode": "not_larger"}, (6, 8)),
        ({"size": [6, 20], "mode": "not_smaller"}, (15, 20)),
        ({"resize_shorter": 10}, (10, 13)),
        ({"resize_shorter": 30, "max_size": 16}, (12, 16)),
        ({"resize_longer": -10}, (8, 10)),
        ({"resize_x": 12, "roi_start": [1, 2.5], "roi_end": [5, 8.5]}, (8, 12)),
        ({"size": [5, 6], "roi_start": [0.9, -0.2], "roi_end": [0.1, 1.3], "roi_relative": True}, (5, 6)),
        ({"size": [3, -3], "roi_start": [2, 6], "roi_end": [2, 1]}, (3, 3)),
    ],
    ids=str,
)
def test_sizes(arguments, size):
    (output,) = check_operator(calling("resize", **arguments), images(dtype="float32"))
    assert output.samples[0].shape[:2] == size


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ({"resize_z": 8}, (8, 18, 24)),
        ({"resize_x": 48, "resize_y": 9}, (8, 9, 48)),
        ({"resize_shorter": 2}, (2, 5, 6)),
        ({"size": [-3, 0, 0], "mode": "stretch"}, (3, 9, 12)),
    ],
    ids=str,
)
def test_sizes_of_volumes(arguments, size):
    (output,) = check_operator(calling("resize", **arguments), images("DHWC", channels=1))
    assert output.samples[0].shape[:3] == size


def test_arguments_by_sample():
    regions = floats([0, 0], [2, 7], [1.5, 3]), floats([9, 6], [11, 1], [6, 16])
    check_operator(
        calling("resize", "size", "roi_start", "roi_end"), images(), floats([4, 0], [7, 9], [-3, 5]), *regions
    )
    check_operator(calling("resize", "resize_x", "resize_y"), images(), floats(4, 0, -7.5), floats(0, 9, 3))
    check_operator(calling("resize", "resize_longer"), images(), floats([4], [20], [7.5]))


def test_a_reversed_region_flips_even_an_axis_with_no_size():
    graph = calling("resize", "resize_y", roi_start=[0, 1], roi_end=[1, 0], roi_relative=True)
    check_operator(graph, images(), floats(9, 14, 7), reference=lambda sample, _: sample[:, ::-1], dali=None)


def test_halves_are_rounded_in_float32():
    data = Data([np.zeros((410, 220, 0), np.uint8), np.zeros((1000, 1500, 0), np.uint8)], "HWC")
    (output,) = run(calling("resize", "resize_shorter"), data, floats(231, 285))
    assert [sample.shape[:2] for sample in output.samples] == [(430, 231), (285, 428)]


@pytest.mark.skipif(not HAS_DALI, reason="needs DALI")
@pytest.mark.parametrize("limit", [{}, {"max_size": 333}])
@pytest.mark.parametrize("name", ["resize_shorter", "resize_longer", "resize_x"])
def test_sizes_that_end_in_a_half_equal_dalis(name, limit):
    height, width, length = np.random.default_rng(0).integers(100, 500, (3, 60_000))
    halves = (2 * length * height % width == 0) | (2 * length * width % height == 0) | (666 * height % width == 0)
    data = Data([np.zeros((*shape, 0), np.uint8) for shape in zip(height[halves], width[halves], strict=True)], "HWC")
    ours, theirs = (r(calling("resize", name, **limit), data, floats(*length[halves]))[0] for r in (run, run_dali))
    assert [sample.shape for sample in ours.samples] == [sample.shape for sample in theirs.samples]


def test_a_flat_image_has_no_depth_to_resize():
    with pytest.warns(UserWarning, match="'resize_z' has no effect"):
        (output,) = run(calling("resize", resize_x=4, resize_z=3), [noise((4, 8, 1))])
    assert output.samples[0].shape == (2, 4, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "say what size"),
        ({"size": 4, "resize_x": 4}, "'size' and 'resize_x' cannot be used together"),
        ({"resize_shorter": 4, "mode": "stretch"}, "'mode' and 'resize_shorter'"),
        ({"size": [4, 4, 3]}, "'size' must have 2 values for each sample, not 3"),
        ({"size": [4, np.nan]}, "count of pixels"),
        ({"resize_x": np.inf}, "count of pixels"),
        ({"resize_x": 1e6, "roi_start": 0, "roi_end": [9, 0]}, "'max_size' can limit it"),
        ({"size": 1e8}, "no memory can hold"),
        ({"size": 4, "roi_start": [0, 0]}, "go together"),
        ({"size": 4, "roi_start": 0, "roi_end": np.inf}, "places near the image"),
    ],
    ids=str,
)
def test_bad_arguments(arguments, message):
    assert_refused(calling("resize", **arguments), images(), saying=message)

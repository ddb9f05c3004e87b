import itertools

import numpy as np
import pytest
from support.check import EXACT, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, floats, images, noise


@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "i8"])
@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "FCHW"])
def test_boxes_and_colours_for_each_sample(layout, dtype):
    def reference(sample, anchors, shapes, fill):
        result = np.moveaxis(sample.copy(), layout.index("C"), -1)
        for (y, x), (height, width) in zip(*(v.astype(int).reshape(-1, 2) for v in (anchors, shapes)), strict=True):
            result[..., max(y, 0) : y + height, max(x, 0) : x + width, :] = fill
        return np.moveaxis(result, -1, layout.index("C"))

    anchors, shapes = floats([1, 2, 3, 3], [-2, 0], [5, 30, 2, 9]), floats([4, 4, 20, 2], [5, 8], [1, 1, 2, 3])
    fills = floats([1, 2, 3], [0, 0, 0], [9, 8, 7])
    graph = calling("erase", "anchor", "shape", "fill_value", axis_names="HW")
    check_operator(graph, images(layout, dtype), anchors, shapes, fills, reference=reference, dali=EXACT)


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("normalized", ["normalized", "normalized_anchor", "normalized_shape"])
def test_fractions_fall_as_in_dali(normalized, centered):
    rng = np.random.default_rng(0)
    anchors = rng.integers(-2, 12, (40, 1)) / (10 if normalized != "normalized_shape" else 0.4)
    shapes = rng.integers(0, 8, (40, 1)) / (10 if normalized != "normalized_anchor" else 0.8)
    graph = calling("erase", "anchor", "shape", axes=0, centered_anchor=centered, **{normalized: True})
    samples = [np.ones(30, np.uint8)] * 40
    (output,) = check_operator(graph, samples, floats(*anchors), floats(*shapes), dali=EXACT, empty=False)
    erased = (np.array(output.samples) == 0).sum(axis=1)
    assert erased.sum() > 0 and (erased <= shapes[:, 0] * (1 if normalized == "normalized_anchor" else 30) + 1).all()


def test_all_axes_but_the_channels_by_default():
    def reference(sample):
        sample = sample.copy()
        sample[:1, :2, :3] = 255
        return sample

    check_operator(calling("erase", shape=[1, 2, 3], fill_value=255), images("DHWC"), reference=reference, dali=EXACT)


def test_some_channels_and_no_boxes():
    graph = calling("erase", anchor=1, shape=2, axis_names="C", fill_value=[5, 6, 7])
    check_operator(graph, images(), reference=lambda x: x * np.uint8([1, 0, 0]) + np.uint8([0, 6, 7]), dali=EXACT)
    check_operator(calling("erase"), images(), reference=lambda x: x, dali=EXACT)


def test_refusals():
    assert_refused(calling("erase", anchor=[1, 2], shape=[1, 2, 3]), images(), saying="2 values for every box")
    assert_refused(calling("erase", anchor=[1, np.nan], shape=[1, 2]), images(), saying="NaN")
    assert_refused(calling("erase", shape=[1, 2], fill_value=[1, 2]), images(), saying="that many channels")


def masked(sample, tile, ratio, angle, shift_x, shift_y):
    y, x = np.indices(sample.shape[:2])
    across, down = x * np.cos(angle) - y * np.sin(angle) - shift_x, x * np.sin(angle) + y * np.cos(angle) - shift_y
    return sample * ~((across % tile < ratio * tile) & (down % tile < ratio * tile))[..., None]


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 3), ("u1", 4), ("i2", 1), ("f4", 3)])
def test_grid_mask(dtype, channels):
    data = images(dtype=dtype, channels=channels)
    data.samples[2] = noise((5, 1100, channels), dtype)
    values = [np.int32([4, 5, 64]), *np.float32([[0.5, 0.3, 0.4], [0, 0.5, -2], [1, 0.3, -9], [0, 1.6, 2.5]])]
    graph = calling("grid_mask", "tile", "ratio", "angle", "shift_x", "shift_y")
    check_operator(graph, data, *map(list, values), reference=masked, dali=EXACT)


def test_grid_mask_follows_the_layout():
    def reference(frames):
        return np.array([[masked(plane[..., None], 4, 0.5, 0, 0, 0)[..., 0] for plane in frame] for frame in frames])

    check_operator(calling("grid_mask", tile=4), images("FCHW"), reference=reference, dali=None)
    assert_refused(calling("grid_mask", tile=0), images(), saying="'tile' must be positive")
    assert_refused(calling("grid_mask"), Data([noise((3,))]), saying="must hold images")


@pytest.mark.parametrize("layout", ["CDHW", "DCHW", "DHCW", "DHWC"])
def test_boxes_that_are_whole_or_thin_on_any_axes(layout):
    spans = list(itertools.product([(0, 3), (1, 1), (1, 2)], repeat=4))
    anchors, shapes = (list(np.float32(spans)[..., part]) for part in (0, 1))
    colours = np.int16([1, 2, 3]).reshape([3 if letter == "C" else 1 for letter in layout])

    def reference(sample, anchor, shape):
        inside = np.zeros(sample.shape, bool)
        inside[tuple(slice(int(start), int(start + size)) for start, size in zip(anchor, shape, strict=True))] = True
        return np.where(inside, colours, sample)

    graph = calling("erase", "anchor", "shape", axes=[0, 1, 2, 3], fill_value=[1, 2, 3])
    data = Data([noise((3, 3, 3, 3), "i2")] * len(spans), layout)
    check_operator(graph, data, anchors, shapes, reference=reference, dali=None, empty=False, alone=False)

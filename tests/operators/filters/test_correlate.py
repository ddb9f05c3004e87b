import numpy as np
import pytest
from scipy import ndimage
from support.check import DALI, check_operator
from support.pipelines import Data
from support.samples import assert_refused, calling, images, ints, noise

from stoker import types

MODES = {"reflect_101": "mirror", "reflect_1001": "reflect", "wrap": "wrap", "clamp": "nearest", "constant": "constant"}


def filters(*shapes):
    return [(noise(shape, "float32") - 60) / np.float32(70 * np.prod(shape)) for shape in shapes]


@pytest.mark.parametrize("border", MODES)
def test_borders(border):
    def reference(image, weights):
        return ndimage.correlate(image.astype("f4"), weights[..., None], mode=MODES[border])

    graph = calling("filter", border=border, dtype=types.FLOAT)
    check_operator(graph, images(), filters((3, 3), (2, 5), (9, 19)), reference=reference, tolerance=DALI)


@pytest.mark.parametrize(("layout", "dtype"), [("HW", "uint8"), ("CHW", "int16"), ("FCHW", "uint16"), ("FHWC", "f4")])
def test_anchors_fill_values_and_valid_mode(layout, dtype):
    data, weights = images(layout, dtype), filters((3, 3), (4, 1), (2, 6))
    fills = [np.array(value, dtype) for value in (0, 200, 7)]
    check_operator(calling("filter", "anchor", border="constant"), data, weights, fills, ints([0, 2], [3, -1], [1, 0]))
    check_operator(calling("filter", mode="valid"), data, weights)


def test_a_filter_for_each_frame():
    check_operator(
        calling("filter"), images("FHWC"), Data(filters((2, 3, 3), (3, 1, 2), (2, 5, 5)), "F??"), empty=False
    )


@pytest.mark.parametrize("border", ["wrap", "constant"])
def test_volumes(border):
    def reference(volume, weights):
        return ndimage.correlate(volume.astype("f4"), weights[..., None], mode=border).astype("f2")

    weights = filters((3, 3, 3), (5, 2, 1), (2, 8, 3))
    graph = calling("filter", border=border)
    check_operator(graph, images("DHWC", "float16"), weights, reference=reference, tolerance=DALI, dali=None)


def test_a_constant_filter():
    sharpen = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
    check_operator(lambda api, x: api.fn.experimental.filter(x, sharpen), images())


def test_refusals():
    data, weights = images(), filters(*[(3, 3)] * 3)
    assert_refused(calling("filter", anchor=3), data, weights, saying="inside the filter")
    assert_refused(calling("filter", mode="valid"), data, filters(*[(8, 8)] * 3), saying="must fit.*sample 2")
    assert_refused(calling("filter"), data, filters(*[(3,)] * 3), saying="has 1 dimension")
    assert_refused(calling("filter"), data, [np.ones((0, 3), "f4")] * 3, saying="cannot be empty")
    assert_refused(calling("filter"), data, [np.ones((3, 3))] * 3, saying="must be float32")
    assert_refused(calling("filter"), data, weights, weights, saying="one number")

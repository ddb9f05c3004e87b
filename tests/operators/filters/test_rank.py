import cv2
import numpy as np
import pytest
from scipy import ndimage
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, ints, noise

BORDERS = {"constant": 0, "replicate": 1, "reflect": 2, "reflect_101": 4}


def signed(layout, dtype):
    samples = images(layout, dtype).samples
    return Data([sample - 100 if sample.dtype.kind == "f" else sample for sample in samples], layout)


def window(layout, width, height):
    return [{"H": height, "W": width}.get(letter, 1) for letter in layout]


@pytest.mark.parametrize(("layout", "dtype"), [("HWC", "u1"), ("CHW", "f4"), ("FHWC", "i2"), ("HW", "f8")])
def test_median(layout, dtype):
    def reference(image, size):
        return ndimage.median_filter(image, window(layout, *size), mode="nearest")

    graph, sizes = calling("experimental.median_blur", "window_size"), ints([3, 3], [1, 5], [7, 3])
    check_operator(graph, signed(layout, dtype), sizes, reference=reference, dali=None)


def test_a_median_of_more_than_255_values():
    graph = calling("experimental.median_blur", window_size=17)
    check_operator(graph, images("HW"), reference=lambda image: cv2.medianBlur(image, 17), dali=None)


@pytest.mark.parametrize("name", ["dilate", "erode"])
@pytest.mark.parametrize(("border", "dtype"), list(zip(BORDERS, ["u1", "f4", "u2", "i2"], strict=True)))
def test_morphology(name, border, dtype):
    def reference(image, size, anchor):
        mask = np.ones(size[::-1], np.uint8)
        return getattr(cv2, name)(image, mask, anchor=anchor.tolist(), iterations=2, borderType=BORDERS[border])

    graph = calling(f"experimental.{name}", "mask_size", "anchor", iterations=2, border_mode=border)
    arguments = ints([3, 3], [2, 5], [4, 1]), ints([-1, -1], [0, 4], [-1, 0])
    check_operator(graph, signed("HWC", dtype), *arguments, reference=reference, dali=None)


def test_wrapping_and_a_mask_for_each_frame():
    def reference(frames, sizes):
        return np.stack([ndimage.minimum_filter(f, (1, s, s), mode="wrap") for f, s in zip(frames, sizes, strict=True)])

    graph = calling("experimental.erode", "mask_size", border_mode="wrap")
    sizes = Data(ints([1, 3], [5, 3, 9], [3, 7]), "F")
    check_operator(graph, images("FCHW"), sizes, reference=reference, dali=None, empty=False)


def test_a_huge_mask_costs_no_more_than_the_image():
    graph = calling("experimental.dilate", mask_size=2**40, iterations=2**62)
    check_operator(graph, images("HW"), reference=lambda image: np.full_like(image, image.max()), dali=None)


def test_refusals():
    assert_refused(calling("experimental.median_blur", window_size=4), images(), saying="must be odd")
    assert_refused(calling("experimental.dilate", anchor=[3, 0]), images(), saying="inside the mask")
    assert_refused(calling("experimental.erode", mask_size=0), images(), saying="must be positive")
    assert_refused(calling("experimental.erode"), images("DHWC"), saying="not volumes")


@pytest.mark.parametrize("size", [3, 5, 9, 11, 255])
def test_medians_of_planes_that_are_cut_into_tasks(size):
    planes = noise((3, 301, 299))
    (result,) = run(calling("experimental.median_blur", window_size=size), Data([planes], "CHW"))
    np.testing.assert_array_equal(result.samples[0], [cv2.medianBlur(plane, size) for plane in planes])

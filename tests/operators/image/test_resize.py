import numpy as np
import pytest
from support.check import DALI, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, ints

from stoker import types


@pytest.mark.parametrize("layout", ["HWC", "FCHW", "DHWC"])
def test_the_input_extents_can_be_saved(layout):
    data = images(layout)
    _, saved = check_operator(calling("resize", resize_x=5, save_attrs=True), data)
    for extents, sample in zip(saved.samples, data.samples, strict=True):
        assert extents.tolist() == [n for n, letter in zip(sample.shape, layout, strict=True) if letter in "DHW"]


@pytest.mark.parametrize(("layout", "dtype"), [("HWC", "uint8"), ("CHW", "uint8"), ("FHWC", "float32")])
def test_random_crops(layout, dtype):
    check_operator(calling("random_resized_crop", size=[6, 5]), images(layout, dtype), dali=None)


def test_a_random_crop_reads_past_its_window():
    # On a ramp, a window that is enlarged stays a ramp up to its edges only if its neighbours are read.
    ramp = Data([np.tile(np.arange(64, dtype=np.float32)[:, None], (64, 1, 1))] * 8, "HWC")
    graph = calling("random_resized_crop", size=[32, 32], random_area=1 / 64, random_aspect_ratio=1)
    inner = [s[0, :, 0] for s in run(graph, ramp)[0].samples if s.min() > 0 and s.max() < 63]
    assert len(inner) > 3
    np.testing.assert_allclose(np.diff(inner), 0.25, atol=1e-4)


@pytest.mark.parametrize("arguments", [{}, {"interp_type": types.INTERP_CUBIC, "dtype": types.FLOAT}])
def test_a_random_crop_of_everything_is_a_resize(arguments):
    whole = {"random_area": [1, 1], "random_aspect_ratio": [0.1, 10], "num_attempts": 0}
    found = check_operator(calling("random_resized_crop", size=[6, 10], **whole, **arguments), images())
    assert_close(found, run(calling("resize", size=[6, 10], **arguments), images()))


def test_a_random_crop_needs_flat_images():
    assert_refused(calling("random_resized_crop", size=4), images("DHWC"), saying="flat images.*'DHWC'")
    assert_refused(calling("random_resized_crop"), images(), saying="'size' is required")


@pytest.mark.parametrize("layout", ["HWC", "DHWC", "CHW", "FHWC"])
def test_resize_crop_mirror_is_the_three_operators(layout):
    def separately(api, data, place, *flips):
        cropped = api.fn.crop(api.fn.resize(data, resize_shorter=10), crop=[6, 7], crop_pos_x=place)
        return api.fn.flip(cropped, **dict(zip(("horizontal", "vertical", "depthwise"), flips, strict=True)))

    data, places = images(layout), floats(0, 0.3, 1)
    graph = calling("resize_crop_mirror", "crop_pos_x", "mirror", resize_shorter=10, crop=[6, 7])
    # DALI flips the wrong axes when frames or channels come first.
    found = check_operator(graph, data, places, ints(1, 6, 3), dali=DALI if layout[0] in "DH" else None)
    assert_close(found, run(separately, data, places, ints(1, 0, 1), ints(0, 1, 1), ints(0, 1, 0)), DALI)


def test_resize_crop_mirror_repeats_the_edge_outside_the_image():
    check_operator(calling("resize_crop_mirror", size=[5, -6], crop=[8, 9], rounding="truncate"), images())

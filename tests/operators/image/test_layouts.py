import numpy as np
import pytest
from support.check import check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, noise

import stoker.dynamic as ndd
from stoker import types


@pytest.mark.parametrize(
    ("graph", "layout"),
    [
        (calling("resize", size=[5, 6]), "HWC"),
        (calling("resize", size=[5, 6]), "FHWC"),
        (calling("resize", size=[2, 5, 6]), "FDHWC"),
        (calling("flip", vertical=1), "FHWC"),
        (calling("crop", crop=[5, 6]), "HWC"),
        (calling("crop", crop=[2, 5, 6]), "DHWC"),
        (calling("crop_mirror_normalize", output_layout=""), "DHWC"),
    ],
)
def test_a_missing_layout_follows_from_the_rank(graph, layout):
    (output,) = check_operator(graph, images(layout).samples, empty=False)
    assert output.layout == layout


@pytest.mark.parametrize("graph", [calling("flip"), calling("crop"), calling("resize", size=4)])
def test_other_data_is_refused(graph):
    assert_refused(graph, [noise(5)], saying="such as 'HWC'.*1 dimension")
    assert_refused(graph, Data([noise((2, 2, 3))], "WHC"), saying="has the layout 'WHC'")


TWO_D = {
    "resize": {"size": [8, 10]},
    "random_resized_crop": {"size": [8, 10]},
    "resize_crop_mirror": {"resize_shorter": 9, "crop": [8, 8], "mirror": 1},
    "crop": {"crop": [2, 9]},
    "crop_mirror_normalize": {"mean": [1, 2, 3], "mirror": 1},
    "flip": {},
    "rotate": {"angle": 20},
    "warp_affine": {"matrix": [1, 0.2, 0, 0, 1, 1]},
    "water": {},
    "equalize": {},
    "grid_mask": {"tile": 4},
    "gaussian_blur": {"sigma": 1.0},
    "laplacian": {},
    "experimental.median_blur": {},
    "experimental.dilate": {},
    "noise.salt_and_pepper": {"prob": 0.3},
    "slice": {"start": [2, 1], "shape": [5, 2]},
    "erase": {"anchor": [0, 1, 1], "shape": [3, 3, 3], "axes": [0, 1, 2], "fill_value": [1, 2, 3]},
}


def assert_reads_as(graph, data, *others):
    """Without its layout, `data` gives what it gives with it."""
    (expected,) = run(graph, data, *others)
    (found,) = check_operator(graph, data.samples, *others, dali=None, empty=False)
    assert found.layout in ("", expected.layout)
    for ours, theirs in zip(found.samples, expected.samples, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("name", TWO_D)
def test_the_shape_shows_where_the_channels_are(name, layout):
    data = images(layout)
    assert_reads_as(
        calling(name, **TWO_D[name]), Data(data.samples[:2] if name != "crop" else data.samples[:1], layout)
    )


def test_channels_first_equals_opencv():
    cv2 = pytest.importorskip("cv2")
    planes, blur = noise((3, 30, 40), "float32"), calling("gaussian_blur", sigma=1.0)
    expected = cv2.GaussianBlur(np.moveaxis(planes, 0, 2), (7, 7), 1)
    np.testing.assert_allclose(run(blur, [np.moveaxis(planes, 0, 2)])[0].samples[0], expected, atol=1e-3)
    np.testing.assert_allclose(run(blur, [planes])[0].samples[0], np.moveaxis(expected, 2, 0), atol=1e-3)
    (resized,) = run(calling("resize", size=[45, 50]), [planes])
    np.testing.assert_allclose(resized.samples[0], [cv2.resize(plane, (50, 45)) for plane in planes], atol=1e-2)


@pytest.mark.parametrize("before", [calling("brightness", brightness=0.5), calling("cast", dtype=types.INT16)])
def test_an_earlier_step_does_not_mislabel(before):
    assert_reads_as(lambda api, data: api.fn.resize(before(api, data), size=[8, 10]), images("CHW"))


def test_frames_with_channels_first():
    assert_reads_as(calling("resize", size=[8, 10]), images("FCHW"))


@pytest.mark.parametrize(
    "graph",
    [
        calling("resize", size=[4, 5, 6]),
        calling("resize", resize_z=4),
        calling("crop", crop=[4, 5, 6]),
        calling("flip", depthwise=1),
        calling("rotate", angle=20, axis=[1, 0, 0]),
        calling("warp_affine", matrix=[1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1]),
    ],
)
@pytest.mark.parametrize(("shape", "layout"), [((6, 9, 18), "DHW"), ((6, 9, 8, 1), "DHWC"), ((2, 6, 9, 18), "CDHW")])
def test_a_volumes_arguments_make_it_one(graph, shape, layout):
    assert_reads_as(graph, Data([noise(shape)], layout))


@pytest.mark.parametrize(
    ("graph", "shape"),
    [
        (calling("resize", size=[8, 10]), (12, 14, 13)),
        (calling("resize", size=[8, 10]), (12, 12, 40)),
        (calling("resize", size=[8, 10]), (2, 12, 14, 8)),
        (calling("flip"), (2, 3, 3)),
        (calling("gaussian_blur", sigma=1.0), (10, 20, 24)),
        (calling("gaussian_blur", sigma=1.0), (12, 14, 8)),
        (calling("gaussian_blur", window_size=[3, 3, 1], sigma=1.0), (12, 14, 3)),
        (calling("brightness", brightness=1.0), (12, 14, 3)),
    ],
)
def test_many_channels_and_real_volumes_go_as_in_dali(graph, shape):
    check_operator(graph, [noise(shape)], empty=False)


@pytest.mark.parametrize("name", ["resize", "crop", "flip", "rotate", "equalize", "experimental.median_blur"])
@pytest.mark.parametrize("shape", [(10, 30, 40), (3, 8, 30, 40)])
def test_an_unclear_shape_is_refused(name, shape):
    assert_refused(calling(name, **TWO_D[name]), [noise(shape)], saying=r"has no layout.*fn\.reshape\(data, layout=")


@pytest.mark.parametrize("shape", [(32, 36, 8), (32, 32, 13), (64, 64, 31), (12, 12, 40)])
def test_a_filter_needs_to_be_told_bands_from_depth(shape):
    bands = Data([noise(shape)], "HWC")
    assert_refused(calling("gaussian_blur", sigma=1.0), bands.samples, saying="has no layout")
    assert_reads_as(calling("gaussian_blur", sigma=[1.0, 1.0]), bands)
    assert_reads_as(calling("filter"), bands, [noise((3, 3), "float32") / 2000])


@pytest.mark.parametrize(
    "graph",
    [
        calling("paste", ratio=2.0, fill_value=0),
        calling("multi_paste"),
        calling("hue", hue=10.0),
        calling("color_space_conversion", image_type=types.RGB, output_type=types.BGR),
        calling("clahe", tiles_x=2, tiles_y=2, clip_limit=2.0, luma_only=False),
    ],
)
def test_channels_first_is_refused_where_they_must_be_last(graph):
    assert_refused(graph, [noise((3, 12, 14))], saying="'CHW'")


def test_salt_falls_on_pixels_of_a_gray_image_and_not_on_rows():
    assert_reads_as(calling("noise.salt_and_pepper", prob=0.3), Data([noise((9, 12))], "HW"))


def test_dynamic_mode():
    assert ndd.resize(noise((3, 30, 40)), size=[22, 24]).shape == (3, 22, 24)

"""Perspective warps and remapping, against OpenCV and SciPy; sphere, water and jitter."""

import numpy as np
import pytest
from scipy import ndimage
from support.check import DALI, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, images, ints, noise

from stoker.types import DALIInterpType

NN, LINEAR, CUBIC = DALIInterpType.INTERP_NN, DALIInterpType.INTERP_LINEAR, DALIInterpType.INTERP_CUBIC
HOMOGRAPHY = np.float32([[1.3131, 0.3173, -5.13], [-0.2717, 1.4931, -1.71], [0.0113, -0.0071, 1]])
SCIPY_MODES = {
    "constant": "grid-constant",
    "replicate": "nearest",
    "reflect": "reflect",
    "reflect_101": "mirror",
    "wrap": "grid-wrap",
}


def perspective(*per_sample, **options):
    return calling("experimental.warp_perspective", *per_sample, **options)


def sampled(image, x, y, order=1, mode="grid-constant"):
    """Pixel centres are at whole numbers."""
    planes = [ndimage.map_coordinates(plane, [y, x], float, order, mode) for plane in np.moveaxis(image, -1, 0)]
    result = np.stack(planes, axis=-1)
    return (result if image.dtype.kind == "f" else np.rint(result)).astype(image.dtype)


@pytest.mark.parametrize("origin", ["corner", "center"])
@pytest.mark.parametrize("border", SCIPY_MODES)
@pytest.mark.parametrize(("interp", "dtype"), [(NN, "uint8"), (LINEAR, "uint8"), (LINEAR, "float32")])
def test_warp_perspective(interp, dtype, border, origin):
    def reference(image):
        centre = 0.5 * (origin == "corner")
        y, x = np.indices(image.shape[:2]) + centre
        u, v, w = np.tensordot(HOMOGRAPHY, [x, y, np.ones_like(x)], 1)
        return sampled(image, u / w - centre, v / w - centre, int(interp), SCIPY_MODES[border])

    graph = perspective(matrix=HOMOGRAPHY, interp_type=interp, border_mode=border, pixel_origin=origin)
    check_operator(graph, images(dtype=dtype), reference=reference, tolerance=DALI)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
@pytest.mark.parametrize("interp", [LINEAR, CUBIC])
def test_perspective_types_and_fills(interp, dtype):
    samples = Data([sample.astype(dtype) for sample in images().samples], "HWC")
    graph = perspective(matrix=HOMOGRAPHY, interp_type=interp, fill_value=(10, 200, 30), size=(12.5, 20))
    check_operator(graph, samples, empty=False)


def test_a_point_midway_between_pixels_takes_the_even_one():
    graph = perspective(matrix=[2, 0, 0, 0, 2, 0, 0, 0, 1], interp_type=NN, size=(3, 4))
    check_operator(graph, images(), reference=lambda image: image[:6:2, :8:2], empty=False)


@pytest.mark.parametrize("layout", ["CHW", "FCHW", "HW"])
def test_perspective_layouts(layout):
    def reference(image):
        shifted = np.empty_like(image)
        shifted[..., :-1], shifted[..., -1] = image[..., 1:], 7 if layout == "HW" else [[7], [8], [9]]
        return shifted

    graph = perspective(matrix=[1, 0, 1, 0, 1, 0, 0, 0, 1], fill_value=7 if layout == "HW" else (7, 8, 9))
    check_operator(graph, images(layout), reference=reference, dali=None)


@pytest.mark.parametrize("per_sample", [(), ("matrix",)])
def test_perspective_inverts_a_matrix_for_each_frame(per_sample):
    matrices = Data([np.stack([HOMOGRAPHY + 0.003 * frame for frame in range(count)]) for count in (2, 3, 2)], "F**")
    check_operator(perspective(*per_sample, inverse_map=False), images("FHWC"), matrices)


def test_a_horizon_inside_the_output_is_safe():
    for border in SCIPY_MODES:
        check_operator(perspective(matrix=[1, 0, -2.5, 0, 1, 0, 1, 0, -2.5], border_mode=border), images(), dali=None)


def maps(seed):
    return [noise(shape, "float32", seed) / 12 - 2 for shape in ((5, 21), (9, 8), (1, 3))]


@pytest.mark.parametrize("origin", ["corner", "center"])
@pytest.mark.parametrize("interp", [NN, LINEAR])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("float32", 3)])
def test_remap(dtype, channels, interp, origin):
    centre = 0.5 * (origin == "corner")
    check_operator(
        calling("experimental.remap", interp=interp, pixel_origin=origin),
        images("HWC", dtype, channels),
        maps(1),
        maps(2),
        reference=lambda image, x, y: sampled(image, x - centre, y - centre, int(interp)),
        tolerance=DALI,
        dali=None,
        empty=False,
    )


def test_cubic_remap_is_opencvs():
    cv2 = pytest.importorskip("cv2")
    on_grid = [[np.rint(m * 32) / 32 for m in maps(seed)] for seed in (1, 2)]  # older versions round to 1/32
    check_operator(
        calling("experimental.remap", interp=CUBIC, pixel_origin="center"),
        images(dtype="float32"),
        *on_grid,
        reference=lambda image, x, y: cv2.remap(image, x, y, cv2.INTER_CUBIC),
        tolerance=DALI,
        dali=None,
        empty=False,
    )


def test_remap_takes_maps_by_frame_and_fills_where_they_are_not_finite():
    x = Data([noise((count, 4, 9, 1), "float32") / 30 for count in (2, 3, 2)], "FHWC")
    y = [np.float32([[1] * 9, [np.nan] * 9, [np.inf] * 9, [-1e30] * 9])] * 3

    def reference(frames, xs, y):
        y = np.where(y == 1, y, -9)
        return np.stack([sampled(frame, x[..., 0], y) for frame, x in zip(frames, xs, strict=True)])

    graph = calling("experimental.remap", pixel_origin="center")
    check_operator(graph, images("FHWC"), x, y, reference=reference, tolerance=DALI, dali=None, empty=False)


@pytest.mark.parametrize("interp", [NN, LINEAR])
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("float32", 3)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sphere", {}),
        ("water", {}),
        ("water", {"ampl_x": 3, "ampl_y": 2, "freq_x": 0.3, "freq_y": 0.2, "phase_x": 0.1, "phase_y": 0.4}),
    ],
)
def test_sphere_and_water(name, options, dtype, channels, interp):
    samples = Data([noise((*size, channels), dtype) for size in ((31, 40), (14, 8), (45, 27))], "HWC")
    graph = calling(name, "mask", interp_type=interp, fill_value=17, **options)
    (output,) = check_operator(graph, samples, ints(1, 0, 1))
    assert (output.samples[1] == samples.samples[1]).all()


@pytest.mark.parametrize("degree", [0, 2, 5])
def test_jitter_moves_pixels_evenly_within_its_reach(degree):
    grids = [np.indices(size, np.int16).transpose(1, 2, 0) for size in ((64, 60), (64, 60), (5, 9))]
    graph = calling("jitter", "mask", nDegree=degree)
    (output,) = check_operator(graph, Data(grids, "HWC"), ints(1, 1, 0), dali=None)
    first, second, masked = (found - grid for found, grid in zip(output.samples, grids, strict=True))
    assert not masked.any()
    assert (first == second).all() == (degree == 0)
    assert np.abs(first).max() == degree // 2
    _, counts = np.unique(first[2:-2, 2:-2].reshape(-1, 2), axis=0, return_counts=True)
    assert len(counts) == (degree // 2 * 2 + 1) ** 2
    assert np.abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5


def test_jitter_follows_its_seed():
    graph = calling("jitter", seed=5)
    assert_close(run(graph, images(), seed=1), run(graph, images(), seed=2))


def test_mistakes_are_refused():
    assert_refused(perspective(matrix=HOMOGRAPHY[:2]), images(), saying="must be 3x3")
    assert_refused(perspective(matrix=HOMOGRAPHY, fill_value=(1, 2)), images(), saying="with 2 channels")
    assert_refused(perspective(matrix=HOMOGRAPHY), images("DHWC"), saying="layout must be one of")
    remap = calling("experimental.remap")
    assert_refused(remap, images(), maps(1), maps(2)[::-1], saying="size of 'mapx'")
    assert_refused(remap, images(), images().samples, images().samples, saying="'mapx' must have the shape")
    with pytest.raises(ValueError, match="'ampl_x' must be finite"):
        run(calling("water", ampl_x=np.nan), images())

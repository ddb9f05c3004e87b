import pytest
from scipy import ndimage
from support.check import DALI, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import assert_refused, calling, floats, images, ints, noise

from stoker import types


def blurred(layout, sigmas, radii):
    axes = [axis for axis, letter in enumerate(layout) if letter not in "FC"]

    def reference(image):
        result = ndimage.gaussian_filter(image.astype(float), sigmas, mode="mirror", radius=radii, axes=axes)
        return (result if image.dtype.kind == "f" else result.round()).astype(image.dtype)

    return reference


@pytest.mark.parametrize("layout", ["HW", "HWC", "CHW", "FHWC", "CFHW", "DHWC", "FCDHW"])
def test_blur_layouts(layout):
    graph = calling("gaussian_blur", sigma=1.3)
    check_operator(graph, images(layout), reference=blurred(layout, 1.3, 4), tolerance=DALI)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "float32", "float64"])
def test_blur_types_and_windows_wider_than_the_image(dtype):
    graph = calling("gaussian_blur", sigma=[9.0, 0.2], window_size=[41, 23])
    check_operator(graph, images(dtype=dtype), reference=blurred("HWC", [9, 0.2], [20, 11]), tolerance=DALI)


def test_blur_without_a_layout_and_by_window_size():
    for shapes in ([(40,), (1,)], [(5, 6, 7), (7, 1, 6)]):
        check_operator(calling("gaussian_blur", window_size=5, dtype=types.FLOAT), [noise(shape) for shape in shapes])


def test_blur_of_an_image_that_is_cut_into_tasks():
    data = Data([noise((301, 299, 3))], "HWC")
    check_operator(calling("gaussian_blur", sigma=0.6), data, empty=False)


def test_blur_arguments_by_sample_and_by_frame():
    graph = calling("gaussian_blur", "sigma", "window_size")
    check_operator(graph, images(), floats([1, 0], [0.1, 3], [2, 2]), ints(3, 0, 1))
    for layout in ("FHWC", "CFHW"):
        sigmas = Data(floats([1, 2], [0.5, 3, 1], [2]), "F")
        check_operator(calling("gaussian_blur", "sigma"), images(layout), sigmas, empty=False)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"window_size": [5, 3], "dtype": types.FLOAT},
        {"window_size": 23, "smoothing_size": [1, 7], "normalized_kernel": True, "dtype": types.FLOAT},
        {"scale": [0.1, -0.3], "smoothing_size": 1},
    ],
)
def test_laplacian_arguments(arguments):
    check_operator(calling("laplacian", **arguments), images())


@pytest.mark.parametrize("layout", ["W", "FCHW", "DHWC"])
def test_laplacian_layouts(layout):
    def reference(image):
        axes = [axis for axis, letter in enumerate(layout) if letter not in "FC"]
        return sum(ndimage.correlate1d(image, [1, -2, 1], axis, mode="mirror") for axis in axes)

    data = images(layout, "float32")
    check_operator(calling("laplacian", smoothing_size=1), data, reference=reference, tolerance=DALI)
    check_operator(calling("laplacian", "window_size", normalized_kernel=True), data, ints(3, 7, 5))


@pytest.mark.parametrize(
    ("name", "arguments", "saying"),
    [
        ("gaussian_blur", {}, "'sigma' must be above zero"),
        ("gaussian_blur", {"sigma": float("nan")}, "must be finite"),
        ("gaussian_blur", {"sigma": 1e9}, "at most 8191"),
        ("gaussian_blur", {"window_size": 4}, "must be odd"),
        ("gaussian_blur", {"sigma": [1.0, 2.0, 3.0]}, "must have 2 values"),
        ("gaussian_blur", {"sigma": 1.0, "dtype": types.INT16}, "FLOAT or the input's type"),
        ("laplacian", {"window_size": 25}, "from 3 to 23"),
    ],
)
def test_refusals(name, arguments, saying):
    assert_refused(calling(name, **arguments), images(), saying=saying)


def test_channels_between_spatial_axes_are_refused():
    assert_refused(calling("laplacian"), images("HCW"), saying="has the layout 'HCW'")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
@pytest.mark.parametrize(("layout", "shape"), [("CHW", (3, 301, 299)), ("CDHW", (2, 41, 70, 99)), ("HW", (50_001, 6))])
def test_blur_of_planes_and_volumes_that_are_cut_into_tasks(layout, shape, dtype):
    sample = noise(shape, dtype)
    found = run(calling("gaussian_blur", sigma=1.3), Data([sample], layout))
    assert_close(found, [Data([blurred(layout, 1.3, 4)(sample)], layout)], DALI)

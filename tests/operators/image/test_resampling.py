import numpy as np
import pytest
from support.check import DALI, EXACT, ROUNDING, Tolerance, check_operator
from support.pipelines import Data
from support.samples import LAYOUTS, assert_refused, calling, floats, images, ints, noise

from stoker import types

FILTERS = list(types.DALIInterpType)
CURVES = {
    types.INTERP_CUBIC: (2, lambda x: np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - x / 2) * x - 4) * x + 2)),
    types.INTERP_LANCZOS3: (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    types.INTERP_LINEAR: (1, lambda x: 1 - x),
    types.INTERP_TRIANGULAR: (1, lambda x: 1 - x),
}


def resized(sample, sizes, layout="HWC", interp=types.INTERP_LINEAR, antialias=True, dtype=None):
    """The definition, in float64."""
    (radius, curve), values = CURVES[interp], sample.astype(np.float64)
    knots = np.arange(32 * radius + 1) / 32
    for letter, size in zip("DHW"[-len(sizes) :], sizes, strict=True):
        axis = layout.index(letter)
        scale = sample.shape[axis] / size
        stretch = max(scale, 1) if antialias else 1
        places = np.arange(-int(radius * stretch) - 1, sample.shape[axis] + int(radius * stretch) + 1)
        distances = np.abs(places - ((np.arange(size) + 0.5) * scale - 0.5)[:, None]) / stretch
        weights = np.interp(distances, knots, curve(knots))
        weights /= weights.sum(axis=1, keepdims=True)
        values = np.moveaxis(np.tensordot(weights, values.take(places, axis, mode="clip"), (1, axis)), 0, axis)
    dtype = np.dtype(dtype or sample.dtype)
    if dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def check_resize(data, sizes, interp=types.INTERP_LINEAR, antialias=True, dali=DALI):
    def reference(sample):
        return resized(sample, sizes, data.layout, interp, antialias)

    graph = calling("resize", size=sizes, interp_type=interp, antialias=antialias)
    return check_operator(graph, data, reference=reference if interp in CURVES else None, tolerance=DALI, dali=dali)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("interp", FILTERS, ids=lambda interp: interp.name)
def test_filters(interp, antialias, dtype):
    check_resize(images("HWC", dtype), [10, 16], interp, antialias)


@pytest.mark.parametrize("sizes", [[9, 12], [3, 4], [21, 36]])
def test_samples_on_the_edge_of_a_gaussian_count_as_in_dali(sizes):
    check_resize(images("HWC", "float32"), sizes, types.INTERP_GAUSSIAN)


@pytest.mark.parametrize("layout", [*LAYOUTS[1:], "HW"])
def test_layouts(layout):
    check_resize(images(layout), [3, 10, 11] if "D" in layout else [10, 11], dali=None if layout == "HW" else DALI)


@pytest.mark.parametrize("channels", [1, 2, 4, 5, 9])
def test_channels(channels):
    check_resize(images(channels=channels), [10, 11])


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int8", "float16", "float64"])
def test_types_are_clamped(dtype):
    dali = DALI if dtype.endswith("int16") else None
    check_resize(images("HWC", dtype), [10, 11], types.INTERP_LANCZOS3, dali=dali)


def test_float_output_is_not_rounded():
    graph = calling("resize", size=[5, 6], dtype=types.FLOAT)
    check_operator(graph, images(), reference=lambda s: resized(s, [5, 6], dtype="float32"), tolerance=ROUNDING)


@pytest.mark.parametrize("interp", [types.INTERP_LINEAR, types.INTERP_LANCZOS3])
@pytest.mark.parametrize("sizes", [[1, 1], [2, 150]])
def test_extreme_scales(sizes, interp):
    shapes = (1, 1, 3), (2, 1200, 3), (900, 2, 3), (1, 5, 3)
    check_resize(Data([noise(shape) for shape in shapes], "HWC"), sizes, interp)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize("sign", [1, -1])
def test_nearest_neighbours_break_ties_as_dali_does(sign, dtype):
    pairs = [(40, 41), (40, 57), (40, 133), (200, 70), (86, 301), (6, 3), (2, 333), (358, 3)]
    data = Data([noise((n, 2, 1), dtype) for n, _ in pairs] + [noise((2, n, 1), dtype) for n, _ in pairs], "HWC")
    sizes = floats(*([sign * m, 2] for _, m in pairs), *([2, sign * m] for _, m in pairs))
    check_operator(calling("resize", "size", interp_type=types.INTERP_NN), data, sizes, dali=EXACT)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float64"])
def test_nearest_neighbours_keep_wide_values(dtype):
    data = images("HWC", dtype)
    graph = calling("resize", "size", interp_type=types.INTERP_NN)
    sizes = floats(*(np.multiply(sample.shape[:2], 2) for sample in data.samples))
    check_operator(graph, data, sizes, reference=lambda sample, _: sample.repeat(2, 0).repeat(2, 1), dali=None)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_wide_types_are_blended_in_float32(dtype):
    graph = calling("resize", size=[10, 11])
    check_operator(
        graph,
        images("HWC", dtype),
        reference=lambda s: resized(s, [10, 11]),
        tolerance=Tolerance(1 << 11, 1e-6),
        dali=None,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"min_filter": types.INTERP_CUBIC},
        {"mag_filter": types.INTERP_NN},
        {"min_filter": types.INTERP_NN, "interp_type": types.INTERP_LANCZOS3},
    ],
)
def test_shrinking_and_growing_axes_have_their_own_filters(arguments):
    check_operator(calling("resize", size=[10, 11], **arguments), images())


@pytest.mark.parametrize(
    ("name", "window"), [("resize", {}), ("resize_crop_mirror", {"crop": [1, 1], "crop_pos_y": 0.693, "mirror": 2})]
)
def test_an_axis_that_keeps_its_scale_takes_the_filter_that_dali_takes(name, window):
    """Rounding alone decides whether such an axis shrinks, and a fractional region makes the filters differ."""
    region = {"roi_start": [0.089, 0.023], "roi_end": [0.586, 0.815], "roi_relative": True}
    graph = calling(name, resize_x=17.06, mode="stretch", min_filter=types.INTERP_CUBIC, **region, **window)
    check_operator(graph, Data([noise((height, 5, 3)) for height in range(10, 40)], "HWC"), empty=False)


@pytest.mark.parametrize("name", ["interp_type", "min_filter", "mag_filter"])
def test_filters_by_sample(name):
    def graph(api, data, numbers):
        filters = api.fn.cast(numbers, dtype=api.types.DALIDataType.INTERP_TYPE)
        return api.fn.resize(data, size=[10, 11], **{name: filters})

    check_operator(graph, images(), ints(0, 2, 3))


@pytest.mark.parametrize("shapes", [[(0, 4, 5, 3), (2, 4, 5, 3), (0, 4, 5, 3)], [(0, 4, 5, 3)], [(2, 4, 5, 0)]])
def test_no_frames_or_no_channels(shapes):
    data = Data([noise(shape) for shape in shapes], "FHWC")
    (output,) = check_operator(calling("resize", size=[2, 3]), data, empty=False)
    assert [sample.shape for sample in output.samples] == [(shape[0], 2, 3, shape[3]) for shape in shapes]


def test_bad_arguments():
    assert_refused(calling("resize", size=4, dtype=types.INT16), images(), saying="FLOAT or the input's type.*fn.cast")
    assert_refused(calling("resize", "interp_type", size=4), images(), ints(1, 6, 1), saying="InterpType, but sample 1")
    graph = calling("resize", size=1, roi_start=0, roi_end=1e8)
    assert_refused(graph, images(), saying="shrink by a factor of 1048576 at most")

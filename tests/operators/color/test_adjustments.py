import numpy as np
import pytest
from support.check import DALI, check_operator
from support.pipelines import Data, feed, run
from support.samples import assert_refused, calling, floats, images, noise

import stoker
import stoker.dynamic as ndd
from stoker import fn, ops, types
from stoker._graph.graph import Graph
from stoker._graph.rewrites import optimize

YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
ARGUMENTS = {
    "brightness": {"brightness": 1.3, "brightness_shift": -0.1},
    "contrast": {"contrast": 1.6, "contrast_center": 90.0},
    "brightness_contrast": {"brightness": 0.8, "brightness_shift": 0.05, "contrast": 1.4},
    "hue": {"hue": 400.0},
    "saturation": {"saturation": 1.7},
    "hsv": {"hue": -35.0, "saturation": 0.4, "value": 1.2},
    "color_twist": {"hue": 80.0, "saturation": 1.2, "brightness": 0.9, "contrast": 1.3},
}


def white(dtype):
    return np.iinfo(dtype).max if np.dtype(dtype).kind in "iu" else 1


def expected(name, image, dtype=None, **given):
    dtype = np.dtype(dtype or ("uint8" if name == "hsv" else image.dtype))
    values = image.astype(np.float64)
    center = 0.5 if white(image.dtype) == 1 else 128 if name == "color_twist" else (white(image.dtype) + 1) / 2
    if given.keys() & {"hue", "saturation"} and image.shape[-1] == 3:
        yiq = values @ YIQ.T
        chroma = (
            (yiq[..., 1] + 1j * yiq[..., 2])
            * given.get("saturation", 1)
            * np.exp(-1j * np.radians(given.get("hue", 0)))
        )
        values = np.stack([yiq[..., 0], chroma.real, chroma.imag], -1) @ np.linalg.inv(YIQ).T
    center = given.get("contrast_center", center)
    values = (center + given.get("contrast", 1) * (values * given.get("value", 1) - center)) * given.get(
        "brightness", 1
    )
    values += given.get("brightness_shift", 0) * white(dtype)
    return (values.round().clip(np.iinfo(dtype).min, white(dtype)) if dtype.kind in "iu" else values).astype(dtype)


@pytest.mark.parametrize("name", ARGUMENTS)
@pytest.mark.parametrize(("layout", "dtype"), [("HWC", "uint8"), ("FHWC", "int16"), ("DHWC", "float32")])
def test_each_operator(name, layout, dtype):
    given = ARGUMENTS[name]
    reference = lambda image: expected(name, image, **given)  # noqa: E731
    check_operator(calling(name, **given), images(layout, dtype), reference=reference, tolerance=DALI)


@pytest.mark.parametrize("name", ["brightness_contrast", "color_twist"])
@pytest.mark.parametrize(("source", "target"), [("uint8", "FLOAT"), ("float32", "UINT8"), ("uint8", "INT16")])
def test_changing_type(name, source, target):
    check_operator(
        calling(name, **ARGUMENTS[name], dtype=getattr(types, target)),
        images("HWC", source),
        reference=lambda image: expected(name, image, target.lower().replace("float", "f4"), **ARGUMENTS[name]),
        tolerance=DALI,
    )


@pytest.mark.parametrize(("name", "dtype"), [("brightness_contrast", "int32"), ("color_twist", "float16")])
def test_other_types_that_dali_takes(name, dtype):
    check_operator(calling(name, **ARGUMENTS[name]), images("HWC", dtype))


def test_halves_round_up_and_extremes_saturate():
    data = [np.arange(24, dtype=np.uint8).reshape(2, 4, 3)]
    check_operator(calling("brightness", brightness=0.5), data, reference=lambda image: (image + 1) // 2, empty=False)
    extremes = np.resize(np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 7e4, 0.49999997], np.float32), (7, 9, 3))
    check_operator(calling("hsv", hue=10.0), [extremes], dali=None, empty=False)


def test_arguments_by_sample_and_by_frame():
    check_operator(
        calling("color_twist", "hue", "contrast"),
        images(),
        floats(10, -90, 200),
        floats(0, 1, 2),
        reference=lambda image, hue, contrast: expected("color_twist", image, hue=hue, contrast=contrast),
        tolerance=DALI,
    )
    check_operator(
        lambda api, video, gains: api.fn.hue(
            api.fn.brightness(api.fn.contrast(video, contrast=0.9), brightness=gains), hue=5.0
        ),
        images("FHWC"),
        Data(floats([0.5, 1], [0, 0.25, 0.75], [0.5]), "F"),
        empty=False,
    )


@pytest.mark.parametrize(
    ("name", "channels"), [("color_twist", 1), ("brightness_contrast", 1), ("brightness_contrast", 5)]
)
def test_other_channel_counts(name, channels):
    reference = lambda image: expected(name, image, **ARGUMENTS[name])  # noqa: E731
    check_operator(
        calling(name, **ARGUMENTS[name]), images(channels=channels), reference=reference, tolerance=DALI, dali=None
    )


def long_chain(api, image):
    for dtype in ("UINT8", "FLOAT", "INT16", "FLOAT16", "UINT8"):
        image = api.fn.hsv(
            api.fn.contrast(image, contrast=1.1, contrast_center=99.0), hue=20.0, dtype=getattr(api.types, dtype)
        )
    return image


def test_a_fused_chain_rounds_as_its_steps_do():
    check_operator(long_chain, Data([noise((40, 31, 3)), noise((3, 5, 3)), noise((6, 5, 1))], "HWC"), dali=None)
    output = fn.hue(fn.brightness(fn.saturation(feed(images()))))
    (chain,) = optimize(Graph.from_trace([], [output._edge], 0)).fused_chains()
    assert [node.operator.operator_name for node in chain] == ["saturation", "brightness", "hue"]


@pytest.mark.parametrize("middle", ["contrast", "saturation"])
def test_a_chain_of_bytes_clamps_between_steps(middle):
    def graph(api, image):
        image = api.fn.brightness(image, brightness=1.9, brightness_shift=-0.3)
        return api.fn.brightness(calling(middle, **{middle: 0.6})(api, image), brightness=0.5)

    check_operator(graph, images())


def test_classes_dynamic_mode_and_serializing():
    image, given = noise((5, 7, 3)), ARGUMENTS["color_twist"]
    (wanted,) = run(lambda api, x: fn.contrast(fn.color_twist(x, **given), contrast=0.7), [image])[0].samples
    np.testing.assert_array_equal(ndd.contrast(ndd.color_twist(image, **given), contrast=0.7), wanted)

    @stoker.pipeline_def(batch_size=1, num_threads=1)
    def pipeline():
        return ops.Contrast(contrast=0.7)(ops.ColorTwist(**given)(types.Constant(image)))

    np.testing.assert_array_equal(stoker.Pipeline.deserialize(pipeline().serialize()).run()[0][0], wanted)


def test_refusals():
    assert_refused(calling("hue"), images(channels=4), saying="3 channels, or 1, but sample 0 has 4")
    assert_refused(calling("hsv"), images("CHW"), saying="channels last")
    assert_refused(calling("brightness"), images(dtype="float64"), saying="not float64")
    assert_refused(calling("hue", "hue"), images(), floats(0, np.nan, 0), saying="finite, but sample 1")
    assert_refused(calling("hue", "hue"), images(), Data(floats([0], [1], [2]), "F"), saying="for each frame")


def test_hsv_does_not_squeeze_other_ranges_into_uint8():
    check_operator(calling("hsv"), images(dtype="uint16"), reference=lambda x: x, dali=None)
    unit = [sample / 255 for sample in images(dtype="float32").samples]
    assert_refused(calling("hsv"), unit, saying="Pass dtype=types.FLOAT")
    check_operator(calling("hsv", dtype=types.FLOAT), Data(unit, "HWC"), reference=lambda x: x, tolerance=DALI)


def test_the_gray_of_uint16_is_half_its_range():
    graph = calling("color_twist", contrast=0.0)
    check_operator(graph, images(dtype="uint16"), reference=lambda x: np.full_like(x, 32768), dali=None)


def test_bgr_images_get_the_colours_that_rgb_ones_do():
    twist = {"hue": 40.0, "saturation": 0.5}

    def reference(image):
        return run(calling("color_twist", **twist), [image[..., ::-1]])[0].samples[0][..., ::-1]

    graph = calling("color_twist", image_type=types.BGR, **twist)
    check_operator(graph, images(), reference=reference, tolerance=DALI, dali=None)

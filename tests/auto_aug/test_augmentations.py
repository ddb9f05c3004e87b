"""Each built-in augmentation: in a policy's kernel, called directly, and in DALI."""

import importlib

import numpy as np
import pytest
from support.check import DALI, assert_close, check_operator
from support.pipelines import Data, run
from support.samples import images, ints, noise

import stoker.dynamic as ndd
from stoker.auto_aug import augmentations, rand_augment

pytestmark = pytest.mark.filterwarnings("ignore:.*now deprecated")  # DALI's augmentations use its own old names

MAGNITUDES = {
    "shear_x": 0.27,
    "shear_y": -0.9,
    "translate_x": -0.21,
    "translate_y": 0.33,
    "translate_x_no_shape": 2.3,
    "translate_y_no_shape": -3.0,
    "rotate": 23.0,
    "brightness": 0.4,
    "contrast": -0.6,
    "color": 0.8,
    "sharpness": 0.7,
    "posterize": 2.5,
    "solarize": 100.5,
    "solarize_add": 70.7,
    "invert": 0,
    "equalize": 0,
    "auto_contrast": 0,
    "identity": 0,
}


def fixed(module, name, magnitude):
    return getattr(module, name).augmentation(mag_range=(magnitude, magnitude), randomly_negate=False)


def directly(name, **keywords):
    def graph(api, data, shape=(10, 20)):
        module = importlib.import_module(api.fn.__name__.removesuffix("fn") + "auto_aug.augmentations")
        given = {key: getattr(api.types, value) if isinstance(value, str) else value for key, value in keywords.items()}
        return fixed(module, name, MAGNITUDES[name])(data, magnitude_bin=0, num_magnitude_bins=1, shape=shape, **given)

    return graph


def in_a_policy(name, **keywords):
    """DALI gets the direct call, since its policies need conditionals."""

    def graph(api, data, shape=(10, 20)):
        if api.fn.__name__.startswith("nvidia"):
            return directly(name, **keywords)(api, data, shape)
        given = {key: getattr(api.types, value) if isinstance(value, str) else value for key, value in keywords.items()}
        given |= {"shape": shape} if name in ("translate_x", "translate_y") else {}
        return rand_augment.apply_rand_augment([fixed(augmentations, name, MAGNITUDES[name])], data, 1, 0, 1, **given)

    return graph


def pictures(layout, channels=3):
    """They leave part of the range unused, differently in each frame, and one has a flat channel."""
    first, second, third = images(layout, channels=channels).samples
    first[0] //= 2
    third[..., 0] = 90
    return Data([first, second // 3 + 50, third], layout)


@pytest.mark.parametrize("name", MAGNITUDES)
@pytest.mark.parametrize(("layout", "channels"), [("HWC", 3), ("FHWC", 3), ("HWC", 1)])
def test_the_kernel_and_the_direct_call_agree_with_dali(name, layout, channels):
    data = pictures(layout, channels)
    dali = None if (name, channels) == ("color", 1) else DALI  # DALI writes out of bounds there
    outputs = check_operator(in_a_policy(name), data, dali=dali)
    assert_close(run(directly(name), data), outputs, DALI, "called directly")


@pytest.mark.parametrize("name", MAGNITUDES)
def test_direct_calls_on_the_gpu_and_in_dynamic_mode(name):
    data, shapes = pictures("HWC"), ints([9, 12], [14, 8], [7, 17])
    expected = run(in_a_policy(name), data, shapes)
    assert_close(
        run(lambda api, x, shape: directly(name)(api, x.gpu(), shape), data, shapes, device="gpu"), expected, DALI
    )
    augmentation = fixed(augmentations, name, MAGNITUDES[name])
    batch = ndd.batch(data.samples, layout="HWC")
    result = augmentation(batch, magnitude_bin=0, num_magnitude_bins=1, shape=ndd.batch(shapes))
    assert_close([Data(list(map(np.asarray, result)), result.layout)], expected, DALI)


@pytest.mark.parametrize("name", ["translate_x", "translate_y", "rotate", "shear_x"])
@pytest.mark.parametrize("keywords", [{"fill_value": None}, {"fill_value": 7, "interp_type": "INTERP_NN"}])
def test_the_warps_arguments(name, keywords):
    check_operator(in_a_policy(name, **keywords), pictures("FHWC"), ints([9, 12, 3], [14, 8, 3], [7, 17, 3]))


def test_rotating_to_a_larger_canvas():
    check_operator(in_a_policy("rotate", rotate_keep_size=False), pictures("HWC"), empty=False)


@pytest.mark.parametrize("name", ["sharpness", "rotate", "contrast", "color", "auto_contrast"])
def test_images_of_several_tiles_and_of_one_row(name):
    data = Data([noise(shape) // 2 for shape in [(50, 61, 3), (1, 9, 3), (9, 1, 3), (1, 1, 3)]], "HWC")
    outputs = check_operator(in_a_policy(name), data, dali=None)
    assert_close(run(directly(name), data), outputs, DALI)


@pytest.mark.parametrize("name", ["shear_x", "contrast", "sharpness", "solarize", "invert", "auto_contrast"])
def test_direct_calls_take_floats(name):
    check_operator(directly(name), images(dtype="float32"), across_devices=DALI, empty=False)

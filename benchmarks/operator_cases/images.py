"""The operators of the usual image job, each on its own."""

import numpy as np


def photo(rng):
    return rng.integers(0, 256, (375, 500, 3), np.uint8), "HWC"


def small(rng):
    return rng.integers(0, 256, (224, 224, 3), np.uint8), "HWC"


def small_floats(rng):
    return rng.random((224, 224, 3), np.float32), "HWC"


def volume(rng):
    return rng.random((96, 96, 96, 1), np.float32), "DHWC"


CASES = {
    "resize": (photo, lambda fn, types, x: fn.resize(x, size=[224, 224])),
    "resize, float": (small_floats, lambda fn, types, x: fn.resize(x, size=[160, 160])),
    "resize, volume": (volume, lambda fn, types, x: fn.resize(x, size=[64, 64, 64])),
    "random_resized_crop": (photo, lambda fn, types, x: fn.random_resized_crop(x, size=[224, 224])),
    "crop": (photo, lambda fn, types, x: fn.crop(x, crop=[224, 224])),
    "flip": (small, lambda fn, types, x: fn.flip(x)),
    "crop_mirror_normalize": (
        photo,
        lambda fn, types, x: fn.crop_mirror_normalize(
            x, crop=[224, 224], mirror=fn.random.coin_flip(), mean=[124.0, 116.0, 104.0], std=[58.0, 57.0, 57.0]
        ),
    ),
    "cast, to float": (small, lambda fn, types, x: fn.cast(x, dtype=types.FLOAT)),
    "cast, to uint8": (small_floats, lambda fn, types, x: fn.cast(x, dtype=types.UINT8)),
    "color_space_conversion": (
        small,
        lambda fn, types, x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.YCbCr),
    ),
    "color_space_conversion, gray": (
        small,
        lambda fn, types, x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY),
    ),
    "arithmetic": (small, lambda fn, types, x: (x / 255.0 - 0.5) * 2.0),
}

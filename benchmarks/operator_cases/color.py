"""The colour operators, on a 480x640 picture."""

import numpy as np


def picture(rng):
    """Smooth shading with some noise, since a histogram's speed depends on how alike neighbours are."""
    rows, columns, channels = np.ogrid[:480, :640, :3]
    shading = 120 + 60 * np.sin(rows / 70 + channels) + 40 * np.cos(columns / 90 - channels)
    return (shading + rng.normal(0, 4, shading.shape)).clip(0, 255).astype(np.uint8), "HWC"


def float_picture(rng):
    pixels, layout = picture(rng)
    return pixels / np.float32(255), layout


def color_jitter(fn, types, x):
    return fn.hue(fn.saturation(fn.contrast(fn.brightness(x, brightness=1.2), contrast=0.8), saturation=1.3), hue=15.0)


def gamma(fn, x, dtype):
    return fn.lookup_table(x, keys=list(range(256)), values=[255 * (k / 255) ** 0.7 for k in range(256)], dtype=dtype)


CASES = {
    "brightness": (picture, lambda fn, types, x: fn.brightness(x, brightness=1.2)),
    "contrast": (picture, lambda fn, types, x: fn.contrast(x, contrast=0.8)),
    "brightness_contrast": (picture, lambda fn, types, x: fn.brightness_contrast(x, brightness=1.2, contrast=0.8)),
    "hue": (picture, lambda fn, types, x: fn.hue(x, hue=15.0)),
    "saturation": (picture, lambda fn, types, x: fn.saturation(x, saturation=1.3)),
    "hsv": (picture, lambda fn, types, x: fn.hsv(x, hue=15.0, saturation=1.3, value=0.9)),
    "color_twist": (picture, lambda fn, types, x: fn.color_twist(x, hue=15.0, saturation=1.3, contrast=0.8)),
    "color_twist float": (float_picture, lambda fn, types, x: fn.color_twist(x, hue=15.0, contrast=0.8)),
    "brightness then contrast, saturation and hue": (picture, color_jitter),
    "equalize": (picture, lambda fn, types, x: fn.equalize(x)),
    "lookup_table": (picture, lambda fn, types, x: gamma(fn, x, types.UINT8)),
    "lookup_table to float": (picture, lambda fn, types, x: gamma(fn, x, types.FLOAT)),
}

"""Statistics, and the operators that move data."""

import numpy as np
from operator_cases.images import small, small_floats, volume


def spectrogram(rng):
    return rng.normal(-40, 10, (80, rng.integers(400, 1600))).astype(np.float32), "ft"


def ragged_photo(rng):
    return rng.integers(0, 256, (*rng.integers(200, 320, 2), 3), np.uint8), "HWC"


def mask(rng):
    return rng.integers(0, 8, (128, 128), np.uint8), "HW"


CASES = {
    "normalize": (small, lambda fn, types, x: fn.normalize(x)),
    "normalize, by channel": (small, lambda fn, types, x: fn.normalize(x, axis_names="HW")),
    "normalize, spectrogram": (spectrogram, lambda fn, types, x: fn.normalize(x, axes=[1])),
    "normalize, volume": (volume, lambda fn, types, x: fn.normalize(x)),
    "reductions.mean": (small, lambda fn, types, x: fn.reductions.mean(x, axis_names="HW")),
    "reductions.max": (volume, lambda fn, types, x: fn.reductions.max(x)),
    "reductions.std_dev": (small_floats, lambda fn, types, x: fn.reductions.std_dev(x, fn.reductions.mean(x))),
}

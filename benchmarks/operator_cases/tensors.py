"""Statistics, and the operators that move data."""

import numpy as np
from operator_cases.images import photo, small, small_floats, volume


def spectrogram(rng):
    return rng.normal(-40, 10, (80, rng.integers(400, 1600))).astype(np.float32), "ft"


def ragged_photo(rng):
    return rng.integers(0, 256, (*rng.integers(200, 320, 2), 3), np.uint8), "HWC"


def mask(rng):
    return rng.integers(0, 8, (128, 128), np.uint8), "HW"


def planes(rng):
    return rng.random((3, 224, 224), np.float32), "CHW"


def clip(rng):
    return rng.integers(0, 256, (16, 112, 112, 3), np.uint8), "FHWC"


CASES = {
    "slice": (photo, lambda fn, types, x: fn.slice(x, start=[100, 50], shape=[224, 224])),
    "slice, padded": (
        small,
        lambda fn, types, x: fn.slice(
            x, start=[-16, -16], shape=[256, 256], out_of_bounds_policy="pad", fill_values=[124, 116, 104]
        ),
    ),
    "slice, volume": (volume, lambda fn, types, x: fn.slice(x, start=[9, 9, 9], shape=[64, 64, 64], axis_names="DHW")),
    "pad": (ragged_photo, lambda fn, types, x: fn.pad(x, axes=[0, 1])),
    "pad, spectrogram": (spectrogram, lambda fn, types, x: fn.pad(x, axes=[1])),
    "transpose": (small, lambda fn, types, x: fn.transpose(x, perm=[2, 0, 1])),
    "transpose, to channels last": (planes, lambda fn, types, x: fn.transpose(x, perm=[1, 2, 0])),
    "transpose, spectrogram": (spectrogram, lambda fn, types, x: fn.transpose(x, perm=[1, 0])),
    "erase": (small, lambda fn, types, x: fn.erase(x, anchor=[40, 60], shape=[90, 110], fill_value=[124, 116, 104])),
    "erase, spectrogram": (spectrogram, lambda fn, types, x: fn.erase(x, anchor=[50, 300], shape=[40, 40], axes=[1])),
    "grid_mask": (small, lambda fn, types, x: fn.grid_mask(x, tile=60, angle=0.3)),
    "one_hot": (mask, lambda fn, types, x: fn.one_hot(x, num_classes=8)),
    "sequence_rearrange": (clip, lambda fn, types, x: fn.sequence_rearrange(x, new_order=list(range(15, 0, -2)))),
    "tensor_resize": (spectrogram, lambda fn, types, x: fn.tensor_resize(x, sizes=[64, 512])),
    "cat": (small, lambda fn, types, x: fn.cat(x, x, axis=1)),
    "normalize": (small, lambda fn, types, x: fn.normalize(x)),
    "normalize, by channel": (small, lambda fn, types, x: fn.normalize(x, axis_names="HW")),
    "normalize, spectrogram": (spectrogram, lambda fn, types, x: fn.normalize(x, axes=[1])),
    "normalize, volume": (volume, lambda fn, types, x: fn.normalize(x)),
    "reductions.mean": (small, lambda fn, types, x: fn.reductions.mean(x, axis_names="HW")),
    "reductions.max": (volume, lambda fn, types, x: fn.reductions.max(x)),
    "reductions.std_dev": (small_floats, lambda fn, types, x: fn.reductions.std_dev(x, fn.reductions.mean(x))),
}

"""Kernels move packs of neighbours, so these samples are long and ragged enough to start and end at any alignment."""

import numpy as np
import pytest
from support.check import assert_close
from support.pipelines import Data, run

from stoker import math, types
from stoker._operators.expression import program

SIZES = ((67, 131), (1, 1), (33, 97), (70, 66), (5, 259), (9, 1901), (90, 3))
TURN = [0.9, 0.3, -9.5, -0.3, 0.9, 14.0]
TILT = np.float32([*TURN, 1e-3, 0, 1]).reshape(3, 3)
PADDED = {"crop": [41, 101], "out_of_bounds_policy": "pad"}

MOVES = {
    "copy": lambda fn, x: fn.copy(x[1:]),
    "cat channels": lambda fn, x: fn.cat(x, x[:, :, :1], x, axis=2),
    "cat columns": lambda fn, x: fn.cat(x, x[:, 1:], axis=1),
    "flip": lambda fn, x: fn.flip(x),
    "flip rows": lambda fn, x: fn.flip(x, horizontal=0, vertical=1),
    "flip planes": lambda fn, x: fn.flip(fn.copy(fn.transpose(x, perm=[2, 0, 1])), vertical=1),
    "steps": lambda fn, x: x[::2, ::-3, 0],
    "pad": lambda fn, x: fn.pad(x, axes=[0, 1], fill_value=7),
    "padded crop": lambda fn, x: fn.crop(x, **PADDED, fill_values=3),
    "trimmed crop": lambda fn, x: fn.crop(x, crop=[31, 90], out_of_bounds_policy="trim_to_shape"),
    "transpose": lambda fn, x: fn.transpose(x, perm=[2, 0, 1]),
    "swap": lambda fn, x: fn.transpose(x, perm=[1, 0, 2]),
    "multi_paste": lambda fn, x: fn.multi_paste(
        x, in_ids=[0, 3, 1], out_anchors=[[1, 5], [3, 30], [9, 40]], output_size=[80, 141]
    ),
}
SUMS = {
    "planes": lambda fn, x: fn.crop_mirror_normalize(x, mean=[120.0], std=[60.0], mirror=1),
    "halves": lambda fn, x: fn.crop_mirror_normalize(
        x, std=[3.0], dtype=types.FLOAT16, output_layout="HWC", pad_output=True
    ),
    "padded planes": lambda fn, x: fn.crop_mirror_normalize(x, **PADDED, mean=[9.0], mirror=1, fill_values=2),
    "normalize": lambda fn, x: fn.normalize(x, mean=3.0, stddev=2.0),
    "normalize rows": lambda fn, x: fn.normalize(x, axes=[1], mean=3.0, stddev=2.0, dtype=types.INT16),
    "contrast": lambda fn, x: fn.brightness_contrast(x, brightness=1.1, contrast=0.9),
    "rotate": lambda fn, x: fn.rotate(x, angle=20.0, fill_value=5),
    "affine": lambda fn, x: fn.warp_affine(x, matrix=TURN),
    "perspective": lambda fn, x: fn.experimental.warp_perspective(x, matrix=TILT),
    "resize to float": lambda fn, x: fn.resize(x, size=[37, 150], dtype=types.FLOAT),
    "enlarge": lambda fn, x: fn.resize(x, size=[75, 201], interp_type=types.INTERP_CUBIC),
    "shrink": lambda fn, x: fn.resize(x, size=[9, 22], interp_type=types.INTERP_LANCZOS3),
    "noise": lambda fn, x: fn.noise.gaussian(x, stddev=10.0, seed=1),
    "shot noise": lambda fn, x: fn.noise.shot(x, factor=10.0, seed=1),
}
COLORS = {
    "twist": lambda fn, x: fn.color_twist(fn.hsv(x, hue=9.0), hue=20.0, saturation=1.2, contrast=0.9),
    "twist to float": lambda fn, x: fn.color_twist(x, hue=20.0, dtype=types.FLOAT),
    "gray": lambda fn, x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY),
    "YCbCr": lambda fn, x: fn.color_space_conversion(x, image_type=types.RGB, output_type=types.YCbCr),
    "paste": lambda fn, x: fn.paste(x, ratio=1.5, fill_value=[1, 2, 3]),
    "lookup": lambda fn, x: fn.lookup_table(x, keys=list(range(200)), values=[i / 2 for i in range(200)]),
    "lookup bytes": lambda fn, x: fn.lookup_table(
        x, keys=list(range(200)), values=range(200, 0, -1), dtype=types.UINT8
    ),
}
EXPRESSIONS = {
    "scaling": lambda fn, x: (x / 255.0 - 0.5) * 2.0,
    "cast": lambda fn, x: fn.cast(x, dtype=types.FLOAT16),
    "bytes": lambda fn, x: (x ^ x[:, :1]) + x,
    "comparison": lambda fn, x: (x > 3) & (x <= x[:1, :1, :1]),
    "broadcast": lambda fn, x: math.clamp(np.float32([9, 99, 199]) - x * x[:1], -5000, x),
    "wide": lambda fn, x: fn.cast(x, dtype=types.UINT64) * fn.cast(x, dtype=types.INT64) // 7,
    "across signs": lambda fn, x: fn.cast(x, dtype=types.UINT64) < fn.cast(x[:1], dtype=types.INT64),
}


def assert_devices_agree(case, dtype=np.uint8, channels=3):
    rng = np.random.default_rng(0)
    images = Data([rng.uniform(0, 256, (*size, channels)).astype(dtype) for size in SIZES], "HWC")
    expected = run(lambda api, x: case(api.fn, x), images)
    assert_close(run(lambda api, x: case(api.fn, x.gpu()), images, device="gpu"), expected)


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 3), ("u1", 4), ("i2", 3), ("f4", 3), ("i4", 2)])
@pytest.mark.parametrize("name", MOVES)
def test_moves(name, dtype, channels):
    assert_devices_agree(MOVES[name], dtype, channels)


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 3), ("u1", 4), ("f4", 3)])
@pytest.mark.parametrize("name", SUMS)
def test_sums(name, dtype, channels):
    assert_devices_agree(SUMS[name], dtype, channels)


@pytest.mark.parametrize("name", COLORS)
def test_colors(name):
    assert_devices_agree(COLORS[name])


@pytest.mark.parametrize("channels", [1, 3, 6])
def test_equalize(channels):
    assert_devices_agree(lambda fn, x: fn.equalize(x), channels=channels)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expressions_with_kernels_of_their_own(name, monkeypatch):
    monkeypatch.setattr(program, "_COMPILED_FROM", 0)
    assert_devices_agree(EXPRESSIONS[name])

"""Warps, transforms of coordinates, and pasting."""

import numpy as np

TILT = [0.95, 0.25, -20.0, -0.2, 1.05, 15.0]
HOMOGRAPHY = [*TILT, 2e-4, -1e-4, 1.0]


def image(channels=3, dtype=np.uint8):
    return lambda rng: (rng.integers(0, 256, (224, 224, channels)).astype(dtype), "HWC")


def volume(rng):
    return rng.random((64, 64, 64, 1), np.float32), "DHWC"


def points(rng):
    return rng.random((10_000, 2), np.float32), ""


def angle(rng):
    return np.array(rng.uniform(-30, 30), np.float32), ""


def pair(rng):
    return rng.uniform(0.5, 2, 2).astype(np.float32), ""


def matrix(rng):
    return rng.random((2, 3), np.float32), ""


def tilt(fn, types, x):
    return fn.warp_affine(x, matrix=TILT, fill_value=0)


def random_angle(fn):
    return fn.random.uniform(range=(-30, 30))


def mosaic(fn, types, x):
    corners = types.Constant(np.array([[0, 0], [0, 224], [224, 0], [224, 224]], np.int32))
    return fn.multi_paste(x, x, x, x, out_anchors=corners, output_size=(448, 448))


CASES = {
    "warp_affine": (image(), tilt),
    "warp_affine, 1 channel": (image(1), tilt),
    "warp_affine, 4 channels": (image(4), tilt),
    "warp_affine, float": (image(3, np.float32), tilt),
    "warp_affine, nearest": (
        image(),
        lambda fn, types, x: fn.warp_affine(x, matrix=TILT, interp_type=types.INTERP_NN),
    ),
    "rotate": (image(), lambda fn, types, x: fn.rotate(x, angle=random_angle(fn), fill_value=0)),
    "rotate, volume": (
        volume,
        lambda fn, types, x: fn.rotate(x, angle=random_angle(fn), axis=(1, 2, 3), keep_size=True),
    ),
    "warp_perspective": (image(), lambda fn, types, x: fn.experimental.warp_perspective(x, matrix=HOMOGRAPHY)),
    "sphere": (image(), lambda fn, types, x: fn.sphere(x)),
    "water": (image(), lambda fn, types, x: fn.water(x)),
    "paste": (image(), lambda fn, types, x: fn.paste(x, ratio=2.0, fill_value=(124, 116, 104))),
    "multi_paste": (image(), mosaic),
    "coord_transform": (points, lambda fn, types, x: fn.coord_transform(x, MT=TILT)),
    "coord_flip": (points, lambda fn, types, x: fn.coord_flip(x)),
    "transforms.rotation": (angle, lambda fn, types, x: fn.transforms.rotation(angle=x, center=(112, 112))),
    "transforms.scale": (pair, lambda fn, types, x: fn.transforms.scale(scale=x, center=(112, 112))),
    "transforms.shear": (pair, lambda fn, types, x: fn.transforms.shear(shear=x)),
    "transforms.translation": (pair, lambda fn, types, x: fn.transforms.translation(offset=x)),
    "transforms.crop": (pair, lambda fn, types, x: fn.transforms.crop(from_end=x, to_end=(224, 224))),
    "transforms.combine": (matrix, lambda fn, types, x: fn.transforms.combine(x, x, x)),
}

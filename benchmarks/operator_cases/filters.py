"""Filters and noise. DALI has no CPU version of median_blur, dilate or erode to set beside them."""

import numpy as np

SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
DISC = ((np.hypot(*np.mgrid[-3:4, -3:4]) <= 3.5) / 37).astype(np.float32)


def _picture(rng, height, width):
    """Smooth shapes with some grain, since the cost of JPEG and of shot noise depends on the content."""
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x / rng.uniform(9, 60) + 3 * np.sin(y / rng.uniform(9, 60))) for _ in range(3)]
    return (120 + 90 * np.stack(waves, axis=2) + rng.normal(0, 8, (height, width, 3))).clip(0, 255).astype(np.uint8)


def crop(rng):
    return _picture(rng, 224, 224), "HWC"


def photo(rng):
    return _picture(rng, 375, 500), "HWC"


def radiograph(rng):
    return _picture(rng, 512, 512)[..., :1].copy(), "HWC"


def mosaic(rng):
    return _picture(rng, 720, 1280)[..., 0].copy(), "HW"


def volume(rng):
    return rng.random((1, 64, 96, 96), np.float32), "CDHW"


def _debayer(algorithm):
    return mosaic, lambda fn, types, x: fn.debayer(x, blue_position=[0, 0], algorithm=algorithm)


CASES = {
    "gaussian_blur": (crop, lambda fn, types, x: fn.gaussian_blur(x, sigma=2.0, window_size=23)),
    "gaussian_blur_3x3": (photo, lambda fn, types, x: fn.gaussian_blur(x, window_size=3)),
    "gaussian_blur_3d": (volume, lambda fn, types, x: fn.gaussian_blur(x, sigma=1.0)),
    "laplacian": (photo, lambda fn, types, x: fn.laplacian(x, dtype=types.FLOAT)),
    "filter_3x3": (photo, lambda fn, types, x: fn.filter(x, SHARPEN)),
    "filter_7x7": (photo, lambda fn, types, x: fn.filter(x, DISC)),
    "median_blur_3x3": (photo, lambda fn, types, x: fn.experimental.median_blur(x, window_size=3)),
    "median_blur_5x5": (photo, lambda fn, types, x: fn.experimental.median_blur(x, window_size=5)),
    "dilate": (photo, lambda fn, types, x: fn.experimental.dilate(x, mask_size=5)),
    "clahe": (photo, lambda fn, types, x: fn.clahe(x, tiles_x=8, tiles_y=8, clip_limit=2.0)),
    "clahe_gray": (radiograph, lambda fn, types, x: fn.clahe(x, tiles_x=8, tiles_y=8, clip_limit=2.0)),
    "debayer": _debayer("bilinear_ocv"),
    "debayer_edge_aware": _debayer("edgeaware_ocv"),
    "debayer_gray": _debayer("gray_ocv"),
    "debayer_vng": _debayer("vng_ocv"),
    "jpeg_compression_distortion": (photo, lambda fn, types, x: fn.jpeg_compression_distortion(x, quality=50)),
    "noise.gaussian": (crop, lambda fn, types, x: fn.noise.gaussian(x, stddev=10.0)),
    "noise.salt_and_pepper": (crop, lambda fn, types, x: fn.noise.salt_and_pepper(x)),
    "noise.shot": (crop, lambda fn, types, x: fn.noise.shot(x)),
}

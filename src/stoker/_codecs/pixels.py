"""Conversions of decoded HWC pixels: colour, range, orientation and memory order."""

import numpy as np

# BT.601 luma in 16-bit fixed point; the weights add up to 65536.
_LUMA_WEIGHTS = (19595, 38470, 7471)


def select_color(pixels: np.ndarray, color: str) -> np.ndarray:
    """Drops alpha and converts. Gray input stays one channel for `pack` to repeat."""
    if color == "any":
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., :1]
    if color == "gray":
        return _luma(pixels)
    return pixels[..., :3] if color == "rgb" else pixels[..., 2::-1]


def _luma(pixels: np.ndarray) -> np.ndarray:
    fixed_point = pixels.dtype.kind == "u" and pixels.itemsize <= 2
    wide = np.uint32 if fixed_point else np.float64
    with np.errstate(all="ignore"):
        total = sum(pixels[..., c : c + 1] * wide(weight) for c, weight in enumerate(_LUMA_WEIGHTS))
        luma = (total + 32768) >> 16 if fixed_point else total / 65536
    return np.asarray(luma).astype(pixels.dtype)


def rescale(pixels: np.ndarray, peak: int, dtype: np.dtype) -> np.ndarray:
    """Maps 0..peak to 0..1 for floats and to 0..maximum for integers, in float32 as DALI does."""
    target = 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)
    if pixels.dtype == dtype and peak == target:
        return pixels
    with np.errstate(all="ignore"):
        scaled = np.multiply(pixels, np.float32(target) / np.float32(peak), dtype=np.float32)
        if dtype.kind == "f":
            return scaled.astype(dtype, copy=False)
        if dtype.itemsize == 4:
            scaled = scaled.astype(np.float64)  # float32 cannot hold the bounds
        if pixels.dtype.kind == "f":
            np.nan_to_num(scaled, copy=False)
        scaled += 0.5 if dtype.kind == "u" else np.copysign(0.5, scaled)
        return np.clip(scaled, np.iinfo(dtype).min, target, out=scaled).astype(dtype)


def inks_to_rgb(inverted_cmyk: np.ndarray, peak: int) -> np.ndarray:
    """Converts CMYK in which `peak` means no ink."""
    wide: np.ndarray = inverted_cmyk.astype(np.uint16 if peak <= 255 else np.uint32)
    return (wide[..., :3] * wide[..., 3:4] // peak).astype(inverted_cmyk.dtype)


def look_up(palette: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Expands HW indices through an (entries, channels) palette; those beyond its end are black."""
    padded = np.concatenate([palette, np.zeros_like(palette, shape=(1, palette.shape[1]))])
    return padded.take(indices, axis=0, mode="clip")


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Returns a view that undoes an EXIF orientation."""
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def pack(pixels: np.ndarray, channels: int) -> np.ndarray:
    """Makes a view C-contiguous, repeating a single channel to fill `channels`."""
    shape = (*pixels.shape[:2], channels)
    if pixels.shape == shape and (pixels.flags.c_contiguous or channels > 4):
        return np.ascontiguousarray(pixels)
    # Plane by plane, because NumPy is slow when its inner loop is three elements long.
    packed = np.empty(shape, pixels.dtype)
    for channel in range(channels):
        packed[..., channel] = pixels[..., channel % pixels.shape[2]]
    return packed

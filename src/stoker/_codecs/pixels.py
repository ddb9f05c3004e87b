"""Conversions of decoded HWC pixels: colour, orientation and memory order."""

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


def unpremultiply(pixels: np.ndarray, alpha_channel: int, peak: int) -> np.ndarray:
    """Divides the channels before alpha by it, rounding down as Pillow does. Where alpha is 0 they become 0."""
    is_float = pixels.dtype.kind == "f"
    wide: np.ndarray = pixels[..., : alpha_channel + 1].astype(
        np.float32 if is_float else np.uint64 if peak >> 16 else np.uint32
    )
    colors, alpha = wide[..., :-1] * peak, wide[..., -1:]
    divide = np.divide if is_float else np.floor_divide
    with np.errstate(all="ignore"):
        colors = divide(colors, alpha, out=np.zeros_like(colors), where=alpha > 0)
    result = pixels.copy()
    result[..., :alpha_channel] = colors if is_float else np.minimum(colors, peak)
    return result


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


def as_stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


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

"""Takes decoded values to the type that was asked for, or refuses if the picture would not survive that."""

import numpy as np

from .base import ImageError

_OVERSHOOT = 0.05  # that resampling leaves in a float image of 0 to 1


def convert_levels(pixels: np.ndarray, peak: int | None, dtype: np.dtype) -> np.ndarray:
    """`peak` is full intensity, or None if the values are plain numbers, which are kept."""
    if peak is None:
        if dtype.kind != "f" or pixels.itemsize > 2:
            return keep_numbers(pixels, dtype)
        peak = int(np.iinfo(pixels.dtype).max)
    if dtype.kind != "f" and (pixels.dtype.kind == "f" or peak >= 256 * np.iinfo(dtype).max):
        _check_visible(pixels, peak, dtype)
    return rescale(pixels, peak, dtype)


def keep_numbers(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    lowest, highest = int(pixels.min()), int(pixels.max())
    if _holds(dtype, lowest, highest):
        return pixels.astype(dtype, copy=False)
    wider = (name for name in ("uint16", "int16", "int32", "uint32") if _holds(np.dtype(name), lowest, highest))
    value = lowest if _holds(dtype, 0, highest) else highest
    raise ImageError(
        f"it holds the value {value}, which {dtype} cannot; "
        f"ask for a wider dtype, such as dtype=types.{next(wider, 'float64').upper()}"
    )


def _holds(dtype: np.dtype, lowest: int, highest: int) -> bool:
    if dtype.kind == "f":
        return dtype == np.float64 or max(-lowest, highest) <= 2 ** (np.finfo(dtype).nmant + 1)
    return np.iinfo(dtype).min <= lowest and highest <= np.iinfo(dtype).max


def _check_visible(pixels: np.ndarray, peak: int, dtype: np.dtype) -> None:
    is_float = pixels.dtype.kind == "f"
    highest = float(np.fmax.reduce(pixels, axis=None))  # passes over NaN
    lowest = float(np.fmin.reduce(pixels, axis=None)) if is_float else 0
    floor = -1 if dtype.kind == "i" else 0
    if is_float and (lowest < floor - _OVERSHOOT or highest > 1 + _OVERSHOOT):
        fate = f"its values run from {lowest:g} to {highest:g}, and {dtype} would clip them at {floor} and 1"
    elif 0 < highest * np.iinfo(dtype).max < peak:
        fate = f"its values reach only {highest:g} of {peak}, so as {dtype} it would be black"
    else:
        return
    keeper = "FLOAT" if is_float else "UINT16" if peak <= 65535 else "UINT32"
    raise ImageError(f"{fate}; pass dtype=types.{keeper} to keep them")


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

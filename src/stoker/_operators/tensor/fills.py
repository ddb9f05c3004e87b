"""The numbers that arguments give, as elements of a tensor."""

import numpy as np


def clamped(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Rounds and clamps, as a cast does."""
    if dtype.kind not in "iu" or array.dtype in (dtype, bool):
        with np.errstate(over="ignore"):
            return array.astype(dtype)
    if array.dtype.kind not in "iu":
        real = np.nan_to_num(array.astype(np.float64))
        array = np.trunc(real) + np.trunc(np.modf(real)[0] * 2)
    limits = np.iinfo(dtype)
    low, high = array <= limits.min, array >= limits.max
    result = np.where(low | high, 0, array).astype(dtype)
    result[low], result[high] = limits.min, limits.max
    return result


def wrapped(fill: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Truncates and wraps, since programs pad uint8 masks with -1 to get 255. The result is still to be clamped."""
    if dtype.kind not in "iu":
        return fill
    whole = np.nan_to_num(fill).clip(-(2.0**62), 2.0**62).astype(np.int64)
    # float32 rounds a wide type's largest value up, so such a value is left to be clamped.
    return whole.astype(dtype) if dtype.itemsize < 4 else np.where(whole < 0, whole.astype(dtype), np.trunc(fill))


def as_elements(fill: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.ascontiguousarray(clamped(wrapped(fill, dtype), dtype))

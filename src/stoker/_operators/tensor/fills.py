"""The numbers that arguments give, as elements of a tensor."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from stoker._graph.call import Call
from stoker._operators.ragged import flat_values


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


def checked_fill(name: str, values: ArrayLike, dtype: np.dtype, is_constant: bool = True) -> np.ndarray:
    """The values as float64. Refuses those that the type cannot hold, apart from a fraction that is merely lost.

    A constant between 0 and 1 is no such fraction: it was meant for floats, where white is 1.
    """
    fill = np.asarray(values, np.float64)
    if dtype.kind in "iub":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        holds = f"whole numbers from {low} to {high}"
        # A float that is too narrow for the type's largest value rounds it up, to one past it.
        is_rounded = dtype.itemsize == 8 or (dtype.itemsize == 4 and not is_constant)
        fits = (fill >= low) & (fill <= high + 1 if is_rounded else fill < high + 1)
        if is_constant:
            fits &= (fill == 0) | (np.abs(fill) >= 1)
    else:
        holds, fits = "no number that large", np.isfinite(clamped(fill, dtype)) | ~np.isfinite(fill)
    if not fits.all():
        raise ValueError(
            f"'{name}' is {fill[~fits][0]:g}, but {dtype} holds {holds}. Pass a value that it holds, or convert the "
            "data to another type with fn.cast first."
        )
    return fill


def as_elements(name: str, values: ArrayLike, dtype: np.dtype, is_constant: bool = True) -> np.ndarray:
    """As in DALI, an integer type drops the fractions."""
    fill = checked_fill(name, values, dtype, is_constant)
    return np.ascontiguousarray(clamped(np.trunc(fill) if dtype.kind in "iu" else fill, dtype))


def fill_of(call: Call, name: str, dtype: np.dtype) -> np.ndarray:
    """An argument's values as elements, with a row for each sample or one for all. They never pass through float32."""
    if name not in call.per_sample:
        return _constant_fill(name, np.array(getattr(call.node.operator, name), np.float64).tobytes(), dtype)
    values = call.per_sample[name]
    if not values.is_uniform:
        return as_elements(name, call.vectors(name), dtype, is_constant=False)
    return as_elements(name, flat_values(call, values).reshape(len(values), -1), dtype, is_constant=False)


@lru_cache
def _constant_fill(name: str, doubles: bytes, dtype: np.dtype) -> np.ndarray:
    return as_elements(name, np.frombuffer(doubles)[None], dtype)

"""Checks what is given for a reader's `indices` and `weights`, and what its `sampler` gives."""

from typing import Any

import numpy as np


def as_indices(given: Any, what: str) -> np.ndarray:
    array = _flat(given, what)
    if array.dtype.kind not in "iu":
        remedy = " Turn a mask into indices with np.flatnonzero." * (array.dtype.kind == "b")
        raise TypeError(f"{what} must be whole numbers, not {array.dtype}.{remedy}")
    return array.astype(np.int64)


def as_weights(given: Any) -> np.ndarray:
    array = _flat(given, "'weights'")
    if array.dtype.kind not in "biuf" or not (np.isfinite(array).all() and array.min() >= 0 and array.any()):
        raise ValueError("'weights' must be finite numbers, none negative and not all 0.")
    return array.astype(np.float64)


def _flat(given: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.empty((0, 0))
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{what} must be a flat list of at least one number, not batches of them.")
    return array

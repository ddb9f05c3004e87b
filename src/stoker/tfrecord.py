"""Describes the features that `fn.readers.tfrecord` takes from each record."""

from collections.abc import Sequence
from typing import Any

from stoker._operators.readers import features as _features
from stoker._operators.readers.features import Feature

__all__ = ["Feature", "FixedLenFeature", "VarLenFeature", "float32", "int64", "string"]

int64, string, float32 = _features.INT64, _features.STRING, _features.FLOAT32


def FixedLenFeature(shape: Sequence[int], dtype: int, default_value: Any = None) -> Feature:
    """A feature of the same shape in every record; or one string, which comes as its bytes.

    A record that lacks it gets `default_value`. If that is None, such a record is a bad sample.
    """
    return Feature(True, shape, dtype, default_value)  # type: ignore[arg-type]


def VarLenFeature(*arguments: Any) -> Feature:
    """VarLenFeature([partial_shape,] dtype, default_value): numbers whose count varies, and is 0 if they are missing.

    With `partial_shape`, those are the last extents, and the first follows from the count. `default_value` is unused.
    """
    if len(arguments) not in (1, 2, 3):
        raise TypeError("VarLenFeature takes (dtype, default_value) or (partial_shape, dtype, default_value).")
    shape, dtype = arguments[:2] if len(arguments) == 3 else ((), arguments[0])
    return Feature(False, shape, dtype, None)

"""Between the columns of Ray's NumPy batches and a pipeline's batches."""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from stoker._data.batch import batch_of
from stoker.tensors._lists import wrap_batch


def missing_rows(column: np.ndarray) -> np.ndarray:
    return (
        np.array([value is None for value in column], bool) if column.dtype == object else np.zeros(len(column), bool)
    )


def as_samples(column: np.ndarray) -> np.ndarray | list[Any]:
    """What `feed_input` takes. Text is fed as UTF-8."""
    return list(map(_sample, column)) if column.dtype.kind in "OSUT" else column


def _sample(value: Any) -> Any:
    if isinstance(value, str | bytes):
        return value.encode() if isinstance(value, str) else bytes(value)
    if isinstance(value, np.ndarray) and value.dtype == object:  # Arrow's lists of lists
        return np.array(list(map(_sample, value)))
    return value


def checksum(columns: Iterable[np.ndarray]) -> int:
    total = 0
    for samples in map(as_samples, columns):
        for part in samples if isinstance(samples, list) else [samples]:
            total = zlib.crc32(part if isinstance(part, bytes) else np.asarray(part).tobytes(), total)
    return total


def as_column(batches: Sequence[Any]) -> np.ndarray:
    """One array if the samples have one shape, and otherwise an array of arrays. Either is a copy."""
    on_host = [batch_of(wrap_batch(batch).as_cpu()) for batch in batches]
    shapes = np.concatenate([batch.shapes for batch in on_host])
    if (shapes == shapes[0]).all():
        return np.concatenate([batch.dense() for batch in on_host])
    samples = (batch.sample(index).copy() for batch in on_host for index in range(len(batch)))
    return np.fromiter(samples, object, len(shapes))

"""The file reader's labels, which may be class numbers or arrays of any shape and type."""

import contextlib
import zlib
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, uniform_shapes
from stoker._data.dtypes import dali_dtype
from stoker._graph.call import Call

Table = np.ndarray | list[np.ndarray]
"""A row for each file or, where their shapes differ, an array for each."""


def as_table(given: Any) -> Table:
    """Plain whole numbers become int32, and other Python numbers float32. Arrays keep their type."""
    has_type = hasattr(given, "dtype") or (isinstance(given, list | tuple) and given and hasattr(given[0], "dtype"))
    try:
        # In any other order, `take` would copy the whole table for each batch.
        table = np.array(given if isinstance(given, list | tuple) else np.asarray(given), ndmin=1, order="C")
    except ValueError:
        return _ragged(given)
    if table.dtype.kind == "U" and table.ndim == 1:  # as split from the lines of a text file
        with contextlib.suppress(ValueError, OverflowError):
            table = table.astype(np.int64)
    if table.dtype == object and table.ndim == 1 and not all(isinstance(label, int) for label in table):
        return _ragged(table)
    if table.dtype.kind not in "biuf" and table.dtype.name != "bfloat16":
        found = "numbers beyond 64 bits" if table.dtype == object else f"{table.flat[0].item()!r:.40}"
        raise ValueError(f"'labels' must be numbers, or arrays of them, not {found}. Number the classes.")
    is_whole = table.dtype.kind in "biu" or (table.dtype == np.float64 and (table == np.trunc(table)).all())
    if (table.ndim == 1 and is_whole) or (not has_type and table.dtype.kind == "i"):
        fits = not table.size or (table.min() >= -(2**31) and table.max() < 2**31)
        return table.astype(np.int32) if fits else table
    return table.astype(np.float32) if not has_type and table.dtype.kind == "f" else table.astype(table.dtype.name)


def _ragged(given: Any) -> list[np.ndarray]:
    try:
        rows = [np.array(np.asarray(label)) for label in given]
    except ValueError:
        raise ValueError("each of 'labels' must be a number, or an array with rows of one length.") from None
    filled = [place for place, row in enumerate(rows) if row.size] or [0]
    dtype, model = np.result_type(*{rows[place].dtype for place in filled}), rows[filled[0]]
    if dtype.kind not in "biuf":
        raise ValueError(f"'labels' must be numbers, or arrays of them, not {dtype}.")
    if not hasattr(given[filled[0]], "dtype"):
        dtype = {"f": np.dtype(np.float32), "i": np.dtype(np.int32)}.get(dtype.kind, dtype)
    for place, row in enumerate(rows):
        if row.shape == (0,):  # [] stands for no rows of any width
            row = row.reshape(0, *model.shape[1:])
        if row.ndim != model.ndim:
            raise ValueError(f"'labels' must have one rank, but they have the shapes {model.shape} and {row.shape}.")
        rows[place] = row.astype(dtype.name)
        if dtype.kind == "i" and (rows[place] != row).any():
            raise ValueError(f"label {place} does not fit in 32 bits. Pass int64 arrays.")
    return rows


def fetch(call: Call, table: Table, indices: np.ndarray) -> Batch:
    """A lone number has the shape (1,)."""
    if isinstance(table, list):
        return Batch.from_samples([table[index] for index in indices.tolist()])
    labels = call.allocate(uniform_shapes((len(indices), *(table.shape[1:] or (1,)))), dali_dtype(table.dtype))
    if len(indices):
        _native.write_at(labels.addresses.item(0), table.take(indices, axis=0))
    return labels


def digest(table: Table) -> str:
    checksum = 0
    if isinstance(table, np.ndarray) and table.ndim == 1 and table.dtype.kind == "f":
        is_whole = (table == np.trunc(table)).all() and (np.abs(table, dtype=np.float64) < 2**31).all()
        table = table.astype(np.int32) if is_whole else table  # saved states hold the digest of whole labels as int32
    for array in table if isinstance(table, list) else [table]:
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"

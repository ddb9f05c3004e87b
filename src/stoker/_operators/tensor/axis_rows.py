"""Axes that vary from sample to sample, even in number, and the values that go with them."""

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.call import Call, require
from stoker._operators.ragged import flat_values


def axis_rows(counts: np.ndarray, listed: np.ndarray, ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of axes for each sample, and which of its entries are in use. A sample that lists none gets them all."""
    places = np.arange(max(counts.max(initial=0), 0 if counts.all() else ndim))
    axes = _spread(listed, places < counts[:, None])
    axes[counts == 0] = places
    used = places < np.where(counts, counts, ndim)[:, None]
    is_axis = (axes >= -ndim) & (axes < ndim) & (axes == np.floor(axes))
    require(is_axis, f"'axes' must be whole numbers from {-ndim} to {ndim - 1}", axes)
    axes = axes.astype(np.int64) % max(ndim, 1)
    if len(places) > 1:
        uses = (used[..., None] & (axes[..., None] == np.arange(ndim))).sum(axis=1)
        require(uses <= 1, "'axes' may give each axis only once", axes)
    return axes, used


def argument_rows(call: Call, name: str, used: np.ndarray) -> np.ndarray:
    """An argument's value for each entry in use, as float64, and zeros elsewhere."""
    values = call.per_sample.get(name)
    if values is None or (used.all() and values.volumes.all()):
        return call.vectors(name, used.shape[1]) * used.astype(np.float64)
    rows = read_rows(call, values, f"'{name}'", used)
    if call.node.operator.arguments[name].kind is int:
        require(rows == np.floor(rows), f"'{name}' must hold whole numbers", rows)
    return rows


def read_rows(call: Call, batch: Batch, name: str, used: np.ndarray) -> np.ndarray:
    counts = used.shape[1] if used.all() else used.sum(axis=1)
    require(batch.volumes == counts, f"{name} must have as many values as there are axes", batch.volumes)
    return _spread(flat_values(call, batch), used)


def _spread(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    if len(values) == used.size:
        return values.astype(np.float64).reshape(used.shape)
    rows = np.zeros(used.shape)
    rows[used] = values
    return rows

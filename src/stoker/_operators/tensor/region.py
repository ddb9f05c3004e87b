"""Arrays that are still in their files: how a reader, reshapes, crops and flips become one read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call, Deferred
from stoker._operators.tensor.gather import MAX_AXES


class ArraySource(Protocol):
    def reshape(self, shapes: np.ndarray) -> bool:
        """Whether the whole arrays could take these shapes."""

    def read(self, call: Call, anchors: np.ndarray | None, shapes: np.ndarray, flipped: np.ndarray) -> Batch:
        """With no `anchors`, the arrays are wanted whole and as they are."""


class Region(Deferred):
    """A box in each array, and then flips. It has one consumer, so steps change it in place."""

    def __init__(self, source: ArraySource, shapes: np.ndarray, dtype: DALIDataType, sources: Sources) -> None:
        self.shapes, self.dtype, self.layout, self.sources = shapes, dtype, "", sources
        self._source = source
        self._anchors: np.ndarray | None = None
        self._flipped = np.zeros(shapes.shape, bool)

    def crop(self, anchors: np.ndarray, sizes: np.ndarray) -> Region:
        """Both are over all the axes. Only the first box may reach outside."""
        if self._anchors is not None:
            anchors = self._anchors + np.where(self._flipped, self.shapes - anchors - sizes, anchors)
        self._anchors, self.shapes = anchors, sizes
        return self

    def flip(self, flipped: np.ndarray) -> Region:
        if self._anchors is None:
            self._anchors = np.zeros_like(self.shapes)
        self._flipped = self._flipped ^ flipped
        return self

    def reshape(self, call: Call, shapes: np.ndarray, layout: str) -> Region | Batch:
        if not np.array_equal(shapes, self.shapes):
            if self._anchors is not None or shapes.shape[1] > MAX_AXES or not self._source.reshape(shapes):
                return call.concrete(self).replace(shapes=shapes, layout=layout)
            self.shapes, self._flipped = shapes, np.zeros(shapes.shape, bool)
        self.layout = layout
        return self

    def materialize(self, call: Call) -> Batch:
        batch = self._source.read(call, self._anchors, self.shapes, self._flipped)
        batch.layout, batch.sources = self.layout, self.sources
        return batch


def reshaped(call: Call, data: Batch | Deferred, change: Callable[[Batch], Batch]) -> Any:
    """Applies a `change` of shapes and layout, which reads no values. A region stays one if it can."""
    if not isinstance(data, Region):
        return change(call.concrete(data))
    changed = change(Batch(call.positions, data.shapes, data.dtype, data.layout, sources=data.sources))
    return data.reshape(call, changed.shapes, changed.layout)

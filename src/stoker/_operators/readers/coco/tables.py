"""A COCO data set as a few arrays, with no Python object for an image or an annotation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import dali_dtype


class Groups:
    """The rows of an array, in consecutive groups."""

    def __init__(self, rows: np.ndarray, counts: np.ndarray) -> None:
        self.rows, self.counts = np.ascontiguousarray(rows), counts.astype(np.int64)
        self.starts = offsets_of(self.counts)[0]
        self._row_bytes = self.rows.itemsize * (rows.shape[1] if rows.ndim > 1 else 1)

    def addresses(self, groups: np.ndarray) -> np.ndarray:
        return _native.address_of(self.rows) + self.starts[groups] * self._row_bytes

    def batch(self, groups: np.ndarray) -> Batch:
        """A sample for each of `groups`, in this table's memory."""
        shapes = np.empty((len(groups), self.rows.ndim), np.int64)
        shapes[:, 0], shapes[:, 1:] = self.counts[groups], self.rows.shape[1:]
        return Batch(self.addresses(groups), shapes, dali_dtype(self.rows.dtype), owners=(self.rows,))

    def take(self, groups: np.ndarray) -> Groups:
        counts = self.counts[groups]
        taken = Groups(np.empty((int(counts.sum()), *self.rows.shape[1:]), self.rows.dtype), counts)
        targets = taken.addresses(np.arange(len(groups)))
        _native.copy_samples(targets, self.addresses(groups), counts * self._row_bytes).run_here()
        return taken

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each group's sum of `values`, which has an entry for each row."""
        sums = np.concatenate([[0], values.cumsum(dtype=np.int64)])
        return sums[self.starts + self.counts] - sums[self.starts]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Each row's entry of `values`, which has one for each group."""
        return values.repeat(self.counts, axis=0)


class Outlines(NamedTuple):
    """Masks as polygons of vertices, or as lists of run lengths. Both tables have a group for each image."""

    parts: Groups  # int32 rows: the box that the part belongs to, then its range in the image's `values`
    values: Groups


@dataclass
class Annotations:
    """Whatever is optional is there only if the reader's arguments need it."""

    names: bytes  # each followed by a NUL
    boxes: Groups
    labels: Groups
    ids: np.ndarray | None = None  # numbers or byte strings
    sizes: np.ndarray | None = None  # int32 rows of (width, height)
    polygons: Outlines | None = None  # in pixels if there are `runs`, whatever the boxes are in
    runs: Outlines | None = None
    lies_across: np.ndarray | None = None  # for each image: a box fits only if its width and height are swapped
    has_mended_boxes: bool = False

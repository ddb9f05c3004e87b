"""Stretches of files that are laid end to end in memory."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import offsets_of
from stoker._device.lane import Lane
from stoker._operators.ragged import places_within


class Pieces(NamedTuple):
    samples: np.ndarray  # whose file each lies in
    offsets: np.ndarray  # in that file
    sizes: np.ndarray
    starts: np.ndarray  # in memory, from the first piece

    @staticmethod
    def of(samples: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> Pieces:
        return Pieces(samples, offsets, sizes, offsets_of(sizes)[0])

    def cut(self, chunk: int) -> Pieces:
        """The same bytes, in pieces that are not empty and do not cross a multiple of `chunk` in memory."""
        ends = self.starts + self.sizes
        whose, numbers = places_within(np.where(self.sizes, (ends - 1) // chunk - self.starts // chunk + 1, 0))
        boundaries = (self.starts[whose] // chunk + numbers) * chunk
        starts = np.maximum(boundaries, self.starts[whose])
        sizes = np.minimum(boundaries + chunk, ends[whose]) - starts
        return Pieces(self.samples[whose], (self.offsets - self.starts)[whose] + starts, sizes, starts)

    def between(self, start: int, end: int) -> Pieces:
        first, last = self.starts.searchsorted([start, end])
        return Pieces(*(column[first:last] for column in self))


def copy_swapped(
    lane: Lane,
    targets: np.ndarray,
    sources: np.ndarray,
    sizes: np.ndarray,
    widths: np.ndarray,
    flips_sign: np.ndarray | bool = False,
) -> None:
    """Queues copies that reverse the bytes of each element. A width of 1 leaves them as they are."""
    jobs = np.empty(len(targets), _native.SWAP_JOB)
    jobs["target"], jobs["source"], jobs["size"] = targets, sources, sizes
    jobs["width"], jobs["flips_sign"] = widths, flips_sign
    lane.submit(_native.swap_bytes(jobs))

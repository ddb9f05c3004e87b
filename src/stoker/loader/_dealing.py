"""Deals one order of the whole data set out to the ranks.

Rank r of W takes every W-th place from the cursor on. Whatever has been consumed is therefore a prefix of the order,
which is why one number resumes an epoch on any number of ranks, with any batch size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stoker._operators.readers.order import Cursor, SampleOrder


class Deal(NamedTuple):
    """One rank's share of a step."""

    start: Cursor
    end: Cursor
    places: np.ndarray  # counted from the first epoch's start, so that no two samples share one
    is_padding: np.ndarray


@dataclass(frozen=True)
class Dealer:
    size: int
    batch_size: int
    rank: int
    world_size: int
    drop_last: bool
    repeats: int = 0  # samples at the order's end that are padding already

    def steps_from(self, offset: int) -> int:
        left, stride = max(self.size - offset, 0), self.batch_size * self.world_size
        return left // stride if self.drop_last else -(-left // stride)

    def deal(self, cursor: Cursor) -> Deal:
        """The step at `cursor`, or the next epoch's first. Every rank's batch has the same length."""
        epoch, offset = start = cursor if self.steps_from(cursor.offset) else Cursor(cursor.epoch + 1)
        end = min(offset + self.batch_size * self.world_size, self.size)
        places = np.arange(offset, end, self.world_size) + self.rank
        is_padding = places >= self.size - self.repeats
        return Deal(start, Cursor(epoch, end), places % self.size + epoch * self.size, is_padding)


def samples_at(order: SampleOrder, places: np.ndarray) -> np.ndarray:
    """A reader of another size than the epoch goes round its own data set at its own pace."""
    epochs, offsets = np.divmod(places, order.size)
    if (epochs == epochs[0]).all():
        return order.at(int(epochs[0]), offsets)
    indices = np.empty_like(places)
    for epoch in np.unique(epochs).tolist():
        indices[epochs == epoch] = order.at(epoch, offsets[epochs == epoch])
    return indices

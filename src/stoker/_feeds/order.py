"""Shuffling, sharding and padding, over indices. Every reader shares them."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from stoker import _native
from stoker._feeds.selection import Selection
from stoker._graph.graph import derive_key

_DEALING_KEY = derive_key("shards")


class Cursor(NamedTuple):
    key: int  # of the shuffles
    epoch: int = 0
    offset: int = 0  # samples taken in that epoch, padding included


@dataclass(frozen=True)
class SampleOrder:
    """Which sample comes at each place of each epoch. It is computed, so it takes no memory and resumes anywhere."""

    size: int
    shard_id: int = 0
    num_shards: int = 1
    stick_to_shard: bool = False
    pad_last_batch: bool = False
    shuffle: Literal["never", "within shards", "across shards"] = "never"
    selection: Selection | None = None  # then `size` is its length

    def shard(self, epoch: int) -> range:
        """Unless it sticks to its shard, a reader moves on to the next one with each epoch."""
        shard = self.shard_id if self.stick_to_shard else (self.shard_id + epoch) % self.num_shards
        return range(self.size * shard // self.num_shards, self.size * (shard + 1) // self.num_shards)

    @property
    def largest_shard(self) -> int:
        return -(-self.size // self.num_shards)

    def epoch_length(self, epoch: int) -> int:
        """With padding, every shard is as long as the largest, and its last batch is then filled out."""
        return self.largest_shard if self.pad_last_batch else len(self.shard(epoch))

    def selection_key(self, key: int) -> int:
        """What a shard holds must not depend on the pipeline's seed, since programs seed each rank differently."""
        return key if self.num_shards == 1 else _DEALING_KEY

    def at(self, key: int, epoch: int, places: np.ndarray) -> np.ndarray:
        """The samples at some places of an epoch. Places past the shard repeat its last sample."""
        shard = self.shard(epoch)
        indices = np.minimum(places, len(shard) - 1)
        if self.shuffle == "within shards":
            _native.permute(indices, len(shard), key ^ shard.start, epoch)
        if shard.start:
            indices += shard.start
        if self.shuffle == "within shards" and self.num_shards > 1:
            _native.permute(indices, self.size, _DEALING_KEY, 0)
        elif self.shuffle == "across shards":
            _native.permute(indices, self.size, key, epoch)
        return indices if self.selection is None else self.selection.samples(self.selection_key(key), epoch, indices)

    def take(self, cursor: Cursor, count: int) -> tuple[np.ndarray, Cursor]:
        """A whole batch, which without padding may run on into the next epochs; and the cursor after it."""
        key, epoch, offset = cursor
        parts = []
        while True:
            length = self.epoch_length(epoch)
            end = offset + count if self.pad_last_batch else max(min(offset + count, length), offset)
            parts.append(self.at(key, epoch, np.arange(offset, end)))
            count -= end - offset
            epoch, offset = (epoch, end) if end < length else (epoch + 1, 0)
            if not count:
                return parts[0] if len(parts) == 1 else np.concatenate(parts), Cursor(key, epoch, offset)

    def stand_ins(self, indices: np.ndarray, attempt: int) -> np.ndarray:
        """Other samples. They follow from the indices alone, so readers that were in step stay so."""
        stride = int(self.size * 0.618) or 1
        while math.gcd(stride, self.size) != 1:
            stride += 1
        places = (indices + attempt * stride) % self.size
        return places if self.selection is None else self.selection.stand_ins(places)

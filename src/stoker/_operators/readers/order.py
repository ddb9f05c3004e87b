"""Shuffling, sharding and padding, over indices. Every reader shares them."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from stoker import _native
from stoker._graph.graph import derive_key
from stoker._operators.readers.sampling import Selection

_DEALING_KEY = derive_key("shards")


class Cursor(NamedTuple):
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
    key: int = 0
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

    def indices(self, epoch: int, begin: int, end: int) -> np.ndarray:
        """The samples at places [begin, end) of an epoch. Places past the shard repeat its last sample."""
        shard, places = self.shard(epoch), np.arange(begin, end)
        return self._in_shard(epoch, shard, places) if end <= len(shard) else self.at(epoch, places)

    def at(self, epoch: int, places: np.ndarray) -> np.ndarray:
        shard = self.shard(epoch)
        return self._in_shard(epoch, shard, np.minimum(places, len(shard) - 1))

    def _in_shard(self, epoch: int, shard: range, indices: np.ndarray) -> np.ndarray:
        """Overwrites `indices`."""
        if self.shuffle == "within shards":
            _native.permute(indices, len(shard), self.key ^ shard.start, epoch)
        if shard.start:
            indices += shard.start
        # What a shard holds must not depend on the pipeline's seed, since programs seed each rank differently.
        if self.shuffle == "within shards" and self.num_shards > 1:
            _native.permute(indices, self.size, _DEALING_KEY, 0)
        elif self.shuffle == "across shards":
            _native.permute(indices, self.size, self.key, epoch)
        return indices if self.selection is None else self.selection.samples(self._sampling_key, epoch, indices)

    @property
    def _sampling_key(self) -> int:
        return self.key if self.num_shards == 1 else _DEALING_KEY

    def digest(self, key: int, epoch: int) -> str | None:
        """Of an epoch's samples under another key, if they come from the user's code."""
        return None if self.selection is None else self.selection.digest(replace(self, key=key)._sampling_key, epoch)

    def take(self, cursor: Cursor, batch_size: int) -> tuple[np.ndarray, Cursor]:
        """A whole batch, which without padding may run on into the next epochs; and the cursor after it."""
        epoch, offset = cursor
        if offset + batch_size < self.size // self.num_shards:  # within even the smallest shard
            return self.indices(epoch, offset, offset + batch_size), Cursor(epoch, offset + batch_size)
        missing, parts = batch_size, [np.empty(0, np.int64)]
        if self.pad_last_batch:  # never runs on, even if the epoch began with another batch size
            end = offset + batch_size
            following = Cursor(epoch, end) if end < self.largest_shard else Cursor(epoch + 1)
            return self.indices(epoch, offset, end), following
        while missing:
            length = self.epoch_length(epoch)
            end = max(min(offset + missing, length), offset)
            parts.append(self.indices(epoch, offset, end))
            missing -= end - offset
            epoch, offset = (epoch, end) if end < length else (epoch + 1, 0)
        return np.concatenate(parts), Cursor(epoch, offset)

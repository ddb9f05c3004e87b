"""Where an iterator's epochs end. Pure arithmetic, so a resumed iterator can replay it without any data."""

from collections.abc import Mapping, Sequence
from enum import Enum

import numpy as np


class LastBatchPolicy(Enum):
    """What becomes of an epoch's last batch when the epoch does not fill it.

    FILL returns it whole, topped up with padding or with the samples that follow. DROP leaves it out.
    PARTIAL cuts it down to the samples of the epoch.
    """

    FILL = 0
    DROP = 1
    PARTIAL = 2


class Epochs:
    """Epochs of `size` samples, counted over all the pipelines together. A negative size never ends."""

    def __init__(self, size: int, batch_size: int, pipelines: int, policy: LastBatchPolicy, padded: bool) -> None:
        self.size = size
        self.counter = 0
        self.step = batch_size * pipelines
        self.policy = policy
        self.padded = padded
        self._batch_size = batch_size
        self._pipelines = pipelines

    def __len__(self) -> int:
        if self.size < 0:
            return 0
        return self.size // self.step if self.policy is LastBatchPolicy.DROP else _ceil_div(self.size, self.step)

    @property
    def finished(self) -> bool:
        return 0 <= self.size <= self.counter

    @property
    def drops_next(self) -> bool:
        return self.policy is LastBatchPolicy.DROP and self.counter < self.size < self.counter + self.step

    @property
    def _carries_over(self) -> bool:
        """Whether the samples that topped up the last batch count towards the next epoch."""
        return self.policy is LastBatchPolicy.FILL and not self.padded

    def kept_samples(self, counter: int) -> list[int] | None:
        """For the batch that brings the count to `counter`, how many samples each pipeline hands over; None for all."""
        if self.policy is not LastBatchPolicy.PARTIAL or counter <= self.size:
            return None
        remaining = self.size - (counter - self.step)
        # A pipeline with nothing left is omitted.
        return [min(self._batch_size, left) for left in range(remaining, 0, -self._batch_size)]

    def own_samples(self, counter: int) -> list[int]:
        """For that batch, how many of each pipeline's samples belong to the epoch and are not filling."""
        remaining = self.step if self.size < 0 else self.size - (counter - self.step)
        return (remaining - self._batch_size * np.arange(self._pipelines)).clip(0, self._batch_size).tolist()

    def start_next(self) -> None:
        self.counter = self.counter % self.size if self.finished and self._carries_over else 0

    def replay(self, batches: int) -> None:
        """Moves on by `batches`, dropped ones included. An epoch that they complete is left behind."""
        if self.size <= 0:
            return
        while batches >= (in_epoch := max(0, _ceil_div(self.size - self.counter, self.step))):
            batches -= in_epoch
            self.counter += in_epoch * self.step
            self.start_next()
        self.counter += batches * self.step


class ShardedEpochs(Epochs):
    """Epochs of a sharded reader, counted for one pipeline.

    Lengths follow from all the shards, not only those read here, so that every rank takes as many steps.
    """

    def __init__(self, readers: Sequence[Mapping[str, int]], batch_size: int, policy: LastBatchPolicy) -> None:
        reader = readers[0]
        samples, shards = reader["epoch_size"], reader["number_of_shards"]
        super().__init__(0, batch_size, 1, policy, bool(reader["pad_last_batch"]))
        self._ranks = [each["shard_id"] for each in readers]
        self._rotates = not reader["stick_to_shard"]
        self._epoch = self._rotations = 0
        # Both by rank: the size of the shard it is on, and how much of it earlier epochs have read.
        self._shard_sizes = self.first_shard_sizes = np.diff(np.arange(shards + 1) * samples // shards)
        self._read_ahead = np.zeros(shards, np.int64)
        if policy is LastBatchPolicy.DROP:
            self.size = samples // shards
        elif self.padded:
            self.size = reader["epoch_size_padded"] // shards
        else:
            self.size = self._longest_remainder()

    @property
    def shard_ids(self) -> np.ndarray:
        """The shard that each pipeline is on, as DALI counts: one further for each epoch."""
        return (np.array(self._ranks) + self._epoch * self._rotates) % len(self._shard_sizes)

    @property
    def dali_shard_sizes(self) -> np.ndarray:
        """DALI turns its table the other way round, and only while samples carry over."""
        return np.roll(self.first_shard_sizes, self._rotations if self._carries_over else 0)

    @property
    def dali_read_ahead(self) -> np.ndarray:
        """In the order of `dali_shard_sizes`. That mirrors ours, since the sizes read the same backwards."""
        if not self._rotations:
            return self._read_ahead.copy()
        sizes = self.first_shard_sizes
        shift = next(shift for shift in range(len(sizes)) if (np.roll(sizes[::-1], shift) == sizes).all())
        return np.roll(self._read_ahead[::-1], shift)

    def kept_samples(self, counter: int) -> list[int] | None:
        if self.policy is not LastBatchPolicy.PARTIAL or counter < self.size:
            return None
        return self.own_samples(counter)

    def own_samples(self, counter: int) -> list[int]:
        read = self._read_ahead - self._read_ahead.min() + counter - self.step
        return (self._shard_sizes - read)[self._ranks].clip(0, self.step).tolist()

    def start_next(self) -> None:
        self._epoch += 1
        if not self._carries_over:
            self.counter = 0
            self._rotate()
            return
        self._read_ahead += self.counter - self._read_ahead.min() - self._shard_sizes
        self._rotate()
        if self._longest_remainder() <= 0:  # The last batch took in a whole epoch.
            self._read_ahead[:] = 0
            self._rotate()
        self.counter = int(self._read_ahead.min())
        self.size = self._longest_remainder()

    def _rotate(self) -> None:
        if self._rotates:
            self._shard_sizes = np.roll(self._shard_sizes, -1)
            self._rotations += 1

    def _longest_remainder(self) -> int:
        """The most that any rank has left of its shard, rounded up to whole batches."""
        return _ceil_div(int((self._shard_sizes - self._read_ahead).max()), self.step) * self.step


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)

"""Copies a source's samples straight to their places in a batch, so that each is copied only once."""

import numpy as np

from stoker._data.batch import Batch

_HEADROOM = 1.25  # for samples whose sizes vary


class SampleBlock:
    """The memory of one output's next batch. Its size follows the earlier batches, so the first batch has none."""

    def __init__(self) -> None:
        self.wanted_bytes = 0
        self.use(None)

    def use(self, memory: Batch | None) -> None:
        """Starts a batch in `memory`, which is one sample of bytes."""
        self._memory, self._used = memory, 0
        self._bytes = np.empty(0, np.uint8) if memory is None else memory.sample(0)

    def add(self, sample: np.ndarray) -> np.ndarray:
        """A copy of the sample: in the block, if there is room."""
        offset, self._used = self._used, self._used + sample.nbytes
        if self._used > len(self._bytes) or sample.dtype.hasobject:
            return sample.copy()
        copy = np.ndarray(sample.shape, sample.dtype, self._bytes, offset)
        copy[...] = sample
        return copy

    def finish(self, batch: Batch) -> Batch | None:
        """Takes the batch of the copies. If they all lie in the block, it gives that batch with the block as owner."""
        memory, used, has_room = self._memory, self._used, self._used <= len(self._bytes)
        if not self.wanted_bytes // 2 <= used <= self.wanted_bytes:
            self.wanted_bytes = int(used * _HEADROOM) if self.wanted_bytes else used
        self.use(None)
        is_inside = memory is not None and has_room and batch.addresses[0] == memory.addresses[0]
        return batch.replace(owners=memory.owners) if memory and is_inside and batch.is_contiguous else None

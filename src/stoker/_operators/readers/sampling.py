"""Which samples an epoch holds, before it is shuffled and sharded: a reader's `indices`, `weights` and `sampler`."""

import sys
import zlib
from contextlib import ExitStack
from typing import Any

import numpy as np

from stoker._graph.graph import derive_key
from stoker._operators.random.splitmix import splitmix

# Prefetching runs on into the next epoch, or through many short ones, and a sampler may not be able to go back.
_FEWEST_KEPT, _MOST_KEPT, _INDICES_KEPT = 3, 1024, 1 << 20


class Selection:
    """The given samples, in their order."""

    def __init__(self, indices: np.ndarray) -> None:
        self._indices = indices

    def __len__(self) -> int:
        return len(self._indices)

    def samples(self, key: int, epoch: int, places: np.ndarray) -> np.ndarray:
        return self._indices[places]

    def stand_ins(self, places: np.ndarray) -> np.ndarray:
        """Samples that the user allows, for any thread to put in the place of bad ones."""
        return self.samples(0, 0, places)

    def fingerprint(self) -> str:
        return f"indices-{_digest(self._indices)}"

    def digest(self, key: int, epoch: int) -> str | None:
        """Of an epoch's samples, if the fingerprint does not fix them."""
        return None


class WeightedDraws(Selection):
    """As many draws as there are samples, with replacement. Each follows from its place alone."""

    def __init__(self, indices: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(indices)
        self._ends = (weights / weights.max()).cumsum()

    def samples(self, key: int, epoch: int, places: np.ndarray) -> np.ndarray:
        bits = splitmix(places, derive_key(key, epoch))
        above_zero = ((bits >> np.uint64(11)) + 1) * 2.0**-53  # so that no weight of 0 is ever drawn
        return self._indices[self._ends.searchsorted(above_zero * self._ends[-1])]

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}-weights-{_digest(self._ends)}"


class SamplerDraws(Selection):
    """What an iterable of indices gives, once for each epoch."""

    def __init__(self, sampler: Any, size: int) -> None:
        self._sampler, self._size, self._length = sampler, size, len(sampler)
        self._epochs: dict[tuple[int, int], np.ndarray] = {}
        self._draws, self._kept = 0, min(max(_INDICES_KEPT // self._length, _FEWEST_KEPT), _MOST_KEPT)

    def __len__(self) -> int:
        return self._length

    def samples(self, key: int, epoch: int, places: np.ndarray) -> np.ndarray:
        return self._epoch(key, epoch)[places]

    def stand_ins(self, places: np.ndarray) -> np.ndarray:
        return self._indices[places]

    def fingerprint(self) -> str:
        return "sampler"

    def digest(self, key: int, epoch: int) -> str:
        return _digest(self._epoch(key, epoch))

    def _epoch(self, key: int, epoch: int) -> np.ndarray:
        if (key, epoch) not in self._epochs:
            if getattr(self._sampler, "generator", None) is not None:
                while self._draws < epoch:  # a resumed program's generator is back at its start
                    self._draw(key, self._draws)
            self._indices = self._epochs[key, epoch] = self._draw(key, epoch)
            if len(self._epochs) > self._kept:
                del self._epochs[next(iter(self._epochs))]
        return self._epochs[key, epoch]

    def _draw(self, key: int, epoch: int) -> np.ndarray:
        self._draws += 1
        if hasattr(self._sampler, "set_epoch"):
            self._sampler.set_epoch(epoch)
        with ExitStack() as stack:
            # torch's samplers use its global generator, so this makes them resumable, and alike on all ranks.
            if torch := sys.modules.get("torch"):
                stack.enter_context(torch.random.fork_rng(devices=[]))
                torch.default_generator.manual_seed(derive_key("sampler", key, epoch))
            indices = as_indices(list(self._sampler), "what 'sampler' gives")
        if len(indices) != self._length:
            raise ValueError(
                f"'sampler' gave {len(indices)} indices in epoch {epoch}, but its len() was {self._length}."
            )
        return _within(indices, self._size, "'sampler'")


def select(size: int, indices: np.ndarray | None, weights: np.ndarray | None, sampler: Any) -> Selection | None:
    """None for the whole data set."""
    if sampler is not None:
        return SamplerDraws(sampler, size)
    if weights is None:
        return None if indices is None else Selection(_within(indices, size, "'indices'"))
    chosen = np.arange(size) if indices is None else _within(indices, size, "'indices'")
    if len(weights) != len(chosen):
        owner = "samples" if indices is None else "'indices'"
        raise ValueError(f"there are {len(weights)} 'weights' for {len(chosen)} {owner}. Give one for each.")
    return WeightedDraws(chosen, weights)


def as_indices(given: Any, what: str) -> np.ndarray:
    array = _flat(given, what)
    if array.dtype.kind not in "iu":
        remedy = " Turn a mask into indices with np.flatnonzero." * (array.dtype.kind == "b")
        raise TypeError(f"{what} must be whole numbers, not {array.dtype}.{remedy}")
    return array.astype(np.int64)


def as_weights(given: Any) -> np.ndarray:
    array = _flat(given, "'weights'")
    if array.dtype.kind not in "biuf" or not (np.isfinite(array).all() and array.min() >= 0 and array.any()):
        raise ValueError("'weights' must be finite numbers, none negative and not all 0.")
    return array.astype(np.float64)


def _flat(given: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.empty((0, 0))
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{what} must be a flat list of at least one number, not batches of them.")
    return array


def _within(indices: np.ndarray, size: int, what: str) -> np.ndarray:
    if (outside := indices[(indices < 0) | (indices >= size)]).size:
        raise ValueError(f"{what} has {outside[0]}, but the data set's {size} samples are numbered from 0.")
    return indices


def _digest(array: np.ndarray) -> str:
    return f"{zlib.crc32(array.astype(array.dtype.newbyteorder('<')).tobytes()):08x}"

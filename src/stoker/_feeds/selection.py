"""Which samples an epoch holds, before it is shuffled and sharded: a reader's `indices` and `weights`."""

import zlib

import numpy as np

from stoker._graph.graph import derive_key
from stoker._operators.random.splitmix import splitmix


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
        return f"indices-{digest(self._indices)}"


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
        return f"{super().fingerprint()}-weights-{digest(self._ends)}"


def select(size: int, indices: np.ndarray | None, weights: np.ndarray | None) -> Selection | None:
    """None for the whole data set."""
    if weights is None:
        return None if indices is None else Selection(within(indices, size, "'indices'"))
    chosen = np.arange(size) if indices is None else within(indices, size, "'indices'")
    if len(weights) != len(chosen):
        owner = "samples" if indices is None else "'indices'"
        raise ValueError(f"there are {len(weights)} 'weights' for {len(chosen)} {owner}. Give one for each.")
    return WeightedDraws(chosen, weights)


def within(indices: np.ndarray, size: int, what: str) -> np.ndarray:
    if (outside := indices[(indices < 0) | (indices >= size)]).size:
        raise ValueError(f"{what} has {outside[0]}, but the data set's {size} samples are numbered from 0.")
    return indices


def digest(array: np.ndarray) -> str:
    return f"{zlib.crc32(array.astype(array.dtype.newbyteorder('<')).tobytes()):08x}"

"""Turns the user's sampler, which may have any state, into one fixed draw for each epoch."""

import copy
import random
import sys
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any, NamedTuple

import numpy as np

from stoker._feeds.selection import Selection, digest, within
from stoker._graph.graph import derive_key
from stoker._operators.readers.sampling import as_indices

# One batch may run on through many short epochs, and a sampler may not be able to go back.
_FEWEST_KEPT, _MOST_KEPT, _INDICES_KEPT = 3, 1024, 1 << 20


class _Drawn(NamedTuple):
    indices: np.ndarray
    users_epoch: int | None  # what the user had passed to the sampler's set_epoch


class _EpochSetting(NamedTuple):
    epochs: tuple[int, ...] = (0,)  # that the sampler may hold without the user's doing
    is_users: bool = False


_LAST_SETTINGS: dict[int, _EpochSetting] = {}
"""By a sampler's id, as of its last draw. It outlives a feed, so the next does not take our setting for the user's."""


class SamplerDraws(Selection):
    def __init__(self, sampler: Any, size: int) -> None:
        self.sampler, self._size = sampler, size
        self._epochs: dict[tuple[int, int], _Drawn] = {}
        self._draws, self._has_generator = 0, getattr(sampler, "generator", None) is not None
        self.is_distributed = hasattr(sampler, "num_replicas")  # it gives only this rank's samples

    def __len__(self) -> int:
        return len(self.sampler)

    def length(self, key: int, epoch: int) -> int:
        """Of that epoch's draw, without making it."""
        return len(self._epochs[key, epoch].indices if self.has_drawn(key, epoch) else self.sampler)

    def has_drawn(self, key: int, epoch: int) -> bool:
        return (key, epoch) in self._epochs

    def samples(self, key: int, epoch: int, places: np.ndarray) -> np.ndarray:
        return self._drawn(key, epoch).indices[places]

    def stand_ins(self, places: np.ndarray) -> np.ndarray:
        return self._indices[places % len(self._indices)]

    def fingerprint(self) -> str:
        return "sampler"

    def digest(self, key: int, epoch: int) -> str:
        return digest(self._drawn(key, epoch).indices)

    def users_epoch(self, key: int, epoch: int) -> int | None:
        return self._drawn(key, epoch).users_epoch

    def repeats_at_end(self) -> int:
        """How many of a DistributedSampler's samples only even the ranks out. Other samplers do not tell."""
        data: Any = sys.modules.get("torch.utils.data")
        sampler = self.sampler
        if data is None or getattr(type(sampler), "__iter__", None) is not data.DistributedSampler.__iter__:
            return 0
        return max(len(sampler) - len(range(sampler.rank, len(sampler.dataset), sampler.num_replicas)), 0)

    def is_repeatable(self) -> bool:
        """Whether two copies of the sampler give one order, as two processes then will. It is tried before any draw."""
        if self._draws or self._has_generator or self.is_distributed:
            return True
        try:
            copies = [SamplerDraws(copy.deepcopy(self.sampler), self._size) for _ in range(2)]
        except (TypeError, copy.Error):  # it holds a lock or a file
            return True
        return copies[0].digest(0, 0) == copies[1].digest(0, 0)

    def forget(self, key: int, epoch: int) -> None:
        """An epoch that starts again sees changes to the sampler, unless its generator could not repeat the draw."""
        if not self._has_generator:
            self._epochs.pop((key, epoch), None)

    def take_over_epoch(self) -> None:
        """Calls the sampler's set_epoch again from now on, unless the user calls it before the next draw."""
        if id(self.sampler) in _LAST_SETTINGS:
            self._remember(*_LAST_SETTINGS[id(self.sampler)].epochs, is_users=False)

    def resume(self, key: int, epoch: int, expected: str | None, users_epoch: int | None) -> bool:
        """Draws a saved epoch again, and says whether it has the `expected` digest."""
        if users_epoch is not None and hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(users_epoch)
            self._remember(users_epoch, is_users=True)
            self.forget(key, epoch)
        if expected in (None, self.digest(key, epoch)):
            return True
        # A version 1 state may come from a draw that followed the program's own seeds for random and NumPy.
        if digest((drawn := self._draw(key, epoch, seeds_python=False)).indices) == expected:
            self._epochs[key, epoch] = drawn
        return self.digest(key, epoch) == expected

    def _drawn(self, key: int, epoch: int) -> _Drawn:
        if (key, epoch) not in self._epochs:
            while self._has_generator and self._draws < epoch:  # a resumed program's generator is back at its start
                self._draw(key, self._draws)
            drawn = self._draw(key, epoch)
            self._indices, self._epochs[key, epoch] = drawn.indices, drawn
            if len(self._epochs) > min(max(_INDICES_KEPT // len(drawn.indices), _FEWEST_KEPT), _MOST_KEPT):
                del self._epochs[next(iter(self._epochs))]
        return self._epochs[key, epoch]

    def _draw(self, key: int, epoch: int, seeds_python: bool = True) -> _Drawn:
        last, found = _LAST_SETTINGS.get(id(self.sampler), _EpochSetting()), _epoch_of(self.sampler)
        has_epochs = hasattr(self.sampler, "set_epoch")
        is_users = has_epochs and (last.is_users or found not in last.epochs)
        if has_epochs and not is_users:
            self._remember(found, epoch, is_users=False)  # Ctrl-C may come before or after it is set
            self.sampler.set_epoch(epoch)
        seed = derive_key("sampler", key, epoch)
        generator = self.sampler.generator if self._has_generator else None
        before = generator.get_state() if generator is not None and hasattr(generator, "get_state") else None
        try:
            with _torch_seeded(seed), _python_seeded(seed) if seeds_python else nullcontext():
                length, indices = len(self.sampler), as_indices(list(self.sampler), "what 'sampler' gives")
        except BaseException:  # the draw will be made again, and must be the same
            if generator is not None and before is not None:
                generator.set_state(before)
            raise
        finally:
            if has_epochs:
                self._remember(_epoch_of(self.sampler), is_users=is_users)
        self._draws += 1
        if len(indices) != length:
            raise ValueError(f"'sampler' gave {len(indices)} indices in epoch {epoch}, but its len() was {length}.")
        return _Drawn(within(indices, self._size, "'sampler'"), found if is_users else None)

    def _remember(self, *epochs: int, is_users: bool) -> None:
        if id(self.sampler) not in _LAST_SETTINGS:
            with suppress(TypeError):  # a class with __slots__
                weakref.finalize(self.sampler, _LAST_SETTINGS.pop, id(self.sampler), None)
        _LAST_SETTINGS[id(self.sampler)] = _EpochSetting(epochs, is_users)


def _epoch_of(sampler: Any) -> int:
    """What set_epoch was last given, from where samplers keep it; or 0."""
    for name in ("epoch", "_epoch", "current_epoch"):
        if isinstance(epoch := getattr(sampler, name, None), int | np.integer):
            return max(int(epoch), 0)
    return _epoch_of(sampler.sampler) if hasattr(sampler, "sampler") else 0


# Samplers draw from the global generators. Seeding those makes a draw resumable, and alike on all ranks.


@contextmanager
def _torch_seeded(seed: int) -> Iterator[None]:
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def _python_seeded(seed: int) -> Iterator[None]:
    pythons, numpys = random.getstate(), np.random.get_state()
    try:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)

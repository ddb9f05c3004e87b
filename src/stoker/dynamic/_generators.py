"""The generators that random operators draw from."""

import operator
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from stoker._engine import checkpoint as envelope
from stoker._engine.dynamic.capture import KeyStream
from stoker._graph.graph import derive_key
from stoker.errors import InvalidValue

_KIND = "random generator state"
_LIMIT = 2**64
_GENERATORS: "WeakSet[RNG]" = WeakSet()


class RNG:
    """A generator to pass to random operators as `rng=`. Each call of one takes one draw, whatever its batch size.

    Give it a `seed`, which is cut to 64 bits, or a `state` to go on from. With neither, the seed is random.
    In a forked process it goes on with other draws than in its parent, which still follow from the seed.
    """

    __module__ = "stoker.dynamic.random"  # checkpoints store the name of the type

    def __init__(self, seed: int | None = None, state: str | None = None) -> None:
        if seed is not None and state is not None:
            raise InvalidValue("'seed' and 'state' cannot be used together. Give only one of them.")
        self._keys = KeyStream(secrets.randbits(64))
        self._is_seeded = False
        self._forks = 0  # since it was seeded
        _GENERATORS.add(self)
        if seed is not None:
            self.seed = seed
        if state is not None:
            self.set_state(state)

    @property
    def seed(self) -> int:
        """Setting it starts the sequence again."""
        return self._keys.seed

    @seed.setter
    def seed(self, value: int) -> None:
        self._keys.seed, self._keys.position, self._is_seeded = operator.index(value) % _LIMIT, 0, True
        self._forks = 0

    @property
    def draws(self) -> int:
        """How many have been taken or skipped since it was seeded."""
        return self._keys.position

    def __call__(self) -> int:
        """Draws 32 bits."""
        return self._keys.draw() & 0xFFFFFFFF

    def advance(self, n: int) -> None:
        """Skips `n` draws."""
        if operator.index(n) < 0:
            raise InvalidValue(f"A generator cannot advance by {n}. To go back, use set_state.")
        self._keys.position += operator.index(n)

    def clone(self) -> "RNG":
        """An independent generator that goes on with the same sequence."""
        return RNG(state=self.get_state())

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """A short JSON text. The state is on the CPU, so `cuda_stream` has no effect."""
        return envelope.dumps(_KIND, {"seed": self._keys.seed, "position": self._keys.position})

    def set_state(self, value: str) -> None:
        """Takes what `get_state` gave."""
        state = envelope.loads(value, _KIND)
        self.seed, self._keys.position = state["seed"], state["position"]

    state = property(get_state, set_state, doc="The same as `get_state` and `set_state`.")

    def __repr__(self) -> str:
        return f"RNG(seed={self._keys.seed}, draws={self._keys.position})"


class _Default(threading.local):
    def __init__(self) -> None:
        self.rng = RNG()


_DEFAULT = _Default()


def get_default_rng() -> RNG:
    """The generator that this thread's calls use when they are given no `rng`."""
    return _DEFAULT.rng


def set_seed(seed: int) -> None:
    """Seeds this thread's default generator."""
    _DEFAULT.rng.seed = seed


def _count_fork() -> None:
    for rng in list(_GENERATORS):
        rng._forks += 1


def _differ_from_parent() -> None:
    """Or else a DataLoader's workers would repeat one another's draws, in every epoch."""
    for rng in list(_GENERATORS):
        derived = derive_key("fork", rng._keys.seed, rng._forks)
        rng._keys.seed, rng._forks = derived if rng._is_seeded else secrets.randbits(64), 0


@contextmanager
def as_default(rng: RNG) -> Iterator[None]:
    earlier, _DEFAULT.rng = _DEFAULT.rng, rng
    try:
        yield
    finally:
        _DEFAULT.rng = earlier


def keys_of(rng: RNG | None = None) -> KeyStream:
    """By default, those of this thread's default generator."""
    return (rng or _DEFAULT.rng)._keys


os.register_at_fork(before=_count_fork, after_in_child=_differ_from_parent)

"""Random operators, and the generators that they draw from."""

import operator as _operator
import os as _os
import secrets as _secrets
import threading as _threading
from collections.abc import Iterator as _Iterator
from contextlib import contextmanager as _contextmanager
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any
from weakref import WeakSet as _WeakSet

from stoker._engine import checkpoint as _envelope
from stoker._engine.dynamic.capture import KeyStream as _KeyStream
from stoker._graph.graph import derive_key as _derive_key
from stoker.errors import InvalidValue as _InvalidValue

if _TYPE_CHECKING:  # the operators are added on import, where a type checker cannot see them
    from stoker.dynamic._random_signatures import *  # noqa: F403

    def __getattr__(name: str) -> _Any: ...


_KIND = "random generator state"
_LIMIT = 2**64
_GENERATORS: "_WeakSet[RNG]" = _WeakSet()


class RNG:
    """A generator to pass to random operators as `rng=`. Each call of one takes one draw, whatever its batch size.

    Give it a `seed`, which is cut to 64 bits, or a `state` to go on from. With neither, the seed is random.
    In a forked process it goes on with other draws than in its parent, which still follow from the seed.
    """

    def __init__(self, seed: int | None = None, state: str | None = None) -> None:
        if seed is not None and state is not None:
            raise _InvalidValue("'seed' and 'state' cannot be used together. Give only one of them.")
        self._keys = _KeyStream(_secrets.randbits(64))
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
        self._keys.seed, self._keys.position, self._is_seeded = _operator.index(value) % _LIMIT, 0, True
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
        if _operator.index(n) < 0:
            raise _InvalidValue(f"A generator cannot advance by {n}. To go back, use set_state.")
        self._keys.position += _operator.index(n)

    def clone(self) -> "RNG":
        """An independent generator that goes on with the same sequence."""
        return RNG(state=self.get_state())

    def get_state(self, *, cuda_stream: _Any = None) -> str:
        """A short JSON text. The state is on the CPU, so `cuda_stream` has no effect."""
        return _envelope.dumps(_KIND, {"seed": self._keys.seed, "position": self._keys.position})

    def set_state(self, value: str) -> None:
        """Takes what `get_state` gave."""
        state = _envelope.loads(value, _KIND)
        self.seed, self._keys.position = state["seed"], state["position"]

    state = property(get_state, set_state, doc="The same as `get_state` and `set_state`.")

    @_contextmanager
    def _as_default(self) -> _Iterator[None]:
        earlier, _DEFAULT.rng = _DEFAULT.rng, self
        try:
            yield
        finally:
            _DEFAULT.rng = earlier

    def __repr__(self) -> str:
        return f"RNG(seed={self._keys.seed}, draws={self._keys.position})"


class _Default(_threading.local):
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
        derived = _derive_key("fork", rng._keys.seed, rng._forks)
        rng._keys.seed, rng._forks = derived if rng._is_seeded else _secrets.randbits(64), 0


_os.register_at_fork(before=_count_fork, after_in_child=_differ_from_parent)

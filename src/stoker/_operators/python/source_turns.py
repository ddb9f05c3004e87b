"""Keeps worker threads from calling a source at once, if it fills the same arrays for each call."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


class SourceTurns:
    """Threads take turns until the source has given two of them samples that lie in different memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_needed = True
        self._last_thread = 0
        self._last_samples: list[np.ndarray] = []  # kept alive, so that no new array can have their address

    @contextmanager
    def turn(self, samples: list[np.ndarray]) -> Iterator[None]:
        """The block calls the source, adds its samples to `samples`, and copies them."""
        with self._lock:
            if self._is_needed:
                yield
                self._compare([sample for sample in samples if sample.size])
                return
        yield

    def _compare(self, samples: list[np.ndarray]) -> None:
        if not samples:
            return
        if self._last_samples and self._last_thread != threading.get_ident():
            self._is_needed = any(np.may_share_memory(new, old) for new in samples for old in self._last_samples)
        self._last_thread, self._last_samples = threading.get_ident(), samples if self._is_needed else []

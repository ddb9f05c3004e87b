"""Keeps the background thread and the user's threads from working on recorded calls at the same time."""

import threading
import time
from collections.abc import Callable

from stoker._device.threads import is_own_thread, notify_of_forks


class RightOfWay:
    """Any number of callers may be inside a `with` block. They wait only for background work that has begun."""

    def __init__(self) -> None:
        self.after_fork()
        notify_of_forks(self)

    def after_fork(self) -> None:
        self.callers: set[int] = set()  # one that Ctrl-C leaves here goes with its next block
        self._background = threading.Lock()
        self.last_active = 0.0  # when a call was last made or run

    def __enter__(self) -> bool:
        """Gives whether it waited."""
        self.callers.add(threading.get_ident())
        # An operator that the background thread runs may make calls of its own, on any of our threads.
        if not self._background.locked() or is_own_thread():
            return False
        with self._background:
            return True

    def __exit__(self, *exception: object) -> None:
        self.last_active = time.monotonic()
        self.callers.discard(threading.get_ident())

    def if_clear(self, work: Callable[[], None]) -> bool:
        """Runs `work` unless a caller is inside, and gives whether it did."""
        with self._background:
            if self.callers:
                return False
            work()
            return True


RIGHT_OF_WAY = RightOfWay()

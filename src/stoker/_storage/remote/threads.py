"""The threads that wait on the network. They are daemons, so that a stalled request cannot keep a program alive."""

import os
import resource
import threading
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import Any

_IDLE_SECONDS = 60


def most_in_flight() -> int:
    """Each request needs a descriptor, and others lie idle between requests."""
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return 512 if descriptors == resource.RLIM_INFINITY else max(4, min(512, descriptors // 4))


def group_size() -> int:
    """How many native requests one thread looks after."""
    return min(64, most_in_flight())


class NetworkCalls:
    """Starts `function` on each item, in order. `results` gets what each call gave, or the exception that it raised."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.results: list[Any] = [None] * len(items)
        self.done = threading.Event()
        self.cancelled = False
        self._function, self._items, self._left = function, items, len(items)
        if items:
            _pool.start(self, len(items))
        else:
            self.done.set()

    def wait(self) -> list[Any]:
        """The results, or the first exception."""
        try:
            self.done.wait()
        finally:
            self.cancelled = True
        for result in self.results:
            if isinstance(result, Exception):
                raise result
        return self.results

    def run(self, index: int) -> None:
        try:
            if not self.cancelled:
                self.results[index] = self._function(self._items[index])
        except Exception as error:
            self.results[index] = error
        with _pool.lock:
            self._left -= 1
            _pool.unfinished -= 1
            if not self._left:
                self.done.set()


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.unfinished = self._threads = 0
        self._queue: SimpleQueue[tuple[NetworkCalls, int]] = SimpleQueue()

    def start(self, calls: NetworkCalls, count: int) -> None:
        with self.lock:
            self.unfinished += count
            more = max(0, min(self.unfinished, most_in_flight()) - self._threads)
            self._threads += more
            for index in range(count):
                self._queue.put((calls, index))
        for started in range(more):
            try:
                threading.Thread(target=self._serve, name="stoker-network", daemon=True).start()
            except RuntimeError:  # the system allows no more threads
                with self.lock:
                    self._threads -= more - started
                    if self._threads:
                        return
                raise

    def _serve(self) -> None:
        while True:
            try:
                NetworkCalls.run(*self._queue.get(timeout=_IDLE_SECONDS))
            except Empty:
                with self.lock:
                    if self._threads > self.unfinished:
                        self._threads -= 1
                        return


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.reset)

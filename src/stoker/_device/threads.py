"""stoker's Python threads, and what becomes of objects whose threads a fork leaves behind."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from queue import SimpleQueue
from typing import Any, Protocol

_PREFIX = "stoker-"


def start_thread(role: str, target: Callable[..., None], *arguments: Any) -> threading.Thread:
    """A daemon, so that one that is stuck cannot keep the program alive."""
    thread = threading.Thread(target=target, args=arguments, name=_PREFIX + role, daemon=True)
    thread.start()
    return thread


def is_own_thread() -> bool:
    """The garbage collector may close things on such a thread, which may hold a lock and cannot wait for itself."""
    return threading.current_thread().name.startswith(_PREFIX)


class Inheritable(Protocol):
    def after_fork(self) -> None:
        """Called in the child, which has no other thread. Any lock may be held for ever."""


_INHERITABLE: weakref.WeakSet[Inheritable] = weakref.WeakSet()


def notify_of_forks(owner: Inheritable) -> None:
    _INHERITABLE.add(owner)


def _after_fork() -> None:
    for owner in list(_INHERITABLE):
        owner.after_fork()


os.register_at_fork(after_in_child=_after_fork)


class ThreadCalls:
    """A function's calls on some items. `kept` stays alive until all have ended, even if nobody waits any more."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any], kept: object = None) -> None:
        self.items, self.done, self.is_abandoned = items, threading.Event(), False
        self._function, self._kept, self._left, self._lock = function, kept, len(items), threading.Lock()
        self._results: list[Any] = [None] * len(items)
        self._errors: dict[int, BaseException] = {}
        if not items:
            self.done.set()

    def run(self, index: int, is_cancelled: bool) -> None:
        try:
            if is_cancelled or self.is_abandoned:
                raise RuntimeError("the pipeline was closed.")
            if index < min(self._errors.copy(), default=index + 1):
                self._results[index] = self._function(self.items[index])
        except BaseException as error:
            self._errors[index] = error
        with self._lock:
            self._left -= 1
            if not self._left:
                self._kept = None
                self.done.set()

    def results(self) -> list[Any]:
        """Once `done`. Raises the error of the first item that had one."""
        if self._errors:
            try:
                raise self._errors[min(self._errors)]
            finally:
                self._errors.clear()  # their tracebacks refer to this object
        return self._results


class HasContext(Protocol):
    def bind_thread(self) -> None: ...


class PythonThreads:
    """Unlike the standard library's pool, this is not waited for at exit. Threads start as they are needed."""

    def __init__(self, role: str, most: int, cores: Collection[int] = (), gpu: HasContext | None = None) -> None:
        self._role, self._most, self._cores, self._gpu = role, most, cores, gpu
        self._queue: SimpleQueue[tuple[ThreadCalls, int] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._lock, self._submitted, self._is_cancelled = threading.RLock(), 0, False

    def submit(self, calls: ThreadCalls) -> ThreadCalls:
        with self._lock:
            self._submitted += len(calls.items)
            while len(self._threads) < min(self._most, self._submitted) and not self._is_cancelled:
                self._threads.append(start_thread(self._role, self._serve))
            for index in range(len(calls.items)):
                if self._is_cancelled:
                    calls.run(index, is_cancelled=True)
                else:
                    self._queue.put((calls, index))
        return calls

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], kept: object = None) -> list[Any]:
        calls = ThreadCalls(function, items, kept)
        try:
            self.submit(calls).done.wait()
        finally:
            calls.is_abandoned = True
        return calls.results()

    def cancel(self) -> None:
        """Calls that have not started fail. Each thread ends when it is free."""
        with self._lock:
            self._is_cancelled = True
            self._queue.put(None)

    def join(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(end - time.monotonic(), 0))

    def _serve(self) -> None:
        if self._cores:
            os.sched_setaffinity(0, self._cores)
        if self._gpu:
            self._gpu.bind_thread()
        while task := self._queue.get():
            ThreadCalls.run(*task, self._is_cancelled)
            del task
        self._queue.put(None)

"""Starts eager calls once their caller has moved on, so that they overlap whatever it does next.

Starting each at once would leave nothing to fuse it with.
"""

import threading
import time
import weakref
from collections import deque
from contextlib import suppress
from functools import partial

from stoker._device.threads import notify_of_forks, start_thread
from stoker._engine.dynamic.recording import Invocation, run
from stoker._engine.dynamic.right_of_way import RIGHT_OF_WAY
from stoker._engine.dynamic.workers import Workers

_QUIET_SECONDS = 0.001  # with no new call, after which the caller has moved on
_LONGEST_PAUSE = 0.016  # between looks, each of which takes the GIL from a caller that asks for its own results
_LINGER_SECONDS = 1.0
_MOST_CALLS = 128  # a Backlog runs the older ones

_Call = tuple[weakref.ref[Invocation], weakref.ref[Workers]]


class Background:
    """It keeps nothing alive, and has a thread only while calls are being made."""

    def __init__(self) -> None:
        self.after_fork()
        notify_of_forks(self)

    def after_fork(self) -> None:
        self._calls: deque[_Call] = deque(maxlen=_MOST_CALLS)
        self._serving = threading.Lock()  # held for as long as there is a thread

    def add(self, invocation: Invocation, workers: Workers) -> None:
        RIGHT_OF_WAY.last_active = time.monotonic()
        self._calls.append((weakref.ref(invocation), weakref.ref(workers)))
        if not self._serving.locked():
            with suppress(RuntimeError):  # the interpreter is shutting down
                start_thread("eager", self._serve)

    def _serve(self) -> None:
        while self._calls and self._serving.acquire(blocking=False):
            try:
                self._watch()
            finally:
                self._serving.release()

    def _watch(self) -> None:
        pause, quiet = _QUIET_SECONDS, 0.0
        while self._calls or quiet < _LINGER_SECONDS:
            time.sleep(pause)
            quiet = time.monotonic() - RIGHT_OF_WAY.last_active
            has_run = quiet >= _QUIET_SECONDS and not RIGHT_OF_WAY.callers and self._run_pending()
            pause = _QUIET_SECONDS if has_run else min(pause + _QUIET_SECONDS / 8, _LONGEST_PAUSE)

    def _run_pending(self) -> bool:
        last = _ends_of_chains([self._calls.popleft() for _ in range(len(self._calls))])
        for place, call in enumerate(last):
            if not RIGHT_OF_WAY.if_clear(partial(_attempt, call)):
                self._calls.extend(last[place:])
                break
        return bool(last)


def _ends_of_chains(calls: list[_Call]) -> list[_Call]:
    """A call that another is waiting for runs with that one, so that the two can still be fused."""
    waiting = {invocation: call for call in calls if (invocation := call[0]()) and not invocation.ran}
    awaited = {operand.source for invocation in waiting for operand in invocation.operands}
    return [call for invocation, call in waiting.items() if invocation not in awaited]


def _attempt(call: _Call) -> None:
    invocation, workers = call[0](), call[1]()
    if invocation and workers and not invocation.ran:
        with suppress(Exception):  # it stays pending, and raises for whoever asks for its result
            run(invocation, workers)


BACKGROUND = Background()

"""The calls that have been put off. Each keeps its inputs alive, so none may wait for ever."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator

from stoker._engine.dynamic.recording import Invocation, PendingCalls, run
from stoker._engine.dynamic.workers import Workers

_ROUND = 64  # calls


class Backlog:
    """Runs a call whose result is still kept, and still not computed, after a whole round of later calls."""

    __slots__ = ("_failed", "_older", "_recent")

    def __init__(self) -> None:
        self._recent: list[weakref.ref[Invocation]] = []
        self._older: list[weakref.ref[Invocation]] = []
        self._failed = PendingCalls()

    def add(self, invocation: Invocation, workers: Workers) -> None:
        self._recent.append(weakref.ref(invocation))
        if len(self._recent) >= _ROUND:
            self._run_overdue(workers)

    def drain(self) -> Iterator[Invocation]:
        """The newest first."""
        for calls in (self._recent, self._older):
            while calls:
                yield from _waiting([calls.pop()])
        yield from self._failed.drain()

    def _run_overdue(self, workers: Workers) -> None:
        overdue, self._older, self._recent = _waiting(self._older), self._recent, []
        if not overdue:
            return
        # A call that another is waiting for runs with that one, so that the two can still be fused.
        awaited = {operand.source for call in overdue + _waiting(self._older) for operand in call.operands}
        self._older[:0] = [weakref.ref(call) for call in overdue if call in awaited]
        for call in overdue:
            if call not in awaited:
                try:
                    run(call, workers)
                except Exception:  # it stays pending, and raises for whoever asks for its result
                    self._failed.add(call)


def _waiting(calls: Iterable[weakref.ref[Invocation]]) -> list[Invocation]:
    return [call for reference in calls if (call := reference()) is not None and not call.ran]

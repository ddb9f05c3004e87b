"""Keeps calls that concern a whole context away from the times when torch captures a CUDA graph.

Such a call spoils every capture, from any thread and in any capture mode, and the driver cannot be asked whether one
is under way. Nor has torch a hook, so the two methods through which all its captures go are wrapped.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any
from weakref import WeakSet

# No lock guards these, since finalisers use them.
_capturing: WeakSet[Any] = WeakSet()
_running: set[object] = set()
_put_off: deque[Callable[[], None]] = deque()
_watched: set[type] = set()

os.register_at_fork(after_in_child=_running.clear)
os.register_at_fork(after_in_child=_put_off.clear)


def watch() -> None:
    """Call it before there can be anything to put off. It does not import torch."""
    graph = getattr(sys.modules.get("torch.cuda.graphs"), "CUDAGraph", None)
    if graph is None or graph in _watched:
        return
    _watched.add(graph)
    begin, end = graph.capture_begin, graph.capture_end

    @wraps(begin)
    def capture_begin(self: Any, *arguments: Any, **options: Any) -> None:
        _capturing.add(self)
        try:
            while _running:
                time.sleep(1e-4)
            begin(self, *arguments, **options)
        except BaseException:
            _note_end(self)
            raise

    @wraps(end)
    def capture_end(self: Any, *arguments: Any, **options: Any) -> None:
        try:
            end(self, *arguments, **options)
        finally:
            _note_end(self)

    graph.capture_begin, graph.capture_end = capture_begin, capture_end


def is_capturing_here() -> bool:
    return bool(_capturing) and sys.modules["torch.cuda.graphs"].is_current_stream_capturing()


def outside_captures(action: Callable[[], None]) -> None:
    """Runs `action`, which must not raise, now; or else when the last capture ends, on the thread that ends it."""
    _put_off.append(action)
    _run_put_off()


def _note_end(graph: Any) -> None:
    _capturing.discard(graph)
    _run_put_off()


def _run_put_off() -> None:
    token = object()
    try:
        _running.add(token)  # before looking, so that a capture either is seen or waits
        with suppress(IndexError):
            while _put_off and not _capturing:
                _put_off.popleft()()
    finally:
        _running.discard(token)

"""Waiting for other threads, so that a busy machine makes a test slower and never makes it fail."""

import functools
import sys
import time

from stoker._device import threads
from stoker._engine.executor import Executor
from stoker._engine.lane_threads import LaneThreads

DEADLINE = 60  # seconds, after which a wait is taken for a hang
_PAUSES = (0.1, 0.3, 1, 3, 6)


def wait_until(condition):
    end = time.monotonic() + DEADLINE
    while not condition():
        assert time.monotonic() < end, f"still waiting after {DEADLINE} seconds"
        time.sleep(0.001)


def executors():
    """Those of every pipeline and dynamic reader that is alive, or has a thread left."""
    owners = (reference() for reference in threads._INHERITABLE.data.copy())
    return [owner for owner in owners if isinstance(owner, Executor)]


def settle():
    """Waits until every prefetched batch is complete, and its lane has let go of its scratch memory and files."""
    for executor in executors():
        wait_until(functools.partial(_is_idle, executor))


def _is_idle(executor):
    queued = [iteration for prefetcher in list(executor.prefetchers) for iteration in prefetcher.queued()]
    sent = [each for each in queued if each.number >= 0 and not each.is_callers and each not in executor._unsent]
    if not all(iteration.done.is_open() for iteration in sent):
        return False
    codes = {thread: frame.f_code for thread, frame in sys._current_frames().items()}
    lanes = [thread.ident for thread in executor.threads._threads if thread.is_alive()]
    return all(codes.get(lane) is LaneThreads._serve.__code__ for lane in lanes) and executor.threads.planners.is_open()


def outweighing_stalls(check):
    """Calls `check(pause)`, which makes one stage take `pause` seconds a batch and asserts that it gets the blame.

    A machine that stalls elsewhere for longer rightly changes the verdict, so the pause grows until it outweighs that.
    """
    for pause in _PAUSES[:-1]:
        try:
            return check(pause)
        except AssertionError:
            pass
    return check(_PAUSES[-1])

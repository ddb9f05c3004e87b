"""Times one batch, and charges each native step to the operator that queued it."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stoker import _native

_DOMAIN = "stoker"


class Span(NamedTuple):
    owner: Any  # a node, or None for packing the outputs
    kind: str  # "python", or "native"
    start: float
    end: float
    python_seconds: float  # the CPU time of the lane's thread


class Timeline:
    """Steps run long after the operator that queued them has returned, so the clock is read by further steps.

    It holds no batch, and may be read from another thread.
    """

    def __init__(self, number: int, done: Any, batches: int, nvtx: Any = None) -> None:
        """With the `nvtx` module, each span is also a range for Nsight."""
        self.number, self.done, self.batches, self._nvtx = number, done, batches, nvtx
        self._owner: Any = None
        self._marks: list[tuple[int, Any]] = [(0, None)]  # where each owner's steps begin in the lane's queue
        self._planned: list[Span] = []
        self._runs: list[tuple[list[Any], np.ndarray]] = []  # owners, and the times before, between and after them
        self._resume()

    def turn_to(self, owner: Any, queued: int) -> None:
        """What is planned from now on, and queued after the `queued` steps, is `owner`'s."""
        self._pause()
        self._owner = owner
        self._marks = [*(mark for mark in self._marks if mark[0] < queued), (queued, owner)]
        self._resume()

    def run(self, steps: list[Any], stream: Any, *context: Any) -> None:
        """As `run_steps`. With a busy `stream`, each owner's time includes that of its work on the GPU."""
        ends = [first for first, _ in self._marks[1:]] + [len(steps)]
        groups = [(owner, steps[a:b]) for (a, owner), b in zip(self._marks, ends, strict=True) if steps[a:b]]
        self._marks, times = [(0, self._owner)], np.zeros(len(groups) + 1)
        address = _native.address_of(times)
        timed = [_native.clock_step(address)]
        self._pause()
        self._runs.append(([owner for owner, _ in groups], times))
        try:
            for number, (owner, own) in enumerate(groups, 1):
                timed += own
                if stream is not None:
                    timed.append(stream.synchronize())
                timed.append(_native.clock_step(address + number * times.itemsize))
                if self._nvtx:
                    self._nvtx.push_range(f"run {_label(owner)}", domain=_DOMAIN)
                    try:
                        _native.run_steps(timed, *context)
                    finally:
                        self._nvtx.pop_range(domain=_DOMAIN)
                    timed = []
            if timed:
                _native.run_steps(timed, *context)
        finally:
            self._resume()

    def close(self) -> None:
        self._pause()

    def spans(self) -> Iterator[Span]:
        yield from list(self._planned)
        for owners, times in list(self._runs):
            for owner, start, end in zip(owners, times.tolist(), times[1:].tolist(), strict=False):
                if start and end:  # or else it failed, or has yet to end
                    yield Span(owner, "native", start, end, 0.0)

    def _resume(self) -> None:
        if self._nvtx:
            self._nvtx.push_range(f"plan {_label(self._owner)}", domain=_DOMAIN)
        self._since, self._cpu_since = _native.read_clock(), time.thread_time()

    def _pause(self) -> None:
        cpu = time.thread_time() - self._cpu_since
        self._planned.append(Span(self._owner, "python", self._since, _native.read_clock(), cpu))
        if self._nvtx:
            self._nvtx.pop_range(domain=_DOMAIN)


def _label(owner: Any) -> str:
    return "outputs" if owner is None else str(owner.site.spelling)

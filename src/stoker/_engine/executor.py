"""Keeps several batches in flight, each planned by its own thread on its own lane."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Protocol

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.lane import Lane, run_checks
from stoker._device.memory import OverLimit
from stoker._device.resources import Resources
from stoker._device.threads import notify_of_forks
from stoker._engine.bad_samples import BadSamples
from stoker._engine.evaluate import evaluate
from stoker._engine.iteration import Iteration
from stoker._engine.lane_threads import LaneThreads
from stoker._engine.memory_limit import MemoryLimit
from stoker._engine.timing import Timing
from stoker._engine.turns import Turn
from stoker._feeds.feed import Tickets
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite
from stoker._operators.stalls import CHECK_SECONDS, StallTimer
from stoker.errors import SampleError, StokerError

CLOSED = "This pipeline is closed. Define a new one."
INHERITED = "This pipeline was started before a fork, and its threads stayed in the parent. Build a new one here."

_PLANNING_SECONDS = 0.002


class Queue(Protocol):
    def queued(self) -> list[Iteration]: ...


class Executor:
    """A batch depends only on its step, so the order in which threads get to it changes nothing.

    Hold `caller` to use it. Any method may be interrupted, and called again.
    """

    def __init__(
        self,
        graph: Graph,
        resources: Resources,
        lanes: int,
        lender: object = None,
        bad_samples: BadSamples | None = None,
        timeout: float | None = None,
    ) -> None:
        """It closes `resources`, unless they have a `lender`, which it then keeps alive."""
        self.graph, self.resources, self.lanes = graph, resources, lanes
        self._lender, self.timeout = lender, timeout
        self.bad_samples = bad_samples or BadSamples(graph)
        self._limit = MemoryLimit(resources.budget) if resources.budget else None
        self.turn_takers = [node for node in graph.nodes if node.operator.takes_turns]
        self._last_turn: Turn | None = None
        self._unsent: Iteration | None = None
        self.started = self.completed = 0  # batches
        self.timing = Timing()
        self.prefetchers: weakref.WeakSet[Queue] = weakref.WeakSet()
        self._refusal, self._last_completed = "", 0.0
        self.caller = threading.RLock()  # callers take turns, and the clean-up waits for them
        self.threads = LaneThreads(lanes, resources, self._process_one, self._clean_up)
        notify_of_forks(self)

    def start(self, iteration: Iteration) -> None:
        """Has a lane compute the batch, unless its feed has failed it already."""
        self.check_open()
        self._send()
        if iteration.error is not None:
            iteration.begun = iteration.done = _native.Latch(0)
        elif self.turn_takers:
            iteration.turn = Turn(self._last_turn, len(self.turn_takers))
        count, turn = self.started, iteration.turn or self._last_turn
        iteration.number, self.started, self._last_turn, self._unsent = count, count + 1, turn, iteration
        self._send()

    def _send(self) -> None:
        """After Ctrl-C an iteration may be sent twice, which its lane notices."""
        if self._unsent is not None:
            self.threads.send(self._unsent)
            self._unsent = None

    def has_room(self, under_way: Sequence[Iteration]) -> bool:
        return self._limit is None or self._limit.has_room(under_way)

    def complete(self, iteration: Iteration, under_way: Callable[[], list[Iteration]]) -> None:
        """Waits for the oldest of the batches `under_way`, and settles whether it has failed."""
        if iteration.is_recorded:
            return
        asked = _native.read_clock()
        if not iteration.done.is_open():
            self.wait(iteration)
        elif monotonic() - self._last_completed > _PLANNING_SECONDS:
            # A caller that is busy in Python gives the GIL up only every 5 ms, which would starve the planners.
            self.threads.let_plan(under_way()[-1], _PLANNING_SECONDS)
        if self._limit and isinstance(iteration.error, OverLimit):
            self._limit.run_alone(under_way(), self._restart, self.wait)
        self.check_open()
        self._record(iteration)
        self.completed, self._last_completed, iteration.is_recorded = self.completed + 1, monotonic(), True
        self.timing.delivered(asked)

    def wait(self, iteration: Iteration) -> None:
        self._send()
        if not iteration.done.wait(CHECK_SECONDS):
            timer = StallTimer(self.timeout, self.check_open, waited=CHECK_SECONDS)
            while not iteration.done.is_open():
                timer.check(lambda: self._culprit(iteration))
                iteration.done.wait(CHECK_SECONDS)

    def _culprit(self, iteration: Iteration) -> CallSite:
        # Some reads run at the end of the batch, after every operator has been planned.
        stateful = (node for node in self.graph.nodes if node.operator.is_stateful)
        node = self.threads.culprit(iteration.number) or next(stateful, None)
        return node.site if node else CallSite.here("Pipeline")

    def _restart(self, iteration: Iteration) -> None:
        self._send()
        begun, done = _native.Latch(1), _native.Latch(1)
        iteration.error, iteration.begun, iteration.done, self._unsent = None, begun, done, iteration
        self._send()

    def _record(self, iteration: Iteration) -> None:
        try:
            run_checks(iteration.checks)
        except Exception as error:
            iteration.error = error
        iteration.checks = ()
        if isinstance(iteration.error, SampleError):
            iteration.failures = iteration.error.failures
        try:
            self.bad_samples.record(iteration)
        except SampleError as error:
            iteration.error = error

    def check_open(self) -> None:
        if self._refusal:
            raise StokerError(self._refusal)

    def after_fork(self) -> None:
        _native.leak(self)  # the destructors of its latches could wait for threads that only the parent has
        self._refusal, self.caller = INHERITED, threading.RLock()

    def close(self) -> None:
        """Never waits long: a lane that is stuck is left to clean up when it comes back."""
        if not self._refusal:
            self._refusal = CLOSED
            if self._lender is None:
                self.resources.cancel()
            self.threads.stop()

    def _clean_up(self) -> None:
        with self.caller:
            for prefetcher in list(self.prefetchers):
                for iteration in prefetcher.queued():
                    iteration.outputs, iteration.checks, iteration.error, iteration.step.tickets = (), (), None, {}
        if self._lender is None:
            self.resources.close()

    def _process_one(self, lane: Lane, iteration: Iteration) -> None:
        lane.rank, step = iteration.number, iteration.step
        self.timing.begin(lane, iteration.number, iteration.done)
        try:
            if self._refusal:
                raise StokerError(self._refusal)
            if self.bad_samples.policy == "raise" and self._limit is None:
                iteration.outputs = self._evaluate(lane, iteration, step.positions, step.tickets)
                iteration.checks = lane.take_checks()
                lane.finish(iteration.done)
            else:
                self._compute_and_check(lane, iteration)
                iteration.done.add(-1)
        except BaseException as error:
            lane.abandon()
            # A traceback is a cycle that holds buffers, and after closing nobody will take the batch and break it.
            iteration.error = StokerError(self._refusal) if self._refusal else error
            iteration.done.add(-1)
        if lane.timeline:
            self.timing.end(lane)
        if iteration.turn:
            iteration.turn.give_up()

    def _evaluate(self, lane: Lane, iteration: Iteration, positions: np.ndarray, tickets: Tickets) -> list[Batch]:
        keys = iteration.step.keys
        return evaluate(self.graph, lane, positions, tickets, self.graph.keys | keys if keys else None, iteration.turn)

    def _compute_and_check(self, lane: Lane, iteration: Iteration) -> None:
        """The batch is checked, and its scratch memory is given back, before the caller hears of it."""

        def compute(positions: np.ndarray, tickets: Tickets) -> list[Batch]:
            lane.bytes_taken = 0
            try:
                outputs = self._evaluate(lane, iteration, positions, tickets)
                lane.finish()
            except BaseException:
                lane.abandon()
                raise
            if self._limit:
                self._limit.measure(lane.bytes_taken)
            return outputs

        try:
            if self.bad_samples.policy == "raise":
                iteration.outputs = compute(iteration.step.positions, iteration.step.tickets)
            else:
                salvaged = self.bad_samples.salvage(compute, iteration)
                iteration.outputs, iteration.failures, iteration.kept = salvaged
        except MemoryError as error:
            if not isinstance(error.__cause__ or error, OverLimit):
                raise
            iteration.error = OverLimit(f"{error}.")  # without the traceback, which holds memory

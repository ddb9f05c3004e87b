"""Keeps several batches in flight, each planned by its own thread on its own lane."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any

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
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite, Node
from stoker._operators.patience import CHECK_SECONDS, Patience
from stoker.errors import SampleError, StokerError

CLOSED = "This pipeline is closed. Define a new one."
INHERITED = "This pipeline was started before a fork, and its threads stayed in the parent. Build a new one here."

_PLANNING_SECONDS = 0.002


class Executor:
    """A batch depends only on its number and its tickets, so the order in which threads get to it changes nothing."""

    def __init__(
        self,
        graph: Graph,
        resources: Resources,
        batch_size: int,
        lanes: int,
        lender: object = None,
        bad_samples: BadSamples | None = None,
        timeout: float | None = None,
    ) -> None:
        """It closes `resources`, unless they have a `lender`, which it then keeps alive."""
        self.graph, self.resources, self.batch_size, self.lanes = graph, resources, batch_size, lanes
        self._lender, self.timeout = lender, timeout
        self.bad_samples = bad_samples or BadSamples(graph)
        self._limit = MemoryLimit(resources.budget) if resources.budget else None
        self._stateful = [node for node in graph.nodes if node.operator.is_stateful]
        self._advanced: dict[Node, Any] = {}  # tickets of a batch that an error or Ctrl-C kept from starting
        self.turn_takers = [node for node in graph.nodes if getattr(node.operator, "takes_turns", False)]
        self._last_turn: Turn | None = None
        self.scheduled = 0
        self.timing = Timing()
        self.skipped_places: Sequence[int] = ()  # of the samples that the batch last taken has lost
        self.in_flight: deque[Iteration] = deque()
        self._refusal, self._last_pop = "", 0.0
        self.caller = threading.RLock()  # callers take turns, and the clean-up waits for them
        self._threads = LaneThreads(lanes, resources, self._process_one, self._clean_up)
        self._planners = self._threads.planners
        notify_of_forks(self)

    def schedule(
        self,
        tickets: Mapping[Node, Any] | None = None,
        positions: np.ndarray | None = None,
        keys: Mapping[Node, int] | None = None,
        context: Any = None,
        error: Exception | None = None,
    ) -> Iteration:
        """Starts the next batch.

        A stateful operator with an entry in `tickets` is not advanced. The batch has a sample for each of `positions`;
        without them, it is as long as the shortest given ticket that is an array of indices. `keys` overrides some of
        the graph's, for this batch only. With `error`, the batch takes its place and its samples, and only raises that.
        """
        self.check_open()
        tickets = dict(tickets or ())
        if positions is None:
            lengths = [len(ticket) for ticket in tickets.values() if isinstance(ticket, np.ndarray)]
            positions = self.next_positions(min(lengths, default=self.batch_size))
        advanced = self._advanced
        for node in self._stateful:
            if node not in tickets:
                if node not in advanced:
                    try:
                        advanced[node] = node.operator.advance(len(positions))
                    except Exception as cause:
                        raise node.site.blame(cause)  # noqa: B904 - blame sets the cause
                tickets[node] = advanced[node]
        iteration = Iteration(
            self.scheduled, positions, tickets, {**self.graph.keys, **keys} if keys else None, context, error=error
        )
        if error is not None:
            iteration.done.add(-1)
        elif self.turn_takers:
            iteration.turn = Turn(self._last_turn, len(self.turn_takers))
            for node in self.turn_takers:
                if node.operator.is_stateful:
                    tickets[node].turn = iteration.turn
                else:
                    tickets[node] = iteration.turn
        # Python raises KeyboardInterrupt only at calls and loops, so from here all of this is done, or none of it.
        self.scheduled, self._advanced, self._last_turn = self.scheduled + 1, {}, iteration.turn or self._last_turn
        try:
            self.in_flight.append(iteration)
        finally:
            if error is None:
                try:
                    self._planners.add(1)
                finally:
                    self._threads.queues[iteration.number % self.lanes].put(iteration)
        return iteration

    def has_room(self) -> bool:
        return self._limit is None or self._limit.has_room(self.in_flight)

    def next_positions(self, count: int) -> np.ndarray:
        """A short batch leaves a gap, so that a batch's draws follow from its number alone."""
        first = self.scheduled * self.batch_size
        return np.arange(first, first + count)

    def pop(self) -> Iteration:
        """The oldest iteration, once it is done. If the wait is cut short, it is still the oldest."""
        self.check_open()
        iteration, asked = self.in_flight[0], _native.read_clock()
        if not iteration.done.is_open():
            self._wait(iteration)
        elif monotonic() - self._last_pop > _PLANNING_SECONDS and not self._planners.is_open():
            # A caller that is busy in Python gives the GIL up only every 5 ms, which would starve the planners.
            self._planners.wait(_PLANNING_SECONDS)
        if self._limit and isinstance(iteration.error, OverLimit):
            self._limit.run_alone(self.in_flight, self._restart, self._wait)
        self.check_open()
        if not iteration.is_recorded:
            self._record(iteration)
        self.skipped_places = () if iteration.kept is None else [failure.sample for failure in iteration.failures]
        self._last_pop = monotonic()
        self.timing.delivered(asked)
        del self.in_flight[0]
        return iteration

    def put_back(self, iteration: Iteration) -> None:
        """Undoes `pop`, for a caller that was stopped before it could hand the batch on."""
        self.in_flight.appendleft(iteration)

    def _wait(self, iteration: Iteration) -> None:
        if not iteration.done.wait(CHECK_SECONDS):
            patience = Patience(self.timeout, self.check_open, waited=CHECK_SECONDS)
            while not iteration.done.is_open():
                patience.check(lambda: self._culprit(iteration))
                iteration.done.wait(CHECK_SECONDS)

    def _culprit(self, iteration: Iteration) -> CallSite:
        # Some reads run at the end of the batch, after every operator has been planned.
        node = self._threads.culprit(iteration.number) or next(iter(self._stateful), None)
        return node.site if node else CallSite.here("Pipeline")

    def _restart(self, iteration: Iteration) -> None:
        iteration.error, iteration.done = None, _native.Latch(1)
        self._planners.add(1)
        self._threads.queues[iteration.number % self.lanes].put(iteration)

    def _record(self, iteration: Iteration) -> None:
        try:
            if iteration.checks:
                checks, iteration.checks = iteration.checks, []
                run_checks(checks)
        except Exception as error:
            iteration.error = error
        if isinstance(iteration.error, SampleError):
            iteration.failures = iteration.error.failures
        try:
            self.bad_samples.record(iteration.number, len(iteration.positions), iteration.failures)
        except SampleError as error:
            iteration.error = error
        iteration.is_recorded = True

    def discard(self) -> None:
        """Drops the batches in flight, errors included, once they have ended. Operators are not rewound."""
        while self.in_flight:
            self.pop()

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
            self._threads.stop()

    def _clean_up(self) -> None:
        with self.caller:
            while self.in_flight:
                self.in_flight.pop().error = None  # its traceback is a cycle that holds buffers
        if self._lender is None:
            self.resources.close()

    def _process_one(self, lane: Lane, iteration: Iteration) -> None:
        lane.rank = iteration.number
        self.timing.begin(lane, iteration.number, iteration.done)
        try:
            if self._refusal:
                raise StokerError(self._refusal)
            if self.bad_samples.policy == "raise" and self._limit is None:
                iteration.outputs = evaluate(self.graph, lane, iteration.positions, iteration.tickets, iteration.keys)
                iteration.checks = lane.take_checks()
                lane.finish(iteration.done)
            else:
                self._compute_and_check(lane, iteration)
                iteration.done.add(-1)
        except BaseException as error:
            lane.abandon()
            iteration.error = error
            iteration.done.add(-1)
        if lane.timeline:
            self.timing.end(lane)
        if iteration.turn:
            iteration.turn.give_up()

    def _compute_and_check(self, lane: Lane, iteration: Iteration) -> None:
        """The batch is checked, and its scratch memory is given back, before the caller hears of it."""

        def compute(positions: np.ndarray, tickets: Mapping[Node, Any]) -> list[Batch]:
            lane.bytes_taken = 0
            try:
                outputs = evaluate(self.graph, lane, positions, tickets, iteration.keys)
                lane.finish()
            except BaseException:
                lane.abandon()
                raise
            if self._limit:
                self._limit.measure(lane.bytes_taken)
            return outputs

        try:
            if self.bad_samples.policy == "raise":
                iteration.outputs = compute(iteration.positions, iteration.tickets)
            else:
                salvaged = self.bad_samples.salvage(compute, iteration.positions, iteration.tickets)
                iteration.outputs, iteration.failures, iteration.kept = salvaged
        except MemoryError as error:
            if not isinstance(error.__cause__ or error, OverLimit):
                raise
            iteration.error = OverLimit(f"{error}.")  # without the traceback, which holds memory

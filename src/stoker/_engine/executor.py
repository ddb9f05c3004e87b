"""Keeps several batches in flight, each planned by its own thread on its own lane."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.lane import Lane, run_checks
from stoker._device.memory import OverLimit
from stoker._device.resources import Resources
from stoker._engine.bad_samples import BadSamples
from stoker._engine.evaluate import evaluate
from stoker._engine.turns import Turn
from stoker._graph.graph import Graph
from stoker._graph.node import Node
from stoker.errors import MemoryLimitError, SampleError, SampleFailure, StokerError

_SIGNAL_CHECK_SECONDS = 0.1
_PLANNING_SECONDS = 0.002


@dataclass(eq=False)
class Iteration:
    number: int
    positions: np.ndarray
    tickets: Mapping[Node, Any]
    keys: dict[Node, int] | None = None  # replace the graph's
    context: Any = None  # the caller's
    turn: Turn | None = None
    done: Any = field(default_factory=lambda: _native.Latch(1))
    outputs: list[Batch] = field(default_factory=list)
    checks: list[Callable[[], None]] = field(default_factory=list)
    error: BaseException | None = None
    failures: Sequence[SampleFailure] = ()  # the samples that were left out
    kept: np.ndarray | None = None  # if some were skipped, the places of the others

    def wait(self) -> None:
        while not self.done.is_open():
            self.done.wait(_SIGNAL_CHECK_SECONDS)

    def result(self) -> list[Batch]:
        """Empties the iteration, so that an exception's traceback does not keep its batches alive."""
        outputs, errors = self.outputs, [self.error]
        self.outputs, self.error = [], None
        if errors[0] is not None:
            del outputs
            raise errors.pop()  # type: ignore[misc]
        return outputs


class Executor:
    """A batch depends only on its number and its tickets, so the order in which threads get to it changes nothing."""

    def __init__(
        self,
        graph: Graph,
        resources: Resources,
        batch_size: int,
        lanes: int,
        owns_resources: bool = True,
        bad_samples: BadSamples | None = None,
    ) -> None:
        self.graph, self.resources, self.batch_size, self.lanes = graph, resources, batch_size, lanes
        self._owns_resources = owns_resources
        self.bad_samples = bad_samples or BadSamples(graph)
        self._batch_bytes = 0  # the most that a batch has taken, under a memory limit
        self._stateful = [node for node in graph.nodes if node.operator.is_stateful]
        self.turn_takers = [node for node in graph.nodes if getattr(node.operator, "takes_turns", False)]
        self._last_turn: Turn | None = None
        self.scheduled = 0
        self.in_flight: deque[Iteration] = deque()
        self._process = os.getpid()
        self._closed = False
        self.caller = threading.RLock()  # lets a `next` on another thread end before `close` goes on
        self._planners = _native.Planners()
        self._queues: list[SimpleQueue[Iteration | None]] = [SimpleQueue() for _ in range(lanes)]
        self._threads = [
            threading.Thread(
                target=self._serve, args=(Lane(resources, self._planners), queue), name="stoker-lane", daemon=True
            )
            for queue in self._queues
        ]
        for thread in self._threads:
            thread.start()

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
        self.check_process()
        tickets = dict(tickets or ())
        if positions is None:
            lengths = [len(ticket) for ticket in tickets.values() if isinstance(ticket, np.ndarray)]
            positions = self.next_positions(min(lengths, default=self.batch_size))
        for node in self._stateful:
            if node not in tickets:
                try:
                    tickets[node] = node.operator.advance(len(positions))
                except Exception as cause:
                    raise node.site.blame(cause)  # noqa: B904 - blame sets the cause
        iteration = Iteration(
            self.scheduled, positions, tickets, {**self.graph.keys, **keys} if keys else None, context
        )
        self.scheduled += 1
        self.in_flight.append(iteration)
        if error is not None:
            iteration.error = error
            iteration.done.add(-1)
            return iteration
        if self.turn_takers:
            iteration.turn = self._last_turn = Turn(self._last_turn, len(self.turn_takers))
            for node in self.turn_takers:
                if node.operator.is_stateful:
                    tickets[node].turn = iteration.turn
                else:
                    tickets[node] = iteration.turn
        self._start(iteration)
        return iteration

    def _start(self, iteration: Iteration) -> None:
        self._planners.add(1)
        self._queues[iteration.number % self.lanes].put(iteration)

    def has_room(self) -> bool:
        """Whether another batch is likely to fit the memory limit. The first shows how much one takes."""
        if (budget := self.resources.budget) is None or not self.in_flight:
            return True
        running = sum(not iteration.done.is_open() for iteration in self.in_flight)
        return bool(self._batch_bytes) and budget.room >= (running + 1) * self._batch_bytes

    def next_positions(self, count: int) -> np.ndarray:
        """A short batch leaves a gap, so that a batch's draws follow from its number alone."""
        first = self.scheduled * self.batch_size
        return np.arange(first, first + count)

    def fill(self) -> None:
        while len(self.in_flight) < self.lanes and self.has_room():
            self.schedule()

    def take(self) -> list[Batch]:
        """Waits for the oldest batch, `in_flight[0]`, and starts no other. One that failed raises, and is gone."""
        return self.pop().result()

    def pop(self) -> Iteration:
        """The oldest iteration, once it is done."""
        self.check_process()
        if not self.in_flight[0].done.is_open():
            self.in_flight[0].wait()
        elif not self._planners.is_open():
            # A caller that is busy in Python gives the GIL up only every 5 ms, which would starve the planners.
            self._planners.wait(_PLANNING_SECONDS)
        self._check_open()
        if isinstance(self.in_flight[0].error, OverLimit):
            self._run_alone()
        iteration = self.in_flight.popleft()
        self._record(iteration)
        return iteration

    def _run_alone(self) -> None:
        """Computes the oldest batch again, in the memory of the others, which will each be computed again in turn."""
        oldest, *others = self.in_flight
        for other in others:
            other.wait()
            if other.error is None:
                other.outputs, other.error = [], OverLimit()
        assert self.resources.budget
        held = self.resources.budget.limit - self.resources.budget.room
        for pool in self.resources.pools.values():
            pool.release_idle()
        oldest.error, oldest.done = None, _native.Latch(1)
        self._start(oldest)
        oldest.wait()
        self._check_open()
        if isinstance(oldest.error, OverLimit):
            oldest.error = MemoryLimitError(
                f"{oldest.error} One batch does not fit in memory_limit={self.resources.budget.limit:,} bytes, of "
                f"which batches that are still held take {held:,}. "
                "Raise the limit, lower batch_size, or keep fewer batches."
            )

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

    def next(self) -> list[Batch]:
        """Waits for the oldest batch, and starts another in its place."""
        with self.caller:
            self.fill()
            iteration = self.pop()
            self.fill()
            return iteration.result()

    def discard(self) -> None:
        """Drops the batches in flight, errors included, once they have ended. Operators are not rewound."""
        while self.in_flight:
            self.pop()

    def check_process(self) -> None:
        if os.getpid() != self._process:
            raise StokerError(
                "This pipeline was started before a fork, and its threads stayed in the parent. Build a new one here."
            )
        self._check_open()

    def _check_open(self) -> None:
        if self._closed:
            raise StokerError("This pipeline is closed. Define a new one.")

    def close(self) -> None:
        if os.getpid() != self._process:
            _native.leak(self.resources.threads)  # its destructor would wait for threads that only the parent has
            return
        self._closed = True
        with self.caller:
            for queue in self._queues:
                queue.put(None)
        if threading.current_thread().name.startswith("stoker-"):
            # The garbage collector called this on one of our threads, which may hold a lock and cannot join itself.
            threading.Thread(target=self._shut_down, name="stoker-closer").start()
        else:
            self._shut_down()

    def _shut_down(self) -> None:
        if self._owns_resources:
            self.resources.cancel()
        for thread in self._threads:
            thread.join()
        while self.in_flight:
            self.in_flight.pop().error = None  # its traceback is a cycle that holds buffers
        if self._owns_resources:
            self.resources.close()

    def _serve(self, lane: Lane, queue: SimpleQueue[Iteration | None]) -> None:
        while self._process_one(lane, queue.get()):
            self._planners.add(-1)
        lane.close()

    def _process_one(self, lane: Lane, iteration: Iteration | None) -> bool:
        if iteration is None:
            return False
        lane.rank = iteration.number
        try:
            graph = self.graph if iteration.keys is None else replace(self.graph, keys=iteration.keys)
            if self.bad_samples.policy == "raise" and self.resources.budget is None:
                iteration.outputs = evaluate(graph, lane, iteration.positions, iteration.tickets)
                iteration.checks = lane.take_checks()
                lane.finish(iteration.done)
            else:
                self._compute_and_check(graph, lane, iteration)
                iteration.done.add(-1)
        except BaseException as error:
            lane.abandon()
            iteration.error = error
            iteration.done.add(-1)
        if iteration.turn:
            iteration.turn.give_up()
        return True

    def _compute_and_check(self, graph: Graph, lane: Lane, iteration: Iteration) -> None:
        """The batch is checked, and its scratch memory is given back, before the caller hears of it."""

        def compute(positions: np.ndarray, tickets: Mapping[Node, Any]) -> list[Batch]:
            lane.bytes_taken = 0
            try:
                outputs = evaluate(graph, lane, positions, tickets)
                lane.finish()
            except BaseException:
                lane.abandon()
                raise
            self._batch_bytes = max(self._batch_bytes, lane.bytes_taken, 1)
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

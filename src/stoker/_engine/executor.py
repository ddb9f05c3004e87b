"""Keeps several batches in flight, each planned by its own thread on its own lane."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.lane import Lane, run_checks
from stoker._device.resources import Resources
from stoker._engine.evaluate import evaluate
from stoker._graph.graph import Graph
from stoker._graph.node import Node
from stoker.errors import StokerError

_SIGNAL_CHECK_SECONDS = 0.1
_PLANNING_SECONDS = 0.002


@dataclass(eq=False)
class Iteration:
    number: int
    positions: np.ndarray
    tickets: dict[Node, Any] = field(default_factory=dict)
    done: Any = field(default_factory=lambda: _native.Latch(1))
    outputs: list[Batch] = field(default_factory=list)
    checks: list[Callable[[], None]] = field(default_factory=list)
    error: BaseException | None = None


class Executor:
    """A batch depends only on its number and its tickets, so the order in which threads get to it changes nothing."""

    def __init__(self, graph: Graph, resources: Resources, batch_size: int, lanes: int) -> None:
        self.graph, self.resources, self.batch_size = graph, resources, batch_size
        self.scheduled = 0
        self.in_flight: deque[Iteration] = deque()
        self._process = os.getpid()
        self._planners = _native.Latch(0)
        self._queues: list[SimpleQueue[Iteration | None]] = [SimpleQueue() for _ in range(lanes)]
        self._threads = [
            threading.Thread(
                target=self._serve, args=(Lane(resources, self._planners), queue), name="stoker-lane", daemon=True
            )
            for queue in self._queues
        ]
        for thread in self._threads:
            thread.start()

    def schedule(self) -> None:
        """Starts the next batch."""
        first = self.scheduled * self.batch_size
        iteration = Iteration(self.scheduled, np.arange(first, first + self.batch_size))
        for node in self.graph.nodes:
            if node.operator.is_stateful:
                try:
                    iteration.tickets[node] = node.operator.advance(self.batch_size)
                except Exception as error:
                    raise node.site.blame(error)  # noqa: B904 - blame sets the cause
        self.scheduled += 1
        self.in_flight.append(iteration)
        self._planners.add(1)
        self._queues[iteration.number % len(self._queues)].put(iteration)

    def fill(self) -> None:
        while len(self.in_flight) < len(self._queues):
            self.schedule()

    def next(self) -> list[Batch]:
        """Waits for the oldest batch, and starts another in its place."""
        if os.getpid() != self._process:
            raise StokerError(
                "This pipeline was started before a fork, and its threads stayed in the parent. Build a new one here."
            )
        self.fill()
        iteration = self.in_flight[0]
        while not iteration.done.is_open():
            iteration.done.wait(_SIGNAL_CHECK_SECONDS)
        self.in_flight.popleft()
        self.fill()
        # A caller that is busy in Python gives the GIL up only every 5 ms, which would starve the planners.
        if not self._planners.is_open():
            self._planners.wait(_PLANNING_SECONDS)
        return _result(iteration)

    def close(self) -> None:
        if os.getpid() != self._process:
            _native.leak(self.resources.threads)  # its destructor would wait for threads that only the parent has
            return
        for queue in self._queues:
            queue.put(None)
        if threading.current_thread().name.startswith("stoker-"):
            # The garbage collector called this on one of our threads, which may hold a lock and cannot join itself.
            threading.Thread(target=self._shut_down, name="stoker-closer").start()
        else:
            self._shut_down()

    def _shut_down(self) -> None:
        self.resources.cancel()
        for thread in self._threads:
            thread.join()
        self.in_flight.clear()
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
            iteration.outputs = evaluate(self.graph, lane, iteration.positions, iteration.tickets)
            iteration.checks = lane.take_checks()
            lane.finish(iteration.done)
        except BaseException as error:
            lane.abandon()
            iteration.error = error
            iteration.done.add(-1)
        return True


def _result(iteration: Iteration) -> list[Batch]:
    """Empties the iteration, so that an exception's traceback does not keep its batches alive."""
    outputs, checks, errors = iteration.outputs, iteration.checks, [iteration.error]
    iteration.outputs, iteration.checks, iteration.error = [], [], None
    if errors[0] is not None:
        raise errors.pop()  # type: ignore[misc]
    run_checks(checks)
    return outputs

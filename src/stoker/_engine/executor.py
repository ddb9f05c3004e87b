"""Keeps several batches in flight, each planned on a lane of its own."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Protocol

from stoker import _native
from stoker._device.lane import run_checks
from stoker._device.memory import OverLimit
from stoker._device.resources import Resources
from stoker._device.threads import notify_of_forks
from stoker._engine.bad_samples import BadSamples
from stoker._engine.callers_lanes import CallersLanes
from stoker._engine.computing import BatchComputer
from stoker._engine.grouping import GroupSize, PutBack, can_group
from stoker._engine.iteration import Iteration
from stoker._engine.lane_threads import LaneThreads
from stoker._engine.memory_limit import MemoryLimit
from stoker._engine.timing import Timing
from stoker._engine.turns import Turn
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite
from stoker._operators.python.external_source import ExternalSource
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
        self._unsent: tuple[Iteration, ...] = ()  # the group that is being gathered
        self.started = self.completed = self._groups = 0  # batches, and the groups that have been sent
        self.timing = Timing()
        self.prefetchers: weakref.WeakSet[Queue] = weakref.WeakSet()
        self._last_completed = 0.0
        self.caller = threading.RLock()  # callers take turns, and the clean-up waits for them
        # A limit or a timeout speaks of each batch by itself, and dynamic mode gives each its own keys.
        is_plain = self._limit is None and timeout is None and lender is None
        may_group = is_plain and lanes > 1 and can_group(graph)
        self._group_size = GroupSize(resources, lanes, may_group)
        self._computer = BatchComputer(graph, self.bad_samples, self._limit, self._group_size, self.timing)
        suits_caller = is_plain and not may_group and self._suits_caller()  # who plans one batch at a time
        self._callers_lanes = CallersLanes(resources, lanes) if suits_caller else None
        self.threads = LaneThreads(lanes, resources, self._computer.compute, self._clean_up)
        notify_of_forks(self)

    @property
    def depth(self) -> int:
        """The batches that keep every lane busy, while another group is gathered."""
        return (self.lanes + 1) * self._group_size.batches - 1

    def _suits_caller(self) -> bool:
        """Whether the caller's thread may plan: nothing in the graph can stall it, or calls the user's code."""
        operators = [node.operator for node in self.graph.nodes]
        return self.bad_samples.policy == "raise" and all(
            isinstance(each, ExternalSource) or (each.is_pure and not each.is_stateful and not each.reads_files)
            for each in operators
        )

    def start(self, iteration: Iteration, is_awaited: bool = False) -> None:
        """Has a lane compute the batch, unless its feed has failed it already.

        `is_awaited` says that the caller will do nothing else until it is done.
        """
        self.check_open()
        if self._unsent and (
            len(self._unsent) >= self._group_size.batches or self._unsent[0].feed is not iteration.feed
        ):
            self._send()
        if iteration.error is not None:
            iteration.begun = iteration.done = _native.Latch(0)
        elif self.turn_takers:
            iteration.turn = Turn(self._last_turn, len(self.turn_takers))
        elif self._callers_lanes and (is_awaited or self._computer.is_brief):
            # Waking a thread and passing it the GIL take longer than planning such a batch. A timed one needs a thread.
            iteration.is_callers = not self.timing.is_due(self._groups)
        count, turn, group = self.started, iteration.turn or self._last_turn, (*self._unsent, iteration)
        iteration.group = self._groups
        iteration.number, self.started, self._last_turn, self._unsent = count, count + 1, turn, group
        if len(group) >= self._group_size.batches:
            self._send()

    def _send(self) -> None:
        """After Ctrl-C a group may be sent twice, which its lane notices."""
        if self._unsent:
            if self._callers_lanes and self._unsent[0].is_callers:
                self._callers_lanes.launch(self._unsent[0], self._computer.launch)
            else:
                self.threads.send(self._unsent)
            self._unsent, self._groups = (), self._groups + 1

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
            self.threads.let_plan(_PLANNING_SECONDS)
        if isinstance(iteration.error, PutBack):
            for waiting in under_way()[: self.lanes]:
                if waiting.done.is_open() and isinstance(waiting.error, PutBack):
                    self._restart(waiting)
            self.wait(iteration)
        if self._limit and isinstance(iteration.error, OverLimit):
            self._limit.run_alone(under_way(), self._restart, self.wait)
        self.check_open()
        self._record(iteration)
        self.completed, self._last_completed, iteration.is_recorded = self.completed + 1, monotonic(), True
        self.timing.delivered(asked)

    def wait(self, iteration: Iteration) -> None:
        if iteration in self._unsent:
            self._send()
        if self._callers_lanes and iteration.is_callers:
            self._callers_lanes.finish(iteration)
        elif not iteration.done.wait(CHECK_SECONDS):
            timer = StallTimer(self.timeout, self.check_open, waited=CHECK_SECONDS)
            while not iteration.done.is_open():
                timer.check(lambda: self._culprit(iteration))
                iteration.done.wait(CHECK_SECONDS)

    def _culprit(self, iteration: Iteration) -> CallSite:
        # Some reads run at the end of the batch, after every operator has been planned.
        stateful = (node for node in self.graph.nodes if node.operator.is_stateful)
        node = self.threads.culprit(iteration.group) or next(stateful, None)
        return node.site if node else CallSite.here("Pipeline")

    def _restart(self, iteration: Iteration) -> None:
        self._send()
        begun, done = _native.Latch(1), _native.Latch(1)
        iteration.error, iteration.begun, iteration.done, self._unsent = None, begun, done, (iteration,)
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
        if self._computer.refusal:
            raise StokerError(self._computer.refusal)

    def after_fork(self) -> None:
        _native.leak(self)  # the destructors of its latches could wait for threads that only the parent has
        self._computer.refusal, self.caller = INHERITED, threading.RLock()

    def close(self) -> None:
        """Never waits long: a lane that is stuck is left to clean up when it comes back."""
        if not self._computer.refusal:
            self._computer.refusal = CLOSED
            if self._lender is None:
                self.resources.cancel()
            self.threads.stop()

    def _clean_up(self) -> None:
        with self.caller:
            if self._callers_lanes:
                self._callers_lanes.close()
            self._unsent = ()
            for prefetcher in list(self.prefetchers):
                for iteration in prefetcher.queued():
                    iteration.outputs, iteration.checks, iteration.error, iteration.step.tickets = (), (), None, {}
        if self._lender is None:
            self.resources.close()

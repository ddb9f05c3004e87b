"""What a lane does with the batches that it is sent: it fills in their outputs or their errors."""

import time
from collections.abc import Sequence

import numpy as np

from stoker._data.batch import Batch
from stoker._device.lane import Lane
from stoker._device.memory import OverLimit
from stoker._device.usage import Usage
from stoker._engine.bad_samples import BadSamples
from stoker._engine.evaluate import evaluate
from stoker._engine.grouping import GroupSize, PutBack, evaluate_together
from stoker._engine.iteration import Iteration
from stoker._engine.memory_limit import MemoryLimit
from stoker._engine.timing import Timing
from stoker._feeds.feed import Step, Tickets
from stoker._graph.graph import Graph
from stoker._graph.node import Node
from stoker._graph.stacking import Stacked, stack_alike
from stoker.errors import StokerError

_BRIEF_SECONDS = 100e-6


class BatchComputer:
    def __init__(
        self, graph: Graph, bad_samples: BadSamples, limit: MemoryLimit | None, group_size: GroupSize, timing: Timing
    ) -> None:
        self._graph, self._bad_samples, self._limit = graph, bad_samples, limit
        self._group_size, self._timing = group_size, timing
        self._stacks: tuple[dict[Node, int] | None, Stacked] | None = None  # and the keys that they were made for
        self.refusal = ""  # why nothing more may be computed
        self.is_brief = False  # the last batch only launched kernels, or took hardly longer than waking a lane does

    def compute(self, lane: Lane, group: Sequence[Iteration]) -> None:
        first, size, started = group[0], self._group_size, time.perf_counter()
        lane.rank, lane.usage, lane.has_host_work = first.number, Usage(is_timed=not size.is_settled), False
        self._timing.begin(lane, first.group, group[-1].done, len(group))
        began = time.thread_time() if lane.usage.is_timed and len(group) == 1 else 0
        if len(group) == 1 or not self._compute_together(lane, group):
            for iteration in group:
                self._compute_alone(lane, iteration)
        if began and not size.is_settled:
            size.observe(len(first.step.positions), lane.usage, time.thread_time() - began)
        self._note_length(lane, started)
        if lane.timeline:
            self._timing.end(lane)

    def launch(self, lane: Lane, iteration: Iteration) -> None:
        """Plans a batch on the caller's thread, and starts its work. Finishing the lane completes it."""
        lane.has_host_work, started = False, time.perf_counter()
        try:
            iteration.outputs = self._evaluate(lane, iteration, iteration.step.positions, iteration.step.tickets)
            iteration.checks = lane.take_checks()
            lane.flush()
        except BaseException as error:
            lane.abandon()
            if not isinstance(error, Exception):
                raise
            iteration.error = error
        self._note_length(lane, started)

    def _note_length(self, lane: Lane, started: float) -> None:
        only_launches = lane.gpu is not None and not lane.has_host_work
        self.is_brief = only_launches or time.perf_counter() - started < _BRIEF_SECONDS

    def _compute_together(self, lane: Lane, group: Sequence[Iteration]) -> bool:
        """False if anything fails. Each batch then meets its own error, or its own bad samples, by itself."""
        lane.usage = self._group_size.allowance()
        try:
            outputs = evaluate_together(self._stacked(group[0].step), lane, [each.step for each in group])
            lane.finish()
        except Exception as error:
            lane.abandon()
            if not isinstance(error.__cause__ or error, OverLimit):
                self._group_size.shrink()
                return False
            self._group_size.start_again()
            outputs = [[] for _ in group]
        finally:
            lane.usage = Usage()
        for iteration, own in zip(group, outputs, strict=True):
            iteration.outputs, iteration.error = own, None if own else PutBack()
            iteration.done.add(-1)
        return True

    def _stacked(self, step: Step) -> Stacked:
        stacks = self._stacks
        if stacks is None or stacks[0] != step.keys:
            stacks = self._stacks = step.keys, stack_alike(self._graph, self._keys(step) or self._graph.keys)
        return stacks[1]

    def _compute_alone(self, lane: Lane, iteration: Iteration) -> None:
        try:
            if self.refusal:
                raise StokerError(self.refusal)
            if self._bad_samples.policy == "raise" and self._limit is None:
                iteration.outputs = self._evaluate(lane, iteration, iteration.step.positions, iteration.step.tickets)
                iteration.checks = lane.take_checks()
                lane.finish(iteration.done)
            else:
                self._compute_and_check(lane, iteration)
                iteration.done.add(-1)
        except BaseException as error:
            lane.abandon()
            # A traceback is a cycle that holds buffers, and after closing nobody will take the batch and break it.
            iteration.error = StokerError(self.refusal) if self.refusal else error
            iteration.done.add(-1)
        if iteration.turn:
            iteration.turn.give_up()

    def _keys(self, step: Step) -> dict[Node, int] | None:
        return self._graph.keys | step.keys if step.keys else None

    def _evaluate(self, lane: Lane, iteration: Iteration, positions: np.ndarray, tickets: Tickets) -> list[Batch]:
        return evaluate(self._graph, lane, positions, tickets, self._keys(iteration.step), iteration.turn)

    def _compute_and_check(self, lane: Lane, iteration: Iteration) -> None:
        """The batch is checked, and its scratch memory is given back, before the caller hears of it."""

        def compute(positions: np.ndarray, tickets: Tickets) -> list[Batch]:
            lane.usage.block_bytes = 0
            try:
                outputs = self._evaluate(lane, iteration, positions, tickets)
                lane.finish()
            except BaseException:
                lane.abandon()
                raise
            if self._limit:
                self._limit.measure(lane.usage.block_bytes)
            return outputs

        try:
            if self._bad_samples.policy == "raise":
                iteration.outputs = compute(iteration.step.positions, iteration.step.tickets)
            else:
                salvaged = self._bad_samples.salvage(compute, iteration)
                iteration.outputs, iteration.failures, iteration.kept = salvaged
        except MemoryError as error:
            if not isinstance(error.__cause__ or error, OverLimit):
                raise
            iteration.error = OverLimit(f"{error}.")  # without the traceback, which holds memory

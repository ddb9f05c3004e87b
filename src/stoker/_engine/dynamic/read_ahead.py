"""Runs a dynamic reader, and whatever has been captured after it, ahead of a loop."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker._data.batch import Batch
from stoker._engine.dynamic.capture import Ahead, Draw, Entry
from stoker._engine.dynamic.plans import Operand, make_plan
from stoker._engine.dynamic.workers import Workers
from stoker._engine.executor import Executor
from stoker._engine.iteration import Iteration
from stoker._engine.prefetcher import Prefetcher
from stoker._feeds.feed import State
from stoker._feeds.indexed import Indexed
from stoker._feeds.loop import LoopFeed
from stoker._graph.node import Node

T = TypeVar("T")

_LANES = 3  # as in a pipeline of the default depth
_LANES_WITH_GPU_WORK = 8  # twice a pipeline's, to cover their waits for the GIL while the loop's calls record


class FetchedBatch(NamedTuple):
    indices: np.ndarray
    outputs: Sequence[Batch] | None  # None if anything failed
    ahead: Ahead


class Setup(NamedTuple):
    """What a ReadAhead is good for. When any of it changes, another is needed."""

    batch_size: int
    workers: Workers
    gpu: int | None
    wanted: frozenset[Entry]


class _Predictions:
    """The keys that the captured calls will draw, while the loop is about to begin the step `present`."""

    def __init__(self, draws: dict[Node, Draw]) -> None:
        self._draws, self.present = draws, 0

    def __call__(self, step: int) -> dict[Node, int]:
        return {node: draw.predict(step - self.present) for node, draw in self._draws.items()}


class ReadAhead:
    def __init__(self, setup: Setup, entries: Sequence[Entry], reader: Indexed, state: State) -> None:
        """`entries` starts with the reader, and has each entry after its operands."""
        self.setup, self.process, self._track = setup, os.getpid(), reader
        places = {entry: place for place, entry in enumerate(entries)}
        constants: list[Batch] = []

        def locate(operand: tuple[Entry, int] | Batch) -> Operand:
            if isinstance(operand, tuple):
                return places[operand[0]], operand[1]
            constants.append(operand)
            return len(constants) - 1

        given_out = [entries[0], *(entry for entry in entries if entry in setup.wanted)]
        structure = tuple((entry.form, tuple(map(locate, entry.operands))) for entry in entries)
        plan = make_plan(structure, [places[entry] for entry in given_out])
        ends = accumulate((entry.form.output_count for entry in given_out), initial=0)
        self._places_of_reads, *others = starmap(slice, pairwise(ends))
        self._places_of_results = list(zip(given_out[1:], others, strict=True))
        self._reader = plan.nodes[0]
        plan.graph.unpacked = {edge for edge in plan.graph.outputs if edge.node is self._reader}
        self._random = {entry: plan.nodes[places[entry]] for entry in entries if entry.draw}
        self._predictions = _Predictions({node: entry.draw for entry, node in self._random.items() if entry.draw})
        given: dict[Node, Any] = dict(zip(plan.given, constants, strict=True))
        feed = LoopFeed(reader, setup.batch_size, self._reader, given, self._predictions)
        lanes = _LANES if all(entry.form.device == "cpu" for entry in entries) else _LANES_WITH_GPU_WORK
        executor = Executor(plan.graph, setup.workers.resources(setup.gpu), lanes, lender=setup.workers)
        self.prefetcher = Prefetcher(executor, feed, state)
        self.close = weakref.finalize(self, executor.close)

    def take(self, hand_over: Callable[[Iteration], T], timeout: float | None) -> T:
        """The next batch, as `hand_over` gives it. Call it between the loop's steps."""
        prefetcher, state = self.prefetcher, self.prefetcher.state
        prefetcher.executor.timeout, self._predictions.present = timeout, state.batches
        # Between epochs, programs reseed, or draw for validation.
        for oldest in prefetcher.queued()[:1] if not state.cursors[self._track.node].taken else ():
            if oldest.step.keys != self._predictions(state.batches):
                prefetcher.seek(state, keeps_queue=False)
        return prefetcher.take(lambda: prefetcher.peek(prefetcher.executor.lanes), hand_over)

    def fetched(self, iteration: Iteration) -> FetchedBatch:
        indices, keys = iteration.step.tickets[self._reader], iteration.step.keys or {}
        if isinstance(iteration.error, Exception):  # the loop's own calls will meet it again, each at its line
            return FetchedBatch(indices, None, Ahead({}, {}))
        batches = list(iteration.result())
        results = {entry: batches[own] for entry, own in self._places_of_results}
        ahead = Ahead(results, {entry: keys[node] for entry, node in self._random.items()})
        return FetchedBatch(indices, batches[self._places_of_reads], ahead)

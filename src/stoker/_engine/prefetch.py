"""Runs a reader, and whatever has been captured after it, ahead of a loop."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._engine.capture import Ahead, Entry
from stoker._engine.executor import Executor
from stoker._engine.plans import Operand, make_plan
from stoker._engine.workers import Workers
from stoker._operators.readers.order import Cursor, SampleOrder

_LANES = 3  # as in a pipeline of the default depth
_LANES_WITH_GPU_WORK = 8  # twice a pipeline's, to cover their waits for the GIL while the loop's calls record


class Fetched(NamedTuple):
    indices: np.ndarray
    cursor: Cursor  # after the batch
    outputs: list[Batch] | None  # None if anything failed
    ahead: Ahead


class Setup(NamedTuple):
    """What a prefetcher is good for. When any of it changes, another is needed."""

    order: SampleOrder
    batch_size: int
    workers: Workers
    gpu: int | None
    wanted: frozenset[Entry]


class Prefetcher:
    def __init__(self, setup: Setup, entries: Sequence[Entry]) -> None:
        """`entries` starts with the reader, and has each entry after its operands."""
        self.setup, self.process = setup, os.getpid()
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
        self._constants: dict[Any, Any] = dict(zip(plan.given, constants, strict=True))
        self._draws = [(entry, entry.draw, plan.nodes[places[entry]]) for entry in entries if entry.draw]
        self._positions = np.arange(setup.batch_size)
        lanes = _LANES if all(entry.form.device == "cpu" for entry in entries) else _LANES_WITH_GPU_WORK
        resources = setup.workers.resources(setup.gpu)
        self._executor = Executor(plan.graph, resources, setup.batch_size, lanes, lender=setup.workers)
        self.close = weakref.finalize(self, self._executor.close)

    def take(self, cursor: Cursor, starts_epoch: bool, timeout: float | None = None) -> Fetched:
        """The batch at `cursor`. Call it between the loop's steps."""
        executor = self._executor
        executor.timeout = timeout
        if executor.in_flight:
            start, _, _, keys = executor.in_flight[0].context
            # Between epochs, programs reseed, or draw for validation.
            if start != cursor or (starts_epoch and keys != self._predict(0)):
                executor.discard()
        if len(executor.in_flight) < executor.lanes:
            self._fill(cursor, steps_ahead=0)
        iteration = executor.pop()
        _, indices, following, keys = iteration.context
        self._fill(following, steps_ahead=1)
        try:
            batches = iteration.result()
        except Exception:  # the loop's own calls will meet the error again, each at its line
            return Fetched(indices, following, None, Ahead({}, {}))
        results = {entry: batches[own] for entry, own in self._places_of_results}
        return Fetched(indices, following, batches[self._places_of_reads], Ahead(results, keys))

    def _fill(self, cursor: Cursor, steps_ahead: int) -> None:
        executor = self._executor
        while len(executor.in_flight) < executor.lanes:
            start = executor.in_flight[-1].context[2] if executor.in_flight else cursor
            indices, following = self.setup.order.take(start, self.setup.batch_size)
            keys = self._predict(steps_ahead + len(executor.in_flight))
            executor.schedule(
                {**self._constants, self._reader: indices},
                self._positions,
                {node: keys[entry] for entry, _, node in self._draws},
                (start, indices, following, keys),
            )

    def _predict(self, steps_ahead: int) -> dict[Entry, int]:
        return {entry: draw.predict(steps_ahead) for entry, draw, _ in self._draws}

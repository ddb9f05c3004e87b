"""Calls that are recorded now and run later, and the values that they will give."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device.lane import Lane
from stoker._engine.dynamic.plans import Form, GraphPlan, Operand, plan_for_last
from stoker._engine.dynamic.right_of_way import RIGHT_OF_WAY
from stoker._engine.dynamic.workers import Workers
from stoker._engine.evaluate import hand_over, run_nodes
from stoker._graph.node import Edge

if TYPE_CHECKING:
    from stoker._engine.dynamic.capture import Entry, Match

_MOST_PENDING = 64  # calls behind one value


class PendingCalls:
    """The calls of some group that are still wanted. It keeps none alive."""

    # Defaults, so that making one runs no Python: each call makes one for each of its outputs.
    _calls: list[weakref.ref[Invocation]] | None = None
    _limit = _MOST_PENDING

    def add(self, invocation: Invocation) -> None:
        if (calls := self._calls) is None:
            calls = self._calls = []
        elif len(calls) >= self._limit:
            calls = self._calls = [call for call in calls if call() is not None]
            self._limit = 2 * len(calls) + _MOST_PENDING
        calls.append(weakref.ref(invocation))

    def drain(self) -> Iterator[Invocation]:
        """The newest first."""
        while self._calls:
            if (invocation := self._calls.pop()()) is not None:
                yield invocation


class Memory(PendingCalls):
    """What the views of one buffer share: the calls that have yet to read it, and whether the user can write to it."""

    exposed = False

    @staticmethod
    def foreign(exposed: bool = True) -> tuple[Memory]:
        memory = Memory()
        memory.exposed = exposed
        return (memory,)


class Destination:
    """Tells a reader which GPU its files went to, so that it can put later ones in pinned memory."""

    gpu: int | None = None


class Value:
    """A batch, computed or not. `gpu` is where it was asked to be; with no GPU, it is in host memory regardless."""

    __slots__ = ("__weakref__", "batch", "count", "destination", "entry", "gpu", "index", "memories", "source", "step")

    def __init__(
        self, batch: Batch | None, count: int, gpu: int | None, memories: tuple[Memory, ...] | None = None
    ) -> None:
        self.batch, self.count, self.gpu = batch, count, gpu
        self.memories = memories or (Memory(),)
        self.source: Invocation | None = None  # until it is computed
        self.index = 0  # among the outputs of its call
        self.step: object = None  # of a capturing loop, if it was made in one
        self.entry: Entry | None = None  # its call in that step
        self.destination: Destination | None = None

    @property
    def exposed(self) -> bool:
        memories = self.memories
        return memories[0].exposed if len(memories) == 1 else any(memory.exposed for memory in memories)

    def view(self, batch: Batch) -> Value:
        return Value(batch, len(batch), self.gpu, self.memories)

    def fill(self, batch: Batch) -> None:
        if self.batch is None:  # another thread may have been first
            self.batch, self.source = batch, None


class Invocation:
    """One call. It lives as long as one of its outputs is both wanted and not computed."""

    __slots__ = (
        "__weakref__",
        "count",
        "form",
        "gpu",
        "key",
        "match",
        "operands",
        "outputs",
        "ran",
        "ticket",
        "weight",
    )

    def __init__(
        self, form: Form, operands: list[Value], count: int, gpu: int | None, key: int = 0, ticket: Any = None
    ) -> None:
        self.form, self.operands, self.count, self.key, self.ticket = form, operands, count, key, ticket
        self.gpu = gpu  # the one that it, or a pending call behind it, needs
        self.outputs: list[weakref.ref[Value]] = []
        self.match: Match | None = None
        self.ran = False  # even if only inside a fused pass
        self.weight = 1

    def record(self, workers: Workers) -> list[Value]:
        """Gives the outputs. Operands that cannot join this call's graph are computed now."""
        output_gpu = None if self.form.device == "cpu" else self.gpu
        for operand in self.operands:
            if (source := operand.source) is not None:
                elsewhere = self.gpu != source.gpu and None not in (self.gpu, source.gpu)
                if elsewhere or source.count != self.count or self.weight + source.weight > _MOST_PENDING:
                    compute(operand, workers)
                else:
                    self.weight += source.weight
                    self.gpu = source.gpu if self.gpu is None else self.gpu
            if output_gpu is not None and operand.destination is not None:
                operand.destination.gpu = output_gpu
            for memory in operand.memories:
                memory.add(self)
        values = []
        for index in range(self.form.output_count):
            values.append(value := Value(None, self.count, output_gpu))
            value.source, value.index = self, index
            self.outputs.append(weakref.ref(value))
        return values

    def is_computed(self) -> bool:
        return all(value.batch is not None for output in self.outputs if (value := output()) is not None)

    def deliver(self, batches: Sequence[Batch | None]) -> None:
        self.ran = True
        for output, batch in zip(self.outputs, batches, strict=True):
            if batch is not None and (value := output()) is not None:
                value.fill(batch)


def compute(value: Value, workers: Workers) -> Batch:
    """If this fails, the value stays pending, so asking again raises again."""
    if (source := value.source) is not None:
        run(source, workers)
    assert value.batch is not None
    return value.batch


def run(target: Invocation, workers: Workers) -> None:
    """Computes a call's outputs, with the pending calls behind it."""
    with RIGHT_OF_WAY as has_waited:
        if not (has_waited and target.is_computed()):
            _run(target, workers)


def _run(target: Invocation, workers: Workers) -> None:
    if _was_run_ahead(target, claimed=False):
        return
    pending = _Pending()
    pending.add(target, claimed=target.match is not None)
    plan = plan_for_last(tuple(pending.structure))
    tickets: dict[Any, Any] = dict(zip(plan.given, pending.given, strict=True))
    keys = {}
    for node, invocation in zip(plan.nodes, pending.places, strict=True):
        tickets[node] = invocation.ticket
        if node.operator.is_random:
            keys[node] = invocation.key

    def queue_work(lane: Lane) -> list[Sequence[Batch | None]]:
        values = run_nodes(plan.graph, lane, np.arange(target.count), tickets, keys)
        outputs = hand_over(plan.graph, lane, values)
        return [*_by_products(plan, lane, values), outputs]

    for invocation, batches in zip(pending.places, workers.run(target.gpu, queue_work), strict=True):
        invocation.deliver(batches)


class _Pending:
    """The graph behind a call, as a structure and the batches that it starts from."""

    def __init__(self) -> None:
        self.places: dict[Invocation, int] = {}
        self.structure: list[tuple[Form, tuple[Operand, ...]]] = []
        self.given: list[Batch] = []

    def add(self, invocation: Invocation, claimed: bool) -> None:
        """`claimed` says that a capturing loop has noted the need for this call, or for one that follows it."""
        operands = tuple([self._operand(value, claimed) for value in invocation.operands])
        self.places[invocation] = len(self.structure)
        self.structure.append((invocation.form, operands))

    def _operand(self, value: Value, claimed: bool) -> Operand:
        source = value.source
        if source is None or _was_run_ahead(source, claimed):
            assert value.batch is not None
            self.given.append(value.batch)
            return len(self.given) - 1
        if source not in self.places:
            self.add(source, claimed or source.match is not None)
        return self.places[source], value.index


def _was_run_ahead(invocation: Invocation, claimed: bool) -> bool:
    batches = invocation.match.take(note_need=not claimed) if invocation.match is not None else None
    if batches is not None:
        invocation.deliver(batches)
    return batches is not None


def _by_products(plan: GraphPlan, lane: Lane, values: dict[Edge, Any]) -> list[list[Batch | None]]:
    """What the other calls computed along the way, where it can be kept without a copy."""

    def keep(edge: Edge) -> Batch | None:
        batch = values.get(edge)
        if not (isinstance(batch, Batch) and len(batch.owners) == 1 and lane.owns(batch)):
            return None
        if not batch.is_contiguous:  # its samples may be one and the same
            return None
        lane.disown(batch)
        return batch

    return [[keep(Edge(node, index)) for index in range(node.operator.output_count)] for node in plan.nodes[:-1]]

"""Learns what a loop's body computes from a reader's batches, so that it can be computed ahead.

Operators are pure, so a call is known by its form, its operands and its random key. A batch that was computed ahead is
used only by a call that agrees in all three. Any other call runs as it would have, so capturing changes no result.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from stoker._data.batch import Batch
from stoker._device.export import host_copy
from stoker._engine.plans import Form
from stoker._engine.recording import Invocation, Value
from stoker._graph.graph import derive_key

_MOST_ENTRIES = 1024
_COMPARED_BY_CONTENT_BELOW = 1 << 14  # bytes
_MOST_PATIENCE = 256  # steps
_KEYS_IN_BLOCK = 16


@lru_cache(maxsize=64)
def _keys_in(seed: int, block: int) -> list[int]:
    """Several at a time, since the first costs many times what the others do when the processor's caches are cold."""
    return [derive_key("dynamic", seed, block * _KEYS_IN_BLOCK + offset) for offset in range(_KEYS_IN_BLOCK)]


class KeyStream:
    """A random key for each call in turn."""

    def __init__(self, seed: int, position: int = 0) -> None:
        self.seed, self.position = seed, position

    def key_at(self, position: int) -> int:
        return _keys_in(self.seed, position // _KEYS_IN_BLOCK)[position % _KEYS_IN_BLOCK]

    def draw(self) -> int:
        self.position = following = self.position + 1
        return self.key_at(following - 1)


class Draw(NamedTuple):
    """Which key of a step a call takes."""

    stream: KeyStream
    offset: int
    stride: int | None  # the keys that a whole step takes, once that is known

    def predict(self, steps_ahead: int) -> int:
        """Call it between steps."""
        return self.stream.key_at(self.stream.position + steps_ahead * (self.stride or 0) + self.offset)


@dataclass(eq=False, slots=True)
class Entry:
    """A call, as it recurs from step to step. An operand is another entry's output, or a constant."""

    form: Form
    operands: list[tuple[Entry, int] | Batch] = field(default_factory=list)
    draw: Draw | None = None
    first_step: int = 0
    last_step: int = 0


class Ahead(NamedTuple):
    """What was computed for a step before it began, and with which keys."""

    results: dict[Entry, list[Batch]]
    keys: dict[Entry, int]


@dataclass(eq=False, slots=True)
class Match:
    """Ties a call in one step to its entry."""

    entry: Entry
    step: _Step
    as_predicted: bool = True  # it, and the calls behind it, drew the keys that were predicted
    results: list[Batch] | None = None

    @property
    def is_steady(self) -> bool:
        return self.entry.first_step < self.step.number

    def take(self, note_need: bool) -> list[Batch] | None:
        if note_need and self.is_steady:
            self.step.needed.add(self.entry)
        results, self.results = self.results, None
        return results


class _Step(NamedTuple):
    number: int
    needed: set[Entry]  # shared by all steps, since a loop may use a batch a step late


class Capture:
    def __init__(self, source: Form, batch_size: int) -> None:
        self.source, self.batch_size = Entry(source), batch_size
        self.wanted: frozenset[Entry] = frozenset()  # the calls to run ahead
        self.gpu: int | None = None
        self._entries: dict[Hashable, Entry] = {}
        self._kept: set[Entry] = set()
        self._step = _Step(0, set())
        self._ahead: Ahead | None = None  # None between steps
        self._starts: dict[KeyStream, tuple[int, int]] = {}
        self._strides: dict[KeyStream, int] = {}
        self._streams_used: set[KeyStream] = set()
        self._candidate = self.wanted
        self._repeats, self._patience = 0, 1

    def begin_step(self, outputs: list[Value], ahead: Ahead) -> None:
        self._step, self._ahead = _Step(self._step.number + 1, self._step.needed), ahead
        self._starts = {stream: (stream.seed, stream.position) for stream in self._strides}
        match = Match(self.source, self._step)
        for index, value in enumerate(outputs):
            value.match, value.index = match, index

    def end_step(self) -> None:
        if self._ahead is None:
            return
        self._ahead = None
        self._strides = {stream: stream.position - self._starts[stream][1] for stream in self._streams_used}
        self._streams_used = set()
        if self._step.needed != self.wanted or self._candidate != self.wanted:
            self._reconsider(frozenset(self._step.needed))
        self._step.needed.clear()
        number, kept = self._step.number, self._kept
        if not kept.issuperset(self._entries.values()):
            self._entries = {
                name: entry for name, entry in self._entries.items() if entry.last_step == number or entry in kept
            }

    def observe(self, invocation: Invocation, outputs: list[Value], stream: KeyStream | None) -> None:
        """Notes a call that has just been recorded, and hands it its results if they are there."""
        ahead = self._ahead
        if ahead is None or invocation.count != self.batch_size or invocation.form.operator.is_stateful:
            return
        if self.gpu is None:
            self.gpu = invocation.gpu
        elif invocation.gpu not in (None, self.gpu):
            return
        draw = self._draw(stream) if stream else None
        step, as_predicted = self._step, True
        names: list[Hashable] = []
        for operand in invocation.operands:
            if (match := operand.match) is not None and match.step is step:
                names.append((match.entry, operand.index))
                as_predicted &= match.as_predicted
            else:
                names.append(_constant_name(operand))
        if None in names or (stream and draw is None):
            return
        name = (invocation.form, draw, *names)
        if (entry := self._entries.get(name)) is None:
            if len(self._entries) >= _MOST_ENTRIES:
                return
            operands = list(map(self._operand, invocation.operands))
            entry = self._entries[name] = Entry(invocation.form, operands, draw, step.number)
        entry.last_step = step.number
        as_predicted &= draw is None or ahead.keys.get(entry) == invocation.key
        results = ahead.results.pop(entry, None) if as_predicted else None
        invocation.match = match = Match(entry, step, as_predicted, results)
        for value in outputs:
            # Without the results, so that a value that is kept does not keep its siblings' memory.
            value.match = match if results is None else Match(entry, step, as_predicted)

    def entries_to_run(self) -> list[Entry]:
        """The source, then the wanted entries and those behind them, each after its operands."""
        order = {self.source: None}

        def visit(entry: Entry) -> None:
            # Not recursive, since a body may chain more calls than the stack has room for.
            stack = [entry]
            while stack:
                behind = [o[0] for o in stack[-1].operands if isinstance(o, tuple) and o[0] not in order]
                if behind:
                    stack += behind
                else:
                    order[stack.pop()] = None

        for entry in self.wanted:
            visit(entry)
        return list(order)

    def _reconsider(self, needed: frozenset[Entry]) -> None:
        """Each change restarts the prefetching, so a body that keeps changing is followed ever more slowly."""
        self._repeats = self._repeats + 1 if needed == self._candidate else 1
        self._candidate = needed
        if needed != self.wanted and self._repeats >= self._patience:
            self.wanted, self._patience = needed, min(2 * self._patience, _MOST_PATIENCE)
            self._kept = set(self.entries_to_run())

    def _draw(self, stream: KeyStream) -> Draw | None:
        self._streams_used.add(stream)
        seed, start = self._starts.setdefault(stream, (stream.seed, stream.position - 1))
        return Draw(stream, stream.position - 1 - start, self._strides.get(stream)) if seed == stream.seed else None

    def _operand(self, value: Value) -> tuple[Entry, int] | Batch:
        if value.match is not None and value.match.step is self._step:
            return value.match.entry, value.index
        assert value.batch is not None
        # A large one that is exposed later is copied at each call from then on, and so stops matching.
        return host_copy(value.batch) if _is_small(value.batch) else value.batch


def _constant_name(value: Value) -> Hashable | None:
    batch = value.batch
    if batch is None or not _is_small(batch):
        return None if batch is None else value
    content = b"".join([batch.sample(index).tobytes() for index in range(len(batch))])
    return batch.dtype, batch.layout, len(batch), batch.shapes.tobytes(), content


def _is_small(batch: Batch) -> bool:
    return batch.gpu is None and int(batch.sample_bytes.sum()) < _COMPARED_BY_CONTENT_BELOW

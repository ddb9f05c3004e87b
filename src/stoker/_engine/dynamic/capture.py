"""Learns what a loop's body computes from a reader's batches, so that it can be computed ahead.

Operators are pure, so a call is known by its form, its operands and its random key. A batch that was computed ahead is
used only by a call that agrees in all three. Any other call runs as it would have, so capturing changes no result.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from stoker._data.batch import Batch
from stoker._device.export import host_copy
from stoker._engine.dynamic.plans import Form
from stoker._engine.dynamic.recording import Invocation, Value
from stoker._graph.graph import derive_key

_MOST_ENTRIES = 1024
_COMPARED_BY_CONTENT_BELOW = 1 << 14  # bytes
_MOST_REPEATS_NEEDED = 256  # steps
_KEYS_IN_BLOCK = 16

_Name = tuple[Any, ...]
"""A call's form; its draw, or (); and for each operand, a constant's name, or an entry and then an output's number.

None stands for a part that cannot be known ahead.
"""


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
    first_step: object = None
    last_step: object = None


class Ahead(NamedTuple):
    """What was computed for a step before it began, and with which keys."""

    results: dict[Entry, list[Batch]]
    keys: dict[Entry, int]


@dataclass(eq=False, slots=True)
class Match:
    """Ties a call to the entry of an earlier step."""

    entry: Entry
    needed: set[Entry]  # shared by all steps, since a loop may use a batch a step late
    results: list[Batch] | None

    def take(self, note_need: bool) -> list[Batch] | None:
        if note_need:
            self.needed.add(self.entry)
        results, self.results = self.results, None
        return results


class Capture:
    def __init__(self, source: Form, batch_size: int) -> None:
        self.source, self.batch_size = Entry(source), batch_size
        self.wanted: frozenset[Entry] = frozenset()  # the calls to run ahead
        self.gpu: int | None = None
        self._entries: dict[_Name, Entry] = {}
        self._kept: set[Entry] = set()
        self._needed: set[Entry] = set()
        self._step = object()  # stands for the present one
        self._ahead: Ahead | None = None  # None between steps
        self._spoiled: set[Entry] = set()  # those in this step that took, or follow, a key other than the predicted one
        self._starts: dict[KeyStream, tuple[int, int]] = {}  # the seeds and positions that the step began with
        self._strides: dict[KeyStream, int] = {}
        self._streams_used: set[KeyStream] = set()
        self._candidate = self.wanted
        self._repeats, self._repeats_needed = 0, 1

    def begin_step(self, outputs: list[Value], ahead: Ahead) -> None:
        self._step, self._ahead, self._spoiled = object(), ahead, set()
        self._starts = {stream: (stream.seed, stream.position) for stream in self._strides}
        for index, value in enumerate(outputs):
            value.step, value.entry, value.index = self._step, self.source, index

    def end_step(self) -> None:
        if self._ahead is None:
            return
        self._ahead = None
        self._strides = {stream: stream.position - self._starts[stream][1] for stream in self._streams_used}
        self._streams_used = set()
        if self._needed != self.wanted or self._candidate != self.wanted:
            self._reconsider(frozenset(self._needed))
        self._needed.clear()
        step, kept = self._step, self._kept
        if not kept.issuperset(self._entries.values()):
            self._entries = {
                name: entry for name, entry in self._entries.items() if entry.last_step is step or entry in kept
            }

    def observe(self, invocation: Invocation, outputs: list[Value], stream: KeyStream | None) -> None:
        """Notes a call that has just been recorded, and hands it its results if they are there."""
        ahead, step, spoiled = self._ahead, self._step, self._spoiled
        if ahead is None or invocation.count != self.batch_size:
            return
        if invocation.gpu != self.gpu and invocation.gpu is not None:
            if self.gpu is not None:
                return
            self.gpu = invocation.gpu
        name: _Name = (invocation.form, self._draw(stream) if stream else ())
        for operand in invocation.operands:
            name += (operand.entry, operand.index) if operand.step is step else (_constant_name(operand),)
        if (entry := self._entries.get(name) or self._add_entry(name, invocation, step)) is None:
            return
        entry.last_step = step
        is_mispredicted = stream and ahead.keys.get(entry, invocation.key) != invocation.key
        if is_mispredicted or (spoiled and not spoiled.isdisjoint(name)):
            spoiled.add(entry)
            ahead.results.pop(entry, None)
        if entry.first_step is not step:
            invocation.match = Match(entry, self._needed, ahead.results.pop(entry, None))
        for value in outputs:
            value.step, value.entry = step, entry

    def entries_to_run(self) -> list[Entry]:
        """The source, then the wanted entries and those behind them, each after its operands."""
        order = {self.source: None}
        for wanted in self.wanted:
            stack = [wanted]  # no recursion, since a body may chain more calls than Python's stack has room for
            while stack:
                behind = [o[0] for o in stack[-1].operands if isinstance(o, tuple) and o[0] not in order]
                if behind:
                    stack += behind
                else:
                    order[stack.pop()] = None
        return list(order)

    def _add_entry(self, name: _Name, invocation: Invocation, step: object) -> Entry | None:
        if None in name or invocation.form.operator.is_stateful or len(self._entries) >= _MOST_ENTRIES:
            return None
        operands = [_operand_for(value, step) for value in invocation.operands]
        entry = self._entries[name] = Entry(invocation.form, operands, Draw(*name[1]) if name[1] else None, step)
        return entry

    def _reconsider(self, needed: frozenset[Entry]) -> None:
        """Each change restarts the prefetching, so a body that keeps changing is followed ever more slowly."""
        self._repeats = self._repeats + 1 if needed == self._candidate else 1
        self._candidate = needed
        if needed != self.wanted and self._repeats >= self._repeats_needed:
            self.wanted, self._repeats_needed = needed, min(2 * self._repeats_needed, _MOST_REPEATS_NEEDED)
            self._kept = set(self.entries_to_run())

    def _draw(self, stream: KeyStream) -> tuple[KeyStream, int, int | None] | None:
        """The fields of a Draw; or None if the stream has been reseeded in this step."""
        self._streams_used.add(stream)
        seed, start = self._starts.setdefault(stream, (stream.seed, stream.position - 1))
        return (stream, stream.position - 1 - start, self._strides.get(stream)) if seed == stream.seed else None


def _operand_for(value: Value, step: object) -> tuple[Entry, int] | Batch:
    if value.entry is not None and value.step is step:
        return value.entry, value.index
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

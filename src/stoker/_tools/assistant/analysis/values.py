"""What is known about a value, and about a program at one point."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import reduce
from typing import Any, NamedTuple

import libcst as cst
from libcst.metadata import Scope

_MOST_OPTIONS = 3


class Kind(Enum):
    UNKNOWN = auto()
    PLAIN = auto()  # a number, a string or an array
    SEQUENCE = auto()  # a tuple or a list, of `items`
    STREAM = auto()  # an iterable, each of whose members is `items[0]`
    OUTPUTS = auto()  # of an operator or a reader that may have several; the last of `items` repeats
    TENSOR = auto()
    BATCH = auto()
    DATA = auto()  # a tensor or a batch
    SAMPLES = auto()  # batch.tensors
    SLICER = auto()  # batch.slice
    NODE = auto()
    PIPELINE = auto()
    READER = auto()
    CHECKPOINT = auto()
    EXPORTED = auto()  # what .torch() gives
    GPU_MODEL = auto()  # anything else that was sent to a GPU
    FUNCTION = auto()  # defined in the file, by `source`; a method's object is `items[0]`
    CLASS = auto()
    INSTANCE = auto()


DYNAMIC_DATA = (Kind.TENSOR, Kind.BATCH, Kind.DATA, Kind.SAMPLES)
Variable = tuple[Scope | None, str]
Context = tuple[cst.CSTNode, ...]
"""The loops, conditions and calls that lead to a point, outermost first."""


class Identity(NamedTuple):
    made_by: cst.CSTNode
    context: Context


@dataclass(frozen=True)
class KnownValue:
    kind: Kind = Kind.UNKNOWN
    options: frozenset[Any] = frozenset()  # the constants that it may be, if they are few
    items: tuple[KnownValue, ...] = ()
    identity: Identity | None = None  # of a reader, a checkpoint or an instance
    source: cst.CSTNode | None = None  # the operator call, the definition, or the call of next_epoch
    shape: tuple[int, ...] | None = None  # of an array
    is_counter: bool = False  # a range of more than one number
    batch_size: int | None = None
    device: str | None = None
    ragged: str | None = None  # why its samples differ in shape
    single_draw: cst.CSTNode | None = None  # the random call with no batch size that it comes from
    host_copy: cst.CSTNode | None = None  # the .cpu() that it comes from
    picked: cst.CSTNode | None = None  # the .tensors[...] that took it from a batch of random vectors
    changes_in: frozenset[cst.CSTNode] = frozenset()  # loops in whose rounds it is surely different
    depends_on: frozenset[cst.CSTNode] = frozenset()  # loops in whose rounds it may be

    @property
    def is_constant(self) -> bool:
        return len(self.options) == 1

    @property
    def constant(self) -> Any:
        return next(iter(self.options)) if self.is_constant else None

    @property
    def is_none(self) -> bool:
        return self.options == {None}

    @property
    def integer(self) -> int | None:
        return self.constant if type(self.constant) is int else None

    def but(self, **changes: Any) -> KnownValue:
        return replace(self, **changes)


UNKNOWN, PLAIN = KnownValue(), KnownValue(Kind.PLAIN)
_FIELDS = fields(KnownValue)


def constant(value: Any) -> KnownValue:
    return KnownValue(Kind.PLAIN, frozenset([value]), shape=() if isinstance(value, int | float) else None)


def join(first: KnownValue, second: KnownValue) -> KnownValue:
    """What holds of both."""
    if first is second or first == second:
        return first
    loops: dict[str, Any] = {
        "changes_in": first.changes_in | second.changes_in,
        "depends_on": first.depends_on | second.depends_on,
    }
    if first.kind is not second.kind:
        for one, other in ((first, second), (second, first)):
            if one.is_none and other.kind in (Kind.READER, Kind.BATCH, Kind.CHECKPOINT):  # None cannot be used as one
                return other.but(**loops)
        return KnownValue(Kind.DATA if {first.kind, second.kind} <= set(DYNAMIC_DATA) else Kind.UNKNOWN).but(**loops)
    shared = {one.name: value for one in _FIELDS if (value := getattr(first, one.name)) == getattr(second, one.name)}
    if first.options and second.options and len(first.options | second.options) <= _MOST_OPTIONS:
        shared["options"] = first.options | second.options
    if len(first.items) != len(second.items):
        return UNKNOWN.but(**loops)
    return KnownValue(**shared).but(**loops, items=tuple(map(join, first.items, second.items)))


def join_all(values: Iterable[KnownValue]) -> KnownValue:
    return reduce(join, list(values) or [UNKNOWN])


@dataclass
class FlowState:
    variables: dict[Variable, KnownValue] = field(default_factory=dict)
    facts: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """What has happened to readers and checkpoints on every way to this point."""
    is_reached: bool = True

    def copy(self) -> FlowState:
        return FlowState(dict(self.variables), dict(self.facts), self.is_reached)


def merge(states: Iterable[FlowState]) -> FlowState:
    first, *others = [state for state in states if state.is_reached] or [FlowState(is_reached=False)]
    merged = first.copy()
    for other in others:
        for key, value in other.variables.items():
            merged.variables[key] = join(merged.variables.get(key, value), value)
        merged.facts = {key: fact for key, fact in merged.facts.items() if (key, fact) in other.facts.items()}
    return merged


@dataclass
class Arguments:
    positional: list[KnownValue]
    named: dict[str, KnownValue]
    is_open: bool = False  # * or ** gives more

    def get(self, name: str, position: int | None = None) -> KnownValue | None:
        """None if it is surely left out or None."""
        if position is not None and position < len(self.positional):
            value = self.positional[position]
        else:
            value = self.named.get(name, UNKNOWN if self.is_open else constant(None))
        return None if value.is_none else value

    def all(self) -> list[KnownValue]:
        return [*self.positional, *self.named.values()]

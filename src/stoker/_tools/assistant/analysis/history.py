"""What happens to readers and checkpoints, in the order that it happens."""

from typing import NamedTuple

import libcst as cst

from stoker._tools.assistant.analysis import declarations, library
from stoker._tools.assistant.analysis.values import UNKNOWN, Arguments, Context, FlowState, Identity, Kind, KnownValue
from stoker._tools.assistant.names import Names


class EpochStart(NamedTuple):
    call: cst.Call
    reader: Identity
    context: Context
    size: int | None
    earlier_size: int | None


class Restore(NamedTuple):
    call: cst.Call
    reader: Identity
    has_begun: bool


class ReaderHistory:
    def __init__(self, names: Names) -> None:
        self._names = names
        self.epochs: list[EpochStart] = []
        self.restores: list[Restore] = []
        self.repeats = 0
        """Above 0 while a loop is gone through again. Only first rounds count, as `if first: restore()` is correct."""

    def make(self, kind: Kind, identity: Identity, state: FlowState) -> KnownValue:
        state.facts = {key: fact for key, fact in state.facts.items() if identity not in key}
        return KnownValue(kind, identity=identity)

    def make_reader(self, identity: Identity, arguments: Arguments, state: FlowState) -> KnownValue:
        size = arguments.get("batch_size") or arguments.get("max_batch_size", 0)
        return self.make(Kind.READER, identity, state).but(items=(size,) if size else ())

    def begin(self, reader: Identity | None, state: FlowState) -> None:
        if reader:
            state.facts["begun", reader] = True

    def item(self, reader: KnownValue, size: KnownValue | None, is_call: bool = False) -> KnownValue:
        made_by = reader.identity.made_by if reader.identity else None
        function = made_by.func if isinstance(made_by, cst.Call) else None
        found = declarations.find(self._names.resolve(function)) if function else None
        if size is None and reader.items:  # the constructor's, unless that too is unknown
            if reader.items[0].integer is None:
                return UNKNOWN
            size = reader.items[0]
        return library.reader_item(found, size, is_call)

    def next_epoch(
        self, reader: KnownValue, arguments: Arguments, call: cst.Call, context: Context, state: FlowState
    ) -> KnownValue:
        size = arguments.get("batch_size", 0)
        if reader.identity and not self.repeats:
            number = size.integer if size else None
            self.epochs.append(
                EpochStart(call, reader.identity, context, number, state.facts.get(("size", reader.identity)))
            )
            state.facts["size", reader.identity] = number
        item = UNKNOWN if arguments.is_open and "batch_size" not in arguments.named else self.item(reader, size)
        return KnownValue(Kind.STREAM, items=(item,), identity=reader.identity, source=call)

    def method(self, owner: KnownValue, method: str, arguments: Arguments, call: cst.Call, state: FlowState) -> None:
        """Notes a call on a reader or a checkpoint."""
        readers = []
        if owner.kind is Kind.READER:
            readers = [owner.identity] * (method == "set_state")
        elif method in ("load", "deserialize"):
            state.facts["loaded", owner.identity] = True
        elif method == "collect":
            state.facts.pop(("loaded", owner.identity), None)
        elif method == "clear" and owner.identity:
            self.make(Kind.CHECKPOINT, owner.identity, state)
        elif method == "restore":
            readers = [fact for key, fact in state.facts.items() if key == ("member", owner.identity, fact)]
        elif method == "register" and (member := arguments.get("op", 0)) and member.kind is Kind.READER:
            is_new = ("member", owner.identity, member.identity) not in state.facts
            state.facts["member", owner.identity, member.identity] = member.identity
            readers = [member.identity] * (is_new and ("loaded", owner.identity) in state.facts)
        if owner.identity and not self.repeats:
            self.restores += [Restore(call, one, ("begun", one) in state.facts) for one in readers if one]

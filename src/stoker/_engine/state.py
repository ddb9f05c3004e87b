"""State that an operator's body changes, kept batch by batch so that a checkpoint ignores what was prefetched."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, ClassVar

from stoker._engine.values import decode, encode
from stoker._graph.node import Node
from stoker._graph.operator import Operator

State = dict[str, Any]


class Revision:
    """The state after one batch. It is made when the batch is scheduled, before the body has run.

    If the batch fails, or no sample of it reaches the operator, the state stays as the batch before left it.
    """

    def __init__(self, before: Revision | State) -> None:
        self._before = before
        self._after: State | None = None

    def read(self) -> State:
        found: Revision | State = self
        while isinstance(found, Revision):
            found = found._before if found._after is None else found._after
        return found

    def write(self, before: State, after: State) -> None:
        """When a batch is computed again without its bad samples, the next may have gone on, so the first stands."""
        if self._after is None or self._before is not before:
            self._before, self._after = before, after


class Edit:
    """A batch's ticket."""

    def __init__(self, previous: Revision, own: Revision) -> None:
        self._previous, self._own = previous, own

    @contextmanager
    def open(self, turn: AbstractContextManager[None] | None) -> Iterator[State]:
        with turn or nullcontext():
            before = self._previous.read()
            state = copy.deepcopy(before)
            yield state
            self._own.write(before, state)


class History:
    """The state that all calls of an operator share in dynamic mode."""

    def __init__(self, state: State) -> None:
        self.latest = Revision(state)

    def advance(self) -> Edit:
        previous, self.latest = self.latest, Revision(self.latest)
        return Edit(previous, self.latest)


def encode_state(state: State) -> Any:
    try:
        return encode(state)
    except TypeError as error:
        raise TypeError(
            f"its state cannot be saved: {error}. Keep to numbers, strings, arrays, lists, tuples and dictionaries."
        ) from None


class KeepsState(Operator):
    """Each call in a pipeline has a history of its own, unless the class has one."""

    is_stateful = takes_turns = True
    initial_state: ClassVar[State]
    shared_history: ClassVar[History | None] = None

    def __init__(self, constants: Mapping[str, Any], per_sample: Any = ()) -> None:
        super().__init__(constants, per_sample)
        if self.shared_history:
            self.preserve = True  # dynamic mode then runs it at once, and so in the order of the calls


class StateTrack:
    """Such an operator's part of a feed."""

    def __init__(self, node: Node) -> None:
        assert isinstance(node.operator, KeepsState)
        self.node, self.first = node, Revision(node.operator.initial_state)

    def take(self, cursor: Revision, count: int) -> tuple[Edit, Revision]:
        own = Revision(cursor)
        return Edit(cursor, own), own

    def save(self, cursor: Revision) -> Any:
        return encode_state(cursor.read())

    def load(self, saved: Any) -> Revision:
        return Revision(decode(saved))


def track_states(nodes: Sequence[Node]) -> list[StateTrack]:
    return [StateTrack(node) for node in nodes if isinstance(node.operator, KeepsState)]

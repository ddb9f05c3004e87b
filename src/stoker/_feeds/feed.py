"""The contract of a feed: the next batch's samples are a function of a small state.

Asking twice with one state gives the same step twice. So the prefetcher may run ahead, be interrupted, or drop what it
has prepared, and nothing has to be undone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from stoker._graph.node import Node

Tickets = Mapping[Node, Any]
"""What each stateful operator needs to compute one batch: for a reader, the indices of its samples."""


class State(NamedTuple):
    """A point between two batches. Nothing in it ever changes, so keeping one costs nothing."""

    batches: int
    cursors: Mapping[Node, Any]

    def moved(self, cursors: Mapping[Node, Any], batches: int = 0) -> "State":
        return State(self.batches + batches, {**self.cursors, **cursors})


@dataclass(slots=True)
class Step:
    """One batch's samples, or with `ends_epoch` the mark between two epochs."""

    state: State  # after it
    tickets: Tickets = field(default_factory=dict)
    positions: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # the counters of random draws
    padding: np.ndarray | None = None  # True for a sample that only keeps the ranks in step
    keys: dict[Node, int] | None = None  # replace some of the graph's random keys
    error: Exception | None = None  # the batch takes its samples, and only raises this
    ends_epoch: bool = False


class Track(Protocol):
    """One stateful operator's part of a feed. Its cursor is its part of the state."""

    node: Node

    @property
    def first(self) -> Any: ...

    def save(self, cursor: Any) -> Any:
        """The cursor as JSON, with what is needed to tell that it belongs here."""

    def load(self, saved: Any) -> Any: ...


class Follower(Track, Protocol):
    """A track that gives as many samples as it is asked for."""

    def take(self, cursor: Any, count: int) -> tuple[Any, Any]:
        """The ticket, and the cursor after it."""


class Feed:
    """A feed may wrap another. All the operators that it serves get their samples in one step."""

    first: State
    tracks: Mapping[Node, Track]
    runs_past_epochs = False  # the next epoch may be prefetched before the caller starts it

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        """The step that follows `state`. One that is not needed yet may be put off, by giving None."""
        raise NotImplementedError

    def release(self) -> None:
        """The last step is safely queued, so whatever was kept in order to give it again can go."""

    def start_of(self, epoch: int, state: State) -> State:
        """Where an epoch begins, for a consumer that is at `state`."""
        raise NotImplementedError

    def stand_ins(self, tickets: Tickets, attempt: int) -> Tickets | None:
        """Tickets for other samples, to replace a batch of bad ones; or None if there are none. Any thread may ask."""
        return None

    def samples_in_reach(self, seen: int) -> int:
        """The number of samples that a fractional `max_errors` is a share of, once `seen` have been read."""
        return max(seen, 100)  # or one early error would be too large a share

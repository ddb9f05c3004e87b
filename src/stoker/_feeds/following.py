"""Joins operators that give any number of samples to a feed that says how many."""

from collections.abc import Sequence

import numpy as np

from stoker._feeds.feed import Feed, Follower, State, Step, Tickets
from stoker._feeds.indexed import Indexed
from stoker._graph.node import Node


class FullBatches(Feed):
    """Never ends, and has no samples of its own."""

    def __init__(self, batch_size: int) -> None:
        self.batch_size, self.first, self.tracks = batch_size, State(0, {}), {}

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        return Step(State(state.batches + 1, state.cursors), {}, self.positions(state, self.batch_size))

    def positions(self, state: State, count: int) -> np.ndarray:
        """A short batch leaves a gap, as the random streams of stored checkpoints do."""
        first = state.batches * self.batch_size
        return np.arange(first, first + count)

    def stand_ins(self, tickets: Tickets, attempt: int) -> Tickets | None:
        return tickets


class Followed(Feed):
    """Adds the tickets of readers, and of operators with state, to each of its parent's steps."""

    def __init__(
        self, parent: Feed, followers: Sequence[Follower], batch_size: int, keys: dict[Node, int] | None = None
    ) -> None:
        """`keys` replace the graph's random keys."""
        self._parent, self._followers, self._batch_size, self._keys = parent, followers, batch_size, keys
        self.readers = [follower for follower in followers if isinstance(follower, Indexed)]
        self.first = parent.first.moved({follower.node: follower.first for follower in followers})
        self.tracks = {**parent.tracks, **{follower.node: follower for follower in followers}}
        self.runs_past_epochs = parent.runs_past_epochs

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        for reader in () if is_needed else self.readers:
            if not reader.is_ready(state.cursors[reader.node], self._batch_size):
                return None
        step = self._parent.next(state, is_needed)
        if step is None or step.ends_epoch:
            return step
        tickets, cursors = dict(step.tickets), {}
        for follower in self._followers:
            node = follower.node
            try:
                tickets[node], cursors[node] = follower.take(state.cursors[node], len(step.positions))
            except Exception as error:
                raise node.site.blame(error)  # noqa: B904 - blame sets the cause
        step.tickets, step.state, step.keys = tickets, step.state.moved(cursors), self._keys
        return step

    def release(self) -> None:
        self._parent.release()

    def start_of(self, epoch: int, state: State) -> State:
        return self._parent.start_of(epoch, state)

    def stand_ins(self, tickets: Tickets, attempt: int) -> Tickets | None:
        if (others := self._parent.stand_ins(tickets, attempt)) is None:
            return None
        return {**others, **{each.node: each.order().stand_ins(tickets[each.node], attempt) for each in self.readers}}

    def samples_in_reach(self, seen: int) -> int:
        if not self.readers:
            return self._parent.samples_in_reach(seen)
        order = self.readers[0].order()
        stays = order.stick_to_shard and order.shuffle != "across shards"
        return min(max(seen, order.largest_shard), order.largest_shard if stays else order.size)

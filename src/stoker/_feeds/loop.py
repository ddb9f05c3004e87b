"""The feed of a reader in dynamic mode: full batches, counted into the epochs of the user's loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._feeds.feed import Feed, State, Step, Tickets
from stoker._feeds.indexed import Indexed
from stoker._feeds.order import Cursor
from stoker._graph.node import Node


class LoopCursor(NamedTuple):
    """A last batch may run on into the data set's next epoch, so the loop's epochs are counted apart."""

    reader: Cursor
    epoch: int = 0
    taken: int = 0  # samples, in that epoch

    def at_next_epoch(self) -> "LoopCursor":
        """For a loop that was left early."""
        key, epoch, offset = self.reader
        return LoopCursor(Cursor(key, epoch + bool(offset)), epoch + bool(offset))


class LoopFeed(Feed):
    """`node` stands for the reader in the graph that runs ahead, and `keys` predicts its draws for a batch's number."""

    def __init__(
        self,
        reader: Indexed,
        batch_size: int,
        node: Node,
        constants: Tickets,
        keys: Callable[[int], dict[Node, int]],
    ) -> None:
        self._reader, self._node, self._constants, self._keys = reader, node, constants, keys
        self._positions = np.arange(batch_size)  # every call has a key of its own

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        reader, count = self._reader, len(self._positions)
        cursor, epoch, taken = state.cursors[reader.node]
        if not (is_needed or reader.is_ready(cursor, count)):
            return None
        try:
            indices, cursor = reader.take(cursor, count)
        except Exception as error:
            raise reader.node.site.blame(error)  # noqa: B904 - blame sets the cause
        is_last = taken + count >= reader.order().epoch_length(epoch)
        following = LoopCursor(cursor, epoch + 1) if is_last else LoopCursor(cursor, epoch, taken + count)
        tickets = {**self._constants, self._node: indices}
        after = State(state.batches + 1, {reader.node: following})
        return Step(after, tickets, self._positions, keys=self._keys(state.batches))

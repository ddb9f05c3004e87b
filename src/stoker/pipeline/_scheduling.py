"""DALI's way to ask for batches, over a prefetcher: `run`, or `schedule_run` and then `share_outputs`."""

from collections.abc import Callable
from typing import TypeVar

from stoker._engine.iteration import Iteration
from stoker._engine.prefetcher import Prefetcher
from stoker._feeds.feed import State

T = TypeVar("T")


class Schedule:
    """Where the user's code could tell (`is_paced`), a batch starts only when DALI would start it.

    Otherwise every lane is kept busy, and requests only keep the count that `schedule_run` and `empty` speak of.
    """

    def __init__(self, prefetcher: Prefetcher, depth: int, is_paced: bool) -> None:
        self.prefetcher, self.depth, self._is_paced = prefetcher, depth, is_paced
        self._executor = prefetcher.executor
        self._asked_up_to = prefetcher.state.batches  # a batch's number, so that taking one need not change it
        self._epoch_is_new = True

    @property
    def requested(self) -> int:
        """Batches asked for, and not yet taken."""
        with self._executor.caller:
            return self._requested_after(self.prefetcher.state.batches)

    def request(self, count: int | None = None) -> None:
        """By default one batch; or at an epoch's start, `depth` of them."""
        with self._executor.caller:
            self._ask_for(self.requested + (count or (self.depth if self._epoch_is_new else 1)))
            self.prefetcher.fill(self._ahead())

    def top_up(self) -> None:
        with self._executor.caller:
            self.prefetcher.fill(self._ask_for_depth())

    def peek(self) -> Iteration:
        """The next batch, as `run` waits for it."""
        with self._executor.caller:
            return self.prefetcher.peek(self._ask_for_depth(), refills=not self._is_paced)

    def peek_requested(self) -> Iteration:
        with self._executor.caller:
            self._executor.check_open()
            if not self.requested:
                raise StopIteration
            return self.prefetcher.peek(self._ahead(), refills=not self._is_paced)

    def take_requested(self, convert: Callable[[Iteration], T]) -> T:
        return self.prefetcher.take(self.peek_requested, convert)

    def reset(self) -> None:
        """Does nothing until a source has ended. Batches that are on their way are still delivered."""
        with self._executor.caller:
            if (queued := self.prefetcher.queued()) and queued[-1].step.ends_epoch:
                self._ask_for(self.requested)
                self._epoch_is_new = True
                self.prefetcher.commit(queued[-1])

    def seek(self, state: State) -> None:
        with self._executor.caller:
            self.prefetcher.seek(state)
            self._asked_up_to = state.batches

    def _ask_for(self, count: int) -> None:
        self._asked_up_to, self._epoch_is_new = self.prefetcher.state.batches + count, False

    def _ask_for_depth(self) -> int:
        """Gives the number of batches that should then be under way."""
        taken = self.prefetcher.state.batches
        count = self.depth if self._asked_up_to <= taken + self.depth else max(self._requested_after(taken), self.depth)
        self._asked_up_to, self._epoch_is_new = taken + count, False
        return count if self._is_paced else self._executor.depth

    def _requested_after(self, taken: int) -> int:
        count, queued = self._asked_up_to - taken, self.prefetcher.queued()
        return max(min(count, len(queued) - 1) if queued and queued[-1].step.ends_epoch else count, 0)

    def _ahead(self) -> int:
        return self.requested if self._is_paced else self._executor.depth

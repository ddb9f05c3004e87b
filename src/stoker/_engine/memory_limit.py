"""Keeps the batches in flight within a pipeline's `memory_limit`."""

from collections.abc import Callable, Sequence

from stoker._device.memory import Budget, OverLimit
from stoker._engine.iteration import Iteration
from stoker.errors import MemoryLimitError


class MemoryLimit:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._batch_bytes = 0  # the most that a batch has taken
        self._alone = -1  # the number of the one that has been given the memory of the others
        self._held = 0  # by the caller, at that time

    def measure(self, batch_bytes: int) -> None:
        self._batch_bytes = max(self._batch_bytes, batch_bytes, 1)

    def has_room(self, in_flight: Sequence[Iteration]) -> bool:
        """Whether another batch is likely to fit. The first shows how much one takes."""
        if not in_flight:
            return True
        if in_flight[0].number == self._alone:
            return False
        running = sum(not iteration.done.is_open() for iteration in in_flight)
        return bool(self._batch_bytes) and self._budget.room >= (running + 1) * self._batch_bytes

    def run_alone(
        self, in_flight: Sequence[Iteration], restart: Callable[[Iteration], None], wait: Callable[[Iteration], None]
    ) -> None:
        """Computes the oldest batch again, in the memory of the others, which will each be computed again in turn.

        A wait may be interrupted, and this called again.
        """
        oldest, *others = in_flight
        if oldest.number != self._alone:
            for other in others:
                wait(other)
                if other.error is None:
                    other.outputs, other.error = (), OverLimit()
            self._held = self._budget.limit - self._budget.room
            for pool in self._budget.pools:
                pool.release_idle()
            restart(oldest)
            self._alone = oldest.number
            wait(oldest)
        if isinstance(oldest.error, OverLimit):
            oldest.error = MemoryLimitError(
                f"{oldest.error} One batch does not fit in memory_limit={self._budget.limit:,} bytes, of "
                f"which batches that are still held take {self._held:,}. "
                "Raise the limit, lower batch_size, or keep fewer batches."
            )

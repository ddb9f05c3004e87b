"""The one queue between a feed and whatever takes its batches.

A consumer *peeks* at the oldest batch, and *commits* it once it has handed it on. Until then the batch stays in the
queue, so Ctrl-C, a timeout or an error in looking ahead loses nothing. Each change to the queue is one statement, and
the committed state is read off the queue, so the two cannot disagree wherever the code is interrupted.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from stoker._engine.executor import Executor
from stoker._engine.iteration import Iteration
from stoker._feeds.feed import Feed, State

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., Any])


class AlreadyTaken(Exception):
    """Another thread has committed the batch."""


def _as_caller(method: Method) -> Method:
    """For a method with a loop. If Ctrl-C comes as a loop jumps back, Python 3.12 can skip a `with` block's exit."""

    @wraps(method)
    def locked(self: Prefetcher, *arguments: Any, **options: Any) -> Any:
        with self.executor.caller:
            return method(self, *arguments, **options)

    return cast(Method, locked)


class Prefetcher:
    def __init__(self, executor: Executor, feed: Feed, state: State) -> None:
        self.executor, self.feed = executor, feed
        self._queue: dict[Iteration, None] = {}
        self._frontier = state  # after the newest in the queue
        executor.prefetchers.add(self)

    def queued(self) -> list[Iteration]:
        """The oldest first. The marks between epochs are among them."""
        return list(self._queue)

    @property
    def state(self) -> State:
        """The point after the last batch that was committed."""
        with self.executor.caller:
            queued = self.queued()
            return queued[0].start if queued else self._frontier

    @_as_caller
    def fill(self, count: int) -> None:
        """Starts batches until `count` are queued, as far as the feed and the memory limit allow."""
        self.executor.check_open()
        batches = self._started_batches()
        while len(batches) < count and self._may_look_further() and self.executor.has_room(batches):
            if (iteration := self._extend(is_needed=False)) is None:
                return
            batches += [] if iteration.step.ends_epoch else [iteration]

    @_as_caller
    def oldest(self, is_alone: bool = False) -> Iteration:
        """The next batch, which may not be done, or the end of the epoch. `is_alone` says that none will follow it."""
        self.executor.check_open()
        while not (queued := self.queued()):
            self._extend(is_needed=True, is_alone=is_alone)
        return queued[0]

    def peek(self, ahead: int, refills: bool = True) -> Iteration:
        """The next batch, once it is done. At the end of an epoch it raises StopIteration.

        `ahead` batches are under way while it waits; with `refills`, as many are when the caller has this one.
        """
        with self.executor.caller:
            oldest = self.oldest(is_alone=ahead <= 1)
            if oldest.step.ends_epoch:
                raise StopIteration
            if not (refills and oldest.done.is_open()):
                self.fill(ahead)
            self.executor.complete(oldest, self._started_batches)
            if refills:
                self.fill(ahead + 1)
            return oldest

    def commit(self, iteration: Iteration) -> None:
        """Takes no lock, since Ctrl-C can come as one is released, which would be between this and the caller."""
        try:
            # Its lane may hold the iteration for a moment more, and an error's traceback holds it for longer.
            del self._queue[iteration], iteration.outputs, iteration.error
        except KeyError:
            raise AlreadyTaken from None

    def take(self, peek: Callable[[], Iteration], convert: Callable[[Iteration], T]) -> T:
        """Hands the next batch over, or raises its error. If Ctrl-C comes at any point, it is still the next."""
        while True:
            iteration = peek()
            try:
                try:
                    result = convert(iteration)
                except BaseException as error:
                    if isinstance(error, Exception) or error is iteration.error:  # Ctrl-C is no fault of the batch's
                        self.commit(iteration)
                    raise
                # Python looks for signals after most calls and `with` blocks, but not as a plain method returns.
                return (self.commit(iteration), result)[1]  # type: ignore[func-returns-value]
            except AlreadyTaken:
                continue

    @_as_caller
    def seek(self, state: State, keeps_queue: bool = True) -> None:
        """Makes `state` the committed one. What has been prefetched from there on is kept."""
        queued = self.queued()
        starts = [each.start if keeps_queue and not each.step.ends_epoch else None for each in queued]
        first = starts.index(state) if state in starts else len(queued)
        for dropped in queued[:first]:  # or its memory, and its calls of the user's code, would meet the next's
            if dropped.number >= 0:
                self.executor.wait(dropped)
        self._queue, self._frontier = dict.fromkeys(queued[first:]), self._frontier if queued[first:] else state
        for dropped in queued[:first]:
            dropped.error = None  # its traceback holds buffers

    def _may_look_further(self) -> bool:
        return self.feed.runs_past_epochs or not any(each.step.ends_epoch for each in self.queued()[-1:])

    def _started_batches(self) -> list[Iteration]:
        batches = [iteration for iteration in self.queued() if not iteration.step.ends_epoch]
        if batches and batches[-1].number < 0:  # Ctrl-C came between queueing and starting it
            self.executor.start(batches[-1])
        return batches

    def _extend(self, is_needed: bool, is_alone: bool = False) -> Iteration | None:
        if (step := self.feed.next(self._frontier, is_needed)) is None:
            return None
        iteration = Iteration(self.feed, self._frontier, step)
        iteration.error, step.error = step.error, None
        self._queue[iteration], self._frontier = None, step.state
        self.feed.release()
        if not step.ends_epoch:
            self.executor.start(iteration, is_alone)
        return iteration

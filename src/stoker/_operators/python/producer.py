"""Calling a source for its data, in the same way on the caller's thread and in a worker."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from stoker.errors import StokerError

Cycle = Literal["no", "quiet", "raise"]


@dataclass
class SampleInfo:
    """Which sample a source is asked for. Every number starts at 0, and `iteration` counts the epoch's batches."""

    idx_in_epoch: int
    idx_in_batch: int
    iteration: int
    epoch_idx: int


@dataclass
class BatchInfo:
    """Which batch a source is asked for. Both numbers start at 0, and `iteration` counts the epoch's batches."""

    iteration: int
    epoch_idx: int


class SourcePosition(NamedTuple):
    """How far an iterable has got."""

    passes: int = 0  # that have ended
    items: int = 0  # in the present pass


class Producer:
    """Hides whether a source is a callable, an iterable or a generator function."""

    def __init__(self, source: Any, cycle: Cycle, batch_info: bool) -> None:
        self._source, self._cycle, self._batch_info = source, cycle, batch_info
        self._iterator: Iterator[Any] | None = None
        self._passes = self._items = 0
        self._was_interrupted = False
        self._is_generator_function = _is_generator_function(source)
        self.is_iterable = self._is_generator_function or _is_iterable(source)
        if not self.is_iterable and not callable(source):
            raise TypeError(f"'source' must be a callable, an iterable or a generator function, not {source!r:.60}.")
        if cycle != "no" and not self.is_iterable:
            raise ValueError("'cycle' is for iterables and generator functions, and this source is a plain callable.")
        if cycle != "no" and inspect.isgenerator(source):
            raise TypeError("a generator cannot start again, so it cannot cycle. Pass its function, uncalled.")
        self.is_indexed = not self.is_iterable and _takes_an_argument(source)
        # An iterator that is written in Python may start again in __iter__. A generator, or a built-in one, cannot.
        is_one_shot = isinstance(source, Iterator) and not inspect.isfunction(type(source).__iter__)
        self.can_restart = self.is_indexed or (self.is_iterable and not is_one_shot)

    @property
    def place(self) -> SourcePosition:
        return SourcePosition(self._passes, self._items)

    def start(self) -> None:
        self._iterator = iter(self._source() if self._is_generator_function else self._source)

    def seek(self, place: SourcePosition) -> None:
        """Takes an iterable to a place, by starting it again and passing over items."""
        if not self.is_iterable or place == self.place:
            return
        if place < self.place:
            if not self.can_restart:
                raise ValueError(
                    "its iterator has been read from, and cannot go back. Pass a list, or a generator's function."
                )
            self._begin_pass(place.passes)
        while (passes := self._passes) < place.passes:
            # The first item of each earlier pass moves on a generator that the source shuffles with.
            if self.can_restart and not self._items:
                with suppress(Exception):
                    self._next(restarts=True)
            self._begin_pass(passes + 1)
        for _ in range(place.items - self._items):
            try:
                self._next(restarts=True)
            except StopIteration:
                raise ValueError(
                    f"its saved place is after {place.items} item(s), and it has fewer. Give it the same data, "
                    "from its start: it is taken to that place for you."
                ) from None
            except Exception:  # the caller has had this error before
                continue

    def batch(self, epoch: int, iteration: int, restarts: bool) -> Any:
        """With `restarts`, an iterable that ends starts again when it is next asked, whatever its `cycle`."""
        if self.is_indexed:
            return self._source(BatchInfo(iteration, epoch) if self._batch_info else iteration)
        return self._next(restarts)

    def sample(self, epoch: int, iteration: int, index: int, batch_size: int, restarts: bool) -> Any:
        if self.is_indexed:
            return self._source(SampleInfo(iteration * batch_size + index, index, iteration, epoch))
        return self._next(restarts)

    def _begin_pass(self, passes: int) -> None:
        self._iterator, self._passes, self._items, self._was_interrupted = None, passes, 0, False

    def _next(self, restarts: bool) -> Any:
        if not self.is_iterable:
            return self._source()
        if self._iterator is None:
            self.start()
        was_interrupted, self._was_interrupted = self._was_interrupted, False
        try:
            return self._advance()
        except KeyboardInterrupt:
            self._was_interrupted = inspect.isgenerator(self._iterator)
            raise
        except StopIteration:
            if was_interrupted:
                raise StokerError(
                    "Ctrl-C ended the source's generator, so the rest of its epoch is lost. With the pipeline's "
                    "timeout=, a source runs on a thread of its own, which Ctrl-C does not reach."
                ) from None
            self._passes, self._items = self._passes + 1, 0
            if restarts and self._cycle != "quiet":
                self._iterator = None
            elif self._cycle != "no":
                self.start()
            if self._cycle != "quiet":
                raise
        return self._advance()

    def _advance(self) -> Any:
        """As `next`. Ctrl-C can come after a call and drop its result, but not after a loop has taken its item."""
        assert self._iterator is not None
        try:
            for item in map(next, [self._iterator]):
                self._items += 1
                return item
        except Exception:
            self._items += 1
            raise
        raise StopIteration


def _is_generator_function(source: Any) -> bool:
    return inspect.isgeneratorfunction(source) or (
        callable(source) and inspect.isgeneratorfunction(type(source).__call__)
    )


def _is_iterable(source: Any) -> bool:
    return getattr(type(source), "__iter__", None) is not None or hasattr(type(source), "__getitem__")


def _takes_an_argument(source: Any) -> bool:
    try:
        signature = inspect.signature(source)
    except ValueError:  # some built-in functions have none
        return False
    for arguments in ((None,), ()):
        try:
            signature.bind(*arguments)
        except TypeError:
            continue
        return bool(arguments)
    raise TypeError(f"a callable 'source' must take one argument or none, but this one takes {signature}.")

"""Calling a source for its data, in the same way on the caller's thread and in a worker."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from stoker.errors import StokerError

Cycle = Literal["no", "quiet", "raise"]

_MOST_REPLAYED, _MOST_PASSES = 10_000, 1000  # items of earlier passes, and such passes, that resuming goes through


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
    earlier: tuple[int, ...] | None = None  # how many items to ask for in each earlier pass, to come here afresh
    is_restored: bool = False


class Producer:
    """Hides whether a source is a callable, an iterable or a generator function."""

    def __init__(self, source: Any, cycle: Cycle, batch_info: bool) -> None:
        self._source, self._cycle, self._batch_info = source, cycle, batch_info
        self._iterator: Iterator[Any] | None = None
        self._passes = self._items = 0
        self._earlier: tuple[int, ...] = ()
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
        return SourcePosition(self._passes, self._items, self._earlier)

    def start(self) -> None:
        self._iterator = iter(self._source() if self._is_generator_function else self._source)

    def seek(self, place: SourcePosition) -> None:
        """Takes an iterable to a place, by starting it again and passing over items."""
        earlier = place.earlier if place.is_restored and place.earlier else ()
        if not self.is_iterable or (place[:2] == self.place[:2] and len(earlier) <= len(self._earlier)):
            return
        if len(earlier) <= len(self._earlier) and (place.passes != self._passes or place.items < self._items):
            if not self.can_restart and place[:2] < self.place[:2]:
                raise ValueError(
                    "its iterator has been read from, and cannot go back. Pass a list, or a generator's function."
                )
            if place.items and not (place.is_restored or isinstance(self._source, Sequence | np.ndarray)):
                raise ValueError("another loop has started it again in the middle of this epoch. Give each a pipeline.")
            self._abandon_pass()
        # Earlier passes move on whatever the source keeps between them, such as the generator that it shuffles with.
        while (done := len(self._earlier)) < len(earlier):
            with suppress(ValueError):
                self._skip(earlier[done] - self._items)
            if len(self._earlier) == done:
                self._iterator, self._earlier, self._items = None, (*self._earlier, earlier[done]), 0
        self._passes = place.passes
        self._skip(place.items - self._items)

    def _skip(self, count: int) -> None:
        cause = ""
        for _ in range(count):
            try:
                self._next(restarts=True)
            except StopIteration:
                raise ValueError(
                    f"its saved place is after {count} item(s), and it gave fewer{cause}. Give it the same data, from "
                    "its start: it is taken to that place for you."
                ) from None
            except Exception as error:  # which the caller may have had before, and gone on from
                cause = f", after raising {error!r}"

    def batch(self, epoch: int, iteration: int, restarts: bool) -> Any:
        """With `restarts`, an iterable that ends starts again when it is next asked, whatever its `cycle`."""
        if self.is_indexed:
            return self._source(BatchInfo(iteration, epoch) if self._batch_info else iteration)
        return self._next(restarts)

    def sample(self, epoch: int, iteration: int, index: int, batch_size: int, restarts: bool) -> Any:
        if self.is_indexed:
            return self._source(SampleInfo(iteration * batch_size + index, index, iteration, epoch))
        return self._next(restarts)

    def _abandon_pass(self) -> None:
        # An iterator may go on where it was, whatever its __iter__ is for, so all that it gave must be passed over.
        if isinstance(self._source, Iterator):
            self._earlier += (self._items,)
        elif self._items:
            self._note_pass(self._items)
        self._iterator, self._items, self._was_interrupted = None, 0, False

    def _note_pass(self, asked: int) -> None:
        """Where reading it all again would take long, its first item stands for a pass."""
        if len(self._earlier) < _MOST_PASSES:
            self._earlier += (asked if sum(self._earlier) + asked <= _MOST_REPLAYED else 1,)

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
            self._note_pass(self._items + 1)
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

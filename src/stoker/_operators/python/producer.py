"""Calling a source for its data, in the same way on the caller's thread and in a worker."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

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


class Producer:
    """Hides whether a source is a callable, an iterable or a generator function."""

    def __init__(self, source: Any, cycle: Cycle, batch_info: bool) -> None:
        self._source, self._cycle, self._batch_info = source, cycle, batch_info
        self._iterator: Iterator[Any] | None = None
        self._owes_end = self._was_interrupted = False
        self._is_generator_function = _is_generator_function(source)
        self.is_iterable = self._is_generator_function or _is_iterable(source)
        if not self.is_iterable and not callable(source):
            raise TypeError(f"'source' must be a callable, an iterable or a generator function, not {source!r:.60}.")
        if cycle != "no" and not self.is_iterable:
            raise ValueError("'cycle' is for iterables and generator functions, and this source is a plain callable.")
        if cycle != "no" and inspect.isgenerator(source):
            raise TypeError("a generator cannot start again, so it cannot cycle. Pass its function, uncalled.")
        self.is_indexed = not self.is_iterable and _takes_an_argument(source)

    def start(self) -> None:
        self._iterator = iter(self._source() if self._is_generator_function else self._source)

    def rewind(self) -> None:
        """An iterable starts again when it is next asked."""
        self._iterator, self._owes_end, self._was_interrupted = None, False, False

    def batch(self, epoch: int, iteration: int) -> Any:
        if self.is_indexed:
            return self._source(BatchInfo(iteration, epoch) if self._batch_info else iteration)
        return self._next()

    def sample(self, epoch: int, iteration: int, index: int, batch_size: int) -> Any:
        if self.is_indexed:
            return self._source(SampleInfo(iteration * batch_size + index, index, iteration, epoch))
        return self._next()

    def end_again(self) -> None:
        """Repeats a StopIteration that could not be passed on."""
        self._owes_end = True

    def _next(self) -> Any:
        if self._owes_end:
            self._owes_end = False
            raise StopIteration
        if not self.is_iterable:
            return self._source()
        if self._iterator is None:
            self.start()
        assert self._iterator is not None
        was_interrupted, self._was_interrupted = self._was_interrupted, False
        try:
            return _advance(self._iterator)
        except KeyboardInterrupt:
            self._was_interrupted = inspect.isgenerator(self._iterator)
            raise
        except StopIteration:
            if was_interrupted:
                raise StokerError(
                    "Ctrl-C ended the source's generator, so the rest of its epoch is lost. With the pipeline's "
                    "timeout=, a source runs on a thread of its own, which Ctrl-C does not reach."
                ) from None
            if self._cycle != "no":
                self.start()
            if self._cycle != "quiet":
                raise
        return _advance(self._iterator)


def _advance(iterator: Iterator[Any]) -> Any:
    """As `next`. Ctrl-C can come after a call and drop its result, but not after a loop has taken its item."""
    for item in map(next, [iterator]):
        return item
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

"""The exceptions that stoker raises. All are RuntimeErrors, which is what DALI programs catch."""

from collections.abc import Sequence
from typing import NamedTuple

from stoker._text import printable_lines

__all__ = [
    "InvalidType",
    "InvalidValue",
    "MemoryLimitError",
    "MissingFile",
    "NoGpuWarning",
    "SampleError",
    "SampleFailure",
    "StallError",
    "StallWarning",
    "StokerError",
    "TooManyErrors",
]


class StokerError(RuntimeError):
    """Something that a pipeline or an operator could not do."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())


class InvalidValue(StokerError, ValueError):
    """An argument or an input has a value that cannot be used."""


class InvalidType(StokerError, TypeError):
    """An argument or an input is unknown, missing, or of the wrong kind."""


class MissingFile(StokerError, FileNotFoundError):
    """A data set's folder or list is not there."""


class SampleFailure(NamedTuple):
    """One bad sample: its place in the batch, where it came from ("" if that is unknown), and what is wrong."""

    sample: int
    source: str
    cause: str


class SampleError(StokerError):
    """Samples of a batch could not be read or decoded. `failures` lists them. Later batches are not affected."""

    def __init__(self, message: str, failures: Sequence[SampleFailure] = (), positions: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.failures = tuple(failures)
        self.positions = tuple(positions)  # of each in the pipeline's stream of samples, where that is known


class TooManyErrors(SampleError):
    """More samples are bad than the pipeline's `max_errors` allows. `failures` lists them all."""


class MemoryLimitError(StokerError, MemoryError):
    """One batch needs more than the pipeline's `memory_limit`."""


class StallError(StokerError, TimeoutError):
    """A source gave nothing within `timeout`. The batch is still on its way, so asking again loses nothing."""


class StallWarning(RuntimeWarning):
    """A source has given nothing for STOKER_STALL_SECONDS."""


class NoGpuWarning(RuntimeWarning):
    """GPU operators are running on the CPU."""

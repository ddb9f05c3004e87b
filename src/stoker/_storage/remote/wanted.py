"""What one read asks of a bucket."""

from typing import NamedTuple

Span = tuple[int, int]  # the first byte, and the one after the last


class Wanted(NamedTuple):
    key: str
    span: Span | None = None
    version: str = ""  # if given, any other is an error

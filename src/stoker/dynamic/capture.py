"""Hints for `next_epoch(capture=True)`."""

from typing import TypeVar as _TypeVar

_T = _TypeVar("_T")


def invariant(value: _T) -> _T:
    """Gives `value` back. Capturing compares the arguments of every call, so it needs no promise about them."""
    return value

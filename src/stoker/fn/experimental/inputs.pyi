# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker.fn import _kinds as _k

def video(
    *, device: str | None = None, name: str | None = None, adjust_orientation: _k.Bool | None = True,
    affine: _k.Bool | None = True, allow_truncated: _k.Bool | None = False, blocking: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., last_sequence_policy: str | None = 'partial',
    no_copy: _k.Bool | None = False, preserve: _k.Bool | None = False, sequence_length: _k.Int
) -> _Any:
    """Gives consecutive clips of a video in memory, as uint8 FHWC frames, decoding only a batch at a time."""

def __getattr__(name: str) -> _Any: ...

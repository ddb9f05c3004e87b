# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.fn import _kinds as _k

def video(
    *, device: _DeviceLike | None = None, adjust_orientation: _k.Bool | _Tensor | None = True,
    affine: _k.Bool | _Tensor | None = True, allow_truncated: _k.Bool | _Tensor | None = False,
    blocking: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    last_sequence_policy: str | None = 'partial', no_copy: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, sequence_length: _k.Int | _Tensor, batch_size: _k.Int | None = None
) -> _Any:
    """Gives consecutive clips of a video in memory, as uint8 FHWC frames, decoding only a batch at a time."""

def __getattr__(name: str) -> _Any: ...

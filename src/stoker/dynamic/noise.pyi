# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._batch import Batch as _Batch
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.dynamic.random import RNG as _RNG
from stoker.fn import _kinds as _k

def gaussian(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    mean: _k.Float | _Tensor | _Batch | None = 0.0, preserve: _k.Bool | _Tensor | None = False,
    stddev: _k.Float | _Tensor | _Batch | None = 1.0, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Adds an independent normal draw to each value."""

def salt_and_pepper(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    pepper_val: _k.Float | _Tensor | _Batch | None = None, per_channel: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, prob: _k.Float | _Tensor | _Batch | None = 0.05,
    salt_val: _k.Float | _Tensor | _Batch | None = None, salt_vs_pepper: _k.Float | _Tensor | _Batch | None = 0.5,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Replaces pixels, chosen at random, with one of two values."""

def shot(
    input: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    factor: _k.Float | _Tensor | _Batch | None = 20.0, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Imitates counting photons: each value becomes `factor` times a Poisson draw of mean max(0, value /
    factor)."""

def __getattr__(name: str) -> _Any: ...

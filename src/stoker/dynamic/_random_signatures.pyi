# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._batch import Batch as _Batch
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.dynamic._types import DType as _DType
from stoker.dynamic.random import RNG as _RNG
from stoker.fn import _kinds as _k

def beta(
    shape_like: _Any = None, /, *, device: _DeviceLike | None = None,
    alpha: _k.Float | _Tensor | _Batch | None = 1.0, beta: _k.Float | _Tensor | _Batch | None = 1.0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = ..., preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None,
    rng: _RNG | None = None
) -> _Any:
    """Draws from a beta distribution, between 0 and 1."""

def choice(
    a: _Any, shape_like: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    p: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None,
    rng: _RNG | None = None
) -> _Any:
    """Draws entries of a list, with replacement. The output has the list's type."""

def coin_flip(
    shape_like: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    probability: _k.Float | _Tensor | _Batch | None = 0.5,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None, batch_size: _k.Int | None = None,
    rng: _RNG | None = None
) -> _Any:
    """Draws ones and zeros, as int32 by default."""

def normal(
    shape_like: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, mean: _k.Float | _Tensor | _Batch | None = 0.0,
    preserve: _k.Bool | _Tensor | None = False,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    stddev: _k.Float | _Tensor | _Batch | None = 1.0, batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Draws from a normal distribution."""

def uniform(
    shape_like: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, preserve: _k.Bool | _Tensor | None = False,
    range: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    shape: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    values: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Draws evenly from a range, or from a list of values."""

# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.dynamic._types import DType as _DType
from stoker.fn import _kinds as _k

def max(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    keep_dims: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the greatest element along some axes, passing over NaN."""

def mean(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the mean of the elements along some axes."""

def mean_square(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the mean of the elements' squares along some axes."""

def min(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    keep_dims: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the least element along some axes, passing over NaN."""

def rms(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the square root of the mean of the elements' squares along some axes."""

def std_dev(
    data: _Any, mean: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    ddof: _k.Int | _Tensor | None = 0, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the standard deviation about a given mean along some axes."""

def sum(
    input: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    dtype: _k.DataType | _DType | None = None, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Adds up the elements along some axes. Sums of integers are exact, and wrap around if their type is too
    narrow."""

def variance(
    data: _Any, mean: _Any, /, *, device: _DeviceLike | None = None,
    axes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = None, axis_names: str | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    ddof: _k.Int | _Tensor | None = 0, keep_dims: _k.Bool | _Tensor | None = False,
    preserve: _k.Bool | _Tensor | None = False, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the variance about a given mean along some axes."""

def __getattr__(name: str) -> _Any: ...

# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def max(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., keep_dims: _k.Bool | None = False,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the greatest element along some axes, passing over NaN."""

def mean(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the mean of the elements along some axes."""

def mean_square(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the mean of the elements' squares along some axes."""

def min(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., keep_dims: _k.Bool | None = False,
    preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the least element along some axes, passing over NaN."""

def rms(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the square root of the mean of the elements' squares along some axes."""

def std_dev(
    data: _Any, mean: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., ddof: _k.Int | None = 0,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the standard deviation about a given mean along some axes."""

def sum(
    input: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Adds up the elements along some axes. Sums of integers are exact, and wrap around if their type is too
    narrow."""

def variance(
    data: _Any, mean: _Any, /, *, device: str | None = None, name: str | None = None, axes: _k.Ints | None = None,
    axis_names: str | None = None, bytes_per_sample_hint: _k.Ints | None = ..., ddof: _k.Int | None = 0,
    keep_dims: _k.Bool | None = False, preserve: _k.Bool | None = False
) -> _DataNode:
    """Gives the variance about a given mean along some axes."""

def __getattr__(name: str) -> _Any: ...

# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def beta(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    alpha: _k.Float | _DataNode | None = 1.0, beta: _k.Float | _DataNode | None = 1.0,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = ..., preserve: _k.Bool | None = False,
    seed: _k.Int | None = -1, shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Draws from a beta distribution, between 0 and 1."""

def choice(
    a: _Any, shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., p: _k.Floats | _DataNode | None = None,
    preserve: _k.Bool | None = False, seed: _k.Int | None = -1, shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Draws entries of a list, with replacement. The output has the list's type."""

def coin_flip(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False,
    probability: _k.Float | _DataNode | None = 0.5, seed: _k.Int | None = -1,
    shape: _k.Ints | _DataNode | None = None
) -> _DataNode:
    """Draws ones and zeros, as int32 by default."""

def normal(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None,
    mean: _k.Float | _DataNode | None = 0.0, preserve: _k.Bool | None = False, seed: _k.Int | None = -1,
    shape: _k.Ints | _DataNode | None = None, stddev: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Draws from a normal distribution."""

def uniform(
    shape_like: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., dtype: _k.DataType | None = None, preserve: _k.Bool | None = False,
    range: _k.Floats | _DataNode | None = ..., seed: _k.Int | None = -1, shape: _k.Ints | _DataNode | None = None,
    values: _k.Floats | _DataNode | None = None
) -> _DataNode:
    """Draws evenly from a range, or from a list of values."""

def __getattr__(name: str) -> _Any: ...

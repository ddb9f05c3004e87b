# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def gaussian(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., mean: _k.Float | _DataNode | None = 0.0,
    preserve: _k.Bool | None = False, seed: _k.Int | None = -1, stddev: _k.Float | _DataNode | None = 1.0
) -> _DataNode:
    """Adds an independent normal draw to each value."""

def salt_and_pepper(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., pepper_val: _k.Float | _DataNode | None = None,
    per_channel: _k.Bool | None = False, preserve: _k.Bool | None = False, prob: _k.Float | _DataNode | None = 0.05,
    salt_val: _k.Float | _DataNode | None = None, salt_vs_pepper: _k.Float | _DataNode | None = 0.5,
    seed: _k.Int | None = -1
) -> _DataNode:
    """Replaces pixels, chosen at random, with one of two values."""

def shot(
    input: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., factor: _k.Float | _DataNode | None = 20.0,
    preserve: _k.Bool | None = False, seed: _k.Int | None = -1
) -> _DataNode:
    """Imitates counting photons: each value becomes `factor` times a Poisson draw of mean max(0, value /
    factor)."""

def __getattr__(name: str) -> _Any: ...

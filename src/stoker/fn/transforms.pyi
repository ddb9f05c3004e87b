# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def combine(
    input_0: _Any, /, *input_1: _Any, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False,
    reverse_order: _k.Bool | None = False
) -> _DataNode:
    """Gives the one transform that does what the inputs do, applied in the order given."""

def crop(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None, absolute: _k.Bool | None = False,
    bytes_per_sample_hint: _k.Ints | None = ..., from_end: _k.Floats | _DataNode | None = ...,
    from_start: _k.Floats | _DataNode | None = ..., preserve: _k.Bool | None = False,
    reverse_order: _k.Bool | None = False, to_end: _k.Floats | _DataNode | None = ...,
    to_start: _k.Floats | _DataNode | None = ...
) -> _DataNode:
    """Gives the matrix that maps one box onto another. A lone value stands for every axis."""

def rotation(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None, angle: _k.Float | _DataNode,
    axis: _k.Floats | _DataNode | None = None, bytes_per_sample_hint: _k.Ints | None = ...,
    center: _k.Floats | _DataNode | None = None, preserve: _k.Bool | None = False,
    reverse_order: _k.Bool | None = False
) -> _DataNode:
    """Gives the matrix of a rotation: in the plane, or in space if there is an `axis`."""

def scale(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., center: _k.Floats | _DataNode | None = None,
    ndim: _k.Int | None = None, preserve: _k.Bool | None = False, reverse_order: _k.Bool | None = False,
    scale: _k.Floats | _DataNode
) -> _DataNode:
    """Gives the matrix of a scaling."""

def shear(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None, angles: _Any = None,
    bytes_per_sample_hint: _k.Ints | None = ..., center: _k.Floats | _DataNode | None = None,
    preserve: _k.Bool | None = False, reverse_order: _k.Bool | None = False, shear: _Any = None
) -> _DataNode:
    """Gives the matrix of a shear. A factor `ab` is how far a point moves along a for each unit of its b."""

def translation(
    input: _Any = None, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., offset: _k.Floats | _DataNode, preserve: _k.Bool | None = False,
    reverse_order: _k.Bool | None = False
) -> _DataNode:
    """Gives the matrix of a shift."""

def __getattr__(name: str) -> _Any: ...

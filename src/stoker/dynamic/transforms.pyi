# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence as _Sequence
from typing import Any as _Any
from stoker.dynamic._batch import Batch as _Batch
from stoker.dynamic._device import DeviceLike as _DeviceLike
from stoker.dynamic._tensor import Tensor as _Tensor
from stoker.fn import _kinds as _k

def combine(
    input_0: _Any, /, *input_1: _Any, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, reverse_order: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the one transform that does what the inputs do, applied in the order given."""

def crop(
    input: _Any = None, /, *, device: _DeviceLike | None = None, absolute: _k.Bool | _Tensor | None = False,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    from_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    from_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    preserve: _k.Bool | _Tensor | None = False, reverse_order: _k.Bool | _Tensor | None = False,
    to_end: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    to_start: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = ...,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the matrix that maps one box onto another. A lone value stands for every axis."""

def rotation(
    input: _Any = None, /, *, device: _DeviceLike | None = None, angle: _k.Float | _Tensor | _Batch,
    axis: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    center: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False, reverse_order: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the matrix of a rotation: in the plane, or in space if there is an `axis`."""

def scale(
    input: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    center: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    ndim: _k.Int | _Tensor | None = None, preserve: _k.Bool | _Tensor | None = False,
    reverse_order: _k.Bool | _Tensor | None = False,
    scale: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch, batch_size: _k.Int | None = None
) -> _Any:
    """Gives the matrix of a scaling."""

def shear(
    input: _Any = None, /, *, device: _DeviceLike | None = None, angles: _Any = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    center: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    preserve: _k.Bool | _Tensor | None = False, reverse_order: _k.Bool | _Tensor | None = False, shear: _Any = None,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the matrix of a shear. A factor `ab` is how far a point moves along a for each unit of its b."""

def translation(
    input: _Any = None, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    offset: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch,
    preserve: _k.Bool | _Tensor | None = False, reverse_order: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Gives the matrix of a shift."""

def __getattr__(name: str) -> _Any: ...

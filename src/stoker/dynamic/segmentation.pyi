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

def random_mask_pixel(
    mask: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    foreground: _k.Int | _Tensor | _Batch | None = 0, preserve: _k.Bool | _Tensor | None = False,
    threshold: _k.Float | _Tensor | _Batch | None = 0.0, value: _k.Int | _Tensor | _Batch | None = None,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Gives the int64 coordinates of a random pixel: any, or one of the foreground if the mask has some."""

def random_object_bbox(
    labels: _Any, /, *, device: _DeviceLike | None = None, background: _k.Int | _Tensor | _Batch | None = 0,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    cache_objects: _k.Bool | _Tensor | None = False,
    class_weights: _k.Floats | _Tensor | _Sequence[_k.Float | _Tensor] | _Batch | None = None,
    classes: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    foreground_prob: _k.Float | _Tensor | _Batch | None = 1.0, format: str | None = 'anchor_shape',
    ignore_class: _k.Bool | _Tensor | None = False, k_largest: _k.Int | _Tensor | None = None,
    output_class: _k.Bool | _Tensor | None = False, preserve: _k.Bool | _Tensor | None = False,
    threshold: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | _Batch | None = None,
    batch_size: _k.Int | None = None, rng: _RNG | None = None
) -> _Any:
    """Picks an object in a label map, and gives its bounding box as int32."""

def select_masks(
    mask_ids: _Any, polygons: _Any, vertices: _Any, /, *, device: _DeviceLike | None = None,
    bytes_per_sample_hint: _k.Ints | _Tensor | _Sequence[_k.Int | _Tensor] | None = ...,
    preserve: _k.Bool | _Tensor | None = False, reindex_masks: _k.Bool | _Tensor | None = False,
    batch_size: _k.Int | None = None
) -> _Any:
    """Keeps the polygons of some masks, in the order of `mask_ids`. Gives the new polygons and vertices."""

def __getattr__(name: str) -> _Any: ...

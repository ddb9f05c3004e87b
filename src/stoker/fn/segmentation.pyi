# Written by scripts/generate. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any as _Any
from stoker._graph.tracing import DataNode as _DataNode
from stoker.fn import _kinds as _k

def random_mask_pixel(
    mask: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., foreground: _k.Int | _DataNode | None = 0,
    preserve: _k.Bool | None = False, seed: _k.Int | None = -1, threshold: _k.Float | _DataNode | None = 0.0,
    value: _k.Int | _DataNode | None = None
) -> _DataNode:
    """Gives the int64 coordinates of a random pixel: any, or one of the foreground if the mask has some."""

def random_object_bbox(
    labels: _Any, /, *, device: str | None = None, name: str | None = None,
    background: _k.Int | _DataNode | None = 0, bytes_per_sample_hint: _k.Ints | None = ...,
    cache_objects: _k.Bool | None = False, class_weights: _k.Floats | _DataNode | None = None,
    classes: _k.Ints | _DataNode | None = None, foreground_prob: _k.Float | _DataNode | None = 1.0,
    format: str | None = 'anchor_shape', ignore_class: _k.Bool | None = False, k_largest: _k.Int | None = None,
    output_class: _k.Bool | None = False, preserve: _k.Bool | None = False, seed: _k.Int | None = -1,
    threshold: _k.Ints | _DataNode | None = None
) -> _Any:
    """Picks an object in a label map, and gives its bounding box as int32."""

def select_masks(
    mask_ids: _Any, polygons: _Any, vertices: _Any, /, *, device: str | None = None, name: str | None = None,
    bytes_per_sample_hint: _k.Ints | None = ..., preserve: _k.Bool | None = False,
    reindex_masks: _k.Bool | None = False
) -> _Any:
    """Keeps the polygons of some masks, in the order of `mask_ids`. Gives the new polygons and vertices."""

def __getattr__(name: str) -> _Any: ...

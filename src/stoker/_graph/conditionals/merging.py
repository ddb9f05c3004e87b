"""Joining the values that two branches leave in one place."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._graph.constants import ScalarConstant, is_scalar
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.tracing import TRACES, DataNode, as_edge, internal_node, moved


class Unmergeable(Exception):
    """Its text is a sentence for the user."""


class Merger:
    def __init__(self, split: Node, contents: Mapping[int, tuple[Any, Any]]) -> None:
        """`contents` has what the objects that are older than the `if` held after each branch, by their id."""
        self._split, self._contents = split, contents
        self._merged: dict[tuple[int, int], tuple[Any, Any, Any]] = {}

    def merge(self, a: Any, b: Any, label: str) -> Any:
        if a is b or _equal_constants(a, b):
            return a
        key = id(a), id(b)
        if key not in self._merged:
            self._merged[key] = a, b, None
            try:
                self._merged[key] = a, b, self._merge_distinct(a, b, label)
            except Unmergeable:
                del self._merged[key]
                raise
        if self._merged[key][2] is None:
            raise Unmergeable(f"{label} contains itself.")
        return self._merged[key][2]

    def merge_items(self, a: Any, b: Any, label: str, prefix: str | None = None) -> Any:
        """Takes two lists or two dicts. With `prefix`, the keys are names."""

        def describe(key: Any) -> str:
            return f"{label}[{key!r}]" if prefix is None else f"{prefix}{key}"

        if isinstance(a, dict):
            for key in a.keys() ^ b.keys():
                raise Unmergeable(f"{describe(key)} is set in only one branch. Set it before the `if`, or in both.")
            return {key: self.merge(item, b[key], describe(key)) for key, item in a.items()}
        if not isinstance(a, list):
            raise Unmergeable(f"{label} is changed in place in a branch. Assign a new value to a variable instead.")
        if len(a) != len(b):
            raise Unmergeable(
                f"{label} has {len(a)} item(s) where the condition holds and {len(b)} where it does not. "
                "Every sample must have as many: add or remove items in both branches, or outside the `if`."
            )
        return [self.merge(*pair, describe(index)) for index, pair in enumerate(zip(a, b, strict=True))]

    def _merge_distinct(self, a: Any, b: Any, label: str) -> Any:
        if isinstance(a, list | tuple) and isinstance(b, list | tuple):
            items = self.merge_items(list(self._items(a, 0)), list(self._items(b, 1)), label)
            return items if isinstance(a, list) else getattr(type(a), "_make", tuple)(items)
        if isinstance(a, dict) and isinstance(b, dict):
            merged = copy.copy(a)
            merged.clear()
            for key, item in self.merge_items(dict(self._items(a, 0)), dict(self._items(b, 1)), label).items():
                merged[key] = item
            return merged
        if dataclasses.is_dataclass(a) and type(a) is type(b) and not isinstance(a, type):
            record = copy.copy(a)
            for field in dataclasses.fields(a):
                pair = (self._field(value, field.name, side) for side, value in enumerate((a, b)))
                object.__setattr__(record, field.name, self.merge(next(pair), next(pair), f"{label}.{field.name}"))
            return record
        try:
            values = (self._items(v, side) if isinstance(v, list) else v for side, v in enumerate((a, b)))
            return self._merge_batches(next(values), next(values), label)
        except (TypeError, ValueError) as error:
            if all(isinstance(value, DataNode) or _is_numeric(value) for value in (a, b)):
                raise Unmergeable(f"{label} cannot be merged: {error}") from None
            raise Unmergeable(
                f"{label} is {a!r:.40} where the condition holds and {b!r:.40} where it does not. Only DataNodes, "
                "numbers, arrays, and containers of them can differ from sample to sample."
            ) from None

    def _items(self, value: Any, side: int) -> Any:
        return (
            self._contents[id(value)][side] if id(value) in self._contents and not isinstance(value, tuple) else value
        )

    def _field(self, record: Any, name: str, side: int) -> Any:
        attributes = self._items(record, side)
        return getattr(record, name) if attributes is record else attributes[name]

    def _merge_batches(self, a: Any, b: Any, label: str) -> DataNode:
        split = self._split
        site = CallSite(f"{label} after `{split.site.spelling}`", split.site.file, split.site.line)
        device = "gpu" if any(isinstance(value, DataNode) and value.device == "gpu" for value in (a, b)) else "cpu"
        sides, edges = [Edge(split, 0), Edge(split, 1)], []
        try:
            for side, value in zip(sides, (a, b), strict=True):
                TRACES.branch = side
                edges.append(moved(as_edge(value, site), device, site))
        finally:
            TRACES.branch = split.branch
        return DataNode(Edge(internal_node("_merge", device, sides + edges, site), 0))


def _is_numeric(value: Any) -> bool:
    return is_scalar(value) or isinstance(value, np.ndarray)


def _equal_constants(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if isinstance(a, np.ndarray):
        return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
    return isinstance(a, int | float | str | bytes | range | np.generic | ScalarConstant) and bool(a == b)

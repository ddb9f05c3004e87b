"""Descriptions of the features that readers.tfrecord takes from each record."""

import math
import numbers
import operator
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from stoker._graph.arguments import Arg

INT64, STRING, FLOAT32 = range(3)
TYPE_NAMES = ("int64", "string", "float32")

_MOST_VALUES = 1 << 28


@dataclass(frozen=True)
class Feature:
    """What `FixedLenFeature` and `VarLenFeature` give."""

    is_fixed: bool
    shape: tuple[int, ...]  # without a fixed length: the extents after the first
    dtype: int
    default_value: Any

    def __post_init__(self) -> None:
        if not isinstance(self.dtype, numbers.Integral) or self.dtype not in range(3) or hasattr(self.dtype, "name"):
            raise TypeError(f"a feature's type must be tfrecord.int64, float32 or string, not {self.dtype!r:.60}.")
        try:
            shape = tuple(map(operator.index, self.shape))
        except TypeError:
            raise TypeError(f"a feature's shape must be a list of whole numbers, not {self.shape!r:.60}.") from None
        if min(shape, default=1) < (0 if self.is_fixed else 1) or math.prod(filter(None, shape)) > _MOST_VALUES:
            raise ValueError(
                f"a feature cannot have the shape {list(shape)}: it needs known extents, and at most 2**28 values. "
                "Use VarLenFeature if an extent varies."
            )
        if self.dtype == STRING and math.prod(shape) != 1:
            raise ValueError(
                "a string feature has no shape. Use FixedLenFeature((), tfrecord.string, '') for one string, or "
                "VarLenFeature(tfrecord.string, '') for several."
            )
        vars(self).update(shape=shape, dtype=int(self.dtype))
        vars(self).update(default_value=self._checked_default())

    def _checked_default(self) -> bytes | int | float | tuple[Any, ...] | None:
        value = self.default_value
        if value is None:
            return None
        if self.dtype == STRING:
            if isinstance(value, str | bytes):
                return value.encode() if isinstance(value, str) else value
        elif (array := np.asarray(value)).dtype.kind in ("bi" if self.dtype == INT64 else "biuf"):
            values = array.astype(np.int64 if self.dtype == INT64 else np.float64).ravel().tolist()
            if len(values) in (1, math.prod(self.shape)):
                return values[0] if len(values) == 1 else tuple(values)
        raise TypeError(
            f"{value!r:.60} cannot be the default of a feature of type {TYPE_NAMES[self.dtype]} and shape "
            f"{list(self.shape)}."
        )


class Features(Arg):
    """Keeps each feature as the tuple of its fields, which is plain data and so can be serialized."""

    def convert(self, value: Any) -> dict[str, tuple[Any, ...]]:
        if not isinstance(value, Mapping) or not value:
            raise TypeError(f"'{self.name}' must be {self.describe_kind()}, with at least one, not {value!r:.60}.")
        converted = {}
        for name, feature in value.items():
            if type(feature) is tuple and len(feature) == 4:
                feature = Feature(*feature)
            if not isinstance(name, str) or not isinstance(feature, Feature):
                raise TypeError(f"'{self.name}' must be {self.describe_kind()}, but has {name!r}: {feature!r:.60}.")
            converted[name] = astuple(feature)
        return converted

    def describe_kind(self) -> str:
        return "a dict of names and tfrecord.FixedLenFeature or VarLenFeature values"

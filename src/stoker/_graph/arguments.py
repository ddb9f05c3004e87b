"""Declaring an operator's keyword arguments, and checking the values given for them."""

import math
import numbers
import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype

REQUIRED: Any = type("Required", (), {"__repr__": lambda self: "<required>"})()


@dataclass(eq=False)
class Arg:
    """A keyword argument. On an operator, the attribute of the same name holds its constant value.

    `kind` is bool, int, float, str, Path (given as a string or a path, kept as a string), one of the enumerations, or
    object. With `many`, the value is a tuple, and a lone value is a tuple of one. With `per_sample`, the caller may
    pass a batch instead, and the operator reads either through `Call.scalars` or `Call.vectors`.
    """

    kind: type
    default: Any
    doc: str
    many: bool = False
    per_sample: bool = False
    choices: Sequence[Any] = ()
    minimum: float | None = None
    is_hint: bool = False
    is_flag: bool = False
    in_checkpoint: bool = True  # whether a checkpoint tells graphs apart by it
    name: str = ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, operator: object, owner: type | None = None) -> Any:
        return self if operator is None else self.default

    def convert(self, value: Any) -> Any:
        if self.kind is object:
            return value
        if hasattr(value, "tolist") and not isinstance(value, type):
            value = value.tolist()
        is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
        if self.many:
            return self._convert_all(value if is_list else [value])
        return self._convert_one(value[0] if is_list and len(value) == 1 else value)

    def _convert_all(self, values: Sequence[Any]) -> tuple[Any, ...]:
        # Lists of files and labels have millions of entries.
        plain = {int: int, str: str, Path: str}.get(self.kind)
        if not self.choices and self.minimum is None and set(map(type, values)) <= {plain}:
            return tuple(values)
        return tuple(map(self._convert_one, values))

    def _convert_one(self, value: Any) -> Any:
        try:
            converted = _as_kind(self.kind, value)
        except (TypeError, ValueError, OverflowError):
            raise TypeError(
                f"'{self.name}' must be {self.describe_kind()}, not {_brief(value)}.{self.advice_for(value)}"
            ) from None
        if self.choices and converted not in self.choices:
            allowed = ", ".join(repr(choice) if isinstance(choice, str) else str(choice) for choice in self.choices)
            raise ValueError(f"'{self.name}' must be one of {allowed}, not {_brief(value)}.")
        if self.minimum is not None and not converted >= self.minimum:
            raise ValueError(f"'{self.name}' must be at least {self.minimum}, not {_brief(value)}.")
        return converted

    def advice_for(self, value: Any) -> str:
        """A sentence to follow the refusal of a number."""
        if not isinstance(value, numbers.Real) or not 0 < abs(float(value)) < math.inf:
            return ""
        if self.is_flag:
            return f" It is a switch, not a chance: pass {self.name}=fn.random.coin_flip(probability=...) to draw it."
        if self.kind is bool:
            return " It is a switch for all samples, not a chance. To draw one, branch on fn.random.coin_flip."
        return " It is not a share of anything: work the number out, and round it." * (self.kind is int)

    def describe_kind(self) -> str:
        names = {bool: "True or False", int: "a whole number", float: "a number", str: "a string", Path: "a path"}
        single = names.get(self.kind, "any object" if self.kind is object else f"a types.{self.kind.__name__}")
        return f"{single} or a list of them" if self.many else single


def hint(kind: type, default: Any, reason: str = "", many: bool = False) -> Arg:
    """An argument that tunes DALI's internals. It is accepted, and documented as having no effect."""
    return Arg(kind, default, f"Has no effect{': ' + reason if reason else ''}.", many=many, is_hint=True)


def flag(default: int, doc: str) -> Arg:
    """A switch that may vary by sample. As in DALI, it is a whole number."""
    return Arg(int, default, doc, per_sample=True, is_flag=True)


def _as_kind(kind: type, value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if kind is Path:
        return os.fsdecode(value)
    if kind is DALIDataType:
        dtype = DALIDataType(value) if isinstance(value, int) else dali_dtype(value)
        numpy_dtype(dtype)
        return dtype
    if issubclass(kind, IntEnum) and (isinstance(value, kind) or type(value) is int):
        return kind(value)
    if kind is str and isinstance(value, str):
        return str(value)
    if kind in (float, int, bool) and isinstance(value, numbers.Real):
        number = kind(value)  # type: ignore[call-overload]
        if kind is float or number == value:
            return number
    raise TypeError(value)


def _brief(value: Any) -> str:
    text = str(value) if isinstance(value, IntEnum) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."

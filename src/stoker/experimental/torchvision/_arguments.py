"""Checks of the transforms' arguments."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np


def numbers(name: str, value: Any, kind: type, lengths: Sequence[int] = (), least: float = -math.inf) -> list[Any]:
    """One number or a sequence of them, as a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    values = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, Integral if kind is int else Real) for item in values):
        raise TypeError(f"'{name}' takes {'whole ' * (kind is int)}numbers, not {value!r:.60}.")
    if not values or (lengths and len(values) not in lengths):
        raise ValueError(f"'{name}' takes {' or '.join(map(str, lengths)) or 'some'} value(s), not {len(values)}.")
    if not all(math.isfinite(item) and abs(item) < 2**30 for item in values):
        raise ValueError(f"'{name}' is out of range: {value!r:.60}.")
    if min(values) < least:
        raise ValueError(f"'{name}' must be at least {least}, not {value!r:.60}.")
    return list(map(kind, values))


def pair(name: str, value: Any, kind: type = int, least: float = 1) -> list[Any]:
    return (numbers(name, value, kind, (1, 2), least) * 2)[:2]


def interval(name: str, value: Any, least: float, most: float = math.inf) -> list[float]:
    low, high = pair(name, value, float, least)
    if not low <= high <= most:
        raise ValueError(f"'{name}' must be (low, high), between {least} and {most}, not {value!r}.")
    return [low, high]


def probability(p: Any) -> float:
    (p,) = numbers("p", p, float, (1,))
    if not 0 <= p <= 1:
        raise ValueError(f"'p' must be between 0 and 1, not {p}.")
    return p


def one_of(name: str, value: Any, choices: Sequence[Any]) -> Any:
    if value not in choices:
        raise ValueError(f"'{name}' must be one of {', '.join(map(repr, choices))}, not {value!r:.60}.")
    return value


def margins(padding: Any) -> np.ndarray:
    """[[top, left], [bottom, right]]."""
    left, top, right, bottom = (numbers("padding", padding, int, (1, 2, 4)) * 4)[:4]
    return np.array([[top, left], [bottom, right]])


def fill_values(fill: Any, is_pil: bool) -> list[float]:
    """A dict has torchvision's keys: types of input, and "others"."""
    if isinstance(fill, Mapping):
        home = "PIL." if is_pil else "torch"
        keys = [key for key in fill if getattr(key, "__name__", "") in ("Image", "Tensor")]
        fill = next((fill[key] for key in keys if key.__module__.startswith(home)), fill.get("others"))
    return numbers("fill", 0 if fill is None else fill, float)

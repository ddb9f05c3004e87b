"""Values of the wrong type that DALI converts without a word, so that its programs pass them."""

import math
import numbers
from typing import Any

from stoker._graph.arguments import Arg

_EXACT: dict[type, set[type]] = {int: {int, bool}, float: {float, int, bool}, bool: {bool}}
_NEVER_MEASURED = frozenset(("axis", "axes", "perm", "src_dims", "idata", "keys", "classes", "background", "value"))


def coerced(argument: Arg, value: Any) -> tuple[Any, str | None]:
    """The value as DALI reads it, and a warning if that is a guess. What has no safe reading is left for `convert`."""
    exact = _EXACT.get(argument.kind)
    items = value if isinstance(value, list | tuple) else [value]
    if exact is None or set(map(type, items)) <= exact:
        return value, None
    if items is value:  # such as list(tensor), whose items are tensors
        items = value = [item.item() if getattr(item, "ndim", None) == 0 else item for item in items]
    read = [_as_number(argument, item) for item in items]
    changes = ((item, number) for item, number in zip(items, read, strict=True) if number is not item)
    if (change := next(changes, None)) is None:
        return value, None
    warning = f"'{argument.name}' should be {argument.describe_kind()}, so {change[0]!r} is read as {change[1]!r}."
    return read if items is value else read[0], None if argument.is_hint else warning


def _as_number(argument: Arg, value: Any) -> Any:
    """Parses text and cuts off fractions. Any other value is given back as it is."""
    kind = argument.kind
    if isinstance(value, str) and kind is not bool:  # where "False" would be true
        try:
            return kind(value)
        except ValueError:
            return value
    is_finite = isinstance(value, numbers.Integral) or (isinstance(value, numbers.Real) and math.isfinite(value))
    if kind is not float and is_finite and kind(value) != value and _survives_cutting(argument, value):
        return kind(value)
    return value


def _survives_cutting(argument: Arg, value: Any) -> bool:
    """A size such as 225 / 2 does. A fraction below 1, or for a switch, was meant as a share or as a chance."""
    if argument.is_hint or value % 1 == 0:
        return True
    return abs(value) > 1 and not (argument.kind is bool or argument.is_flag or argument.name in _NEVER_MEASURED)

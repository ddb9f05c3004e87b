"""Values of the wrong type that DALI converts without a word, so that its programs pass them."""

import math
import numbers
from typing import Any

from stoker._graph.arguments import Arg

_EXACT: dict[type, set[type]] = {int: {int, bool}, float: {float, int, bool}, bool: {bool}}


def coerced(argument: Arg, value: Any) -> tuple[Any, str | None]:
    """The value as DALI reads it, and a warning if that is a guess. What DALI refuses is left for `Arg.convert`."""
    exact = _EXACT.get(argument.kind)
    items = value if isinstance(value, list | tuple) else [value]
    if exact is None or set(map(type, items)) <= exact:
        return value, None
    if items is value:  # such as list(tensor), whose items are tensors
        items = value = [item.item() if getattr(item, "ndim", None) == 0 else item for item in items]
    read = [as_number(argument.kind, item) for item in items]
    changes = ((item, number) for item, number in zip(items, read, strict=True) if number is not item)
    if (change := next(changes, None)) is None:
        return value, None
    warning = f"'{argument.name}' should be {argument.describe_kind()}, so {change[0]!r} is read as {change[1]!r}."
    return read if items is value else read[0], None if argument.is_hint else warning


def as_number(kind: type, value: Any) -> Any:
    """Parses text and cuts off fractions. Any other value is given back as it is."""
    if isinstance(value, str) and kind is not bool:  # where "False" would be true
        try:
            return kind(value)
        except ValueError:
            return value
    is_finite = isinstance(value, numbers.Integral) or (isinstance(value, numbers.Real) and math.isfinite(value))
    if kind is not float and is_finite and kind(value) != value:
        return kind(value)
    return value

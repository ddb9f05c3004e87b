"""Python's operators and indexing as calls of declared operators, for pipelines and dynamic mode alike."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker._graph.constants import ScalarConstant, is_scalar
from stoker._graph.node import CallSite

MATH_FUNCTIONS: Mapping[str, int] = {
    **dict.fromkeys(("abs", "fabs", "floor", "ceil", "sqrt", "rsqrt", "cbrt", "exp", "log", "log2", "log10"), 1),
    **dict.fromkeys(
        ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"), 1
    ),
    **dict.fromkeys(("pow", "fpow", "atan2", "min", "max"), 2),
    "clamp": 3,
}
"""The functions of `math`, and how many operands each takes."""

FROM_INPUT = "?"
"""In the text that describes an operand or an index: the value is the operator's next input."""

_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "fdiv": "/",
    "div": "//",
    "mod": "%",
    "neg": "-",
    "invert": "~",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "bit_and": "&",
    "bit_or": "|",
    "bit_xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}


class NewAxis:
    """In an index, inserts an axis of extent 1. `newaxis("C")` also names it in the layout."""

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not (isinstance(name, str) and len(name) == 1):
            raise ValueError(f"The name of a new axis must be one letter, not {name!r}.")
        self.name = name

    def __call__(self, name: str | None = None) -> NewAxis:
        return NewAxis(name)

    def __repr__(self) -> str:
        return "newaxis" if self.name is None else f"newaxis({self.name!r})"


newaxis = NewAxis()


def _binary(function: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: _elementwise(self, function, (self, other))


def _reflected(function: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: _elementwise(self, function, (other, self))


def _unary(function: str) -> Callable[[Any], Any]:
    return lambda self: _elementwise(self, function, (self,))


def _equality(function: str) -> Callable[[Any, Any], Any]:
    """Leaves None and strings to Python, so that tests such as `value in (None, "auto")` work."""
    compare = _binary(function)
    return lambda self, other: NotImplemented if other is None or isinstance(other, str) else compare(self, other)


class Arithmetic:
    """Gives a class Python's arithmetic, comparison and bitwise operators."""

    __slots__ = ()
    __array_ufunc__ = None  # so that `array * value` comes here, instead of looping over the array

    def _apply(self, operator_name: str, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any:
        """Calls a declared operator. `self` is among the inputs; the others may be lists or arrays."""
        raise NotImplementedError

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("fdiv"), _reflected("fdiv")
    __floordiv__, __rfloordiv__ = _binary("div"), _reflected("div")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __and__, __rand__ = _binary("bit_and"), _reflected("bit_and")
    __or__, __ror__ = _binary("bit_or"), _reflected("bit_or")
    __xor__, __rxor__ = _binary("bit_xor"), _reflected("bit_xor")
    __lshift__, __rlshift__ = _binary("lshift"), _reflected("lshift")
    __rshift__, __rrshift__ = _binary("rshift"), _reflected("rshift")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("invert")
    __eq__ = _equality("eq")
    __ne__ = _equality("ne")
    __hash__ = object.__hash__

    def __pos__(self) -> Any:
        return self


def math_function(name: str, *operands: Any) -> Any:
    """Applies one of MATH_FUNCTIONS. At least one operand must be an `Arithmetic`."""
    if len(operands) != MATH_FUNCTIONS[name]:
        raise TypeError(f"math.{name} takes {MATH_FUNCTIONS[name]} operand(s), but was given {len(operands)}.")
    for operand in operands:
        if isinstance(operand, Arithmetic):
            return _elementwise(operand, name, operands)
    raise TypeError(f"math.{name} needs a batch or a tensor. For plain numbers, use Python's math module.")


def subscript(value: Arithmetic, index: Any) -> Any:
    """`value[index]`, within each sample. An integer or a slice's bound may be a batch of integers."""
    inputs = [value]

    def number(item: Any) -> str:
        if isinstance(item, Arithmetic):
            inputs.append(item)
            return FROM_INPUT
        item = item.value if isinstance(item, ScalarConstant) else item
        try:
            return str(operator.index(int(item) if isinstance(item, float) and item.is_integer() else item))
        except TypeError:
            error = TypeError(f"an index must be an integer, a slice, ... or newaxis, not {item!r:.60}.")
            raise CallSite.here("indexing").blame(error) from None

    def describe(item: Any) -> str:
        if item is Ellipsis:
            return "..."
        if item is None or isinstance(item, NewAxis):
            return f"+{getattr(item, 'name', None) or ''}"
        if isinstance(item, slice):
            return ":".join("" if bound is None else number(bound) for bound in (item.start, item.stop, item.step))
        return number(item)

    items = tuple(map(describe, index if isinstance(index, tuple) else (index,)))
    return value._apply("_subscript", inputs, {"index": items})


def spelling_of(operator_name: str, arguments: Mapping[str, Any]) -> str:
    """What error messages call an operator that `_apply` is given."""
    if operator_name == "_arithmetic":
        function = arguments["function"]
        return f"operator {_SYMBOLS[function]}" if function in _SYMBOLS else f"math.{function}"
    return "indexing" if operator_name == "_subscript" else operator_name


def _elementwise(value: Arithmetic, function: str, operands: Sequence[Any]) -> Any:
    """Numbers go into the arguments, as "TYPE value", so that they cost no batch."""
    inputs, described = [], []
    for operand in operands:
        if is_scalar(operand):
            constant = ScalarConstant(operand)
            described.append(f"{constant.dtype.name} {constant.value!r}")
        else:
            inputs.append(operand)
            described.append(FROM_INPUT)
    return value._apply("_arithmetic", inputs, {"function": function, "operands": tuple(described)})

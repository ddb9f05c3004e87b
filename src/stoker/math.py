"""Element-wise functions of DataNodes. Operands broadcast, and may be numbers or arrays."""

from typing import Any

from stoker._graph.expressions import MATH_FUNCTIONS, Arithmetic, math_function
from stoker._graph.node import CallSite
from stoker._graph.tracing import DataNode, as_edge

__all__ = list(MATH_FUNCTIONS)


def _call(name: str, *operands: Any) -> DataNode:
    if not any(isinstance(operand, Arithmetic) for operand in operands):
        operands = (DataNode(as_edge(operands[0], CallSite.here(f"math.{name}"))), *operands[1:])
    return math_function(name, *operands)


def abs(input: Any) -> DataNode:
    """The magnitude, in the input's type."""
    return _call("abs", input)


def fabs(input: Any) -> DataNode:
    """The magnitude, as a float."""
    return _call("fabs", input)


def floor(input: Any) -> DataNode:
    """Rounds down, giving a float."""
    return _call("floor", input)


def ceil(input: Any) -> DataNode:
    """Rounds up, giving a float."""
    return _call("ceil", input)


def sqrt(input: Any) -> DataNode:
    """The square root."""
    return _call("sqrt", input)


def rsqrt(input: Any) -> DataNode:
    """One over the square root."""
    return _call("rsqrt", input)


def cbrt(input: Any) -> DataNode:
    """The cube root."""
    return _call("cbrt", input)


def exp(input: Any) -> DataNode:
    """e to the power of the input."""
    return _call("exp", input)


def log(input: Any) -> DataNode:
    """The natural logarithm."""
    return _call("log", input)


def log2(input: Any) -> DataNode:
    """The logarithm to base 2."""
    return _call("log2", input)


def log10(input: Any) -> DataNode:
    """The logarithm to base 10."""
    return _call("log10", input)


def sin(input: Any) -> DataNode:
    """The sine of an angle in radians."""
    return _call("sin", input)


def asin(input: Any) -> DataNode:
    """The inverse sine, in radians."""
    return _call("asin", input)


def sinh(input: Any) -> DataNode:
    """The hyperbolic sine."""
    return _call("sinh", input)


def asinh(input: Any) -> DataNode:
    """The inverse hyperbolic sine."""
    return _call("asinh", input)


def cos(input: Any) -> DataNode:
    """The cosine of an angle in radians."""
    return _call("cos", input)


def acos(input: Any) -> DataNode:
    """The inverse cosine, in radians."""
    return _call("acos", input)


def cosh(input: Any) -> DataNode:
    """The hyperbolic cosine."""
    return _call("cosh", input)


def acosh(input: Any) -> DataNode:
    """The inverse hyperbolic cosine."""
    return _call("acosh", input)


def tan(input: Any) -> DataNode:
    """The tangent of an angle in radians."""
    return _call("tan", input)


def atan(input: Any) -> DataNode:
    """The inverse tangent, in radians."""
    return _call("atan", input)


def tanh(input: Any) -> DataNode:
    """The hyperbolic tangent."""
    return _call("tanh", input)


def atanh(input: Any) -> DataNode:
    """The inverse hyperbolic tangent."""
    return _call("atanh", input)


def atan2(x: Any, y: Any) -> DataNode:
    """The angle whose tangent is `x / y`, in the quadrant that their signs give."""
    return _call("atan2", x, y)


def pow(base: Any, exponent: Any) -> DataNode:
    """The power. With integers it is an integer, and 0 if the exponent is negative."""
    return _call("pow", base, exponent)


def fpow(base: Any, exponent: Any) -> DataNode:
    """The power, as a float."""
    return _call("fpow", base, exponent)


def min(left: Any, right: Any) -> DataNode:
    """The smaller of the two."""
    return _call("min", left, right)


def max(left: Any, right: Any) -> DataNode:
    """The larger of the two."""
    return _call("max", left, right)


def clamp(value: Any, lo: Any, hi: Any) -> DataNode:
    """`value`, raised to `lo` and then lowered to `hi`."""
    return _call("clamp", value, lo, hi)

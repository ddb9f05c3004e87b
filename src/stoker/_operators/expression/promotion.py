"""Which type a function computes in, and which it gives."""

from functools import cache, reduce

from stoker._data.dtypes import DALIDataType, dali_dtype, kernel_type, numpy_dtype
from stoker._graph.expressions import MATH_FUNCTIONS

HALF_TYPES = frozenset((DALIDataType.FLOAT16, DALIDataType.BFLOAT16))
REAL_TYPES = HALF_TYPES | {DALIDataType.FLOAT, DALIDataType.FLOAT64}

COMPARISONS = frozenset(("eq", "ne", "lt", "le", "gt", "ge"))
_BITWISE = frozenset(("bit_and", "bit_or", "bit_xor", "invert", "lshift", "rshift"))
_KEEP_INTEGERS = frozenset(("add", "sub", "mul", "div", "mod", "neg", "abs", "pow", "min", "max", "clamp"))
_GIVE_REALS = frozenset(("fdiv", *MATH_FUNCTIONS)) - _KEEP_INTEGERS
FUNCTIONS = COMPARISONS | _BITWISE | _KEEP_INTEGERS | _GIVE_REALS


def promote(a: DALIDataType, b: DALIDataType) -> DALIDataType:
    """Any float beats any integer. Mixed signs give a signed type that holds both, up to 64 bits."""
    if a == b or b == DALIDataType.BOOL:
        return a
    if a == DALIDataType.BOOL:
        return b
    if (a in REAL_TYPES) != (b in REAL_TYPES):
        return a if a in REAL_TYPES else b
    if a in HALF_TYPES and b in HALF_TYPES:
        return DALIDataType.FLOAT
    first, second = numpy_dtype(a), numpy_dtype(b)
    if a in REAL_TYPES or first.kind == second.kind:
        return a if first.itemsize > second.itemsize else b
    size = max(dtype.itemsize * (2 if dtype.kind == "u" else 1) for dtype in (first, second))
    return dali_dtype(f"i{min(size, 8)}")


@cache
def common_type(function: str, operands: tuple[DALIDataType, ...]) -> DALIDataType:
    """The type that the operands are converted to. It is the result's too, except for comparisons."""
    common = reduce(promote, (DALIDataType(kernel_type(dtype)) for dtype in operands))
    if function in _BITWISE and common in REAL_TYPES:
        raise TypeError(f"it takes integers and bools, not {numpy_dtype(common)}. Cast the operands first.")
    if common == DALIDataType.BOOL and function not in COMPARISONS | _BITWISE | {"mul"}:
        raise TypeError(
            "bools alone take only *, comparisons and bitwise operators. Cast one to an integer type first."
        )
    return DALIDataType.FLOAT if function in _GIVE_REALS and common not in REAL_TYPES else common

"""Element-wise functions of tensors, batches, arrays and numbers. They mean what those of `stoker.math` do."""

import inspect as _inspect
from collections.abc import Callable as _Callable
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from stoker import math as _pipeline_math
from stoker._graph import expressions as _expressions
from stoker.dynamic import _tensor


def _function(name: str) -> _Callable[..., _Any]:
    signature = _inspect.signature(getattr(_pipeline_math, name)).replace(return_annotation=_Any)

    def function(*operands: _Any, **named: _Any) -> _Any:
        if named:
            operands = signature.bind(*operands, **named).args
        if operands and not any(isinstance(operand, _expressions.Arithmetic) for operand in operands):
            operands = (_tensor.as_tensor(operands[0]), *operands[1:])
        return _expressions.math_function(name, *operands)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = getattr(_pipeline_math, name).__doc__
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


__all__ = list(_expressions.MATH_FUNCTIONS)
globals().update({name: _function(name) for name in __all__})

if _TYPE_CHECKING:

    def __getattr__(name: str) -> _Callable[..., _Any]:
        raise AttributeError(name)

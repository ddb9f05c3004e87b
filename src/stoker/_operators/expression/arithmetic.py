"""The operator behind `a + b` and `math.*`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, describe_sample
from stoker._graph.constants import ScalarConstant, exact_array
from stoker._graph.expressions import FROM_INPUT, MATH_FUNCTIONS
from stoker._graph.node import Node
from stoker._graph.operator import Input
from stoker._operators.class_ids import JoinsIds
from stoker._operators.expression.program import Expression, StackProgram, apply_function
from stoker._operators.expression.promotion import COMPARISONS, FUNCTIONS

_MOST_REPEATS = 16  # an operand that is repeated more often than this is computed once, beforehand
_MOST_CODE_BYTES = 4096  # each step copies the program so far, so a longer chain is computed in pieces
_RENUMBERING = frozenset(
    ("add", "sub", "mul", "div", "mod", "min", "max", "clamp", "bit_and", "bit_or", "bit_xor", "invert")
)
_CONSTANTS = frozenset(("_constant", "constant", "zeros", "zeros_like", "ones", "ones_like"))
_ARITIES = dict.fromkeys(FUNCTIONS, 2) | {"neg": 1, "invert": 1} | dict(MATH_FUNCTIONS)


class Elementwise(JoinsIds, name="_arithmetic"):
    """Applies a function to each element of its operands, which broadcast as in NumPy."""

    inputs = (Input("operands", "The operands that are not numbers."),)
    variadic = defers_output = accepts_deferred = True
    passes = ("elementwise",)
    function = Arg(str, REQUIRED, "The function's name.", choices=sorted(FUNCTIONS))
    operands = Arg(str, REQUIRED, "For each operand, '?' for the next input, or a type's name and a number.", many=True)

    def check(self) -> None:
        if len(self.operands) != _ARITIES[self.function]:
            raise ValueError(f"{self.function} takes {_ARITIES[self.function]} operands, not {len(self.operands)}.")
        self._constants = [None if text == FROM_INPUT else _parse_constant(text) for text in self.operands]
        numbers = [constant.value or 0 for constant in self._constants if constant]
        self._renumbers = self.function in _RENUMBERING and all(number % 1 == 0 for number in numbers)

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        """`mask - 1` and `(mask == 1) * 7` do. `mask / 255` and `image * mask` do not."""
        compares = self.function in COMPARISONS
        if not ((self._renumbers or compares) and super().gives_ids(call, inputs)):
            return False
        if not all(value.holds_ids or (value.shapes == value.shapes[:1]).all() for value in inputs):
            call.refuse_group()
        constants = {place for place, edge in enumerate(call.node.inputs) if _is_constant(edge.node)}
        for place, value in enumerate(inputs):
            is_whole = compares or numpy_dtype(value.dtype).kind in "iub"
            if not (value.holds_ids or (is_whole and (place in constants or (value.shapes == 1).all()))):
                return False
        size = _volume(_broadcast_shapes(inputs, inputs[0].sources))
        return any(value.holds_ids and _volume(value.shapes) == size for value in inputs)

    def execute(self, call: Call, *inputs: Any) -> Expression:
        shapes, layout, sources = inputs[0].shapes, inputs[0].layout, inputs[0].sources
        if len(inputs) > 1:
            sources = next((value.sources for value in inputs if value.sources), None)
            shapes = _broadcast_shapes(inputs, sources)
            layout = _broadcast_layout(inputs, shapes.shape[1])
        programs = (_program(call, value, shapes) for value in inputs)
        operands = [constant or next(programs) for constant in self._constants]
        return Expression(apply_function(self.function, operands), shapes, layout, sources)


def _is_constant(node: Node) -> bool:
    name = node.operator.operator_name
    return name in _CONSTANTS or (name in ("_move", "_select") and any(_is_constant(edge.node) for edge in node.inputs))


@lru_cache(1024)
def _parse_constant(text: str) -> StackProgram:
    name, number = text.split()
    value = number == "True" if name == "BOOL" else float(number) if "FLOAT" in name else int(number)
    return StackProgram.constant(exact_array(ScalarConstant(value, DALIDataType[name])), DALIDataType[name])


def _program(call: Call, value: Any, shapes: np.ndarray) -> StackProgram:
    if isinstance(value, Expression):
        fits = value.program.depth + 2 <= _native.STACK_DEPTH and len(value.program.code) < _MOST_CODE_BYTES
        if fits and (value.shapes is shapes or _volume(shapes) <= _MOST_REPEATS * _volume(value.shapes)):
            return value.program
    return StackProgram.load(call.concrete(value))


def _volume(shapes: np.ndarray) -> int:
    return int(shapes.prod(axis=1).sum())


def _broadcast_shapes(inputs: Sequence[Any], sources: Any) -> np.ndarray:
    shapes, *others = sorted((value.shapes for value in inputs), key=lambda shapes: -shapes.shape[1])
    for other in others:
        if len(other) != len(shapes):
            raise ValueError(f"the operands must have as many samples, but have {len(shapes)} and {len(other)}.")
        first = shapes.shape[1] - other.shape[1]
        tail = shapes[:, first:]
        if not other.size or tail.tobytes() == other.tobytes():
            continue
        clashes = (tail != other) & (tail != 1) & (other != 1)
        if clashes.any():
            index = int(clashes.any(axis=1).argmax())
            found = " and ".join(str(tuple(value.shapes[index].tolist())) for value in inputs)
            raise ValueError(
                f"the shapes {found} of {describe_sample(index, sources(index) if sources else '')} do not broadcast. "
                "Counting from the last axis, extents must be equal, or 1."
            )
        shapes = shapes.copy()
        shapes[:, first:] = np.where(tail == 1, other, tail)
    return shapes


def _broadcast_layout(inputs: Sequence[Any], ndim: int) -> str:
    layouts = [value.layout for value in inputs]
    longest = max(layouts, key=len)
    for layout in layouts:
        if not longest.endswith(layout):
            raise ValueError(
                f"the layouts '{longest}' and '{layout}' do not match: one must end with the other. "
                "Transpose an operand, or rename its axes with reshape."
            )
    return longest if len(longest) == ndim else ""

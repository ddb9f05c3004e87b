"""What a rule is given, and what it gives."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import libcst as cst

from stoker._tools.assistant.analysis.flow import analyse
from stoker._tools.assistant.analysis.values import DYNAMIC_DATA, UNKNOWN, KnownValue
from stoker._tools.assistant.names import Names
from stoker._tools.assistant.sources import Source

Node = TypeVar("Node", bound=cst.CSTNode)


class Fix(NamedTuple):
    old: cst.CSTNode
    new: cst.CSTNode


class Problem(NamedTuple):
    node: cst.CSTNode
    code: str
    message: str
    fix: Fix | None = None


class Program:
    def __init__(self, source: Source) -> None:
        self.source, self.names = source, Names(source.module)
        self._values, self.history = analyse(self.names)
        self._by_type: dict[type, list[cst.CSTNode]] = {}
        for node in self.names.parents:
            self._by_type.setdefault(type(node), []).append(node)

    def every(self, kind: type[Node]) -> list[Node]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    def value(self, node: cst.CSTNode | None) -> KnownValue:
        return self._values.get(node, UNKNOWN) if node else UNKNOWN

    def method_calls(self, *methods: str) -> Iterator[tuple[cst.Call, cst.Attribute]]:
        for call in self.every(cst.Call):
            if isinstance(call.func, cst.Attribute) and call.func.attr.value in methods:
                yield call, call.func

    def dynamic_operations(self) -> Iterator[tuple[cst.CSTNode, list[cst.BaseExpression]]]:
        """Each call of an ndd function and each piece of arithmetic, with its operands."""
        for call in self.every(cst.Call):
            if (self.names.resolve(call.func) or "").startswith("stoker.dynamic."):
                yield call, [argument.value for argument in call.args if not argument.star]
        pairs: list[tuple[cst.CSTNode, list[cst.BaseExpression]]] = [
            *((node, [node.left, node.right]) for node in self.every(cst.BinaryOperation)),
            *((node, [node.target, node.value]) for node in self.every(cst.AugAssign)),
            *((node, [node.left, node.comparisons[0].comparator]) for node in self.every(cst.Comparison)),
        ]
        yield from (pair for pair in pairs if any(self.value(operand).kind in DYNAMIC_DATA for operand in pair[1]))

    def text(self, node: cst.CSTNode, otherwise: str = "...") -> str:
        """Its code, if that is short enough for a message."""
        code = self.source.module.code_for_node(node)
        return code if len(code) <= 40 and code.isprintable() else otherwise

    def line_of(self, node: cst.CSTNode) -> str:
        place = self.source.place(*self.names.start(node))
        return f"line {place.line}" + f" of cell {place.cell}" * (place.cell is not None)


def argument_of(call: cst.Call, name: str, position: int | None = None) -> cst.BaseExpression | None:
    for place, argument in enumerate(call.args):
        if argument.keyword.value == name if argument.keyword else place == position and not argument.star:
            return argument.value
    return None

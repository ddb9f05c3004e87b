"""Small tools for reading libcst trees."""

import ast
from collections.abc import Iterator
from typing import Any, TypeVar

import libcst as cst

N = TypeVar("N", bound=cst.CSTNode)

UNKNOWN: Any = object()
_PRINTER = cst.Module([])


class Unsafe(Exception):
    """Why a pipeline is left as it is."""

    def __init__(self, node: cst.CSTNode, reason: str) -> None:
        super().__init__(reason)
        self.node, self.reason = node, reason


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.children))


def find(node: cst.CSTNode, kind: type[N]) -> list[N]:
    return [each for each in walk(node) if isinstance(each, kind)]


def text(node: cst.CSTNode) -> str:
    return _PRINTER.code_for_node(node)


def brief(node: cst.CSTNode) -> str:
    code = " ".join(text(node).split())
    return f"`{code if len(code) <= 50 else code[:47] + '...'}`"


def literal(node: cst.CSTNode | None) -> Any:
    """Its value, or UNKNOWN."""
    try:
        return UNKNOWN if node is None else ast.literal_eval(f"({text(node)})")
    except (ValueError, SyntaxError, TypeError):
        return UNKNOWN


def keywords(call: cst.Call) -> dict[str, cst.BaseExpression]:
    return {argument.keyword.value: argument.value for argument in call.args if argument.keyword}


def positional(call: cst.Call) -> list[cst.BaseExpression]:
    return [argument.value for argument in call.args if not argument.keyword and argument.star != "**"]


def parameters(function: cst.FunctionDef | cst.Lambda) -> list[cst.Param]:
    return [*function.params.posonly_params, *function.params.params, *function.params.kwonly_params]


def only(statement: cst.CSTNode) -> Any:
    """The one small statement on a line, or None."""
    return statement.body[0] if isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1 else None


def lines_of(suite: cst.BaseSuite) -> list[Any]:
    if not isinstance(suite, cst.IndentedBlock):
        raise Unsafe(suite, "its body is on the same line as its header. Put it on lines of its own.")
    return list(suite.body)


def is_docstring(statement: cst.CSTNode) -> bool:
    return isinstance(only(statement), cst.Expr) and isinstance(literal(only(statement).value), str)


def method(owner: cst.ClassDef, name: str) -> cst.FunctionDef | None:
    found = [each for each in owner.body.body if isinstance(each, cst.FunctionDef) and each.name.value == name]
    return found[-1] if found else None


def is_own_attribute(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Attribute) and isinstance(node.value, cst.Name) and node.value.value == "self"

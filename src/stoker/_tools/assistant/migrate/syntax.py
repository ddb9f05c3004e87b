"""Small tools for reading and building libcst trees."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import libcst as cst

N = TypeVar("N", bound=cst.CSTNode)
Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement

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


def named_arguments(call: cst.Call, order: Sequence[str]) -> dict[str, cst.BaseExpression]:
    if any(argument.star == "**" or (argument.star and order) for argument in call.args):
        raise Unsafe(call, f"{brief(call.func)} is given * or ** arguments, which could hold anything. Write them out.")
    return dict(zip(order, positional(call), strict=False)) | keywords(call)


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


class _Filler(cst.CSTTransformer):
    """A part goes where its name stands in the template. A list of statements replaces a whole line."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self.parts = parts

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, cst.Name) and isinstance(self.parts.get(original_node.value), cst.CSTNode):
            return self.parts[original_node.value]
        if isinstance(original_node, cst.EmptyLine):
            return updated_node.with_changes(indent=original_node.comment is not None)
        alone = getattr(only(original_node), "value", None)
        if isinstance(alone, cst.Name) and isinstance(self.parts.get(alone.value), list):
            return cst.FlattenSentinel(self.parts[alone.value])
        return updated_node


def statements(template: str | Sequence[str], **parts: Any) -> list[Any]:
    module = cst.parse_module("pass\n" + (template if isinstance(template, str) else "\n".join(template)) + "\n")
    return list(module.visit(_Filler(parts)).body[1:])


def expression(template: str, **parts: Any) -> Any:
    return cst.parse_expression(template).visit(_Filler(parts))


def atom(node: Any) -> Any:
    """In brackets, unless it needs none before a dot or beside an operator."""
    is_closed = isinstance(node, cst.Name | cst.Attribute | cst.Call | cst.Subscript | cst.BaseString | cst.BaseNumber)
    return node if is_closed or node.lpar else node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]


def spaced(statement: Any, blank_lines: int) -> Any:
    """With this many empty lines before it and its comments."""
    lines = list(statement.leading_lines)
    while lines and not lines[0].comment:
        del lines[0]
    return statement.with_changes(leading_lines=[cst.EmptyLine(indent=False)] * blank_lines + lines)


def with_arguments(call: cst.Call, drop: Sequence[str] = (), **added: Any) -> cst.Call:
    """Drops keywords, and sets others to code or to nodes. The call keeps its layout."""
    values = {name: expression(value) if isinstance(value, str) else value for name, value in added.items()}
    kept = [
        each.with_changes(value=values.pop(each.keyword.value, each.value)) if each.keyword else each
        for each in call.args
        if not (each.keyword and each.keyword.value in drop)
    ]
    if len(kept) == len(call.args) and not values:
        return call.with_changes(args=kept)
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    new = [*kept, *(cst.Arg(value, cst.Name(name), tight) for name, value in values.items())]
    if not new or not call.args:
        return call.with_changes(args=new, whitespace_before_args=cst.SimpleWhitespace(""))
    last, comma = call.args[-1], cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    gaps = [getattr(each.comma, "whitespace_after", None) for each in call.args[:-1]]
    if gaps and isinstance(gaps[-1], cst.ParenthesizedWhitespace):
        comma = cst.Comma(whitespace_after=cst.ParenthesizedWhitespace(indent=True, last_line=gaps[-1].last_line))
    for index, each in enumerate(new[:-1]):
        if each.comma is last.comma or not isinstance(each.comma, cst.Comma):
            new[index] = each.with_changes(comma=comma, whitespace_after_arg=cst.SimpleWhitespace(""))
    new[-1] = new[-1].with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
    return call.with_changes(args=new)


def with_parameters(given: cst.Parameters, added: dict[str, Any]) -> cst.Parameters:
    """Adds keyword-only parameters. Each has a default, or None."""
    if not added:
        return given
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    new = [
        cst.Param(cst.Name(name), default=default, equal=tight if default else cst.MaybeSentinel.DEFAULT)
        for name, default in added.items()
    ]
    old = [*given.params, *given.kwonly_params]
    if old and not given.star_kwarg and isinstance(old[-1].comma, cst.Comma):
        last = old[-1]
        between = old[-2].comma if len(old) > 1 else cst.MaybeSentinel.DEFAULT
        new = [each.with_changes(comma=between) for each in new[:-1]] + [new[-1].with_changes(comma=last.comma)]
        given = given.deep_replace(last, last.with_changes(comma=between))  # type: ignore[arg-type]
    return given.with_changes(kwonly_params=[*given.kwonly_params, *new])

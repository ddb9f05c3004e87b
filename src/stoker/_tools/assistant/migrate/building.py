"""Small tools for building libcst trees."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.syntax import only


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


def with_parameter(function: cst.FunctionDef, name: str) -> cst.FunctionDef:
    """Adds a keyword-only one."""
    given = function.params
    return function.with_changes(
        params=given.with_changes(kwonly_params=[*given.kwonly_params, cst.Param(cst.Name(name))])
    )

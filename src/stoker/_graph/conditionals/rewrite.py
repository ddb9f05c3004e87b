"""Rewrites one function so that its conditions and calls go through `runtime`. Nested functions wait for their call.

An `if` stays in place, so that on a plain condition `break`, `return` and `yield` work as ever:

    branches = If(test, lambda: (names used in either branch), ...)
    if branches.enter_true(): ...
    if branches.enter_false(): ...
    branches.leave()

The lambda is never called. Its closure is how `If` reads and sets the function's variables.
"""

import ast
import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Definition = ast.FunctionDef | ast.Lambda

PREFIX = "_stoker_"
RUNTIME = f"{PREFIX}runtime"
RESULT = f"{PREFIX}result"

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_EXITS = {
    ast.Return: "return",
    ast.Yield: "yield",
    ast.YieldFrom: "yield",
    ast.Break: "break",
    ast.Continue: "continue",
}
_MOST_COPIES = 5  # each doubles the code that follows an early return


def rewrite(node: Definition, calls_only: bool = False) -> Definition:
    """Drops decorators, defaults and annotations, which have already been evaluated."""
    arguments = node.args
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    for parameter in ast.walk(arguments):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    first_parameter = next((first.arg for first in (*arguments.posonlyargs, *arguments.args)), None)
    rewriter = (_CallRewriter if calls_only else _Rewriter)(first_parameter)
    if isinstance(node, ast.Lambda):
        node.body = rewriter.visit(node.body)
    else:
        node.decorator_list, node.returns = [], None
        if not calls_only and _gather_returns(node.body, _MOST_COPIES):
            node.body.append(ast.copy_location(ast.Return(_load(RESULT)), node.body[-1]))
        rewriter.generic_visit(node)
    return node


def _gather_returns(block: list[ast.stmt], copies: int) -> bool:
    """Moves what follows an `if` that returns into its branches, and has each of them end by setting RESULT."""
    index = next((i for i, part in enumerate(block) if isinstance(part, ast.If) and _may_return([part])), None)
    if index is None:
        return False
    statement, rest = block[index], block[index + 1 :]
    assert isinstance(statement, ast.If)
    continuing = [branch for branch in (statement.body, statement.orelse) if not _always_ends(branch)]
    if len(continuing) == 2 and rest:
        copies -= 1
        if copies < 0 or any(isinstance(part, ast.Global | ast.Nonlocal) for part in _in_scope(rest)):
            return False
    if not continuing and rest:
        return False  # dead code can still make a name local, or the function a generator
    del block[index + 1 :]
    for branch in continuing:
        branch += copy.deepcopy(rest) if branch is not continuing[-1] else rest
    for branch in (statement.body, statement.orelse):
        if not _gather_returns(branch, copies):
            last = branch.pop() if branch and isinstance(branch[-1], ast.Return) else None
            value = getattr(last, "value", None) or ast.Constant(None)
            branch.append(ast.copy_location(ast.Assign([ast.Name(RESULT, ast.Store())], value), last or statement))
    return True


def _may_return(block: Sequence[ast.stmt]) -> bool:
    return any(
        isinstance(part, ast.Return) or (isinstance(part, ast.If) and _may_return(part.body + part.orelse))
        for part in block
    )


def _always_ends(block: Sequence[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_ends(last.body) and _always_ends(last.orelse)
    return isinstance(last, ast.Return | ast.Raise)


def _in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def _first_exit(nodes: Sequence[ast.AST]) -> str | None:
    """The keyword of a statement that can leave the block before its end."""
    parts = list(_in_scope(nodes))
    loops = (part for part in parts if isinstance(part, ast.For | ast.While))
    contained = {part for loop in loops for part in _in_scope(loop.body) if isinstance(part, ast.Break | ast.Continue)}
    return next((_EXITS[type(part)] for part in parts if type(part) in _EXITS and part not in contained), None)


def _mentions(nodes: Iterable[ast.AST]) -> ast.expr:
    """A tuple of the variables that the code reads or binds, then its attribute names and other strings."""
    variables, words = set(), set()
    for part in (part for node in nodes for part in ast.walk(node)):
        if isinstance(part, ast.Name):
            variables.add(part.id)
        elif isinstance(part, ast.alias):
            variables.add(part.asname or part.name.partition(".")[0])
        elif isinstance(name := getattr(part, "name", None) or getattr(part, "rest", None), str):
            variables.add(name)
        elif isinstance(part, ast.Attribute):
            words.add(part.attr)
        elif isinstance(part, ast.Constant) and isinstance(part.value, str):
            words.add(part.value)
    return ast.Tuple([*map(_load, sorted(variables)), *map(ast.Constant, sorted(words))], ast.Load())


def _can_wait(*nodes: ast.expr) -> bool:
    """Whether the expressions mean the same inside a lambda."""
    return not any(
        isinstance(part, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        or (isinstance(part, ast.Name) and part.id in ("locals", "vars", "dir", "eval", "exec"))
        for node in nodes
        for part in ast.walk(node)
    )


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _lambda(body: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), body)


def _call(owner: str, method: str, place: ast.expr, *arguments: ast.expr) -> ast.expr:
    # Python puts a method call on the line where the method's name ends.
    function = ast.Attribute(_load(owner), method, ast.Load(), **_start_of(place))
    return ast.Call(function, list(arguments), [], **_start_of(place))


def _start_of(place: ast.expr) -> dict[str, Any]:
    line, column = place.lineno, place.col_offset
    return {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}


class _CallRewriter(ast.NodeTransformer):
    def __init__(self, first_parameter: str | None) -> None:
        self._first_parameter = first_parameter

    def visit(self, node: ast.AST) -> Any:
        return node if isinstance(node, _SCOPES) else super().visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args and self._first_parameter:
            node.args = [_load("__class__"), _load(self._first_parameter)]  # so that it works inside a lambda
        self.generic_visit(node)
        node.func = _call(RUNTIME, "convert", node.func, node.func)
        return node


class _Rewriter(_CallRewriter):
    _count = 0

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        self._count += 1
        name, test, both = f"{PREFIX}if_{self._count}", node.test, node.body + node.orelse
        details = _lambda(_mentions(both)), ast.Constant(_first_exit(both))
        start = _call(RUNTIME, "If", test, self._test(test), *details)
        statements: list[ast.stmt] = [
            ast.Assign([ast.Name(name, ast.Store())], start),
            ast.If(_call(name, "enter_true", test), self._block(node.body), []),
            ast.If(_call(name, "enter_false", test), self._block(node.orelse), []),
            ast.Expr(_call(name, "leave", test)),
        ]
        return [ast.copy_location(statement, test) for statement in statements]

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not _can_wait(node.body, node.orelse):
            return self.generic_visit(node)
        branches = (_lambda(self.visit(branch)) for branch in (node.body, node.orelse))
        return _call(RUNTIME, "choose", node, self._test(node.test), *branches)

    def visit_BoolOp(self, node: ast.BoolOp, as_test: bool = False) -> Any:
        if not _can_wait(*node.values[1:]):
            return self.generic_visit(node)
        *earlier, result = map(self._test if as_test else self.visit, node.values)
        function = "and_" if isinstance(node.op, ast.And) else "or_"
        for value in reversed(earlier):
            result = _call(RUNTIME, function, node, value, _lambda(result), ast.Constant(as_test))
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _call(RUNTIME, "not_", node, self._test(node.operand))
        return self.generic_visit(node)

    def visit_While(self, node: ast.While) -> ast.AST:
        node.test, node.body = self._test(node.test), self._block(node.body)
        node.orelse = node.orelse and self._block(node.orelse)
        return node

    def _test(self, node: ast.expr) -> ast.expr:
        """Rewrites an expression of which only the truth matters."""
        return self.visit_BoolOp(node, as_test=True) if isinstance(node, ast.BoolOp) else self.visit(node)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body or [ast.Pass()]

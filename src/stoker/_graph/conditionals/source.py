"""Finding a function's source, and compiling its rewritten form with the same file and line numbers."""

import __future__

import ast
import copy
import inspect
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from types import CellType, CodeType, FunctionType, ModuleType
from typing import NamedTuple

from stoker._graph.conditionals.rewrite import RUNTIME, Definition, rewrite

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class _File(NamedTuple):
    definitions: list[tuple[Definition, str | None]]  # each with the name of the class that it is in
    codes: set[CodeType]  # what this text compiles to


def rewritten(function: FunctionType, runtime: ModuleType, calls_only: bool = False) -> FunctionType:
    """The function itself if its source cannot be had. Otherwise a twin, with the same globals and closure."""
    code = function.__code__
    linecache.lazycache(code.co_filename, function.__globals__)
    was_imported = type(function.__globals__.get("__loader__")) is SourceFileLoader
    new = _rewritten_code(code, code.co_filename, was_imported, calls_only)
    if new is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True)) | {RUNTIME: CellType(runtime)}
    closure = tuple(cells[name] for name in new.co_freevars)
    twin = FunctionType(new, function.__globals__, function.__name__, function.__defaults__, closure)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested_codes(constant)


@lru_cache(2048)
def _rewritten_code(code: CodeType, filename: str, was_imported: bool, calls_only: bool) -> CodeType | None:
    if code.co_flags & _ASYNC:
        return None
    linecache.checkcache(filename)
    with warnings.catch_warnings(action="ignore"):  # the compiler gave its warnings at the import
        file = _parse(filename, "".join(linecache.getlines(filename)))
        # A file that was edited after the import no longer says what the function does.
        if file is None or (was_imported and code not in file.codes):
            return None
        matches = [(node, owner) for node, owner in file.definitions if _defines(node, code)]
        if len(matches) != 1:
            return None
        node, owner = matches[0]
        new = _compile(rewrite(copy.deepcopy(node), calls_only), owner, code)
    file.codes.update(nested_codes(new))
    return new


@lru_cache(64)
def _parse(filename: str, text: str) -> _File | None:
    try:
        tree = ast.parse(text, filename)
        module = compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    return _File(list(_definitions(tree)), set(nested_codes(module)))


def _definitions(tree: ast.AST) -> Iterator[tuple[Definition, str | None]]:
    pending: list[tuple[ast.AST, str | None]] = [(tree, None)]
    while pending:
        node, owner = pending.pop()
        if isinstance(node, Definition):
            yield node, owner
        inner = node.name if isinstance(node, ast.ClassDef) else owner
        pending.extend((child, inner) for child in ast.iter_child_nodes(node))


def _defines(node: Definition, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    if ("<lambda>", node.lineno) != (code.co_name, code.co_firstlineno):
        return False
    # Lambdas can share a line, side by side or one inside another.
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    spans = [((line, left), (last, right)) for line, last, left, right in code.co_positions() if right]
    inner_lambdas = sum(isinstance(part, ast.Lambda) for part in ast.walk(node.body))
    return all(start <= left and right <= end for left, right in spans) and inner_lambdas == sum(
        inner.co_name == "<lambda>" for inner in nested_codes(code)
    )


def _compile(node: Definition, owner: str | None, code: CodeType) -> CodeType:
    """Wraps the definition in a function that has its free variables, and a class that mangles its private names."""
    tree = ast.parse(f"def _({', '.join((*code.co_freevars, RUNTIME))}): pass")
    outer = tree.body[0]
    assert isinstance(outer, ast.FunctionDef)
    outer.body = [node if isinstance(node, ast.FunctionDef) else ast.Expr(node)]
    if isinstance(node, ast.FunctionDef):
        node.name = "_stoker_function"  # so that the function's own name still means what it did
    if owner is not None:
        tree = ast.parse(f"class {owner}: pass")
        tree.body[0].body = [outer]  # type: ignore[attr-defined]
    flags = code.co_flags & __future__.annotations.compiler_flag
    module = compile(ast.fix_missing_locations(tree), code.co_filename, "exec", flags, dont_inherit=True)
    new = next(inner for inner in nested_codes(module) if inner.co_name in ("_stoker_function", "<lambda>"))
    return new.replace(co_name=code.co_name, co_qualname=code.co_qualname)

"""Adding the imports that converted code needs, and dropping those of pipeline mode that it no longer does."""

import sys
from collections import defaultdict
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.syntax import find, only, spaced, statements, text, walk
from stoker._tools.assistant.names import DYNAMIC, STOKER, Names, canonical, is_under

_MEANINGS = {"ndd": DYNAMIC, "np": "numpy", "types": "stoker.types"}


class Imports:
    """Shared by a file's pipelines. An import is added only if the finished code uses its name."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._added: dict[cst.CSTNode, dict[str, str]] = defaultdict(dict)
        self._bound = {each.name for scope in set(flow.names.scopes.values()) if scope for each in scope.assignments}

    def name_for(self, wanted: str, near: cst.CSTNode) -> str:
        """`wanted` is ndd, np, types or a standard module. `near` mentions the library, where the name is needed."""
        flow = self._flow
        owner = flow.enclosing(near, cst.ClassDef)
        if owner and text(getattr(near, "func", near)).endswith(".__init__"):
            near = owner.bases[0]
        meaning = _MEANINGS.get(wanted, wanted)
        binders = (each for name in find(near, cst.Name) if flow.is_read(name) for each in flow.binders(name))
        anchor = next((each for each in binders if any(is_under(m, STOKER) for _, m in bound_by(each))), None)
        is_dali = any(flow.names.is_dali(node) for node in walk(near))
        anchor = anchor or next(each for each in flow.parents if any(is_under(m, STOKER) for _, m in bound_by(each)))
        line = self._place(flow.parents[anchor], is_standard=wanted not in _MEANINGS)
        for statement in flow.names.module.body:
            is_early = flow.names.start(statement) <= flow.names.start(near)
            for name, full in (pair for small in statement.children for pair in bound_by(small)):
                if full == meaning and is_early and self._is_bound_once(name) and self._suits(statement, is_dali, full):
                    return name
        name = next(each for each in (wanted, f"_{wanted}", f"_{wanted}_") if each not in self._bound)
        library = "nvidia.dali" if is_dali else STOKER
        module = {"ndd": f"{library}{'.experimental' * is_dali}.dynamic", "types": f"{library}.types"}.get(
            wanted, meaning
        )
        self._added[line][name] = f"import {module}" + f" as {name}" * (name != module)
        return name

    def _place(self, line: Any, is_standard: bool) -> Any:
        """The line to go above: the first import of the library, or for a standard module the file's first."""
        if not isinstance(line, cst.SimpleStatementLine):
            return line
        block: Any = self._flow.parents[line]
        for each in self._flow.names.module.body if is_standard else block.body:
            names = [full for _, full in bound_by(only(each))]
            if each is line or self._flow.is_inside(line, each):
                break
            if any(not is_under(n, "__future__") if is_standard else is_under(n, STOKER) for n in names):
                return each
        return line

    def add_to(self, edits: Edits, used: set[str]) -> None:
        for line, added in self._added.items():
            needed = sorted(
                (code for name, code in added.items() if name in used), key=lambda code: ("." in code, code)
            )
            if isinstance(line, cst.SimpleStatementLine):
                edits.set(line, "imports", lambda new, needed=needed: _before(new, statements(needed)))  # type: ignore[misc]
            else:
                small = [each.body[0] for each in statements(needed)]
                edits.set(line, "imports", lambda new, small=small: new.with_changes(body=[*small, *new.body]))  # type: ignore[misc]

    def _suits(self, statement: cst.CSTNode, is_dali: bool, full: str) -> bool:
        return not is_under(full, STOKER) or ("nvidia" in text(statement.children[-2])) == is_dali

    def _is_bound_once(self, name: str) -> bool:
        scopes = set(self._flow.names.scopes.values())
        return sum(len(scope.assignments[name]) for scope in scopes if scope) == 1


def _before(line: Any, added: list[Any]) -> list[Any]:
    if not added:
        return [line]
    lines = [added[0].with_changes(leading_lines=line.leading_lines), *added[1:], line.with_changes(leading_lines=[])]
    standard = [
        any(full.partition(".")[0] in sys.stdlib_module_names for _, full in bound_by(only(each))) for each in lines
    ]
    return [spaced(each, 1) if n and standard[n - 1] and not standard[n] else each for n, each in enumerate(lines)]


def bound_by(statement: Any) -> list[tuple[str, str]]:
    """For an import, each name that it binds and the full name of what it imports."""
    if isinstance(statement, cst.Import):
        return [
            (each.evaluated_alias or each.evaluated_name, canonical(each.evaluated_name)) for each in statement.names
        ]
    if not isinstance(statement, cst.ImportFrom) or statement.relative or statement.module is None:
        return []
    module = text(statement.module)
    if isinstance(statement.names, cst.ImportStar):
        return [("*", canonical(module))]
    return [
        (each.evaluated_alias or each.evaluated_name, canonical(f"{module}.{each.evaluated_name}"))
        for each in statement.names
    ]


def mentioned(module: cst.Module) -> set[str]:
    """The names, and the starts of dotted names, outside imports."""
    found: set[str] = set()
    pending: list[cst.CSTNode] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, cst.Name):
            found.add(node.value)
        elif isinstance(node, cst.Attribute):
            found.add(text(node))
            pending.append(node.value)
        elif isinstance(node, cst.Arg):
            pending.append(node.value)
        elif isinstance(node, cst.SimpleString):  # as in __all__, or an annotation
            found.add(node.raw_value)
        elif not isinstance(node, cst.Import | cst.ImportFrom):
            pending.extend(node.children)
    return found


def without_imports(module: cst.Module, unneeded: set[str]) -> cst.Module:
    edits = Edits(Names(module))
    for statement in edits.names.parents:
        pairs = bound_by(statement)
        dropped = [name in unneeded and is_under(full, STOKER) for name, full in pairs]
        if pairs and all(dropped):
            edits.remove(statement)
        elif any(dropped):
            edits.set(statement, "pruned", lambda new, dropped=dropped: _pruned(new, dropped))  # type: ignore[misc]
    return edits.apply()


def _pruned(statement: Any, dropped: list[bool]) -> Any:
    kept = [alias for alias, is_dropped in zip(statement.names, dropped, strict=True) if not is_dropped]
    return statement.with_changes(names=[*kept[:-1], kept[-1].with_changes(comma=statement.names[-1].comma)])

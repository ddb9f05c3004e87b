"""Adding the imports that converted code needs, and dropping those of pipeline mode that it no longer does."""

from collections import defaultdict
from typing import Any

import libcst as cst
from libcst.codemod import CodemodContext
from libcst.codemod.visitors import RemoveImportsVisitor

from stoker._tools.assistant.migrate.building import statements
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.syntax import find, text, walk
from stoker._tools.assistant.names import DALI, DYNAMIC, STOKER, bound_names, canonical, is_under


class Imports:
    """Shared by a file's pipelines."""

    def __init__(self, flow: Flow, edits: Edits) -> None:
        self._flow, self._edits = flow, edits
        self._added: dict[cst.CSTNode, set[str]] = defaultdict(set)

    def name_for(self, module: str, wanted: str, near: cst.CSTNode) -> str:
        """`near` names the library. A new import goes beside the one that it does so by, which may be conditional."""
        flow = self._flow
        mention = next(each for each in find(near, cst.Name) if flow.spellings(each))
        if module == DYNAMIC and any(map(flow.is_dali, walk(near))):
            module = f"{DALI}.experimental.dynamic"
        bindings = [each for scope in set(flow.scopes.values()) if scope for each in scope.assignments]
        for name in (wanted, f"_{wanted}", f"_{wanted}_"):
            code = f"import {module}" + f" as {name}" * (name != module)
            binders: list[Any] = [getattr(each, "node", near) for each in bindings if each.name == name]
            if not binders:
                break
            is_in_reach = flow.start(binders[0]) < flow.start(near) and not flow.enclosing(binders[0], cst.BaseSuite)
            if is_in_reach and list(map(text, binders)) == [code]:
                return name
        lines = [flow.parents[each] for each in (*flow.binders(mention), *flow.parents) if _from_library(each)]
        line = min((each for each in lines if flow.parents[each] is flow.parents[lines[0]]), key=flow.start)
        added = self._added[line]
        added.add(code)
        self._edits.set(line, "imports", lambda new: _before(statements(sorted(added)), new))
        return name


def _from_library(node: Any) -> bool:
    names = bound_names(node) if isinstance(node, cst.Import | cst.ImportFrom) else ()
    return any(is_under(canonical(full), STOKER) or full == "nvidia" for _, full in names)


def _before(added: list[Any], line: Any) -> Any:
    if isinstance(line, cst.SimpleStatementSuite):
        return line.with_changes(body=[*(each.body[0] for each in added), *line.body])
    return [added[0].with_changes(leading_lines=line.leading_lines), *added[1:], line.with_changes(leading_lines=[])]


def without_unused(module: cst.Module, earlier: Flow) -> cst.Module:
    """Only imports that the program used before it was converted are dropped: another may be for other modules."""
    context = CodemodContext()
    for name in filter(earlier.is_read, earlier.nodes):
        for statement in filter(_from_library, earlier.binders(name)):
            for alias in find(statement, cst.ImportAlias):
                if (alias.evaluated_alias or alias.evaluated_name).partition(".")[0] == text(name):
                    origin = getattr(statement, "module", None)
                    source, member = (text(origin), alias.evaluated_name) if origin else (alias.evaluated_name, None)
                    RemoveImportsVisitor.remove_unused_import(context, source, member, alias.evaluated_alias)
    return RemoveImportsVisitor(context).transform_module(module)

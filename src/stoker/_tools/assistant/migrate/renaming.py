"""`--to stoker`: nvidia.dali becomes stoker, wherever Python is certain to mean the package."""

import re
from pathlib import Path
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.building import expression, statements
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.report import Migration, remark
from stoker._tools.assistant.migrate.syntax import Unsafe, find, is_docstring, text
from stoker._tools.assistant.names import DALI, DYNAMIC, FN, OPS, STOKER, canonical, is_under

_PACKAGE = Path(__file__).parents[3]
_ONLY_MODULES = (f"{DALI}.plugin", f"{DALI}.experimental")
_IN_TEXT = re.compile(r"\bnvidia[._-]dali\b|^nvidia$")


def to_stoker(module: cst.Module) -> Migration:
    flow = Flow(module)
    edits, migration = Edits(flow), Migration(module.code)
    try:
        for node in sorted(flow.parents, key=flow.start):
            if isinstance(node, cst.Import | cst.ImportFrom) and _convert_import(flow, edits, node):
                migration.done.append(remark(flow, node, "the import now names stoker."))
            elif isinstance(node, cst.SimpleString | cst.FormattedStringText) and _names_dali(flow, node):
                migration.left.append(
                    remark(flow, node, "this string names DALI. If it is imported, change it to stoker.")
                )
        for node in flow.nodes:
            if isinstance(node, cst.Attribute) and flow.spellings(node) == {f"{DALI}.__version__"}:
                migration.notes.append(
                    remark(flow, node, "this is now stoker's version, which does not follow DALI's.")
                )
            if isinstance(node, cst.Name) and flow.is_read(node) and flow.spellings(node) == {"nvidia"}:
                _convert_bare_use(flow, edits, node)
    except Unsafe as unsafe:  # with half of its imports changed, a program would mix the two libraries
        return Migration(module.code, left=[remark(flow, unsafe.node, unsafe.reason)])
    migration.code = edits.apply().code
    return migration


def _names_dali(flow: Flow, node: Any) -> bool:
    content = node.raw_value if isinstance(node, cst.SimpleString) else node.value
    line = flow.enclosing(node, cst.SimpleStatementLine)
    is_sentence = " " in content and not re.search(r"\bimport\b|pip ", content)
    return bool(_IN_TEXT.search(content)) and not is_sentence and not (line and is_docstring(line))


def _ours(node: cst.CSTNode, name: str) -> str:
    """Raises Unsafe for a part of DALI that stoker lacks."""
    ours = STOKER + name.removeprefix(DALI)
    place = _PACKAGE.joinpath(*ours.split(".")[1:])
    is_generated = any(is_under(canonical(ours), root) for root in (FN, OPS, DYNAMIC))
    if not (is_generated or place.is_dir() or place.with_suffix(".py").exists()):
        raise Unsafe(node, f"stoker does not have {name}, so the file's imports must stay.")
    return ours


def _check_name_is_free(flow: Flow, node: cst.CSTNode) -> None:
    for scope in set(flow.scopes.values()):
        for binding in scope.assignments[STOKER] if scope else ():
            if not isinstance(getattr(binding, "node", None), cst.Import):
                raise Unsafe(node, "the file uses the name stoker for something else. Rename that first.")


def _convert_import(flow: Flow, edits: Edits, node: Any) -> bool:
    if isinstance(node, cst.Import):
        aliases = [each for each in node.names if is_under(each.evaluated_name, DALI)]
        for alias in aliases:
            name = _ours(alias, alias.evaluated_name)
            if not alias.asname:
                _check_name_is_free(flow, alias)
            edits.set(alias, name, lambda new, name=name: new.with_changes(name=expression(name)))  # type: ignore[misc]
        return bool(aliases)
    module = "" if node.relative else text(node.module).replace(" ", "")
    names = [] if isinstance(node.names, cst.ImportStar) else list(node.names)
    if is_under(module, DALI):
        for alias in names if module in _ONLY_MODULES else ():
            _ours(alias, f"{module}.{alias.evaluated_name}")
        name = _ours(node, module)
        edits.set(node, name, lambda new: new.with_changes(module=expression(name)))
        return True
    moved = [each for each in names if module == "nvidia" and each.evaluated_name == "dali"]
    if not moved:
        return False
    others = [each.with_changes(comma=cst.MaybeSentinel.DEFAULT) for each in names if each not in moved]
    spelled = ", ".join(f"{STOKER} as {each.evaluated_alias or 'dali'}" for each in moved)
    made = [statements(f"import {spelled}")[0].body[0].with_changes(semicolon=node.semicolon)]
    made[:0] = [cst.ImportFrom(node.module, others)] if others else []
    edits.set(node, "dali", lambda new: cst.FlattenSentinel(made))
    return True


def _convert_bare_use(flow: Flow, edits: Edits, name: cst.Name) -> None:
    """After `import nvidia.dali.fn`, a program says nvidia.dali.fn.resize."""
    parent: Any = flow.parents[name]
    imported = [alias for each in flow.binders(name) for alias in find(each, cst.ImportAlias)]
    plain = [alias.evaluated_name for alias in imported if not alias.asname]
    if isinstance(parent, cst.Attribute) and parent.attr.value == "dali":
        if not any(is_under(each, DALI) for each in plain):
            raise Unsafe(name, "this relies on an import of nvidia.dali elsewhere. Write `import nvidia.dali`.")
        edits.set(parent, STOKER, lambda new: cst.Name(STOKER, lpar=new.lpar, rpar=new.rpar))
    elif plain and all(is_under(each, DALI) for each in plain if is_under(each, "nvidia")):
        raise Unsafe(name, "this needs the name nvidia, which only DALI's import binds. Add `import nvidia`.")

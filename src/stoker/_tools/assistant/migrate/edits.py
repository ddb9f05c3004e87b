"""Changes to a module, gathered first and made only once a whole pipeline is known to convert."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.syntax import Statement, Unsafe, expression, find
from stoker._tools.assistant.names import Names

Change = Callable[[Any], Any]
"""Takes a node whose children are already changed. Gives a node, or for a statement a list of them."""

_ROOM_FOR_COMMENTS = "__stoker_removed__"


class Edits:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.changes: dict[cst.CSTNode, tuple[object, Change | None]] = {}
        self.whole: dict[cst.CSTNode, Callable[[], list[Any]]] = {}
        """Statements that are written anew, from pieces that `rewritten` gives."""
        self.moved: dict[cst.CSTNode, Callable[[], Any]] = {}
        """Expressions that go elsewhere, and what takes their place."""

    def set(self, node: cst.CSTNode, label: object, change: Change | None) -> None:
        """Code that is reached twice must need the same change, which `label` stands for, both times."""
        if self.changes.setdefault(node, (label, change))[0] != label:
            raise Unsafe(node, "this is shared by callers that would need different dynamic code. Give each a copy.")

    def template(self, node: cst.CSTNode, template: str, **paths: Change) -> None:
        """`THIS` in the template is the node itself, and each other part is picked out of it by a function."""
        self.set(node, template, lambda new: expression(template, THIS=new, **{k: f(new) for k, f in paths.items()}))

    def remove(self, node: cst.CSTNode) -> None:
        """Takes out the statement that consists of `node`."""
        small = node if isinstance(node, cst.BaseSmallStatement) else self.names.parents[node]
        if small is not node and not isinstance(small, cst.Expr):
            raise Unsafe(node, "this call has no counterpart in dynamic mode, and is not a statement of its own.")
        line: Any = self.names.parents[small]
        if isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1:
            self.set(line, "removed", lambda new: [])
        else:
            self.set(small, "removed", lambda new: cst.Pass())

    def rewritten(self, node: cst.CSTNode) -> Any:
        return node.visit(_Applier(self, {k: v for k, v in self.moved.items() if k is not node}))

    def rewritten_lines(self, lines: Iterable[cst.CSTNode]) -> list[Any]:
        applier = _Applier(self, self.moved)
        results = [line.visit(applier) for line in lines]
        return _tidied([each for result in results for each in getattr(result, "nodes", [result])])

    def apply(self) -> cst.Module:
        return self.names.module.visit(_Applier(self, self.whole, keeps_comments=True))


class _Applier(cst.CSTTransformer):
    def __init__(self, edits: Edits, whole: dict[cst.CSTNode, Any], keeps_comments: bool = False) -> None:
        self.edits, self.whole, self.keeps_comments = edits, whole, keeps_comments
        self.touched = {each for node in (*edits.changes, *self.whole) for each in (node, *edits.names.ancestors(node))}

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node in self.touched and node not in self.whole

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if original_node not in self.touched:
            return original_node
        new = updated_node
        if original_node in self.whole:
            new = self.whole[original_node]()
        elif change := self.edits.changes.get(original_node, (None, None))[1]:
            new = change(new)
        if isinstance(new, cst.IndentedBlock | cst.Module):
            return new.with_changes(body=_tidied(new.body, needs_one=isinstance(new, cst.IndentedBlock)))
        if not isinstance(original_node, Statement):
            return new
        if not isinstance(new, list):
            if getattr(self.edits.names.parents[original_node], "orelse", None) is original_node:
                return new
            new = [new]
        new = new or [_stand_in(original_node.leading_lines)]
        if self.keeps_comments:
            new[0] = _with_lost_comments(original_node, new)
        return cst.FlattenSentinel(new)


def _stand_in(lines: Any) -> cst.SimpleStatementLine:
    return cst.SimpleStatementLine([cst.Expr(cst.Name(_ROOM_FOR_COMMENTS))], leading_lines=lines)


def _with_lost_comments(old: cst.CSTNode, new: list[Any]) -> Any:
    lost = Counter(comment.value for comment in find(old, cst.Comment))
    lost -= Counter(comment.value for statement in new for comment in find(statement, cst.Comment))
    lines = [cst.EmptyLine(comment=cst.Comment(comment)) for comment in lost.elements()]
    return new[0].with_changes(leading_lines=[*new[0].leading_lines, *lines])


def _tidied(body: Iterable[Any], needs_one: bool = False) -> list[Any]:
    """What stood above a removed statement goes to the next one."""
    kept: list[Any] = []
    carried: list[cst.EmptyLine] = []
    for statement in body:
        lines = list(statement.leading_lines)
        if any(line.comment for line in carried):
            lines = carried + lines
        elif len(carried) > len(lines) and not any(line.comment for line in lines):
            lines = carried
        is_removed = isinstance(statement, cst.SimpleStatementLine) and statement.body[0].deep_equals(
            _stand_in([]).body[0]
        )
        carried = lines if is_removed else []
        kept += [] if is_removed else [statement.with_changes(leading_lines=lines)]
    if needs_one and not kept:
        return [cst.SimpleStatementLine([cst.Pass()], leading_lines=carried)]
    if kept and (comments := [line for line in carried if line.comment]):
        kept[-1] = kept[-1].with_changes(leading_lines=[*kept[-1].leading_lines, *comments])
    return kept

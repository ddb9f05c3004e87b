"""Changes to a module, gathered first and made only once a whole pipeline is known to convert."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.building import expression
from stoker._tools.assistant.migrate.syntax import Unsafe, find
from stoker._tools.assistant.names import Names

Change = Callable[[Any], Any]
"""Takes a node whose children are already changed. Gives a node, or for a statement a list of them."""


class Edits:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.changes: dict[cst.CSTNode, tuple[object, Change | None]] = {}
        self.whole: dict[cst.CSTNode, Callable[[], Any]] = {}
        """Nodes that are written anew, from pieces that `rewritten` gives."""
        self.moved: dict[cst.CSTNode, Callable[[], Any]] = {}
        """Expressions that go elsewhere, and what takes their place."""
        self.wrapped: dict[cst.CSTNode, str] = {}
        """Expressions, and the template that goes round each after any other change to it."""

    def set(self, node: cst.CSTNode, label: object, change: Change | None) -> None:
        """Code that is reached twice must need the same change, which `label` stands for, both times."""
        if self.changes.setdefault(node, (label, change))[0] != label:
            raise Unsafe(node, "this is shared by callers that would need different dynamic code. Give each a copy.")

    def template(self, node: cst.CSTNode, template: str, **paths: Change) -> None:
        """`THIS` in the template is the node itself, and each other part is picked out of it by a function."""
        self.set(node, template, lambda new: expression(template, THIS=new, **{k: f(new) for k, f in paths.items()}))

    def rewritten(self, node: cst.CSTNode) -> Any:
        return node.visit(_Applier(self, self.moved))

    def rewritten_elsewhere(self, node: cst.CSTNode) -> Any:
        """An expression that has moved, as it stands in its new place."""
        return node.visit(_Applier(self, {k: v for k, v in self.moved.items() if k is not node}, unwrapped=node))

    def rewritten_line(self, line: cst.CSTNode) -> list[Any]:
        result = self.rewritten(line)
        return list(getattr(result, "nodes", [result]))

    def apply(self) -> cst.Module:
        return self.names.module.visit(_Applier(self, self.whole))


class _Applier(cst.CSTTransformer):
    def __init__(self, edits: Edits, whole: dict[cst.CSTNode, Any], unwrapped: object = None) -> None:
        self.edits, self.whole, self.unwrapped = edits, whole, unwrapped
        changed = (*edits.changes, *edits.wrapped, *self.whole)
        self.touched = {each for node in changed for each in (node, *edits.names.ancestors(node))}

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
        if original_node in self.edits.wrapped and original_node is not self.unwrapped:
            new = expression(self.edits.wrapped[original_node], THIS=new)
        return cst.FlattenSentinel(_with_lost_comments(original_node, new)) if isinstance(new, list) else new


def _with_lost_comments(old: cst.CSTNode, new: list[Any]) -> list[Any]:
    lost = Counter(comment.value for comment in find(old, cst.Comment))
    lost -= Counter(comment.value for statement in new for comment in find(statement, cst.Comment))
    lines = [cst.EmptyLine(comment=cst.Comment(comment)) for comment in lost.elements()]
    return [first.with_changes(leading_lines=[*first.leading_lines, *lines]) for first in new[:1]] + new[1:]

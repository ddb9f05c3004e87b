"""What a value in a graph's code can be, found by following it back to the operators."""

from collections import defaultdict
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.operators import gives_one_batch, operator_called
from stoker._tools.assistant.migrate.syntax import find, is_own_attribute, keywords, literal, parameters, positional
from stoker._tools.assistant.names import is_under

PLAIN, BATCH, SEVERAL = "a plain value", "a batch", "several batches"
POLICIES = ("rand_augment", "auto_augment", "auto_augment_image_net", "trivial_augment_wide")
Path = tuple[int | None, ...]
"""Indices into a container, outermost first. None is any item."""


class Kinds:
    """`calls` are all that the step makes, in its helpers too."""

    def __init__(self, flow: Flow, calls: list[cst.Call]) -> None:
        self.flow = flow
        self._callers = defaultdict(list)
        for call in calls:
            self._callers[flow.callee(call)].append(call)
        self._open: set[tuple[cst.CSTNode, Path]] = set()

    def of(self, node: Any, path: Path = ()) -> set[str]:
        """All that it, or its item at `path`, can be."""
        if (node, path) in self._open or len(path) > 4:  # a loop has led back here
            return set()
        self._open.add((node, path))
        found = self._bound(node, path) if isinstance(node, cst.Param) or self.flow.is_target(node) else None
        found = self._computed(node, path) if found is None else found
        self._open.remove((node, path))
        return found

    def of_any(self, nodes: Any, path: Path = ()) -> set[str]:
        return {kind for node in nodes for kind in self.of(node, path)}

    def is_per_sample(self, node: Any) -> bool:
        """For an `if`, with its `elif`s."""
        return isinstance(node, cst.If) and (BATCH in self.of(node.test) or self.is_per_sample(node.orelse))

    def seen_from(self, use: Any, binders: list[Any], path: Path = ()) -> set[str]:
        """What a per-sample `if` assigns is a batch after it, even if it is a number in each branch."""
        found = set()
        for binder in binders:
            branches = [each for each in self.flow.ancestors(binder) if not self.flow.is_inside(use, each)]
            found |= {BATCH} if any(map(self.is_per_sample, branches)) else self.of(binder, path)
        return found

    def _bound(self, target: Any, path: Path) -> set[str]:
        parent: Any = self.flow.parents[target]
        outer: Any = self.flow.parents[parent]
        if isinstance(target, cst.Param):
            if not (calls := self._callers.get(outer)):
                return {PLAIN}
            names = [each.name.value for each in parameters(outer) if each.name.value != "self"]
            given = [dict(zip(names, positional(call), strict=False)) | keywords(call) for call in calls]
            values = [each.get(target.name.value) for each in given]
            return self.of_any(filter(None, values), path) | ({PLAIN} if None in values else set())
        if isinstance(parent, cst.StarredElement):
            return self.of(outer, (None, *path[1:]) if path else ())
        if isinstance(parent, cst.Element):
            return self.of(outer, (outer.elements.index(parent) if _is_exact(outer) else None, *path))
        if isinstance(parent, cst.For | cst.CompFor):
            return self.of(parent.iter, (None, *path))
        if isinstance(parent, cst.AugAssign) and isinstance(target, cst.Name):
            earlier = self.seen_from(target, self.flow.binders(target), path)
            return _combined([earlier, self.of(parent.value, path)], path)
        return self.of(value, path) if (value := self.flow.assigned(target)) else {PLAIN}

    def _computed(self, node: Any, path: Path) -> set[str]:
        flow = self.flow
        if flow.is_read(node):
            binders = flow.binders(node)
            found = self.seen_from(node, binders, path) if binders else {PLAIN}
            added = self._holding([each for binder in binders for each in self._added_to(binder)], path)
            return found if added <= {PLAIN} else added | (found if path else set())
        if is_own_attribute(node):
            stores = list(filter(flow.is_target, flow.own_attributes(node.attr.value, node)))
            near = [each for each in stores if flow.is_inside(each, flow.enclosing(node, cst.FunctionDef))]
            return self.of_any(near or stores, path) if stores else {PLAIN}
        if isinstance(node, cst.Tuple | cst.List | cst.Dict):
            if path and path[0] is not None and path[0] in range(len(node.elements)) and _is_exact(node):
                return self.of(node.elements[path[0]].value, path[1:])
            return self._holding(node.elements, path)
        if isinstance(node, cst.BaseComp):
            return self._holding([getattr(node, "elt", None) or node.value], path)  # type: ignore[attr-defined]
        if isinstance(node, cst.Subscript):
            if BATCH in self.of(node.value) or isinstance(index := node.slice[0].slice, cst.Slice):
                return self.of(node.value, (None, *path[1:]) if path else ())
            place = literal(getattr(index, "value", None))
            return self.of(node.value, (place if isinstance(place, int) else None, *path))
        if isinstance(node, cst.IfExp):
            return self.of_any([node.body, node.orelse], path)
        if isinstance(node, cst.Call):
            return self._returned(node, path)
        return _combined([self.of(each, path) for each in operands(node)], path)

    def _added_to(self, binder: Any) -> list[Any]:
        """The values in `x.append(value)` and `x[key] = value`, and the calls `x.extend(values)`."""
        users: Any = (
            [self.flow.parents[use] for use in self.flow.readers(binder)] if self.flow.is_target(binder) else []
        )
        calls = [self.flow.call_of(each) for each in users if isinstance(each, cst.Attribute)]
        added: list[Any] = [call.args[0] for call in calls if call and _method(call) in ("append", "extend")]
        stored = [
            self.flow.assigned(each) for each in users if isinstance(each, cst.Subscript) and self.flow.is_target(each)
        ]
        return added + list(filter(None, stored))

    def _holding(self, items: Any, path: Path) -> set[str]:
        """For a container of these expressions, elements or arguments."""
        found = set()
        for item in items:
            is_spread = isinstance(item, cst.StarredElement) or _method(self.flow.parents[item]) == "extend"
            value = item if isinstance(item, cst.BaseExpression) and not is_spread else item.value
            found |= self.of(value, (None, *path[1:]) if is_spread else path[1:])
        return found if path else {PLAIN if found <= {PLAIN} else SEVERAL}

    def _returned(self, call: Any, path: Path) -> set[str]:
        flow, name, inputs = self.flow, self.flow.resolve(call.func) or "", positional(call)
        if called := operator_called(flow, call):
            is_one = bool(path) or gives_one_batch(flow, called, call)
            return {BATCH, SEVERAL} if is_one is None else {BATCH if is_one else SEVERAL}
        if function := flow.callee(call):
            exits = [each for each in find(function, cst.Return) if flow.enclosing(each, cst.FunctionDef) is function]
            return self.of_any([each.value for each in exits if each.value], path) if exits else {PLAIN}
        if is_under(name, "stoker.math") or is_policy(name):
            return {BATCH}
        if name == "stoker.types.Constant":
            return _constant(flow, call)
        if name in ("builtins.zip", "builtins.enumerate") and len(path) > 1 and path[1] is not None:
            columns = [None] * (name == "builtins.enumerate") + inputs
            return self.of(column, (None, *path[2:])) if (column := columns[path[1] % len(columns)]) else {PLAIN}
        if name.removeprefix("builtins.") in ("list", "tuple", "reversed", "zip", "enumerate"):
            return self.of_any(inputs, (None, *path[1:]) if path else ()) if inputs else {PLAIN}
        return self.of(call.func.value, path) if _method(call) in ("gpu", "cpu", "shape", "values") else {PLAIN}


def is_policy(name: str) -> bool:
    return is_under(name, "stoker.auto_aug") and name.rpartition(".")[2] in POLICIES


def operands(node: Any) -> list[Any]:
    """Those of one of Python's operators that a batch can take part in."""
    if isinstance(node, cst.Comparison) and not isinstance(node.comparisons[0].operator, cst.Is | cst.IsNot):
        return [node.left, *(each.comparator for each in node.comparisons)]
    if isinstance(node, cst.BinaryOperation | cst.BooleanOperation):
        return [node.left, node.right]
    return [node.expression] if isinstance(node, cst.UnaryOperation) else []


def _constant(flow: Flow, call: cst.Call) -> set[str]:
    """A number alone stays a number."""
    given = dict(zip(("value", "dtype", "shape"), positional(call), strict=False)) | keywords(call)
    if given.keys() - {"dtype"} != {"value"}:
        return {BATCH}
    found: set[str] = set()
    for origin in flow.origins(given["value"]):
        is_number = isinstance(origin, cst.BaseExpression) and isinstance(literal(origin), int | float)
        found |= {PLAIN} if is_number else {BATCH} if isinstance(origin, cst.List | cst.Tuple) else {PLAIN, BATCH}
    return found


def _combined(kinds: list[set[str]], path: Path) -> set[str]:
    found = set().union(*kinds) if kinds else {PLAIN}
    if not path and ({BATCH} in kinds or {SEVERAL} in kinds):
        return {BATCH} if {BATCH} in kinds else {SEVERAL}
    return found


def _is_exact(sequence: Any) -> bool:
    return all(isinstance(each, cst.Element) for each in sequence.elements)


def _method(call: Any) -> str | None:
    return call.func.attr.value if isinstance(call, cst.Call) and isinstance(call.func, cst.Attribute) else None

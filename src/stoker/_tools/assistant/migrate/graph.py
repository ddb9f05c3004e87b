"""Follows a graph's statements as a trace would, to learn which values are batches, and notes the edits on the way."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate import branches
from stoker._tools.assistant.migrate.calls import Calls
from stoker._tools.assistant.migrate.kinds import (
    ANYTHING,
    BATCH,
    EITHER,
    PLAIN,
    SOME_BATCHES,
    Closure,
    Frame,
    Kind,
    Many,
    is_plain,
    item_of,
    join,
    keeps_its_type,
    many,
)
from stoker._tools.assistant.migrate.plan import Plan
from stoker._tools.assistant.migrate.step import check_unchanging
from stoker._tools.assistant.migrate.syntax import UNKNOWN, Unsafe, atom, brief, is_own_attribute, literal, text

_USED_UP = ("zip", "map", "iter", "enumerate", "filter", "reversed")


class Tracer:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.flow = plan, plan.flow
        self.calls = Calls(self)

    def run(self, body: Any, frame: Frame) -> None:
        for statement in body:
            self._statement(statement, frame)

    def _statement(self, node: Any, frame: Frame) -> None:
        if isinstance(node, cst.SimpleStatementLine):
            self.run(node.body, frame)
        elif isinstance(node, cst.Assign | cst.AnnAssign):
            kind = self.kind(node.value, frame) if node.value else None
            for target in [each.target for each in getattr(node, "targets", [node])] if node.value else ():
                self.assign(target, kind, frame)
        elif isinstance(node, cst.AugAssign):
            kind = self._combined(node, [node.target, node.value], frame)
            if is_plain(kind) and text(node.target) not in frame.own:
                raise Unsafe(node, f"{brief(node.target)} would change again with each batch.")
            self.assign(node.target, kind, frame)
        elif isinstance(node, cst.Expr):
            self.kind(node.value, frame)
        elif isinstance(node, cst.Return):
            frame.returned.append((node, self.kind(node.value, frame) if node.value else PLAIN))
        elif isinstance(node, cst.If):
            self._if(node, frame)
        elif isinstance(node, cst.For) and not node.orelse:
            item, repeated, frame.repeats = self.items(node.iter, frame), frame.repeats, True
            for _ in range(2):  # the second pass sees what the first assigned
                before = dict(frame.variables)
                self.assign(node.target, item, frame)
                self.run(node.body.body, frame)
                frame.variables = merged(before, frame.variables)
            frame.repeats = repeated
        elif isinstance(node, cst.FunctionDef) and not node.decorators:
            frame.variables[node.name.value] = Closure(node)
        elif isinstance(node, cst.Assert):
            self.require_plain(node.test, frame)
        elif not isinstance(node, cst.Pass | cst.Raise | cst.Break | cst.Continue):
            raise Unsafe(node, "this statement ran once, and would run for each batch. Move it out of the graph.")

    def _if(self, node: cst.If, frame: Frame) -> None:
        if branches.is_per_sample(self, node, frame) and not frame.per_sample:
            branches.convert(self, node, frame)
            return
        if not frame.per_sample:
            self.plan.edits.set(node, "for the whole batch", None)
            self.kind(node.test, frame)
        before = dict(frame.variables)
        self.run(node.body.body, frame)
        taken, frame.variables = frame.variables, before
        if node.orelse:
            self.run([node.orelse] if isinstance(node.orelse, cst.If) else node.orelse.body.body, frame)
        frame.variables = merged(taken, frame.variables)

    def assign(self, target: Any, kind: Kind, frame: Frame) -> None:
        if isinstance(target, cst.Tuple | cst.List):
            is_exact = isinstance(kind, tuple) and len(kind) == len(target.elements)
            item = BATCH if kind == SOME_BATCHES else item_of(kind)
            for index, each in enumerate(target.elements):
                is_rest = isinstance(each, cst.StarredElement)
                self.assign(each.value, many(item) if is_rest else kind[index] if is_exact else item, frame)
        elif isinstance(target, cst.Subscript) and text(target.value) in frame.own:
            held = frame.variables[text(target.value)]
            is_dict = getattr(held, "is_dict", False) or held == PLAIN
            frame.variables[text(target.value)] = many(join(item_of(held), kind), is_dict)
        elif isinstance(target, cst.Name) or (is_own_attribute(target) and self._is_scratch(target, frame)):
            frame.variables[text(target)] = kind
            frame.own.add(text(target))
        else:
            raise Unsafe(target, f"{brief(target)} was set once, and would be set again for each batch.")

    def _is_scratch(self, target: cst.Attribute, frame: Frame) -> bool:
        """define_graph often keeps its nodes on self, where nothing else looks."""
        definition = self.plan.definition
        mentions = [each for each in self.flow.attributes[target.attr.value] if is_own_attribute(each)]
        mentions = [each for each in mentions if self.flow.is_inside(each, definition.node)]
        is_private = all(any(self.flow.is_inside(each, line) for line in definition.body) for each in mentions)
        return definition.is_class and frame.function is None and is_private

    def require_plain(self, node: Any, frame: Frame) -> None:
        if not is_plain(self.kind(node, frame)):
            raise Unsafe(node, f"{brief(node)} differs from sample to sample. Use it in an `if` statement.")

    def require_same_type(self, node: Any, kind: Kind) -> None:
        """For what is given to an operator as data."""
        if kind == ANYTHING or (is_plain(kind) and not keeps_its_type(self.flow, node)):
            raise Unsafe(
                node,
                f"{brief(node)} may be a 64-bit array, which a pipeline narrows and dynamic mode does not. "
                "Give it a type, as np.float32(...) or float(...) does.",
            )

    def items(self, node: Any, frame: Frame) -> Kind:
        for origin in self.flow.origins(node) if isinstance(node, cst.Name | cst.Attribute) else ():
            name = self.flow.names.resolve(origin.func) or "" if isinstance(origin, cst.Call) else ""
            is_iterator = isinstance(origin, cst.GeneratorExp) or name.removeprefix("builtins.") in _USED_UP
            if is_iterator and text(node) not in frame.own:
                raise Unsafe(node, f"{brief(node)} would be used up by the first batch. Make it a list.")
        kind = self.kind(node, frame)
        return PLAIN if getattr(kind, "is_dict", False) else item_of(kind)

    def kind(self, node: Any, frame: Frame) -> Kind:
        if isinstance(node, cst.Name | cst.Attribute):
            return self._variable(node, frame)
        if isinstance(node, cst.Call):
            return self.calls.kind(node, frame)
        if isinstance(node, cst.Tuple | cst.List | cst.Set):
            return self.sequence(node.elements, frame)
        if isinstance(node, cst.Dict) and all(isinstance(each, cst.DictElement) for each in node.elements):
            return many(join(*[self.kind(each.value, frame) for each in node.elements]), is_dict=True)
        if isinstance(node, cst.BaseComp):
            return self._comprehension(node, frame)
        if isinstance(node, cst.Subscript):
            return self._subscript(node, frame)
        if isinstance(node, cst.BinaryOperation):
            return self._combined(node, [node.left, node.right], frame)
        if isinstance(node, cst.Comparison):
            operands = [node.left, *(each.comparator for each in node.comparisons)]
            if isinstance(node.comparisons[0].operator, cst.Is | cst.IsNot):
                return [self.kind(each, frame) for each in operands] and PLAIN
            return self._combined(node, operands, frame)
        if isinstance(node, cst.UnaryOperation) and not isinstance(node.operator, cst.Not):
            return self.kind(node.expression, frame)
        if isinstance(node, cst.IfExp):
            self.require_plain(node.test, frame)
            return join(self.kind(node.body, frame), self.kind(node.orelse, frame))
        if isinstance(node, cst.Lambda | cst.NamedExpr | cst.Yield | cst.Await):
            raise Unsafe(node, f"{brief(node)} cannot be followed here. Write it as a statement or a function.")
        self._all_plain(node, frame)
        return PLAIN

    def _all_plain(self, node: cst.CSTNode, frame: Frame) -> None:
        for child in node.children:
            if isinstance(child, cst.BaseExpression):
                self.require_plain(child, frame)
            else:
                self._all_plain(child, frame)

    def sequence(self, elements: Any, frame: Frame) -> Kind:
        """For a tuple's elements, or a call's positional arguments."""
        kinds: list[Kind] = []
        is_exact = True
        for each in elements:
            kind = self.kind(each.value, frame)
            if not (isinstance(each, cst.StarredElement) or getattr(each, "star", False)):
                kinds.append(kind)
            elif isinstance(kind, tuple):
                kinds += kind
            else:
                kinds, is_exact = [*kinds, BATCH if kind == SOME_BATCHES else item_of(kind)], False
        return tuple(kinds) if is_exact else many(join(*kinds))

    def _variable(self, node: Any, frame: Frame) -> Kind:
        if text(node).strip("()") in frame.variables:
            return frame.variables[text(node).strip("()")]
        if self.flow.names.resolve(node) or literal(node) is not UNKNOWN:
            return PLAIN
        if isinstance(node, cst.Attribute):
            if not is_plain(self.kind(node.value, frame)):
                raise Unsafe(node, f"dynamic mode has no counterpart of .{node.attr.value} on a node.")
        elif not frame.is_helper and node.value in self.plan.kept:
            return PLAIN
        check_unchanging(self.plan, node)
        return PLAIN

    def _combined(self, node: Any, operands: list[Any], frame: Frame) -> Kind:
        kinds = [self.kind(each, frame) for each in operands]
        if BATCH in kinds or EITHER in kinds:
            for operand, kind in zip(operands, kinds, strict=True):
                self.require_same_type(operand, kind)
            return BATCH if BATCH in kinds else EITHER
        if all(map(is_plain, kinds)):
            return PLAIN
        if isinstance(getattr(node, "operator", None), cst.Add | cst.AddAssign):
            is_result = any(isinstance(o, cst.Call) for each in operands for o in self.flow.origins(each))
            if all(isinstance(kind, tuple | Many) for kind in kinds) and not is_result:
                return Many(join(*(item_of(kind) for kind in kinds if kind != ())))
        raise Unsafe(node, "several outputs are a list in a pipeline and a tuple in dynamic mode. Unpack them first.")

    def _subscript(self, node: cst.Subscript, frame: Frame) -> Kind:
        kind, index = self.kind(node.value, frame), node.slice[0].slice
        for element in node.slice:
            for part in element.slice.children:
                if isinstance(part, cst.BaseExpression) and not is_plain(self.kind(part, frame)) and kind != BATCH:
                    raise Unsafe(node, "this index differs from sample to sample, and what it indexes does not.")
        if kind == BATCH:
            label, sliced = "sample" if frame.per_sample else "batch", cst.Name("slice")
            change = lambda new: new.with_changes(value=cst.Attribute(atom(new.value), sliced))  # noqa: E731
            self.plan.edits.set(node, label, None if frame.per_sample else change)
            return BATCH
        if not is_plain(kind) and not isinstance(kind, tuple | Many):
            raise Unsafe(node, f"{brief(node.value)} is {kind}, so this index could mean two things.")
        self.plan.edits.set(node, "container", None)
        if isinstance(index, cst.Slice):
            return many(item_of(kind))
        place = literal(getattr(index, "value", None))
        is_exact = isinstance(kind, tuple) and isinstance(place, int) and -len(kind) <= place < len(kind)
        return kind[place] if is_exact else item_of(kind)

    def _comprehension(self, node: Any, frame: Frame) -> Kind:
        before, repeated, frame.repeats = dict(frame.variables), frame.repeats, True
        clause = node.for_in
        while clause:
            self.assign(clause.target, self.items(clause.iter, frame), frame)
            for condition in clause.ifs:
                self.require_plain(condition.test, frame)
            clause = clause.inner_for_in
        is_dict = isinstance(node, cst.DictComp)
        item = self.kind(node.value if is_dict else node.elt, frame)
        frame.variables, frame.repeats = before, repeated
        return many(item, is_dict)


def merged(first: dict[str, Kind], second: dict[str, Kind]) -> dict[str, Kind]:
    return {name: join(*(each[name] for each in (first, second) if name in each)) for name in first | second}

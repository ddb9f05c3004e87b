"""Goes through a program's statements, and keeps what it learns about each expression."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import libcst as cst
import libcst.matchers as m

from stoker._tools.assistant.analysis.calls import Calls, Function, decorators_of
from stoker._tools.assistant.analysis.expressions import TooComplex
from stoker._tools.assistant.analysis.history import ReaderHistory
from stoker._tools.assistant.analysis.values import UNKNOWN, Arguments, FlowState, Kind, KnownValue, join, merge
from stoker._tools.assistant.names import Names

_MOST_ROUNDS = 6
_ANY_ARGUMENTS = Arguments([], {}, is_open=True)


@dataclass
class _Loop:
    breaks: list[FlowState] = field(default_factory=list)
    continues: list[FlowState] = field(default_factory=list)
    updated: set[object] = field(default_factory=set)  # variables that are computed from themselves


def analyse(names: Names) -> tuple[dict[cst.CSTNode, KnownValue], ReaderHistory]:
    flow = _Flow(names)
    try:
        flow.block(names.module.body)
        flow.run_uncalled(None)
    except (TooComplex, RecursionError):  # what was learnt so far may be only half of the truth
        return {}, ReaderHistory(names)
    return flow.values, flow.history


class _Flow(Calls):
    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._open_loops: list[_Loop] = []
        self._functions: dict[cst.CSTNode | None, list[Function]] = {}
        self._stores: Counter[tuple[cst.CSTNode | None, str]] = Counter()
        self._called = set()
        for node, parent in names.parents.items():
            if isinstance(node, Function):
                self._functions.setdefault(names.enclosing(node, Function), []).append(node)
            elif isinstance(node, cst.Call):
                self._called.add(getattr(getattr(node.func, "attr", node.func), "value", None))
            elif isinstance(node, cst.Attribute) and self._is_stored(node, parent):
                is_own = m.matches(node.value, m.Name("self"))
                self._stores[names.enclosing(node, cst.ClassDef) if is_own else None, node.attr.value] += 1

    def _is_stored(self, node: cst.CSTNode, parent: cst.CSTNode) -> bool:
        return self.names.is_target(node) and not m.matches(self.names.parents[parent], m.Assign(value=m.Name("None")))

    def run_body(self, function: Function) -> None:
        loops, self._open_loops = self._open_loops, []
        frame, entered = self.frames[-1], self.state.copy()
        if isinstance(function, cst.Lambda):
            value = self.evaluate(function.body)
            frame.returns.append((value, self.state))
            self.state = FlowState(is_reached=False)
        else:
            self.block(function.body.body)
        after, self.state = self.state, merge([entered, self.state, *(state for _, state in frame.returns)])
        self.run_uncalled(function)
        self.state, self._open_loops = after, loops

    def run_uncalled(self, owner: Function | None) -> None:
        """Follows the functions that nothing here was seen to call. They may run at any time, with any arguments."""
        state, context = self.state, self.context
        functions = self._functions.get(owner, [])
        steady = {
            key: value
            for key, value in (state.variables.items() if functions else ())
            if key[0] and len(key[0][key[1]]) == 1 and value.kind is not Kind.SEQUENCE
        }
        for function in sorted(
            functions, key=lambda one: isinstance(one, cst.Lambda) or one.name.value in self._called
        ):
            if function in self.followed:
                continue
            self.state, self.context, arguments = FlowState(dict(steady)), (), _ANY_ARGUMENTS
            owner_class = self.names.parents.get(self.names.parents[function])
            if isinstance(owner_class, cst.ClassDef) and isinstance(function, cst.FunctionDef):
                instance = self.instantiate(owner_class, _ANY_ARGUMENTS, owner_class)
                self.state.facts = {}
                if not {"builtins.staticmethod", "builtins.classmethod"} & set(decorators_of(self.names, function)):
                    arguments = Arguments([instance], {}, is_open=True)
            if function not in self.followed:
                self.follow(function, arguments, function)
        self.state, self.context = state, context

    def block(self, statements: Sequence[cst.CSTNode]) -> None:
        context = self.context
        for statement in statements:
            if not self.state.is_reached:
                break
            getattr(self, f"_do_{type(statement).__name__}", self._of_other)(statement)
            if isinstance(statement, cst.If) and _may_leave(statement):
                self.context += (statement,)  # the rest is conditional
        self.context = context

    def assign(self, target: cst.CSTNode, value: KnownValue) -> None:
        if isinstance(target, cst.Name):
            self.store(target, value)
        elif isinstance(target, cst.Tuple | cst.List):
            elements = target.elements
            has_star = any(isinstance(element, cst.StarredElement) for element in elements)
            for place, element in enumerate(elements):
                part = UNKNOWN
                if value.kind is Kind.SEQUENCE and len(value.items) == len(elements) and not has_star:
                    part = value.items[place]
                elif value.kind is Kind.OUTPUTS and isinstance(element, cst.Element):
                    part = value.items[-1 if place else 0]
                self.assign(element.value, part.but(depends_on=part.depends_on | value.depends_on))
        elif isinstance(target, cst.Attribute) and (owner := self.evaluate(target.value)).kind is Kind.INSTANCE:
            name = target.attr.value
            is_steady = self._stores[owner.source, name] == 1 and not self._stores[None, name]
            if is_steady and not value.is_none and value.kind is not Kind.SEQUENCE:
                key = owner.identity, name
                self.attributes[key] = join(self.attributes.get(key, value), value)
        else:
            self.may_change(target)

    def _do_SimpleStatementLine(self, node: cst.SimpleStatementLine | cst.IndentedBlock) -> None:
        self.block(node.body)

    _do_IndentedBlock = _do_SimpleStatementSuite = _do_SimpleStatementLine

    def _do_Else(self, node: cst.Else) -> None:
        self.block(node.body.body)

    def _do_Assign(self, node: cst.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target.target, value)
            operands = (node.value.left, node.value.right) if isinstance(node.value, cst.BinaryOperation) else ()
            if any(operand.deep_equals(target.target) for operand in operands):
                self._note_update(target.target)

    def _do_AnnAssign(self, node: cst.AnnAssign) -> None:
        if node.value:
            value = self.evaluate(node.value)
            self.assign(node.target, self.annotated(value, node.annotation) if value.kind is Kind.UNKNOWN else value)

    def _do_AugAssign(self, node: cst.AugAssign) -> None:
        operands = [self.evaluate(node.target), self.evaluate(node.value)]
        depends_on = operands[0].depends_on | operands[1].depends_on
        self.assign(node.target, self.arithmetic(operands, node).but(depends_on=depends_on))
        self._note_update(node.target)

    def _note_update(self, target: cst.CSTNode) -> None:
        if isinstance(target, cst.Name) and self._open_loops:
            self._open_loops[-1].updated.add(self.key(target.value, target))

    def _do_Import(self, node: cst.Import | cst.ImportFrom) -> None:
        for alias in () if isinstance(node.names, cst.ImportStar) else node.names:
            self.state.variables[self.key(alias.evaluated_alias or alias.evaluated_name, node)] = UNKNOWN

    _do_ImportFrom = _do_Import

    def _do_FunctionDef(self, node: cst.FunctionDef | cst.ClassDef) -> None:
        is_class = isinstance(node, cst.ClassDef)
        value = KnownValue(Kind.CLASS if is_class else Kind.FUNCTION, source=node)
        self.state.variables[self.key(node.name.value, node)] = UNKNOWN if is_class and node.decorators else value

    _do_ClassDef = _do_FunctionDef

    def _do_Return(self, node: cst.Return) -> None:
        value = self.evaluate(node.value) if node.value else UNKNOWN
        if self.frames:
            self.frames[-1].returns.append((value, self.state))
        self.state = FlowState(is_reached=False)

    def _do_Raise(self, node: cst.Raise) -> None:
        self._of_other(node)
        self.state = FlowState(is_reached=False)

    def _do_Break(self, node: cst.Break | cst.Continue) -> None:
        if self._open_loops:
            loop = self._open_loops[-1]
            (loop.breaks if isinstance(node, cst.Break) else loop.continues).append(self.state)
        self.state = FlowState(is_reached=False)

    _do_Continue = _do_Break

    def _do_If(self, node: cst.If) -> None:
        self.branches(node, lambda side: self.block([side]))

    def _do_With(self, node: cst.With) -> None:
        for item in node.items:
            value = self.evaluate(item.item)
            if item.asname:
                self.assign(
                    item.asname.name, value if value.kind is Kind.PIPELINE else KnownValue(depends_on=self.loops)
                )
        self.block(node.body.body)

    def _do_Try(self, node: cst.Try | cst.TryStar) -> None:
        before = self.state.copy()
        self.block(node.body.body)
        interrupted, context = merge([before, self.state]), self.context
        self.block([node.orelse] if node.orelse else [])
        ends = [self.state]
        for handler in node.handlers:
            self.state, self.context = interrupted.copy(), (*context, handler)
            if handler.name:
                self.assign(handler.name.name, UNKNOWN)
            self.block(handler.body.body)
            ends.append(self.state)
        self.state, self.context = merge(ends), context
        self.block(node.finalbody.body.body if node.finalbody else [])

    _do_TryStar = _do_Try

    def _do_Match(self, node: cst.Match) -> None:
        self.evaluate(node.subject)
        for name in [
            one for part in (node.subject, *(case.pattern for case in node.cases)) for one in m.findall(part, m.Name())
        ]:
            self.assign(name, KnownValue(depends_on=self.loops))
        ends, context = [self.state], self.context
        for case in node.cases:
            self.state, self.context = ends[0].copy(), (*context, case)
            self.block(case.body.body)
            ends.append(self.state)
        self.state, self.context = merge(ends), context

    def _do_For(self, node: cst.For | cst.While) -> None:
        member = self.member_of(self.evaluate(node.iter), node) if isinstance(node, cst.For) else UNKNOWN
        head, context, repeats, loop = self.state, self.context, self.history.repeats, _Loop()
        self._open_loops.append(loop)
        self.context += (node,)
        for _ in range(_MOST_ROUNDS):
            self.state, loop.continues, loop.breaks = head.copy(), [], []
            if isinstance(node, cst.For):
                self.assign(node.target, member)
            else:
                self.evaluate(node.test)
            self.block(node.body.body)
            end = merge([self.state, *loop.continues])
            if self.history.repeats == repeats:
                facts = end.facts if end.is_reached else merge(loop.breaks).facts  # loops are taken to run
            head, is_settled = _widened(head, end, node, loop)
            if is_settled:
                break
            self.history.repeats = repeats + 1
        else:
            raise TooComplex
        self._open_loops.pop()
        self.state, self.context, self.history.repeats = head, context, repeats
        self.block([node.orelse] if node.orelse else [])
        self.state = merge([self.state, *loop.breaks])
        self.state.facts = facts

    _do_While = _do_For


def _widened(head: FlowState, end: FlowState, node: cst.CSTNode, loop: _Loop) -> tuple[FlowState, bool]:
    """The state at the start of any round, and whether the last round already began with it."""
    widened, here = merge([head, end]), frozenset([node])
    for key, old in head.variables.items():
        new = widened.variables[key]
        if key in loop.updated and new.kind in (Kind.PLAIN, Kind.UNKNOWN) and end.is_reached:
            new = new.but(changes_in=new.changes_in | here)
        if new != old:  # few options would creep up by one in each round
            options = new.options if new.options == old.options else frozenset()
            widened.variables[key] = new.but(depends_on=new.depends_on | here, options=options)
    return widened, all(widened.variables[key] == old for key, old in head.variables.items())


def _may_leave(node: cst.If) -> bool:
    last = node.body.body[-1]
    last = last.body[-1] if isinstance(last, cst.SimpleStatementLine) else last
    return isinstance(last, cst.Return | cst.Continue | cst.Break)

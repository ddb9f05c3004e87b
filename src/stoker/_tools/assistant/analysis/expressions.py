"""The values of expressions other than calls."""

import operator
from collections.abc import Callable
from typing import Any

import libcst as cst

from stoker._tools.assistant.analysis import library
from stoker._tools.assistant.analysis.history import ReaderHistory
from stoker._tools.assistant.analysis.values import (
    DYNAMIC_DATA,
    PLAIN,
    UNKNOWN,
    Context,
    FlowState,
    Identity,
    Kind,
    KnownValue,
    Variable,
    constant,
    join,
    join_all,
    merge,
)
from stoker._tools.assistant.names import DYNAMIC, Names

_MOST_STEPS = 300_000
_LARGEST = 2**31
_WORDS = {"None": None, "True": True, "False": False}
_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    cst.Add: operator.add,
    cst.Subtract: operator.sub,
    cst.Multiply: operator.mul,
}
_COMPARISONS: dict[type, bool] = {cst.Equal: True, cst.Is: True, cst.NotEqual: False, cst.IsNot: False}


class TooComplex(Exception):
    pass


class Expressions:
    def __init__(self, names: Names) -> None:
        self.names, self.history, self.state = names, ReaderHistory(names), FlowState()
        self.context: Context = ()
        self.values: dict[cst.CSTNode, KnownValue] = {}
        """What held of each expression every time that it was met."""
        self.latest: dict[cst.CSTNode, KnownValue] = {}
        self.attributes: dict[tuple[Identity | None, str], KnownValue] = {}
        self._loops_met: set[cst.CSTNode] = set()
        self._steps = 0
        shared = [node for node in names.parents if isinstance(node, cst.Global | cst.Nonlocal)]
        self._shared_names = {item.name.value for node in shared for item in node.names}

    @property
    def loops(self) -> frozenset[cst.CSTNode]:
        return frozenset(node for node in self.context if isinstance(node, cst.For | cst.While | cst.CompFor))

    def key(self, name: str, node: cst.CSTNode) -> Variable:
        scope = self.names.scopes.get(node)
        return next((binding.scope for binding in (scope[name] if scope else ())), None), name

    def store(self, name: cst.Name, value: KnownValue) -> None:
        if name.value not in self._shared_names:
            self.state.variables[self.key(name.value, name)] = value

    def load(self, name: cst.Name) -> KnownValue:
        if name.value in self._shared_names:
            return KnownValue(depends_on=self.loops)
        return self.state.variables.get(self.key(name.value, name), UNKNOWN)

    def may_change(self, node: cst.CSTNode) -> None:
        """Code that is not followed has had the chance to change this in place."""
        while isinstance(node, cst.Attribute | cst.Subscript):
            node = node.value
        if isinstance(node, cst.Name) and (value := self.load(node)).kind in (Kind.UNKNOWN, Kind.SEQUENCE):
            self.store(node, KnownValue(depends_on=value.depends_on | self.loops))

    def evaluate(self, node: cst.CSTNode) -> KnownValue:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise TooComplex
        outer, self._loops_met = self._loops_met, set()
        value: KnownValue = getattr(self, f"_of_{type(node).__name__}", self._of_other)(node)
        if not self._loops_met <= value.depends_on:
            value = value.but(depends_on=value.depends_on | self._loops_met)
        self._loops_met = outer | value.depends_on
        self.latest[node] = value
        self.values[node] = join(self.values.get(node, value), value)
        return value

    def assign(self, target: cst.CSTNode, value: KnownValue) -> None:
        raise NotImplementedError

    def member_of(self, iterable: KnownValue, loop: cst.CSTNode | None = None) -> KnownValue:
        """What iterating gives."""
        here = frozenset([loop] if loop else ())
        if iterable.kind is Kind.STREAM:
            self.history.begin(iterable.identity, self.state)
            member = iterable.items[0].but(changes_in=here) if iterable.is_counter else iterable.items[0]
        elif iterable.kind is Kind.SEQUENCE:
            member = _each_of(iterable.items, here)
        else:
            member = KnownValue(Kind.TENSOR) if iterable.kind in (Kind.BATCH, Kind.SAMPLES) else UNKNOWN
        return member.but(depends_on=iterable.depends_on | here)

    def branches(self, node: cst.If | cst.IfExp, follow: Callable[[Any], KnownValue | None]) -> KnownValue:
        """Follows both sides, or only one where a function's caller has settled the test."""
        test = self.evaluate(node.test)
        is_settled = test.is_constant and any(isinstance(outer, cst.Call) for outer in self.context)
        sides = [node.body if test.constant else node.orelse] if is_settled else [node.body, node.orelse]
        before, context, states, results = self.state, self.context, [], []
        for side in sides:
            self.state, self.context = before.copy(), (*context, node)
            results.append((follow(side) if side else None) or UNKNOWN)
            states.append(self.state)
        self.state, self.context = merge(states), context
        if test.depends_on and len(states) == 2:
            for key in states[0].variables.keys() & states[1].variables.keys() & self.state.variables.keys():
                self.state.variables[key] = _chosen(
                    test, states[0].variables[key], states[1].variables[key], self.state.variables[key]
                )
        return _chosen(test, results[0], results[-1], join_all(results))

    def _of_other(self, node: cst.CSTNode) -> KnownValue:
        for child in node.children:
            if isinstance(child, cst.BaseExpression):
                self.evaluate(child)
            elif not isinstance(child, cst.BaseParenthesizableWhitespace):
                self._of_other(child)
        return UNKNOWN

    def _of_Name(self, node: cst.Name) -> KnownValue:
        return constant(_WORDS[node.value]) if node.value in _WORDS else self.load(node)

    def _of_Integer(self, node: cst.Integer | cst.Float) -> KnownValue:
        return constant(node.evaluated_value) if len(node.value) < 20 else PLAIN

    _of_Float = _of_Integer

    def _of_SimpleString(self, node: cst.SimpleString) -> KnownValue:
        return PLAIN if "\\" in node.value or "b" in node.prefix else constant(node.raw_value)

    def _of_FormattedString(self, node: cst.FormattedString) -> KnownValue:
        self._of_other(node)
        is_gpu = node.parts and getattr(node.parts[0], "value", None) == "cuda:"
        return PLAIN.but(options=frozenset(["cuda:0", "cuda:1"])) if is_gpu else PLAIN

    def _of_Tuple(self, node: cst.Tuple | cst.List) -> KnownValue:
        items = tuple([self.evaluate(element.value) for element in node.elements])
        is_known = items and all(isinstance(element, cst.Element) for element in node.elements)
        return KnownValue(Kind.SEQUENCE, items=items) if is_known else UNKNOWN

    _of_List = _of_Tuple

    def _of_NamedExpr(self, node: cst.NamedExpr) -> KnownValue:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def _of_IfExp(self, node: cst.IfExp) -> KnownValue:
        return self.branches(node, self.evaluate)

    def _of_Lambda(self, node: cst.Lambda) -> KnownValue:
        return KnownValue(Kind.FUNCTION, source=node)

    def _of_ListComp(self, node: cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp) -> KnownValue:
        context, clause = self.context, node.for_in
        facts = dict(self.state.facts)
        while clause:
            self.assign(clause.target, self.member_of(self.evaluate(clause.iter), clause))
            self.context += (clause,)
            for condition in clause.ifs:
                self.evaluate(condition.test)
            clause = clause.inner_for_in  # type: ignore[assignment]
        for part in (node.key, node.value) if isinstance(node, cst.DictComp) else (node.elt,):
            member = self.evaluate(part)
        self.context = context
        if isinstance(node, cst.GeneratorExp):  # it has not run yet
            self.state.facts = facts
        is_array = member.kind is Kind.PLAIN and member.source is not None
        is_ragged = is_array and node.for_in in member.changes_in and not node.for_in.ifs
        return KnownValue(ragged="each of its samples is made with another shape" if is_ragged else None)

    _of_SetComp = _of_GeneratorExp = _of_DictComp = _of_ListComp

    def _of_UnaryOperation(self, node: cst.UnaryOperation) -> KnownValue:
        value = self.evaluate(node.expression)
        if isinstance(node.operator, cst.Not):
            return constant(not value.constant) if value.is_constant else KnownValue(changes_in=value.changes_in)
        if isinstance(node.operator, cst.Minus) and value.integer is not None:
            return constant(-value.integer)
        return self.arithmetic([value], node)

    def _of_BinaryOperation(self, node: cst.BinaryOperation) -> KnownValue:
        left, right = self.evaluate(node.left), self.evaluate(node.right)
        if left.integer is not None and right.integer is not None and type(node.operator) in _ARITHMETIC:
            number = _ARITHMETIC[type(node.operator)](left.integer, right.integer)
            return constant(number) if abs(number) < _LARGEST else PLAIN
        return self.arithmetic([left, right], node)

    def _of_Comparison(self, node: cst.Comparison) -> KnownValue:
        operands = [self.evaluate(part) for part in (node.left, *(one.comparator for one in node.comparisons))]
        test = type(node.comparisons[0].operator)
        if len(operands) == 2 and test in _COMPARISONS and all(operand.is_constant for operand in operands):
            return constant((operands[0].constant == operands[1].constant) == _COMPARISONS[test])
        return UNKNOWN if test in (cst.Is, cst.IsNot, cst.In, cst.NotIn) else self.arithmetic(operands, node)

    def arithmetic(self, operands: list[KnownValue], node: cst.CSTNode) -> KnownValue:
        kinds = {operand.kind for operand in operands}
        if Kind.NODE in kinds:
            return KnownValue(Kind.NODE)
        if kinds.isdisjoint(DYNAMIC_DATA):
            changes_in = frozenset().union(*(operand.changes_in for operand in operands))
            return KnownValue(Kind.PLAIN if kinds == {Kind.PLAIN} else Kind.UNKNOWN, changes_in=changes_in)
        # An array or an object on the left decides the result's type.
        is_ours = operands[0].kind in DYNAMIC_DATA or operands[0].options
        if not is_ours:
            return UNKNOWN
        is_scaled = all(operand.shape == () for operand in operands[1:])  # an array could even the shapes out
        return library.combined(operands, node).but(ragged=operands[0].ragged if is_scaled else None)

    def _of_Attribute(self, node: cst.Attribute) -> KnownValue:
        owner, name = self.evaluate(node.value), node.attr.value
        if owner.kind in DYNAMIC_DATA:
            return library.data_attribute(owner, name)
        if owner.kind is Kind.INSTANCE and isinstance(owner.source, cst.ClassDef):
            methods = [
                one for one in owner.source.body.body if isinstance(one, cst.FunctionDef) and one.name.value == name
            ]
            if len(methods) == 1:
                return KnownValue(Kind.FUNCTION, source=methods[0], items=(owner,))
            return self.attributes.get((owner.identity, name), KnownValue(depends_on=self.loops))
        is_constant = (self.names.resolve(node) or "").startswith(("stoker.types.", f"{DYNAMIC}.", "numpy.", "math."))
        return PLAIN if is_constant else UNKNOWN

    def _of_Subscript(self, node: cst.Subscript) -> KnownValue:
        owner = self.evaluate(node.value)
        indices = [
            self.evaluate(part.value) if isinstance(part := element.slice, cst.Index) else self._of_other(part)
            for element in node.slice
        ]
        index = indices[0] if len(indices) == 1 else UNKNOWN
        if owner.kind is Kind.SEQUENCE and index.integer is not None and abs(index.integer + 0.5) < len(owner.items):
            return owner.items[index.integer]
        if owner.kind is Kind.OUTPUTS and index.is_constant:
            return owner.items[0 if index.integer == 0 else -1]
        if owner.kind is Kind.SLICER:
            return KnownValue(Kind.BATCH, source=node, batch_size=owner.batch_size, device=owner.device)
        if owner.kind is Kind.SAMPLES and index.shape == ():
            is_vectors = isinstance(owner.source, cst.Call) and _draws_vectors(self.names, owner.source)
            return KnownValue(
                Kind.TENSOR, device=owner.device, picked=node if is_vectors and index.is_constant else None
            )
        if owner.kind is Kind.NODE:
            return owner
        if owner.kind is Kind.TENSOR:
            return library.combined([owner, *indices], node)
        is_table = owner.kind is Kind.SEQUENCE and len({item.integer for item in owner.items}) > 1
        return KnownValue(changes_in=index.changes_in) if is_table else UNKNOWN


def _each_of(items: tuple[KnownValue, ...], loops: frozenset[cst.CSTNode]) -> KnownValue:
    member = join_all(items)
    if member.kind is Kind.SEQUENCE:
        columns = zip(*(item.items for item in items), strict=True)
        return member.but(items=tuple(_each_of(column, loops) for column in columns))
    return member.but(changes_in=loops) if len({item.integer for item in items} - {None}) > 1 else member


def _chosen(test: KnownValue, first: KnownValue, second: KnownValue, either: KnownValue) -> KnownValue:
    """A value that a test chooses changes as often as the test does."""
    if first == second:
        return either
    differs = first.integer != second.integer and None not in (first.integer, second.integer)
    changes_in = either.changes_in | test.changes_in if differs else either.changes_in
    return either.but(changes_in=changes_in, depends_on=either.depends_on | test.depends_on)


def _draws_vectors(names: Names, call: cst.Call) -> bool:
    has_shape = any(argument.keyword and argument.keyword.value == "shape" for argument in call.args)
    return has_shape and (names.resolve(call.func) or "").startswith(f"{DYNAMIC}.random.")

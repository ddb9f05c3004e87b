"""Dividing a graph's code into what runs once and the step that runs for each batch.

A pipeline runs all of its Python once. So whatever stays in the step must give the same result every time.
"""

import math
from collections.abc import Iterator
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import LOOPS, Flow
from stoker._tools.assistant.migrate.operators import operator_called
from stoker._tools.assistant.migrate.plan import Conversion
from stoker._tools.assistant.migrate.syntax import Unsafe, find, is_docstring, is_own_attribute, text, walk
from stoker._tools.assistant.names import FN, is_under

MUTATORS = ("append", "extend", "insert", "update", "pop", "remove", "clear", "add", "sort", "reverse", "setdefault")
_GRAPH_ONLY = (FN, "stoker.math", "stoker.auto_aug", "stoker.types.Constant")


def reached(flow: Flow, roots: list[Any]) -> Iterator[cst.CSTNode]:
    """Their nodes, and those of the functions of this file that they call."""
    pending, seen = list(roots), set(roots)
    while pending:
        for node in walk(pending.pop()):
            yield node
            if isinstance(node, cst.Call) and (function := flow.callee(node)) and function not in seen:
                seen.add(function)
                pending.append(function)


def choose_step(plan: Conversion) -> None:
    flow, definition = plan.flow, plan.definition
    body = [line for index, line in enumerate(definition.body) if index or not is_docstring(line)]
    reads = {line: {name.value for name in find(line, cst.Name) if flow.is_read(name)} for line in body}
    writes = {line: _written(flow, line) for line in body}
    step = {line for line in body if line is body[-1] or _builds_graph(flow, line)}
    while True:
        written = {name for line in step for name in writes[line]}
        more = {
            line
            for index, line in enumerate(body)
            if (reads[line] | writes[line]) & written
            or any(writes[line] & reads[other] for other in body[:index] if other in step)
        }
        if more <= step:
            break
        step |= more
    plan.step = [line for line in body if line in step]
    own = [] if definition.is_block else [each.name.value for each in find(definition.node.params, cst.Param)]
    for line in plan.step:
        for name in sorted(writes[line].intersection(own) - {"self"}):
            raise Unsafe(line, f"the parameter {name} changes among the operators. Give the new value another name.")
    for statement in (each for line in body for each in find(line, cst.Nonlocal)):
        raise Unsafe(statement, "the graph's code changes a variable outside it.")


def _builds_graph(flow: Flow, line: Any) -> bool:
    function = flow.enclosing(line, cst.FunctionDef)
    return any(
        (isinstance(node, cst.Return) and flow.enclosing(node, cst.FunctionDef) is function)
        or (isinstance(node, cst.Call) and operator_called(flow, node))
        or any(is_under(flow.resolve(node), root) for root in _GRAPH_ONLY)
        for node in reached(flow, [line])
    )


def _written(flow: Flow, line: Any) -> set[str]:
    if isinstance(line, cst.FunctionDef | cst.ClassDef):
        return {line.name.value}
    found = set()
    for node in walk(line):
        is_changed = isinstance(node, cst.Attribute) and node.attr.value in MUTATORS and flow.call_of(node)
        if isinstance(node, cst.Name | cst.Attribute | cst.Subscript) and (is_changed or flow.is_target(node)):
            is_private = (clause := flow.enclosing(node, cst.CompFor)) and flow.is_inside(node, clause.target)
            while isinstance(node, cst.Attribute | cst.Subscript):
                node = node.value
            if isinstance(node, cst.Name) and not is_private:
                found.add(node.value)
        elif isinstance(node, cst.ImportAlias):
            found.add((node.evaluated_alias or node.evaluated_name).partition(".")[0])
    return found


def later_store(plan: Conversion, use: Any) -> cst.CSTNode | None:
    """Where a variable from outside, or an attribute, may be set after the pipeline has read it for the only time."""
    flow = plan.flow
    if isinstance(use, cst.Name):
        binders = [each.node for each in flow.bindings(use) if hasattr(each, "node")]
        stores: list[Any] = [each for each in binders if isinstance(each, cst.Name)]
        stores = [each for each in stores if len(binders) > 1 or flow.enclosing(each, LOOPS)]
    else:
        stores = [each for each in flow.attributes[use.attr.value] if flow.is_target(each)]
        stores = [each for each in stores if not _is_in_initializer(flow, each)]
        if is_own_attribute(use):
            own = flow.own_attributes(use.attr.value, use)
            stores = [each for each in stores if not is_own_attribute(each) or each in own]
    return next((store for store in stores if _may_come_later(plan, store)), None)


def check_not_mutated(plan: Conversion, use: Any) -> None:
    """Dynamic code keeps the lists and dictionaries that it is given, and reads them later."""
    flow = plan.flow
    binders = (
        [each for each in flow.binders(use) if isinstance(each, cst.Name | cst.Param)] if flow.is_read(use) else []
    )
    changes = [read for each in binders for read in flow.readers(each) if _is_mutated(flow, read)]
    if binders and any(isinstance(each, cst.List | cst.ListComp | cst.Call) for each in flow.origins(use)):
        stores = [each for each in flow.nodes if isinstance(each, cst.Name) and each.value == use.value]
        changes += [each for each in stores if isinstance(flow.parents[each], cst.AugAssign) and flow.is_target(each)]
    for change in changes:
        if _may_come_later(plan, change):
            raise Unsafe(change, f"{use.value} changes here, and dynamic code would see the change.")


def _is_mutated(flow: Flow, read: cst.CSTNode) -> bool:
    """It, or something in it."""
    node = read
    while isinstance(parent := flow.parents[node], cst.Subscript | cst.Attribute) and parent.value is node:
        if isinstance(parent, cst.Attribute) and parent.attr.value in (*MUTATORS, "fill"):
            return True
        node = parent
    if isinstance(parent, cst.Arg):
        call = flow.parents[parent]
        return isinstance(call, cst.Call) and text(call.func).rpartition(".")[2] == "shuffle"
    return isinstance(node, cst.Subscript) and flow.is_target(node)


def _is_in_initializer(flow: Flow, node: cst.CSTNode) -> bool:
    function = flow.enclosing(node, cst.FunctionDef)
    return is_own_attribute(node) and function is not None and function.name.value == "__init__"


def _may_come_later(plan: Conversion, store: cst.CSTNode) -> bool:
    flow, definition = plan.flow, plan.definition
    if flow.is_inside(store, *definition.body):
        return False
    first = min(map(flow.start, definition.creations), default=(math.inf, 0))
    function = flow.enclosing(store, cst.FunctionDef)
    places = {flow.enclosing(call, cst.FunctionDef) for call in definition.creations}
    loops = [each for each in flow.ancestors(store) if isinstance(each, LOOPS)]
    if any(flow.is_inside(call, *loops) for call in definition.creations):
        return True
    if function is None and places != {None}:  # only what stands above every use of a function is sure to be early
        made_in = [each for each in places if each]
        first = min([flow.start(use) for each in made_in for use in flow.readers(each)] + [first])
        return flow.start(store) > first
    return places != {function} or flow.start(store) > first

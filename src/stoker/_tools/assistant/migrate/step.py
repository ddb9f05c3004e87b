"""Dividing a graph's code into what runs once and the step that runs for each batch.

A pipeline runs all of its Python once. So whatever stays in the step must give the same result every time.
"""

from collections.abc import Iterator
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import LOOPS, Flow
from stoker._tools.assistant.migrate.operators import operator_called
from stoker._tools.assistant.migrate.plan import Plan
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    find,
    is_docstring,
    is_own_attribute,
    literal,
    parameters,
    text,
    walk,
)
from stoker._tools.assistant.names import FN, is_under

MUTATORS = ("append", "extend", "insert", "update", "pop", "remove", "clear", "add", "sort", "reverse", "setdefault")
_MAKE_CONTAINERS = ("builtins.list", "builtins.sorted", "builtins.dict", "numpy", "glob", "os.listdir")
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


def may_use_gpu(plan: Plan) -> bool:
    flow, definition = plan.flow, plan.definition
    for node in reached(flow, [definition.node, *definition.body]):
        if isinstance(node, cst.Attribute) and node.attr.value == "gpu":
            return True
        if isinstance(node, cst.Call):
            for maker in (node, *(each for each in flow.origins(node.func) if isinstance(each, cst.Call))):
                devices = [each.value for each in maker.args if each.keyword and each.keyword.value == "device"]
                if any(each.star == "**" for each in maker.args) or not all(flow.is_always(d, "cpu") for d in devices):
                    return True
    return False


def choose_step(plan: Plan) -> None:
    flow, definition = plan.flow, plan.definition
    body = [line for index, line in enumerate(definition.body) if index or not is_docstring(line)]
    if definition.is_class:  # its __init__ is what runs once
        plan.step = body
        return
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
    own = [] if definition.is_block else [each.name.value for each in parameters(definition.node)]
    if not definition.is_block:
        stars = (definition.node.params.star_arg, definition.node.params.star_kwarg)
        own += [each.name.value for each in stars if isinstance(each, cst.Param)]
    for line in plan.step:
        for name in sorted(writes[line].intersection(own)):
            raise Unsafe(line, f"the parameter {name} changes among the operators. Give the new value another name.")
    plan.kept = [*own, *sorted({name for line in body if line not in step for name in writes[line]} - set(own))]
    if flow.enclosing(definition.node, cst.FunctionDef) or definition.is_block:
        for line in body:
            for statement in find(line, cst.Nonlocal):
                raise Unsafe(statement, "the graph's code changes a variable outside it.")


def _builds_graph(flow: Flow, line: Any) -> bool:
    if any(
        flow.enclosing(each, cst.FunctionDef) is flow.enclosing(line, cst.FunctionDef)
        for each in find(line, cst.Return)
    ):
        return True
    for node in reached(flow, [line]):
        if isinstance(node, cst.Call) and operator_called(flow, node):
            return True
        if any(is_under(flow.names.resolve(node), root) for root in _GRAPH_ONLY):
            return True
    return False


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


def check_unchanging(plan: Plan, use: Any) -> None:
    """For a variable from outside, or an attribute, that the step reads. The pipeline read it just once."""
    flow, definition = plan.flow, plan.definition
    first = min(map(flow.names.start, definition.creations))
    if isinstance(use, cst.Name):
        binders = [each.node for each in flow.names.bindings(use) if hasattr(each, "node")]
        stores: list[Any] = [each for each in binders if isinstance(each, cst.Name)]
        is_rebound = len(binders) > 1
        _check_not_mutated(plan, use)
        stores = [
            each for each in stores if is_rebound or (definition.is_block is False and flow.enclosing(each, *LOOPS))
        ]
    else:
        stores = [each for each in flow.attributes[use.attr.value] if flow.is_target(each)]
        stores = [each for each in stores if not _is_in_initializer(flow, each)]
        if is_own_attribute(use):
            owner = flow.enclosing(use, cst.ClassDef)
            stores = [each for each in stores if not is_own_attribute(each) or flow.is_inside(each, owner)]
    for store in stores:
        if _may_come_later(plan, store, first) and literal(store) is not None:
            raise Unsafe(store, f"{text(use)} changes here, and dynamic code would see the change.")


def check_arguments_unchanging(plan: Plan) -> None:
    """Dynamic code keeps the lists and dictionaries that it is given, and reads them later."""
    for argument in (each for call in plan.definition.creations for each in call.args if not each.star):
        if isinstance(argument.value, cst.Name):
            _check_not_mutated(plan, argument.value, is_argument=True)


def _check_not_mutated(plan: Plan, use: cst.Name, is_argument: bool = False) -> None:
    flow = plan.flow
    first = min(map(flow.names.start, plan.definition.creations))
    binders = [each.node for each in flow.names.bindings(use) if hasattr(each, "node")]
    changes = [
        read
        for each in binders
        if isinstance(each, cst.Name | cst.Param)
        for read in flow.readers(each)
        if _is_mutated(flow, read)
    ]
    if is_argument and any(_is_container(flow, origin) for origin in flow.origins(use)):  # `+=` changes it in place
        stores = [each for each in flow.nodes if isinstance(each, cst.Name) and each.value == use.value]
        changes += [each for each in stores if isinstance(flow.parents[each], cst.AugAssign) and flow.is_target(each)]
    for change in changes:
        if _may_come_later(plan, change, first):
            raise Unsafe(change, f"{use.value} changes here, and dynamic code would see the change.")


def _is_container(flow: Flow, node: cst.CSTNode) -> bool:
    maker = flow.names.resolve(node.func) if isinstance(node, cst.Call) else None
    is_written_out = isinstance(node, cst.List | cst.ListComp | cst.Dict | cst.DictComp)
    return is_written_out or any(is_under(maker, root) for root in _MAKE_CONTAINERS)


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


def check_may_start_late(plan: Plan) -> None:
    """A generator runs even its first lines only when its first batch is asked for."""
    flow = plan.flow
    for node in (node for line in plan.definition.body for node in walk(line)):
        is_value = flow.is_read(node) or (isinstance(node, cst.Attribute) and not flow.is_target(node))
        if is_value and not flow.names.resolve(node) and text(node) not in plan.kept:
            check_unchanging(plan, node)


def _is_in_initializer(flow: Flow, node: cst.CSTNode) -> bool:
    function = flow.enclosing(node, cst.FunctionDef)
    return is_own_attribute(node) and function is not None and function.name.value == "__init__"


def _may_come_later(plan: Plan, store: cst.CSTNode, first: tuple[int, int]) -> bool:
    flow, definition = plan.flow, plan.definition
    if not definition.is_class and any(flow.is_inside(store, line) for line in definition.body):
        return False
    function = flow.enclosing(store, cst.FunctionDef)
    places = {flow.enclosing(call, cst.FunctionDef) for call in definition.creations}
    loops = [each for each in flow.names.ancestors(store) if isinstance(each, LOOPS)]
    if any(flow.is_inside(call, loop) for call in definition.creations for loop in loops):
        return True
    if function is None and places != {None}:  # only what stands above every use of a function is sure to be early
        made_in = [each for each in places if each]
        first = min([flow.names.start(use) for each in made_in for use in flow.readers(each)] + [first])
        return flow.names.start(store) > first
    return places != {function} or flow.names.start(store) > first

"""Readers and external sources, which are made once, ahead of the step that takes their batches."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.building import expression, statements, with_arguments
from stoker._tools.assistant.migrate.operators import Called, convert_call, has_seed
from stoker._tools.assistant.migrate.plan import RANDOM_NOTE, Conversion, StepFrame
from stoker._tools.assistant.migrate.syntax import (
    UNKNOWN,
    Unsafe,
    brief,
    find,
    is_own_attribute,
    keywords,
    literal,
    only,
    positional,
    text,
)

_SHUFFLING = ("random_shuffle", "weights", "sampler")


def convert_feed(plan: Conversion, call: cst.Call, called: Called, frame: StepFrame) -> None:
    if frame.repeats or frame.per_sample or (frame.function and not called.constructors):
        what = "reader" if called.is_reader else "source"
        raise Unsafe(call, f"this {what} is made in a loop or in another function. Give it a line in the graph.")
    for maker in called.constructors:
        check_used_once(plan, call, maker, frame)
        if any(text(each.keyword or each) != "name" or literal(each.value) is UNKNOWN for each in call.args):
            raise Unsafe(call, "in dynamic mode it takes its arguments when it is made. Move them to the constructor.")
        plan.changed_helpers.add(maker)
    if called.is_reader:
        _reader(plan, call, called, frame)
    else:
        _source(plan, call, called)


def check_used_once(plan: Conversion, call: cst.Call, maker: cst.Call, frame: StepFrame) -> None:
    """Each call of an operator object had a state of its own. In dynamic mode the state is the object's."""
    if maker in plan.used_objects or frame.repeats or frame.per_sample:
        raise Unsafe(call, f"{brief(call.func)} is called more than once, each time with its own state. Make two.")
    plan.used_objects.add(maker)
    line = plan.flow.enclosing(maker, cst.SimpleStatementLine)
    is_beside = plan.definition.is_block and plan.flow.parents[line] is plan.flow.parents[plan.definition.node]
    if not (plan.owns(maker) or is_beside) or plan.flow.is_inside(maker, *plan.step):
        raise Unsafe(maker, "this operator has a state. Make it inside its pipeline, and before the graph.")


def hoist(plan: Conversion, node: Any, variable: str, template: str, comments: Any = None) -> None:
    """Assigns `template`, in which VALUE is `node`, in the set-up, under the conditions that `node` stands under."""
    flow = plan.flow
    top = next(each for each in plan.step if flow.is_inside(node, each))
    around = [each for each in flow.ancestors(node) if flow.is_inside(each, top)]
    choices = [each for each in around if isinstance(each, cst.IfExp | cst.BooleanOperation)]
    is_optional = any(not flow.is_inside(node, getattr(each, "test", None) or each.left) for each in choices)  # type: ignore[union-attr]
    if is_optional or any(isinstance(each, cst.For | cst.BaseComp | cst.SimpleStatementSuite) for each in around):
        raise Unsafe(node, f"{brief(node)} is needed once, before the step. Give it a line outside any loop or choice.")
    for part in (node, *(each.test for each in around if isinstance(each, cst.If))):
        for name in find(part, cst.Name) + list(filter(is_own_attribute, find(part, cst.Attribute))):
            if isinstance(name, cst.Attribute):
                binders = list(filter(flow.is_target, flow.own_attributes(name.attr.value, name)))
            else:
                binders = flow.binders(name) if flow.is_read(name) else []
            outside = [each for each in binders if not flow.is_inside(each, node)]
            if any(flow.is_inside(each, *plan.step) for each in outside):
                raise Unsafe(name, f"{text(name)} is needed before the step, and is set among the operators.")

    def made() -> Any:
        (new,) = statements(f"{variable} = {template}", VALUE=plan.edits.rewritten_elsewhere(node))
        if comments is None:
            return new
        return new.with_changes(leading_lines=comments.leading_lines, trailing_whitespace=comments.trailing_whitespace)

    statement = next(each for each in around if each is top or isinstance(flow.parents[each], cst.IndentedBlock))
    plan.hoisted.setdefault(statement, {})[variable] = made


def remember(plan: Conversion, node: Any, name: str) -> None:
    """Has the step use the value that an expression had in the set-up, as the graph did."""
    variable = plan.local(name, node)
    hoist(plan, node, variable, "VALUE")
    plan.edits.moved[node] = lambda: cst.Name(variable)


def _reader(plan: Conversion, call: cst.Call, called: Called, frame: StepFrame) -> None:
    flow, makers = plan.flow, called.constructors or [call]
    for maker in makers:
        given = keywords(maker)
        added = {"name": text(keywords(call)["name"])} if maker is not call and call.args else {}
        if not has_seed(flow, maker) and not all(flow.is_always(given.get(name), False, None) for name in _SHUFFLING):
            plan.notes.setdefault(RANDOM_NOTE, maker)
            added |= _pipeline_seed(plan, maker)
        convert_call(plan, maker, added)
    line, size = flow.enclosing(call, cst.SimpleStatementLine), plan.batch_size(frame)
    is_own_line = isinstance(only(line), cst.Assign) and only(line).value is call
    if is_own_line and _may_come_first(plan, line):
        plan.reads.append(line)
    if called.constructors:
        plan.edits.set(call, size, lambda new: with_arguments(new, ["name"], batch_size=size))
        return
    variable = plan.local("reader", call)
    hoist(plan, call, variable, "VALUE", line if is_own_line else None)
    plan.edits.moved[call] = lambda: expression(f"{variable}(batch_size={size})")
    if is_own_line:  # its comments go with the reader
        plan.edits.set(line, "bare", lambda new: cst.SimpleStatementLine(new.body))


def _pipeline_seed(plan: Conversion, maker: cst.Call) -> dict[str, str]:
    """A reader that the definition itself makes follows the pipeline's seed with no argument."""
    flow, definition = plan.flow, plan.definition
    if flow.is_inside(maker, definition.node):
        return {}
    function = flow.enclosing(maker, cst.FunctionDef)
    if not any(flow.is_inside(each, function) and flow.start(each) < flow.start(maker) for each in definition.settings):
        raise Unsafe(maker, "this reader shuffles by its pipeline's seed. Make it inside, after Pipeline's __init__.")
    return {"seed": "self.seed"}


def _may_come_first(plan: Conversion, line: Any) -> bool:
    """Whether what it assigns can be assigned at the top of the step just as well."""
    if line not in plan.step:
        return False
    names = {text(each) for target in only(line).targets for each in find(target, cst.Name)} - {"_", "self"}
    return not any(
        each.value in names for other in plan.step[: plan.step.index(line)] for each in find(other, cst.Name)
    )


def _source(plan: Conversion, call: cst.Call, called: Called) -> None:
    flow = plan.flow
    for maker in called.constructors or [call]:
        if not positional(maker) and flow.is_always(keywords(maker).get("source"), None):
            raise Unsafe(maker, "this source is fed from outside. In dynamic mode, pass the data to the operators.")
        plan.edits.template(maker.func, f"{plan.ndd}.StepSource")
    names = [each for each in flow.destinations(call) if not isinstance(flow.parents[each], cst.Expr)]
    if not any(not flow.is_target(each) or any(map(flow.readers, find(each, cst.Name))) for each in names):
        raise Unsafe(call, "nothing uses this source, so a pipeline never calls it. Remove it.")
    if called.constructors:
        plan.edits.set(call, "source", lambda new: with_arguments(new, ["name"]))
    else:
        variable = plan.local("source", call)
        hoist(plan, call, variable, "VALUE")
        plan.edits.moved[call] = lambda: expression(f"{variable}()")

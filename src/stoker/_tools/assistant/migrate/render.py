"""Writing a definition anew, for the adapter: its set-up, and then its step as a function."""

from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.building import spaced, statements, with_arguments
from stoker._tools.assistant.migrate.definitions import PIPELINE
from stoker._tools.assistant.migrate.plan import Conversion, unused, variables_in
from stoker._tools.assistant.migrate.syntax import only


def render(plan: Conversion) -> None:
    definition, edits, node = plan.definition, plan.edits, plan.definition.node
    adapter = f"{plan.ndd}.StepPipeline"

    def function() -> list[Any]:
        name = cst.Name("define_step") if definition.is_method else node.name
        decorators = [edits.rewritten(each) for each in node.decorators]
        block = node.body.with_changes(body=_body(plan))
        params = edits.rewritten(node.params)
        return [node.with_changes(name=name, decorators=decorators, params=params, body=block, returns=None)]

    if definition.is_block:
        edits.template(definition.header.func, adapter)
        _replace_block(plan)
        return
    edits.whole[node] = function
    if definition.is_method:
        owners = [call.func.value for call in definition.settings]  # type: ignore[attr-defined]
        for name in (definition.header.value, *(each for each in owners if plan.flow.resolve(each) == PIPELINE)):
            edits.template(name, adapter)
        return
    edits.template(getattr(definition.header.decorator, "func", definition.header.decorator), f"{plan.ndd}.as_pipeline")
    for call in definition.settings:
        edits.set(call, "options", lambda new: with_arguments(new, ["enable_conditionals", "debug"]))


def _replace_block(plan: Conversion) -> None:
    """A function, so that each pipeline that the block defines has variables of its own."""
    definition, flow, edits, node = plan.definition, plan.flow, plan.edits, plan.definition.node
    ending = definition.body[-1]
    name = unused("define_step", variables_in(flow, [flow.module]))

    def returned(new: Any) -> Any:
        items = [(cst.StarredElement if each.star else cst.Element)(each.value) for each in only(new).value.args]
        is_lone = len(items) == 1 and isinstance(items[0], cst.Element)
        return new.with_changes(body=[cst.Return(items[0].value if is_lone else cst.Tuple(items, [], []))])

    def written() -> list[Any]:
        made = statements([f"@{definition.name}.define", f"def {name}():", "    BODY"], BODY=_body(plan))
        if node.items[0].asname:
            made[:0] = statements(f"{definition.name} = CALL", CALL=edits.rewritten(definition.header))
        made[0] = made[0].with_changes(leading_lines=node.leading_lines)
        return [*made[:-1], spaced(made[-1], 2 if isinstance(flow.parents[node], cst.Module) else 1)]

    edits.set(ending, "outputs", returned)
    edits.whole[node] = written
    if not flow.is_inside(ending, node):
        edits.whole[ending] = list


def _body(plan: Conversion) -> list[Any]:
    set_up, name = [], plan.local("step")
    for line in plan.definition.body:
        set_up += _hoisted(plan, line) if line in plan.step else plan.edits.rewritten_line(line)
    # The readers come first, so that a step which fails leaves them in step with one another.
    lines = sorted(plan.step, key=lambda line: line not in plan.reads)
    first, *rest = (new for line in lines for new in plan.edits.rewritten_line(line))
    template = [f"def {name}({plan.local('batch_size')}):", "    STEP", "", f"return {name}"]
    function, ending = statements(template, STEP=[spaced(first, 0), *rest])
    return [*set_up, spaced(function, int(bool(set_up))), ending]


def _hoisted(plan: Conversion, statement: Any) -> list[Any]:
    """What has moved out of a statement of the step. An `if` stays round what came from its branches."""
    made = [make() for make in plan.hoisted.get(statement, {}).values()]
    if not isinstance(statement, cst.If) or not any(
        plan.flow.is_inside(each, *statement.children) for each in plan.hoisted
    ):
        return made

    def block(suite: Any) -> list[Any]:
        return [new for line in suite.body for new in _hoisted(plan, line)]

    orelse = None
    if isinstance(statement.orelse, cst.If):
        orelse = next(iter(_hoisted(plan, statement.orelse)), None)
    elif statement.orelse and (lines := block(statement.orelse.body)):
        orelse = cst.Else(cst.IndentedBlock(lines))
    return [*made, cst.If(plan.edits.rewritten(statement.test), cst.IndentedBlock(block(statement.body)), orelse)]

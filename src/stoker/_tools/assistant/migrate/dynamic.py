"""`--to dynamic`. Each definition is converted whole, or left just as it is."""

import libcst as cst

from stoker._tools.assistant.analysis.declarations import root_of
from stoker._tools.assistant.migrate.definitions import PipelineCode, find_definitions
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.graph import StepConverter
from stoker._tools.assistant.migrate.imports import Imports, without_unused
from stoker._tools.assistant.migrate.operators import operator_called
from stoker._tools.assistant.migrate.plan import Conversion, StepFrame
from stoker._tools.assistant.migrate.render import render
from stoker._tools.assistant.migrate.report import Migration, remark
from stoker._tools.assistant.migrate.step import check_not_mutated, choose_step
from stoker._tools.assistant.migrate.syntax import Unsafe, method, text, walk
from stoker._tools.assistant.migrate.uses import convert_runs
from stoker._tools.assistant.names import FN, OPS, is_under
from stoker._tools.assistant.notebooks import is_placeholder

_STOKER_NOTE = "the new code is for stoker's dynamic mode. Start it with `stoker run`, or use --to stoker."
_CHECKPOINT_NOTE = "checkpoints that the pipeline has saved cannot be loaded in dynamic mode."


def to_dynamic(module: cst.Module) -> Migration:
    flow = Flow(module)
    found = list(find_definitions(flow))
    refusals = [each for each in found if isinstance(each, Unsafe)] if found else _unrecognised(flow)
    definitions = [each for each in found if isinstance(each, PipelineCode)]
    while True:  # leaving one pipeline alone can rule out another that shares code with it
        edits = Edits(flow)
        imports = Imports(flow, edits)
        plans = [Conversion(flow, definition, imports, edits) for definition in definitions]
        try:
            for plan in plans:
                _convert(plan)
            for plan in plans:
                _check_shared_code(plan, plans)
            break
        except Unsafe as unsafe:
            definitions.remove(plan.definition)
            refusals.append(Unsafe(unsafe.node, f"{plan.definition.name}: {unsafe.reason}"))
    migration = Migration(module.code, left=sorted(remark(flow, each.node, each.reason) for each in refusals))
    for plan in plans:
        convert_runs(plan)
        migration.done.append(remark(flow, plan.definition.node, f"{plan.definition.name} now runs in dynamic mode."))
        migration.notes += sorted(remark(flow, node, note) for note, node in plan.notes.items())
    if plans:
        migration.code = without_unused(cst.parse_module(edits.apply().code), flow).code
    return migration


def _convert(plan: Conversion) -> None:
    definition = plan.definition
    choose_step(plan)
    for argument in (each for call in definition.creations for each in call.args):
        check_not_mutated(plan, argument.value)
    converter = StepConverter(plan)
    for line in plan.step:
        converter.visit(line, StepFrame())
    render(plan)
    _check_nothing_is_left(plan)
    if any(map(plan.flow.is_dali, walk(definition.header))):
        plan.notes[_STOKER_NOTE] = definition.header
    for value in (*definition.given("checkpoint"), *definition.given("enable_checkpointing")):
        plan.notes.setdefault(_CHECKPOINT_NOTE, value)


def _check_shared_code(plan: Conversion, plans: list[Conversion]) -> None:
    """Whatever was changed for this pipeline must serve only pipelines that are converted too."""
    flow, definition = plan.flow, plan.definition
    converted = [each.definition.node for each in plans]
    for owner in flow.classes if definition.is_method else ():
        graph = method(owner, "define_graph")
        if graph and graph not in converted and flow.parents[definition.header] in flow.lineage(owner):
            raise Unsafe(graph.name, f"it shares its base class with {owner.name.value}, which is left as it is.")
    traced = {call for each in plans for call in each.traced}
    for helper in plan.changed_helpers:
        is_function = isinstance(helper, cst.FunctionDef)
        if is_function and not any(plan.edits.changes.get(node, (0, None))[1] for node in walk(helper)):
            continue
        for use in flow.readers(helper) if is_function else flow.destinations(helper):
            if flow.call_of(use) not in traced and not isinstance(flow.parents[use], cst.Comparison):
                raise Unsafe(use, f"{text(use)} would have to change, and it is also used here.")


def _check_nothing_is_left(plan: Conversion) -> None:
    flow = plan.flow
    if not any(operator_called(flow, call) for call in plan.traced):
        raise Unsafe(plan.definition.node, "its operators are called by code that is not in this file.")
    for node in (node for line in plan.definition.body for node in walk(line)):
        if isinstance(node, cst.Name) and is_placeholder(node.value):
            raise Unsafe(node, "there is a magic command in the pipeline.")
        if flow.is_read(node) and root_of(flow.resolve(node)) in (FN, OPS):
            call = flow.enclosing(node, cst.Call)
            is_idle = call and is_under(flow.resolve(call.func), OPS) and not list(flow.destinations(call))
            if not (is_idle or call in plan.traced or call in plan.changed_helpers):
                raise Unsafe(node, "this operator is used in a way that cannot be followed.")


def _unrecognised(flow: Flow) -> list[Unsafe]:
    for node in (each for name in ("pipeline_def", "define_graph", "set_outputs") for each in flow.attributes[name]):
        return [Unsafe(node, "this looks like a pipeline, but no plain import says whose. Import the library by name.")]
    calls = [
        each for each in flow.nodes if isinstance(each, cst.Call) and root_of(flow.resolve(each.func)) in (FN, OPS)
    ]
    return [Unsafe(call, "this operator belongs to a pipeline that is not defined in this file.") for call in calls[:1]]

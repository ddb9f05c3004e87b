"""`--to dynamic`. Each pipeline is converted whole, with all the code that uses it, or left just as it is."""

from collections.abc import Iterator
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.definitions import Definition, find_definitions
from stoker._tools.assistant.migrate.edits import Edits
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.graph import Tracer
from stoker._tools.assistant.migrate.imports import Imports, mentioned, without_imports
from stoker._tools.assistant.migrate.kinds import Frame
from stoker._tools.assistant.migrate.operators import operator_called
from stoker._tools.assistant.migrate.plan import Plan
from stoker._tools.assistant.migrate.render import Renderer
from stoker._tools.assistant.migrate.report import Migration, Remark
from stoker._tools.assistant.migrate.step import (
    check_arguments_unchanging,
    check_may_start_late,
    choose_step,
    may_use_gpu,
)
from stoker._tools.assistant.migrate.syntax import Unsafe, find, keywords, literal, only, text, walk
from stoker._tools.assistant.migrate.uses import convert_uses
from stoker._tools.assistant.names import FN, OPS, Names, is_under
from stoker._tools.assistant.notebooks import is_placeholder

_NEED_AN_OBJECT = {"attributes", "checkpoint", "reset"}


def to_dynamic(module: cst.Module) -> Migration:
    flow = Flow(Names(module))
    found = list(find_definitions(flow))
    refusals = [each for each in found if isinstance(each, Unsafe)]
    definitions = [each for each in found if isinstance(each, Definition)]
    while True:  # leaving one pipeline alone can rule out another that shares code with it
        imports, taken = Imports(flow), {node.value for node in flow.nodes if isinstance(node, cst.Name)}
        edits, renderers = Edits(flow.names), []
        try:
            for definition in definitions:
                renderers.append(_convert(Plan(flow, definition, imports, edits), taken))
            for renderer in renderers:
                definition = renderer.definition
                _check_shared_code(renderer.plan, [each.plan for each in renderers])
            break
        except Unsafe as unsafe:
            definitions.remove(definition)
            refusals.append(Unsafe(unsafe.node, f"{definition.name}: {unsafe.reason}"))
    if not found:
        refusals += _unrecognised(flow)

    def remark(node: cst.CSTNode, message: str) -> Remark:
        return Remark(*flow.names.start(node), message)

    migration = Migration(module.code, left=sorted(remark(each.node, each.reason) for each in refusals))
    if not renderers:
        return migration
    for renderer in renderers:
        plan, definition = renderer.plan, renderer.definition
        edits.whole[definition.node] = renderer.written
        migration.done.append(remark(definition.node, f"{definition.name} is now {_described(renderer)}."))
        migration.notes += [remark(node, note) for note, node in plan.notes.items()]
        way_out = "__iter__" if plan.epochs else "__next__"
        migration.producers.append(f"{renderer.name}.{way_out}" if plan.is_object else renderer.name)
    imports.add_to(edits, mentioned(edits.apply()))
    converted = cst.parse_module(edits.apply().code)
    migration.code = without_imports(converted, mentioned(module) - mentioned(converted)).code
    migration.notes.sort()
    return migration


def _described(renderer: Renderer) -> str:
    return f"the {'class' if renderer.plan.is_object else 'generator'} {renderer.name}"


def _convert(plan: Plan, taken: set[str]) -> Renderer:
    flow, definition = plan.flow, plan.definition
    calls = [call for line in definition.body for call in find(line, cst.Call)]
    sources = [
        call for call in calls if (called := operator_called(flow, call)) and called.is_feed and not called.is_reader
    ]
    plan.source_count, plan.uses_gpu = len(sources), may_use_gpu(plan)
    batched = [keywords(call).get("batch") for call in sources]
    plan.has_short_batches = any(each is None or not flow.is_always(each, False) for each in batched)
    for value in definition.given.get("checkpoint", ()):
        if not flow.is_always(value, None):
            plan.wants["checkpoint"] = value
    convert_uses(plan)
    if "checkpoint" in plan.wants:
        if sources:
            raise Unsafe(plan.wants["checkpoint"], "a checkpoint in dynamic mode does not hold a source's place.")
        plan.notes["checkpoints that the pipeline has saved cannot be loaded in dynamic mode."] = plan.wants[
            "checkpoint"
        ]
    plan.is_object = definition.is_class or bool(plan.epochs or _NEED_AN_OBJECT & plan.wants.keys())

    choose_step(plan)
    check_arguments_unchanging(plan)
    if not plan.is_object:
        check_may_start_late(plan)
    tracer, frame = Tracer(plan), Frame({})
    if definition.is_block:
        tracer.run(plan.step[:-1], frame)
        results = [(definition.set_outputs, tracer.sequence(definition.set_outputs.args, frame))]
        for statement in (definition.header, definition.set_outputs):
            line = flow.enclosing(statement, cst.SimpleStatementLine)
            if line and not flow.is_inside(statement, definition.node):
                plan.edits.whole[line] = list
    else:
        tracer.run(plan.step, frame)
        results = list(dict(frame.returned).items())
        if not _always_returns(definition.body):
            raise Unsafe(definition.body[-1], "the graph does not end by returning its outputs.")
    for _, name in plan.named_readers:
        plan.reader_named(name)
    if "checkpoint" in plan.wants:
        plan.wants.setdefault("rng", plan.wants["checkpoint"])
    return Renderer(plan, results, taken)


def _always_returns(body: Any) -> bool:
    last = body[-1]
    if isinstance(last, cst.If) and last.orelse:
        otherwise = [last.orelse] if isinstance(last.orelse, cst.If) else last.orelse.body.body
        return _always_returns(last.body.body) and _always_returns(otherwise)
    return isinstance(only(last) or last, cst.Return | cst.Raise)


def _check_shared_code(plan: Plan, plans: list[Plan]) -> None:
    """Whatever was changed for this pipeline must serve only pipelines that are converted too."""
    flow, definition = plan.flow, plan.definition
    for use, kind in plan.demands:
        supplied = {node for each in plans for node, given in each.supplies if given == kind}
        for origin in flow.origins(use, supplied) if not flow.is_target(use) else ():
            if origin not in supplied and not (isinstance(origin, cst.Name) and literal(origin) is None):
                raise Unsafe(
                    use, f"this is not always {kind}: it may also come from line {flow.names.start(origin)[0]}."
                )
    traced = {call for each in plans for call in each.traced}
    for helper in plan.changed_helpers:
        is_function = isinstance(helper, cst.FunctionDef)
        if is_function and not any(plan.edits.changes.get(node, (0, None))[1] for node in walk(helper)):
            continue
        for use in flow.readers(helper) if is_function else flow.destinations(helper):
            if flow.call_of(use) not in traced:
                raise Unsafe(use, f"{text(use)} would have to change, and it is also used here.")
    for line in definition.body if definition.is_block else [definition.node]:
        for node in (*find(line, cst.Name), *find(line, cst.Attribute)):
            if isinstance(node, cst.Name) and is_placeholder(node.value):
                raise Unsafe(node, "there is a magic command in the pipeline.")
            is_operator = any(is_under(flow.names.resolve(node), root) for root in (FN, OPS))
            if is_operator and flow.is_read(node):
                call = flow.enclosing(node, cst.Call)
                if call not in plan.edits.changes and call not in plan.edits.moved:
                    _check_unused(plan, node, call)


def _check_unused(plan: Plan, node: cst.CSTNode, call: cst.Call | None) -> None:
    """An operator object that is made and never called does no harm."""
    if not (call and is_under(plan.flow.names.resolve(call.func), OPS) and not list(plan.flow.destinations(call))):
        raise Unsafe(node, "this operator is used in a way that cannot be followed.")


def _unrecognised(flow: Flow) -> Iterator[Unsafe]:
    for node in flow.nodes:
        if isinstance(node, cst.Attribute) and node.attr.value in ("pipeline_def", "define_graph", "set_outputs"):
            yield Unsafe(
                node, "this looks like a pipeline, but no plain import says whose. Import the library by name."
            )
            return
    for node in flow.nodes:
        if isinstance(node, cst.Call) and any(is_under(flow.names.resolve(node.func), root) for root in (FN, OPS)):
            yield Unsafe(node, "this operator belongs to a pipeline that is not defined in this file.")
            return

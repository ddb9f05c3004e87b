"""An `if` on a batch decides for each sample. It is kept as it is, in a function that is given one sample at a time."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import libcst as cst

from stoker._tools.assistant.migrate.kinds import BATCH, Frame, is_plain
from stoker._tools.assistant.migrate.syntax import Unsafe, brief, find, is_own_attribute, spaced, statements, text

if TYPE_CHECKING:
    from stoker._tools.assistant.migrate.graph import Tracer

_NOTE = "this `if` now takes the samples one by one, which is slower. A per-sample argument would keep them together."


def is_per_sample(tracer: Tracer, node: cst.If, frame: Frame) -> bool:
    """Follows the condition. Unless that is already done sample by sample, it leaves no edits behind."""
    tests = [node.test]
    while isinstance(node.orelse, cst.If) and not frame.per_sample:
        tests.append((node := node.orelse).test)
    plan = tracer.plan
    if not frame.per_sample:
        saved = plan.edits.changes, dict(frame.needs), dict(plan.wants)
        plan.edits.changes = {}
    kinds = [(part, tracer.kind(part, frame)) for test in tests for part in _parts(test)]
    for part, kind in kinds:
        if kind != BATCH and not is_plain(kind) and isinstance(kind, str):
            raise Unsafe(part, f"{brief(part)} is {kind}, so this `if` could mean two things.")
    if not frame.per_sample:
        plan.edits.changes, frame.needs, plan.wants = saved
    return any(kind == BATCH for _, kind in kinds)


def _parts(test: Any) -> list[Any]:
    if isinstance(test, cst.BooleanOperation):
        return _parts(test.left) + _parts(test.right)
    is_negated = isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not)
    return _parts(test.expression) if is_negated else [test]


def convert(tracer: Tracer, node: cst.If, frame: Frame) -> None:
    plan, flow = tracer.plan, tracer.flow
    for exit_ in (*find(node, cst.Return), *find(node, cst.Break), *find(node, cst.Continue), *find(node, cst.Raise)):
        raise Unsafe(exit_, "this leaves an `if` that decides for each sample. Assign to a variable instead.")
    names = find(node, cst.Name)
    targets = [name for name in names if flow.is_target(name)]
    results = [name.value for name in targets if any(not flow.is_inside(use, node) for use in flow.readers(name))]
    results, assigned = list(dict.fromkeys(results)), {name.value for name in targets}
    wanted = [text(each) for each in find(node, cst.Attribute) if is_own_attribute(each)]
    wanted += [name.value for name in names if flow.is_read(name) or name.value in results]
    inputs = []
    for name in dict.fromkeys(name for name in wanted if name in frame.variables):
        if frame.variables[name] == BATCH and name.isidentifier():
            inputs.append(name)
        elif not is_plain(frame.variables[name]) or name in assigned:
            raise Unsafe(node, f"{name} cannot be taken sample by sample for this `if`. Use a variable of one batch.")
    if not inputs or not results:
        raise Unsafe(node, "this `if` decides for each sample, and does not turn batches into batches.")

    inner = dataclasses.replace(frame, variables=dict(frame.variables), per_sample=True, splits=True, own=set())
    tracer.run([node], inner)
    for name in results:
        types = {type(flow.assigned(each)) for each in targets if each.value == name}
        if inner.variables[name] != BATCH and types not in ({cst.Float}, {cst.Integer}):
            raise Unsafe(node, f"{name} is not a batch in every branch of this `if`.")
    frame.variables |= dict.fromkeys(results, BATCH)
    frame.own.update(results)
    plan.notes.setdefault(_NOTE, node)

    function, given, ndd = plan.local("per_sample", node), ", ".join(inputs), plan.ndd
    each = f"map({function}, {given})"
    gathered = f"{ndd}.batch({each})" if len(results) == 1 else f"map({ndd}.batch, zip(*{each}))"
    template = [f"def {function}({given}):", "    IF", f"    return {', '.join(results)}", ""]

    def change(new: cst.If) -> list[Any]:
        definition, call = statements([*template, f"{', '.join(results)} = {gathered}"], IF=[spaced(new, 0)])
        return [spaced(definition, 1), call]

    plan.edits.set(node, tuple(inputs), change)

"""An `if` on a batch decides for each sample. It is kept as it is, in a function that is given one sample at a time."""

from dataclasses import replace
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.building import spaced, statements
from stoker._tools.assistant.migrate.kinds import BATCH, PLAIN, Kinds
from stoker._tools.assistant.migrate.plan import Conversion, StepFrame
from stoker._tools.assistant.migrate.syntax import Unsafe, brief, find, is_own_attribute

_NOTE = "this `if` now takes the samples one by one, which is slower. A per-sample argument would keep them together."


def convert(plan: Conversion, kinds: Kinds, node: cst.If, frame: StepFrame) -> StepFrame:
    """Gives the frame for what is in it."""
    if kinds.of(node.test) >= {BATCH, PLAIN}:
        raise Unsafe(node.test, f"{brief(node.test)} is not always a batch, so this `if` could mean two things.")
    if frame.per_sample or not kinds.is_per_sample(node):
        plan.edits.set(node, "as it is", None)
        return frame
    flow, names = plan.flow, find(node, cst.Name)
    for exit_ in (*find(node, cst.Return), *find(node, cst.Break), *find(node, cst.Continue), *find(node, cst.Raise)):
        raise Unsafe(exit_, "this leaves an `if` that decides for each sample. Assign to a variable instead.")
    for each in filter(is_own_attribute, find(node, cst.Attribute)):
        if kinds.of(each) != {PLAIN}:
            raise Unsafe(each, f"{brief(each)} cannot be taken sample by sample for this `if`. Use a variable.")
    targets = list(filter(flow.is_target, names))
    results = [name.value for name in targets if any(not flow.is_inside(use, node) for use in flow.readers(name))]
    results, inputs = list(dict.fromkeys(results)), []
    for name in (name for name in names if flow.is_read(name) or (name in targets and name.value in results)):
        earlier = [each for each in flow.binders(name) if flow.start(each) < flow.start(node)]
        found = kinds.seen_from(node, earlier)
        if found == {BATCH}:
            inputs += [name.value] * (name.value not in inputs)
        elif found - {PLAIN} or (found and any(name.value == each.value for each in targets)):
            raise Unsafe(node, f"{name.value} cannot be taken sample by sample for this `if`. Make it one batch.")
    if not inputs or not results:
        raise Unsafe(node, "this `if` decides for each sample, and does not turn batches into batches.")
    for result in results:
        own = [each for each in targets if each.value == result]
        is_number = {type(flow.assigned(each)) for each in own} in ({cst.Float}, {cst.Integer})
        if kinds.of_any(own) != {BATCH} and not (is_number and result not in inputs):
            raise Unsafe(node, f"{result} is not a batch in every branch of this `if`.")
    plan.notes.setdefault(_NOTE, node)

    function, given, ndd = plan.local("per_sample", node), ", ".join(inputs), plan.ndd
    mapped = f"map({function}, {given})"
    gathered = f"{ndd}.batch({mapped})" if len(results) == 1 else f"map({ndd}.batch, zip(*{mapped}))"
    template = [f"def {function}({given}):", "    IF", f"    return {', '.join(results)}", ""]

    def change(new: cst.If) -> list[Any]:
        definition, call = statements([*template, f"{', '.join(results)} = {gathered}"], IF=[spaced(new, 0)])
        return [spaced(definition, 1), call]

    plan.edits.set(node, tuple(inputs), change)
    return replace(frame, per_sample=True, splits=True)

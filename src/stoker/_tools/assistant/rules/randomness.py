"""One random draw that is shared by a whole batch."""

from collections.abc import Iterator

import libcst as cst

from stoker._tools.assistant.analysis.values import Kind
from stoker._tools.assistant.rules.program import Problem, Program


def check(program: Program) -> Iterator[Problem]:
    uses = [operands for _, operands in program.dynamic_operations()]
    for node in program.every(cst.Subscript):
        if program.value(node.value).kind is Kind.SLICER and isinstance(node.value, cst.Attribute):
            bounds = [getattr(one.slice, part, None) for one in node.slice for part in ("value", "lower", "upper")]
            uses.append([node.value.value, *filter(None, bounds)])
    for operands in uses:
        batch = next((operand for operand in operands if program.value(operand).kind is Kind.BATCH), None)
        for operand in operands:
            if batch and (draw := program.value(operand).single_draw):
                message = (
                    f"With no batch_size this draws once, so every sample on {program.line_of(batch)} gets the same"
                )
                message += f" value. Pass batch_size={program.text(batch, 'batch')}.batch_size."
                yield Problem(draw, "STK401", message)

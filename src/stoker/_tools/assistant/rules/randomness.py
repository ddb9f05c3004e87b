"""One random draw that is shared by a whole batch."""

import re
from collections.abc import Iterator

import libcst as cst

from stoker._tools.assistant.analysis.values import Kind
from stoker._tools.assistant.rules.program import Problem, Program

_OUTPUT_SIZES = ("size", "resize_x", "resize_y", "resize_z", "crop", "crop_w", "crop_h", "crop_d")
_SAYS_SHARED = re.compile(r"shared|common|same_|per_batch|whole_batch|batch_?wide", re.IGNORECASE)


def check(program: Program) -> Iterator[Problem]:
    uses = [operands for _, operands in program.dynamic_operations()]
    for node in program.every(cst.Subscript):
        if program.value(node.value).kind is Kind.SLICER and isinstance(node.value, cst.Attribute):
            bounds = [getattr(one.slice, part, None) for one in node.slice for part in ("value", "lower", "upper")]
            uses.append([node.value.value, *filter(None, bounds)])
    for operands in uses:
        batch = next((operand for operand in operands if program.value(operand).kind is Kind.BATCH), None)
        for operand in operands:
            if batch and (draw := program.value(operand).single_draw) and not _is_meant(program, operand):
                message = (
                    f"With no batch_size this draws once, so every sample on {program.line_of(batch)} gets the same"
                )
                message += f" value. Pass batch_size={program.text(batch, 'batch')}.batch_size."
                yield Problem(draw, "STK401", message)


def _is_meant(program: Program, operand: cst.BaseExpression) -> bool:
    """Its name says so, or it is an output's size, which multi-scale training draws once so that the batch stacks."""
    argument = program.names.parents[operand]
    if isinstance(argument, cst.Arg) and argument.keyword and argument.keyword.value in _OUTPUT_SIZES:
        return True
    return bool(_SAYS_SHARED.search(program.text(operand)))

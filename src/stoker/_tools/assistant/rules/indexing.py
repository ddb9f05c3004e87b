"""Picking samples from a batch, and slicing inside them."""

from collections.abc import Iterator

import libcst as cst
import libcst.matchers as m

from stoker._tools.assistant.analysis.values import Kind
from stoker._tools.assistant.rules.program import Fix, Problem, Program

_LARGEST_PREVIEW = 32  # `.tensors[:16]` asks for "up to 16" whatever the batch size, and `[:224]` is about pixels


def check(program: Program) -> Iterator[Problem]:
    for node in program.every(cst.Subscript):
        kind = program.value(node.value).kind
        if kind is Kind.BATCH:
            yield _indexed_batch(program, node)
        elif kind is Kind.SAMPLES and (reason := _why_not_samples(program, node)):
            message = f".tensors[...] picks whole samples, but {reason}. To index inside each sample, use .slice[...]."
            is_certain = _is_about_last_axes(node) and isinstance(node.value, cst.Attribute)
            fix = Fix(node.value.attr, cst.Name("slice")) if is_certain else None  # type: ignore[attr-defined]
            yield Problem(node, "STK202", message, fix)
    for call, operands in program.dynamic_operations():
        if isinstance(call, cst.Call) and any(program.value(operand).kind is Kind.BATCH for operand in operands):
            for picked in (program.value(argument.value).picked for argument in call.args if argument.keyword):
                if picked:
                    message = "This is one sample's whole random vector, and it is applied to every sample of a batch."
                    yield Problem(picked, "STK202", f"{message} For one element of each sample, use .slice[...].")


def _indexed_batch(program: Program, node: cst.Subscript) -> Problem:
    batch = program.text(node.value, "batch")
    remedy = f"Write {batch}.tensors[...] to pick samples, or {batch}.slice[...] to index inside each."
    meant = "slice" if _is_about_last_axes(node) else "tensors" if _counts_samples(program, node) else None
    is_read = getattr(program.names.parents[node], "target", None) is not node
    fix = Fix(node.value, cst.Attribute(node.value, cst.Name(meant))) if meant and is_read else None
    return Problem(node, "STK201", f"A batch cannot be indexed. {remedy}", fix)


def _is_about_last_axes(node: cst.Subscript) -> bool:
    """`[..., 0]` means the same whether or not its author counts the batch as an axis. `[:, 0]` does not."""
    return len(node.slice) > 1 and m.matches(node.slice[0].slice, m.Index(m.Ellipsis()))


def _counts_samples(program: Program, node: cst.Subscript) -> bool:
    """Whether the index comes from `range(batch.batch_size)`."""
    index = node.slice[0].slice
    if len(node.slice) > 1 or not (isinstance(index, cst.Index) and isinstance(index.value, cst.Name)):
        return False
    size = m.Call(m.Name("range"), [m.Arg(m.Attribute(m.MatchIfTrue(node.value.deep_equals), m.Name("batch_size")))])
    loops = [program.names.parents.get(getattr(one, "node", node)) for one in program.names.bindings(index.value)]
    return bool(loops) and all(isinstance(loop, cst.For | cst.CompFor) and m.matches(loop.iter, size) for loop in loops)


def _why_not_samples(program: Program, node: cst.Subscript) -> str | None:
    if len(node.slice) > 1:
        return "is given an index for several axes"
    index, size = node.slice[0].slice, program.value(node.value).batch_size
    if isinstance(index, cst.Index):
        return None
    assert isinstance(index, cst.Slice)
    lower, upper = program.value(index.lower), program.value(index.upper)
    if Kind.BATCH in (lower.kind, upper.kind):
        return "is given a bound for each sample"
    if size is not None and max(lower.integer or 0, upper.integer or 0) > max(size, _LARGEST_PREVIEW):
        return f"this batch has only {size}"
    return None

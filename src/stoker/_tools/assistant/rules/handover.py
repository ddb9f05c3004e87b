"""Computing results, and giving them to PyTorch."""

import re
from collections.abc import Iterator

import libcst as cst

from stoker._tools.assistant.analysis.library import SIZES_OF_FILES, device_of
from stoker._tools.assistant.analysis.values import DYNAMIC_DATA, Kind
from stoker._tools.assistant.rules.program import Problem, Program, argument_of

_CLOCKS = ("time.", "timeit.", "torch.cuda.Event", "nvtx.", "torch.cuda.nvtx.")
_ONE_SIZE_DATA_SETS = re.compile(r"cifar|mnist|svhn|stl.?10|tiny.?imagenet|ffhq|celeba|eurosat", re.IGNORECASE)
_ONE_SIZE_FOLDERS = re.compile(r"(?<![a-z])(tiles|patches|frames|resized|\d+x\d+)(?![a-z])", re.IGNORECASE)
_ONE_SIZE_REMARKS = re.compile(r"\b(all|every|each)\b.*\b((same|one|equal) (size|shape)|(is|are) \d+ ?x ?\d+)", re.I)


def check(program: Program) -> Iterator[Problem]:
    yield from _round_trips(program)
    yield from _needless_evaluations(program)
    yield from _ragged_exports(program)


def _round_trips(program: Program) -> Iterator[Problem]:
    sent = [
        (call, one.value)
        for call in program.every(cst.Call)
        if program.value(call.func).kind is Kind.GPU_MODEL
        for one in call.args
    ]
    for call, attribute in program.method_calls("cuda", "to"):
        if attribute.attr.value == "cuda" or device_of(program.value(argument_of(call, "device", 0))) == "gpu":
            sent.append((call, attribute.value))
    for call, data in sent:
        value = program.value(data)
        if value.kind is Kind.EXPORTED and value.host_copy:
            message = f"This copies the data to the host, but {program.line_of(call)} needs it on the GPU."
            yield Problem(value.host_copy, "STK501", f"{message} Leave .cpu() out: .torch() shares GPU memory.")


def _needless_evaluations(program: Program) -> Iterator[Problem]:
    """A result that is evaluated, and feeds a call that is evaluated in the same block."""
    evaluations = {
        value.source: call
        for call, attribute in program.method_calls("evaluate")
        if (value := program.value(attribute.value)).kind in DYNAMIC_DATA and value.source
    }
    clocks = {
        _block(program, call)
        for call in program.every(cst.Call)
        if (program.names.resolve(call.func) or "").startswith(_CLOCKS)
    }
    for node, operands in program.dynamic_operations():
        for operand in operands if node in evaluations else ():
            earlier = evaluations.get(program.value(operand).source or operand)
            block = _block(program, evaluations[node])
            if (
                earlier
                and earlier is not evaluations[node]
                and _block(program, earlier) is block
                and block not in clocks
            ):
                message = "Evaluating each step keeps the steps from running as one pass. Leave it out: results are"
                yield Problem(earlier, "STK502", f"{message} computed when used. To debug, use ndd.EvalMode.sync_full.")


def _block(program: Program, node: cst.CSTNode) -> cst.CSTNode | None:
    return program.names.enclosing(node, cst.BaseSuite)


def _ragged_exports(program: Program) -> Iterator[Problem]:
    for call, attribute in program.method_calls("torch"):
        batch, pad = program.value(attribute.value), argument_of(call, "pad", 1)
        may_pad = any(one.star for one in call.args) or (pad is not None and program.value(pad).options != {False})
        if batch.ragged == SIZES_OF_FILES and _files_may_have_one_size(program):
            continue
        if batch.kind is Kind.BATCH and batch.ragged and batch.batch_size != 1 and not may_pad:
            guards = [node for node in program.names.ancestors(call) if isinstance(node, cst.If | cst.IfExp | cst.Try)]
            if not any(_allows_for_ragged(program, guard) for guard in guards):
                message = f"One torch tensor needs samples of one shape, but {batch.ragged}."
                yield Problem(call, "STK503", f"{message} Resize or crop them first, or pass pad=True.")


def _files_may_have_one_size(program: Program) -> bool:
    """Photographs differ in size, but any sign of other data is enough to keep quiet."""
    strings = [one.value for one in program.every(cst.SimpleString)]
    strings += [one.value for one in program.every(cst.FormattedStringText)]
    return bool(
        _ONE_SIZE_DATA_SETS.search(program.source.code)
        or any(_ONE_SIZE_FOLDERS.search(string) for string in strings)
        or any(_ONE_SIZE_REMARKS.search(comment.value) for comment in program.every(cst.Comment))
    )


def _allows_for_ragged(program: Program, guard: cst.If | cst.IfExp | cst.Try) -> bool:
    parts = guard.handlers if isinstance(guard, cst.Try) else [guard.test]
    code = "".join(map(program.source.module.code_for_node, parts))
    return any(word in code for word in ("shape", "uniform", "dense", "pad"))

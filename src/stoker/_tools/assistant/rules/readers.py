"""A reader's life: made once, restored first, and read in whole epochs of one batch size."""

import re
from collections.abc import Iterator

import libcst as cst

from stoker._tools.assistant.analysis.history import EpochStart
from stoker._tools.assistant.names import DALI
from stoker._tools.assistant.rules.program import Problem, Program, argument_of

_OTHER_THAN_EPOCHS = re.compile(r"trial|run|rep|seed|rank|fold|attempt|retr|worker|shard|exp|warm", re.IGNORECASE)
_EVALUATION = re.compile(r"val|test|infer|predict", re.IGNORECASE)


def check(program: Program) -> Iterator[Problem]:
    restored = {restore.reader for restore in program.history.restores}
    for epoch in program.history.epochs:
        if epoch.reader not in restored and (loop := _loop_that_remakes(program, epoch)):
            message = f"This reader is made anew in each round of the loop on {program.line_of(loop)}, so it lists its"
            message += " data again and forgets its epoch. Make it once, before the loop."
            yield Problem(epoch.reader.made_by, "STK301", message)
        if change := _size_change(program, epoch):
            message = f"This reader's batch size {change}. DALI refuses that, and stoker drops what it has read ahead."
            yield Problem(epoch.call, "STK302", f"{message} Keep one size for each reader.")
    for restore in program.history.restores:
        if restore.has_begun:
            message = f"The reader from {program.line_of(restore.reader.made_by)} has already been read from."
            yield Problem(
                restore.call, "STK303", f"{message} Restore it before its first next_epoch, or make a new one."
            )
    if program.names.imports(DALI) and not program.names.imports("stoker.compat"):
        yield from _breaks(program)


def _loop_that_remakes(program: Program, epoch: EpochStart) -> cst.CSTNode | None:
    made, context = epoch.reader
    outer = [node for node in context if not isinstance(node, cst.Call)]
    if not outer or not isinstance(loop := outer[-1], cst.For | cst.While) or not isinstance(made, cst.Call):
        return None
    loops = [node for node in epoch.context if isinstance(node, cst.For | cst.While | cst.CompFor)]
    if loops[-1:] != [loop] or any(
        loop in program.value(one.value).depends_on for one in (*made.args, *epoch.call.args)
    ):
        return None
    if isinstance(loop, cst.For):
        heading = program.text(loop.target) + program.text(loop.iter)
        counts = program.value(loop.iter).is_counter
        if "epoch" not in program.text(loop.target).lower() and (not counts or _OTHER_THAN_EPOCHS.search(heading)):
            return None
    elif not ("epoch" in program.text(loop.test).lower() or _shuffles(made)):  # it may be waiting for new files
        return None
    # A function that makes its own reader to go through the same data in the same order is sound.
    callers = " ".join(program.text(node.func) for node in context[context.index(loop) :] if isinstance(node, cst.Call))
    return None if _EVALUATION.search(callers) and not _shuffles(made) else loop


def _shuffles(reader: cst.Call) -> bool:
    given = [argument_of(reader, name) for name in ("random_shuffle", "shuffle_after_epoch")]
    return any(isinstance(value, cst.Name) and value.value == "True" for value in given)


def _size_change(program: Program, epoch: EpochStart) -> str | None:
    if None not in (epoch.size, epoch.earlier_size) and epoch.size != epoch.earlier_size:
        return f"changes from {epoch.earlier_size} to {epoch.size}"
    changes_in = program.value(argument_of(epoch.call, "batch_size", 0)).changes_in
    for loop in reversed(epoch.context):
        if isinstance(loop, cst.If | cst.IfExp | cst.MatchCase):  # it may choose a reader for each size
            break
        if loop in changes_in and loop not in epoch.reader.context:
            return f"changes in the loop on {program.line_of(loop)}"
    return None


def _breaks(program: Program) -> Iterator[Problem]:
    for statement in program.every(cst.Break):
        inner: cst.CSTNode = statement
        for loop in program.names.ancestors(statement):
            if isinstance(loop, cst.For | cst.While) and inner is loop.body:
                if isinstance(loop, cst.For) and _is_dali_epoch(program, loop.iter):
                    message = "After a break, DALI's next epoch silently starts in the middle of the data."
                    yield Problem(
                        statement, "STK304", f"{message} Finish the epoch, or import stoker, which starts afresh."
                    )
                break
            inner = loop


def _is_dali_epoch(program: Program, iterable: cst.BaseExpression) -> bool:
    value = program.value(iterable)
    if not any(value.source is call for call, _ in program.method_calls("next_epoch")):
        return False
    if value.identity and isinstance(value.identity.made_by, cst.Call):
        return program.names.is_dali(value.identity.made_by.func)
    return not program.names.imports("stoker")

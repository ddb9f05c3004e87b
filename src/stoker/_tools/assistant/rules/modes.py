"""Habits of pipelines that are carried into dynamic mode, and the two mixed."""

from collections.abc import Iterator

import libcst as cst

from stoker._tools.assistant.analysis import declarations
from stoker._tools.assistant.analysis.calls import decorators_of
from stoker._tools.assistant.analysis.values import DYNAMIC_DATA, Kind, KnownValue
from stoker._tools.assistant.names import DYNAMIC, FN, is_under
from stoker._tools.assistant.rules.program import Fix, Problem, Program, argument_of

_OUTPUT = "A pipeline's outputs must come from fn operators, but this is dynamic-mode data. Use one mode throughout."


def check(program: Program) -> Iterator[Problem]:
    yield from _mixed_device(program)
    yield from _data_in_pipelines(program)
    for node, operands in program.dynamic_operations():
        is_operator = not isinstance(node, cst.Call) or declarations.find(program.names.resolve(node.func))
        for operand in operands:
            if is_operator and _first(program.value(operand)).kind is Kind.NODE:
                message = "This is a pipeline's node, which holds no data for dynamic mode. Use one mode throughout."
                yield Problem(operand, "STK105", message)
                break


def _mixed_device(program: Program) -> Iterator[Problem]:
    message = 'Dynamic mode has no device "mixed". Write device="gpu".'
    compared = [one.comparator for one in program.every(cst.ComparisonTarget)]
    is_tested_for = any("mixed" in program.text(one) for one in compared)
    for call in program.every(cst.Call):
        device = argument_of(call, "device")
        if device is None or not is_under(program.names.resolve(call.func), DYNAMIC):
            continue
        sides = [device.body, device.orelse] if isinstance(device, cst.IfExp) else [device]
        literals = [side for side in sides if isinstance(side, cst.SimpleString) and side.raw_value == "mixed"]
        for literal in literals:
            new = literal.with_changes(value=literal.value.replace("mixed", "gpu"))
            yield Problem(literal, "STK104", message, Fix(literal, new))
        # A choice between "mixed" and "gpu" may be made for each mode, and a variable may serve a pipeline too.
        if not (literals or is_tested_for) and _choices(program, device) - {"cpu"} == {"mixed"}:
            yield Problem(device, "STK104", message)


def _choices(program: Program, node: cst.BaseExpression) -> frozenset[object]:
    """For a parameter that nothing here is seen to give, its default."""
    bindings = program.names.bindings(node) if isinstance(node, cst.Name) else []
    default = getattr(getattr(bindings[0], "node", None), "default", None) if len(bindings) == 1 else None
    if isinstance(default, cst.SimpleString) and not program.value(node).options:
        return frozenset([default.raw_value])
    return program.value(node).options


def _data_in_pipelines(program: Program) -> Iterator[Problem]:
    for call in program.every(cst.Call):
        found = declarations.find(program.names.resolve(call.func))
        if found is None or found.root != FN or found.declaration.operator_name == "external_source":
            continue
        # A tensor may be a constant, beside a node or as an argument.
        inputs = [program.value(one.value).kind for one in call.args if not one.keyword and not one.star]
        kinds = [program.value(one.value).kind for one in call.args if not one.star]
        if Kind.BATCH in kinds or (inputs and all(kind in DYNAMIC_DATA for kind in inputs)):
            name = found.declaration.operator_name
            message = f"fn.{name} only describes a step of a pipeline, but is given dynamic-mode data. Call ndd.{name}."
            yield Problem(call.func, "STK105", message)
    for call, _ in program.method_calls("set_outputs"):
        if any(_holds_batch(program.value(argument.value)) for argument in call.args):
            yield Problem(call, "STK105", _OUTPUT)
    for statement in program.every(cst.Return):
        function = program.names.enclosing(statement, cst.FunctionDef)
        if isinstance(function, cst.FunctionDef) and _holds_batch(program.value(statement.value)):
            is_graph = function.name.value == "define_graph"
            if is_graph or "stoker.pipeline_def" in decorators_of(program.names, function):
                yield Problem(statement, "STK105", _OUTPUT)


def _first(value: KnownValue) -> KnownValue:
    return value.items[0] if value.kind is Kind.OUTPUTS else value


def _holds_batch(value: KnownValue) -> bool:
    is_drawn = value.single_draw is not None  # it would be one constant for the whole run
    return (
        value.kind is Kind.BATCH
        or is_drawn
        or (value.kind in (Kind.SEQUENCE, Kind.OUTPUTS) and any(map(_holds_batch, value.items)))
    )

"""The checks of `validate_operator`, in an order that keeps one fault from looking like another."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stoker import _settings, dynamic, fn, ops
from stoker._data.dtypes import dali_dtype, numpy_dtype
from stoker._device import driver
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.namespace import find_operator
from stoker._graph.operator import REGISTRY, Operator, declaration_of, suggest
from stoker._operators.python.arrays import host_sample
from stoker.testing._compare import EXACT, Tolerance, check_written, first_difference
from stoker.testing._probes import delaying, guarding
from stoker.testing._report import Fault, Report, ValidationError
from stoker.testing._runs import Case, Result

_POISONS = (0xA5, 0x3C)
_DELAYED_ROUNDS = 6  # two on each lane: a first launch may wait for all streams, and two streams may share a queue
_SAMPLES_WITHOUT_INPUTS = 4


def validate_operator(
    operator: Any,
    *inputs: Sequence[Any],
    arguments: Mapping[str, Any] | None = None,
    per_sample: Mapping[str, Sequence[Any]] | None = None,
    layout: str | Sequence[str] = "",
    reference: Callable[..., Any] | None = None,
    dtype: Any = None,
    devices: str | Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    compare_devices: bool = True,
) -> Report:
    """Runs an operator in pipelines and in dynamic mode, and raises `ValidationError` for the first fault that it has.

    Args:
        operator: Its name, its function in `fn`, or its class.
        inputs: A list of samples for each input. Let them differ in shape.
        arguments: Constant arguments.
        per_sample: Arguments with a list of values, one for each sample.
        layout: The inputs' layout, or a list with one for each.
        reference: Takes one sample of each input, and the arguments by keyword. Returns an array, or a tuple of them.
        dtype: The type that the outputs must have, or a list with one for each. By default, the reference's.
        devices: "cpu", "gpu" or both. By default, all that the operator has.
        rtol: The relative tolerance. Integers are exact by default, and floats may differ by rounding.
        atol: The absolute tolerance, likewise.
        compare_devices: False, if the GPU is not meant to give the CPU's values, as with random draws of its own.
    """
    __tracebackhide__ = True
    declaration = _declaration_of(operator)
    name = declaration.operator_name
    apis = _apis(name)
    report = Report(name, [f"registration: fn.{name}, ops.{class_name(name)} and ndd.{name}"])
    case = _case(declaration, inputs, arguments or {}, per_sample or {}, layout)
    tolerance, results = Tolerance(rtol, atol), {}
    for device in _devices(declaration, devices, report):
        try:
            results[device] = found = _check_alone(case, apis, device, tolerance, report)
            if dtype is not None:
                _check_dtypes(found, dtype)
                report.passed.append(f"{device}: dtypes")
        except ValidationError as error:
            raise ValidationError(error.fault, f"{name} on the {device.upper()}: {error.args[1]}") from error.__cause__
        if reference is not None and (device == "cpu" or "cpu" not in results or not compare_devices):
            _check_reference(case, reference, found, tolerance, dtype is not None, f"{name} on the {device.upper()}")
            report.passed.append(f"{device}: shapes, dtypes and values are the reference's")
    if len(results) > 1 and compare_devices:
        if difference := first_difference(results[[*results][-1]], results["cpu"], tolerance):
            raise ValidationError("devices", f"{name}: on the GPU, {difference.detail}.")
        report.passed.append("the GPU agrees with the CPU")
    if reference is None:
        report.skipped.append("values: there is no reference")
    return report


def _declaration_of(operator: Any) -> type[Operator]:
    declaration = declaration_of(operator) or operator
    if isinstance(declaration, type) and issubclass(declaration, Operator):
        name = getattr(declaration, "operator_name", None)
        if name is None or REGISTRY.get(name) is not declaration:
            remedy = "Declare it with name=..., or if it was declared again, pass the new one."
            raise ValidationError("registration", f"no operator is registered for {declaration.__name__}. {remedy}")
        return declaration
    if isinstance(operator, str):
        name = operator.removeprefix("fn.")
    elif not callable(operator):
        raise TypeError(f"'operator' must be an operator's name, function or class, not {operator!r:.60}.")
    else:
        name = f"{operator.__module__}.{getattr(operator, '__name__', '')}"
        if not name.startswith(("stoker.fn.", "stoker.dynamic.")):
            raise ValidationError("registration", f"{name} is a plain function. Decorate it with custom.operator.")
        name = name.split(".", 2)[2]
    if (found := find_operator(OLD_NAMES.get(name, name))) is None:
        remedy = suggest(name, REGISTRY) or " Import its module, or load it with plugin_manager.load_library."
        raise ValidationError("registration", f"there is no operator '{name}'.{remedy}")
    return found


def _apis(name: str) -> list[Any]:
    apis = []
    for module, known_as, path in ((fn, "fn", name), (ops, "ops", class_name(name)), (dynamic, "ndd", name)):
        found: object = module
        for part in path.split("."):
            found = getattr(found, part, None)
        if "Devices: " not in (found.__doc__ or ""):
            raise ValidationError("registration", f"{known_as}.{path} is missing, or is something else. Rename it.")
        apis.append(found)
    return apis


def _case(
    declaration: type[Operator],
    inputs: Sequence[Sequence[Any]],
    arguments: Mapping[str, Any],
    per_sample: Mapping[str, Sequence[Any]],
    layout: str | Sequence[str],
) -> Case:
    columns = [[host_sample(sample) for sample in samples] for samples in inputs]
    varying = {name: [host_sample(value) for value in values] for name, values in per_sample.items()}
    counts = set(map(len, (*columns, *varying.values()))) or {_SAMPLES_WITHOUT_INPUTS}
    if len(counts) > 1 or 0 in counts:
        raise ValueError(f"Every input and per-sample argument needs as many samples, but they have {sorted(counts)}.")
    layouts = [layout] * len(columns) if isinstance(layout, str) else list(layout)
    if len(layouts) != len(columns):
        raise ValueError(f"'layout' has {len(layouts)} entries, for {len(columns)} input(s).")
    return Case(declaration, columns, layouts, arguments, varying, counts.pop())


def _devices(declaration: type[Operator], asked: str | Sequence[str] | None, report: Report) -> list[str]:
    devices = [asked] if isinstance(asked, str) else list(asked or declaration.devices)
    for device in devices:
        if device not in declaration.devices:
            raise ValidationError("registration", f"{report.operator} is not registered for device={device!r}.")
    if devices != ["cpu"] and (reason := driver.why_no_gpu()) and not _settings.REQUIRE_GPU.get():
        report.skipped.append(f"everything on the GPU: {reason}")
        return ["cpu"] if "cpu" in declaration.devices else []
    return sorted(devices)


def _check_alone(case: Case, apis: Sequence[Any], device: str, tolerance: Tolerance, report: Report) -> list[Result]:
    """The checks that need no reference. Unguarded runs come last, when they are known to be safe."""
    function, operator_class, dynamic_function = apis
    repeatable = EXACT if device == "cpu" else tolerance  # atomic sums of floats come in any order

    def expect(found: list[Result], wanted: list[Result], fault: Fault, message: str) -> None:
        if difference := first_difference(found, wanted, repeatable):
            raise ValidationError(fault, message.format(difference.detail))

    for singly in (True, False):  # alone, a sample has no neighbour to hide an overrun
        runs = [case.probe(guarding(poison), device, singly=singly) for poison in _POISONS]
        check_written(runs, _POISONS)
        again = case.probe(guarding(_POISONS[0]), device, singly=singly, threads=1)
        expect(again, runs[0], "determinism", "in a second run with the same seed, {}. Draw only from its generator.")
        message = "it reads past its inputs, or adds to outputs that it has not cleared: with other bytes there, {}."
        expect(runs[1], runs[0], "shape", message)
    found = runs[0]
    report.passed += [f"{device}: {check}" for check in ("guard bands", "outputs written", "inputs kept", "repeatable")]

    if device == "gpu":
        prompt = case.probe(guarding(_POISONS[0]), device, rounds=_DELAYED_ROUNDS)
        late = case.probe(delaying(_POISONS[0]), device, rounds=_DELAYED_ROUNDS)
        expect(late, prompt, "stream", "when its inputs come late, {}. Queue all work on the stream that it is given.")
        report.passed.append(f"{device}: stream order")

    def through_class(*nodes: Any, **arguments: Any) -> Any:
        return operator_class()(*nodes, **arguments)

    fault: Fault = "stream" if device == "gpu" else "determinism"
    for known_as, apply in (("fn", function), ("ops", through_class)):
        expect(case.pipeline(apply, device), found, fault, f"in a plain pipeline, through {known_as}, {{}}.")
    # Dynamic mode has random streams of its own.
    wanted = case.dynamic(dynamic_function, device) if case.declaration.is_random else found
    expect(case.dynamic(dynamic_function, device), wanted, fault, "in dynamic mode, {}.")
    report.passed.append(f"{device}: fn, ops and ndd")
    return found


def _check_dtypes(found: Sequence[Result], dtype: Any) -> None:
    dtypes = dtype if isinstance(dtype, list | tuple) else [dtype] * len(found)
    if len(dtypes) != len(found):
        raise ValueError(f"'dtype' has {len(dtypes)} entries, for {len(found)} output(s).")
    for index, (result, one) in enumerate(zip(found, dtypes, strict=True)):
        if result.samples[0].dtype != (wanted := numpy_dtype(dali_dtype(one))):
            raise ValidationError("dtype", f"output {index} is {result.samples[0].dtype}, not {wanted}.")


def _defaults_for(reference: Callable[..., Any], case: Case) -> dict[str, Any]:
    """The operator's defaults, for the arguments that the reference cannot do without."""
    try:
        parameters = list(inspect.signature(reference).parameters.values())[len(case.inputs) :]
    except ValueError:  # many native functions have no signature
        return {}
    declared = case.declaration.arguments
    return {p.name: declared[p.name].default for p in parameters if p.default is p.empty and p.name in declared}


def _check_reference(
    case: Case, reference: Callable[..., Any], found: list[Result], tolerance: Tolerance, any_dtype: bool, subject: str
) -> None:
    rows, constants = [], {**_defaults_for(reference, case), **case.arguments}
    for index in range(case.count):
        varying = {name: values[index].tolist() for name, values in case.per_sample.items()}
        row = reference(*(samples[index].copy() for samples in case.inputs), **constants | varying)
        rows.append(list(map(host_sample, row if isinstance(row, tuple) else [row])))
    wanted = [Result(list(samples), "") for samples in zip(*rows, strict=True)]
    found = [Result(result.samples, "") for result in found]
    if difference := first_difference(found, wanted, tolerance, any_dtype):
        raise ValidationError(difference.fault, f"{subject}: against the reference, {difference.detail}.")

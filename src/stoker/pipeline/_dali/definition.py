"""The contents of DALI's file as plain data. The field numbers are those found in the files that DALI 2.4 writes."""

from typing import Any, NamedTuple

from stoker.pipeline._dali.wire import Malformed, Message
from stoker.pipeline._options import executor_options

_OPTIONS = {"num_threads": 1, "batch_size": 2, "device_id": 8, "seed": 9}
_OPERATORS, _OUTPUTS, _EXECUTOR_FLAGS = 5, 7, 12
_MOST_NESTING = 3  # a list, of TFRecord features, of fields


class TensorName(NamedTuple):
    name: str
    device: str  # where it is wanted, which need not be where it was made


class OperatorDefinition(NamedTuple):
    """One call of an operator."""

    schema: str
    name: str
    inputs: list[TensorName]
    per_sample: dict[str, TensorName]
    arguments: dict[str, Any]
    outputs: list[TensorName]


class Definition(NamedTuple):
    options: dict[str, Any]
    steps: list[OperatorDefinition]
    outputs: list[TensorName]


def is_dalis(data: object) -> bool:
    """Such a file starts with the tag of num_threads or batch_size, which no JSON does."""
    return isinstance(data, bytes | bytearray) and data[:1] in (b"\x08", b"\x10")


def parse(data: bytes) -> Definition:
    pipeline = Message(data)
    outputs = pipeline.messages(_OUTPUTS)
    # device_id follows the outputs, so it shows that none of them was cut off.
    if not outputs or _OPTIONS["device_id"] not in pipeline:
        raise Malformed("its end is missing")
    options: dict[str, Any] = {name: _given(pipeline, number) for name, number in _OPTIONS.items()}
    options["output_dtype"] = [_given(output, 5) for output in outputs]
    options["output_ndim"] = [_given(output, 6) for output in outputs]
    options |= executor_options(pipeline.integer(_EXECUTOR_FLAGS))
    return Definition(options, list(map(_step, pipeline.messages(_OPERATORS))), list(map(_tensor, outputs)))


def _given(message: Message, number: int) -> int | None:
    return value if (value := message.integer(number, -1)) >= 0 else None


def _step(operator: Message) -> OperatorDefinition:
    inputs = operator.messages(2)
    return OperatorDefinition(
        schema=operator.text(1),
        name=operator.text(5),
        inputs=[_tensor(each) for each in inputs if not each.integer(3)],
        per_sample={each.text(4): _tensor(each) for each in inputs if each.integer(3)},
        arguments={argument.text(1): _value(argument) for argument in operator.messages(4)},
        outputs=list(map(_tensor, operator.messages(3))),
    )


def _tensor(message: Message) -> TensorName:
    if (device := message.text(2)) not in ("cpu", "gpu"):
        raise Malformed(f"{device!r:.40} is not a device")
    return TensorName(message.text(1), device)


def _value(argument: Message, depth: int = 1) -> Any:
    if depth > _MOST_NESTING:
        raise Malformed("an argument is nested too deeply")
    if argument.integer(8):
        return [_value(element, depth + 1) for element in argument.messages(7)]
    kind = argument.text(2)
    if kind == "TFRecord":
        fields = {field.text(1): field for field in argument.messages(7)}
        return {name: f.integers(4) if name == "shape" else _value(f, depth + 1) for name, f in fields.items()}
    values = [*argument.floats(3), *argument.integers(4), *argument.texts(5), *map(bool, argument.integers(6))]
    if len(values) != 1:
        raise Malformed(f"an argument of type {kind!r:.40} has {len(values)} values")
    return values[0]

"""Which of stoker's operators does the work of each of DALI's, and with which inputs and arguments."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, dali_dtype
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.constants import ScalarConstant
from stoker._graph.expressions import FROM_INPUT
from stoker._graph.namespace import search
from stoker._graph.operator import REGISTRY, Operator
from stoker._graph.tracing import DataNode
from stoker._operators.readers.features import Feature

Inputs = list[DataNode]
Arguments = dict[str, Any]
Translated = tuple[str, Inputs, Arguments]

# DALI's executor adds these to any operator. Those that start with an underscore go too.
_BOOKKEEPING = {"preserve_name", "max_batch_size", "num_threads", "checkpointing", "default_cuda_stream_priority"}
_CALLS_CODE = re.compile(r"PythonFunction|NumbaFunc|JaxFunction")
_EXPRESSION = re.compile(r"(\w+)\(([^()]*)\)")
_OPERAND = re.compile(r"&(\d{1,4})|\$(\d{1,4}):(bool|u?int(?:8|16|32|64)|float(?:16|32|64))")
_FUNCTIONS = {"minus": "neg", "neq": "ne", "leq": "le", "geq": "ge"} | {
    f"bit{name}": f"bit_{name}" for name in ("and", "or", "xor")
}
_MOST_SUBSCRIPTS = 32


def plain_schema(schema: str) -> str:
    """Without the underscores that hide an operator, which vary between DALI's versions."""
    return ".".join(part.strip("_") for part in schema.split("__"))


def translate(schema: str, inputs: Inputs, given: Arguments) -> tuple[type[Operator], Inputs, Arguments]:
    if _CALLS_CODE.search(schema) or "source" in given:
        raise ValueError("it calls code, which is never loaded from a file. Define this pipeline in Python.")
    arguments = {name: value for name, value in given.items() if name[:1] != "_" and name not in _BOOKKEEPING}
    if schema in _SPECIAL:
        name, inputs, arguments = _SPECIAL[schema](inputs, arguments)
    else:
        name = _by_schema(schema)
    declaration = REGISTRY[name]
    for name, argument in declaration.arguments.items():
        value = arguments.get(name)
        if (argument.kind is DALIDataType or name == "dtype") and type(value) is int and value == DALIDataType.NO_TYPE:
            del arguments[name]
    return declaration, inputs, arguments


def _by_schema(schema: str) -> str:
    for find_more in (lambda: None, search):
        find_more()
        for spelling, name in ({name: name for name in REGISTRY} | OLD_NAMES).items():
            if name in REGISTRY and name[0] != "_" and class_name(spelling) == schema:
                return name
    raise ValueError("stoker has no such operator. If it is a custom one, declare it for stoker and import it first.")


def _arithmetic(inputs: Inputs, arguments: Arguments) -> Translated:
    text = arguments.pop("expression_desc", "")
    constants = {kind: arguments.pop(f"{kind}_constants", []) for kind in ("integer", "real")}
    unreadable = ValueError(f"its expression, {text!r:.80}, is not a function of inputs and constants that it has.")
    if not (call := _EXPRESSION.fullmatch(text)):
        raise unreadable
    used, operands = [], []
    for word in call[2].split():
        if not (operand := _OPERAND.fullmatch(word)):
            raise unreadable
        pool = inputs if operand[1] else constants["real" if "float" in operand[3] else "integer"]
        if (place := int(operand[1] or operand[2])) >= len(pool):
            raise unreadable
        if operand[1]:
            used.append(pool[place])
            operands.append(FROM_INPUT)
        else:
            constant = ScalarConstant(pool[place], dali_dtype(np.dtype(operand[3])))
            operands.append(f"{constant.dtype.name} {constant.value!r}")
    return "_arithmetic", used, arguments | {"function": _FUNCTIONS.get(call[1], call[1]), "operands": operands}


def _subscript(inputs: Inputs, arguments: Arguments) -> Translated:
    bounds = []

    def bound(name: str) -> str:
        value = arguments.pop(name, None)
        if isinstance(value, DataNode):
            bounds.append(value)
            return FROM_INPUT
        return "" if value is None else f"{value:d}"

    count = arguments.pop("num_subscripts", 0)
    if not 0 <= count <= _MOST_SUBSCRIPTS:
        raise ValueError(f"it has {count} subscripts, and at most {_MOST_SUBSCRIPTS} are possible.")
    index = [
        bound(f"at_{axis}") or ":".join(bound(f"{part}_{axis}") for part in ("lo", "hi", "step"))
        for axis in range(count)
    ]
    return "_subscript", [*inputs, *bounds], arguments | {"index": index}


def _tfrecord(inputs: Inputs, arguments: Arguments) -> Translated:
    features = {
        name: Feature(each["has_shape"], each["shape"], each["type"], each["default_value"])
        for name, each in zip(arguments.pop("feature_names"), arguments.pop("features"), strict=True)
    }
    return "readers.tfrecord", inputs, arguments | {"features": features}


def _negation(inputs: Inputs, arguments: Arguments) -> Translated:
    return "_arithmetic", inputs, arguments | {"function": "eq", "operands": [FROM_INPUT, "BOOL False"]}


_SPECIAL: dict[str, Callable[[Inputs, Arguments], Translated]] = {
    "ArithmeticGenericOp": _arithmetic,
    "TensorSubscript": _subscript,
    "SubscriptDimCheck": _subscript,
    "Shape": lambda inputs, arguments: ("shapes", inputs, arguments),
    "readers.TFRecord": _tfrecord,
    "TFRecordReader": _tfrecord,
    "conditional.Not": _negation,
}

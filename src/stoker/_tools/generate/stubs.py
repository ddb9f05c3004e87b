"""Type stubs for the functions and classes that `fn` and `ndd` make on import.

A stub beside a source file would hide it from the type checker. So a module that has a source imports its operators
from a stub of another name, and only the modules that exist just at run time get stubs of their own.
"""

import importlib
import inspect
import re
import textwrap
from collections import defaultdict
from enum import IntEnum
from inspect import Parameter
from pathlib import Path
from typing import Any

from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import Operator
from stoker._tools.generate import public_operators

NOTICE = "# Written by scripts/generate. Do not edit."

_FN, _NDD = "stoker.fn", "stoker.dynamic"
_BESIDE_SOURCES = {
    _FN: "stoker/fn/_signatures.pyi",
    _NDD: "stoker/dynamic/_signatures.pyi",
    f"{_NDD}.random": "stoker/dynamic/_random_signatures.pyi",
}
_KINDS = {bool: "Bool", int: "Int", float: "Float", Path: "Path", DALIDataType: "DataType"}
_UNDECLARED = {
    "name": "str",
    "batch_size": "_k.Int",
    "max_batch_size": "_k.Int",
    "enable_checkpointing": "bool",
    "rng": "_RNG",
}
_IMPORTS = {
    "_Sequence": "from collections.abc import Sequence as _Sequence",
    "_Any": "from typing import Any as _Any",
    "_types": "from stoker import types as _types",
    "_DataNode": "from stoker._graph.tracing import DataNode as _DataNode",
    "_Batch": "from stoker.dynamic._batch import Batch as _Batch",
    "_DeviceLike": "from stoker.dynamic._device import DeviceLike as _DeviceLike",
    "_Reader": "from stoker.dynamic._readers import DynamicReader as _Reader",
    "_Tensor": "from stoker.dynamic._tensor import Tensor as _Tensor",
    "_DType": "from stoker.dynamic._types import DType as _DType",
    "_RNG": "from stoker.dynamic.random import RNG as _RNG",
    "_k": "from stoker.fn import _kinds as _k",
}


def stubs() -> dict[str, str]:
    """Their texts, by their paths under src/."""
    operators = public_operators()
    operators |= {old: operators[new] for old, new in OLD_NAMES.items() if new in operators}
    definitions: dict[str, list[str]] = defaultdict(list)
    children: dict[str, set[str]] = defaultdict(set)
    for root in (_FN, _NDD):
        for dotted, declaration in sorted(operators.items()):
            module, _, name = f"{root}.{dotted}".rpartition(".")
            holder = importlib.import_module(module)
            made = getattr(holder, name, None) or getattr(holder, class_name(name), None)
            if made is not None and "__signature__" in vars(made):
                definitions[module].append(_definition(made, declaration, is_dynamic=root == _NDD))
                while module != root:
                    module, _, child = module.rpartition(".")
                    children[module].add(child)
    return {
        _path(module, bool(children[module])): _text(module, definitions[module], children[module])
        for module in {*definitions, *children}
    }


def _path(module: str, is_package: bool) -> str:
    return _BESIDE_SOURCES.get(module) or module.replace(".", "/") + ("/__init__.pyi" if is_package else ".pyi")


def _text(module: str, definitions: list[str], children: set[str]) -> str:
    if module not in _BESIDE_SOURCES:  # custom operators join these modules
        definitions = [*definitions, "def __getattr__(name: str) -> _Any: ..."]
    body = "\n\n".join(definitions)
    imports = [line for name, line in _IMPORTS.items() if re.search(rf"\b{name}\b", body)]
    own = [child for child in sorted(children) if f"{module}.{child}" not in _BESIDE_SOURCES]
    imports += [f"from {module} import {child} as {child}" for child in own]
    return "\n".join([NOTICE, "# ruff: noqa", "# fmt: off", *imports, "", body, ""])


def _definition(made: Any, declaration: type[Operator], is_dynamic: bool) -> str:
    parameters = list(made.__signature__.parameters.values())
    parameters += [Parameter(old, Parameter.KEYWORD_ONLY, default=None) for old in declaration.renamed]
    words, previous = ["self"] * inspect.isclass(made), None
    for parameter in parameters:
        if previous is Parameter.POSITIONAL_ONLY and parameter.kind is not previous:
            words.append("/")
        if parameter.kind is Parameter.KEYWORD_ONLY and previous not in (parameter.kind, Parameter.VAR_POSITIONAL):
            words.append("*")
        words.append(_parameter(parameter, declaration, is_dynamic))
        previous = parameter.kind
    listed = _wrapped(", ".join(word.replace(" ", "\0") for word in words)).replace("\0", " ")
    summary = inspect.cleandoc(declaration.__doc__ or "").split("\n\n")[0].replace("\\", "\\\\").replace('"', "'")
    doc = _wrapped(f'"""{summary}"""')
    if inspect.isclass(made):
        method = textwrap.indent(f"def __init__(\n{listed}\n) -> None: ...", "    ")
        return f"class {made.__name__}(_Reader):\n{doc}\n{method}"
    gives_one = declaration.output_count is Operator.output_count and not is_dynamic
    return f"def {made.__name__}(\n{listed}\n) -> {'_DataNode' if gives_one else '_Any'}:\n{doc}"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 116, initial_indent="    ", subsequent_indent="    ", break_long_words=False)


def _parameter(parameter: Parameter, declaration: type[Operator], is_dynamic: bool) -> str:
    name, default = parameter.name, parameter.default
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return f"*{name}: _Any"
    if parameter.kind is Parameter.POSITIONAL_ONLY:
        annotation = "_Any"
    elif argument := declaration.arguments.get(declaration.renamed.get(name, name)):
        annotation = _annotation(argument, is_dynamic)
    else:
        annotation = (_UNDECLARED | {"device": "_DeviceLike" if is_dynamic else "str"}).get(name, "_Any")
    if default is Parameter.empty:
        return f"{name}: {annotation}"
    is_plain = default is None or (type(default) in (bool, int, float, str) and "inf" not in repr(default))
    return f"{name}: {annotation}{' | None' * (annotation != '_Any')} = {repr(default) if is_plain else '...'}"


def _annotation(argument: Arg, is_dynamic: bool) -> str:
    kind = argument.kind
    if type(argument).convert is not Arg.convert or not (kind in _KINDS or kind is str or issubclass(kind, IntEnum)):
        return "_Any"
    if kind in _KINDS:
        choices = [f"_k.{_KINDS[kind]}{'s' * argument.many}"]
    else:
        single = "str" if kind is str else f"_types.{kind.__name__}"
        choices = [single, *[f"_Sequence[{single}]"] * argument.many]
    if not is_dynamic:
        return " | ".join(choices + ["_DataNode"] * argument.per_sample)
    choices += ["_DType"] * (kind is DALIDataType) + ["_Tensor"] * (kind in (bool, int, float))
    if argument.many and kind in (int, float):
        choices.append("_Sequence[_k.Float | _Tensor]" if kind is float else "_Sequence[_k.Int | _Tensor]")
    return " | ".join(choices + ["_Batch"] * argument.per_sample)

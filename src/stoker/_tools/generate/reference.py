"""The operator reference, as Markdown."""

import inspect
import re
from collections import defaultdict
from enum import Enum
from pathlib import Path

from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.catalogue import OLD_NAMES
from stoker._graph.operator import Operator, RandomOperator
from stoker._tools.generate import public_operators

_INTRODUCTION = """\
<!-- Written by scripts/generate. Do not edit. -->
# Operators

Each is `fn.name` in a pipeline, a class in `ops` (`ops.RandomResizedCrop`), and `ndd.name` in
[dynamic mode](dynamic-mode.md), where readers are classes (`ndd.readers.File`). `help()` gives the same text.

Inputs go by position and arguments by name. `[int]` is a number or a list of them. An argument marked † may vary by
sample: give it another operator's output. Every operator also takes `device`, `name`, `preserve` (run it even if
nothing uses its outputs) and `bytes_per_sample_hint` (no effect). A random one takes `seed`, or `rng` in dynamic mode.
"""
_TITLES = {"image": "Images", "tensor": "Tensors", "python": "Python code", "random": "Random numbers"}
_KINDS = {Path: "path", DALIDataType: "type", object: "any"}


def reference() -> str:
    families: dict[str, dict[str, type[Operator]]] = defaultdict(dict)
    for name, declaration in public_operators().items():
        package = "readers" if "readers." in name else declaration.__module__.split(".")[2]
        families[_TITLES.get(package, package.capitalize())][name] = declaration
    lines = [_INTRODUCTION, "| Family | Operators |", "|---|---|"]
    for title, members in sorted(families.items()):
        lines.append(f"| {title} | {', '.join(f'[{name}](#{_anchor(name)})' for name in members)} |")
    described: dict[Arg, str] = {}
    for title, members in sorted(families.items()):
        lines += ["", f"## {title}"]
        for name, declaration in members.items():
            lines += ["", f"### fn.{name}", "", *_entry(name, declaration, described)]
    return "\n".join(lines) + "\n"


def _entry(name: str, declaration: type[Operator], described: dict[Arg, str]) -> list[str]:
    """An argument that operators share is described once; `described` says under which."""
    facts = f"Devices: {', '.join(declaration.devices)}."
    if others := [f"`fn.{old}`" for old, new in OLD_NAMES.items() if new == name]:
        facts += f" Also called {', '.join(others)}."
    lines = [_prose(inspect.cleandoc(declaration.__doc__ or "")), "", facts, ""]
    for given in declaration.inputs:
        repeats = declaration.variadic and given is declaration.inputs[-1]
        lines.append(f"- Input `{given.name}`{' (optional)' * given.optional}{', ...' * repeats}: {_prose(given.doc)}")
    grouped: dict[str, list[str]] = defaultdict(list)
    for argument in declaration.arguments.values():
        mention = f"`{argument.name}`{'†' * argument.per_sample}"
        if argument is getattr(RandomOperator, argument.name, None):
            continue
        if argument.is_hint:
            grouped["No effect"].append(mention)
        elif (first := described.setdefault(argument, name)) != name:
            grouped[f"As in [{first}](#{_anchor(first)})"].append(mention)
        else:
            lines.append(f"- {mention} ({_type_and_default(argument)}): {_prose(argument.doc)}")
    for old, new in declaration.renamed.items():
        grouped["Old names"].append(f"`{old}` for `{new}`")
    lines += [f"- {heading}: {', '.join(mentions)}." for heading, mentions in sorted(grouped.items())]
    return lines if lines[-1] else lines[:-1]


def _type_and_default(argument: Arg) -> str:
    kind = " or ".join(map(_value, argument.choices)) or _KINDS.get(argument.kind, argument.kind.__name__)
    kind = f"`[{kind}]`" if argument.many else f"`{kind}`"
    if argument.default is None:
        return kind
    return f"{kind}, required" if argument.default is REQUIRED else f"{kind}, default `{_value(argument.default)}`"


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return _value(value[0]) if len(value) == 1 else f"[{', '.join(map(_value, value))}]"
    return value.name if isinstance(value, Enum) else repr(value)


def _anchor(name: str) -> str:
    return f"fn{name.replace('.', '')}"


def _prose(text: str) -> str:
    """Outside code, these signs would be taken for emphasis or HTML."""
    return re.sub(r"(?m)(`[^`]*`|^    .*)|[*<]", lambda found: found[1] or f"\\{found[0]}", text)

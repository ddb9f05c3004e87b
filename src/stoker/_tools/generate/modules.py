"""The table that says which module declares each built-in operator."""

import importlib
import pkgutil

from stoker import _operators
from stoker._graph.operator import REGISTRY

_HEADER = '''"""The operators that each module declares. scripts/generate writes this file."""

OPERATORS_BY_MODULE: dict[str, tuple[str, ...]] = {'''


def declare_all() -> None:
    """Goes by the files, since the table may be out of date."""
    for module in pkgutil.walk_packages(_operators.__path__, f"{_operators.__name__}."):
        importlib.import_module(module.name)
    REGISTRY.modules = {
        name: declaration.__module__
        for name, declaration in REGISTRY.declared.items()
        if declaration.__module__.startswith(f"{_operators.__name__}.")
    }


def module_table() -> str:
    lines = [_HEADER]
    for module in sorted(set(REGISTRY.modules.values())):
        names = [f'"{name}"' for name in sorted(REGISTRY.modules) if REGISTRY.modules[name] == module]
        key = '    "' + module.removeprefix(f"{_operators.__name__}.") + '": ('
        line = f"{key}{', '.join(names)}{',' * (len(names) == 1)}),"
        lines += [line] if len(line) <= 120 else [key, *(f"        {name}," for name in names), "    ),"]
    return "\n".join([*lines, "}", ""])

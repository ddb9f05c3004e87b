"""Telling the code that may branch on DataNodes from libraries, whose conditions are left as they are."""

import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

_PACKAGE = __name__.partition(".")[0]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_user_code(value: FunctionType | ModuleType | type) -> bool:
    """True except in the standard library, in stoker, and in installed packages that do not import stoker."""
    namespace: Mapping[str, Any]
    if isinstance(value, FunctionType):
        namespace = value.__globals__
    elif isinstance(value, ModuleType):
        namespace = vars(value)
    else:
        namespace = getattr(sys.modules.get(value.__module__), "__dict__", {"__name__": value.__module__})
    return _is_user_module(str(namespace.get("__name__")), namespace.get("__file__"), len(sys.modules))


def is_stokers(kind: type) -> bool:
    return str(kind.__module__).partition(".")[0] == _PACKAGE


def is_third_party(function: FunctionType) -> bool:
    """True in installed packages other than stoker."""
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package != _PACKAGE and _is_installed(function.__code__.co_filename)


@cache
def _is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)


@cache
def _is_user_module(name: str, file: str | None, modules_loaded: int) -> bool:
    """`modules_loaded` renews the answer after an import."""
    package = name.partition(".")[0]
    if package == _PACKAGE:
        return False
    if file is None:
        return package not in sys.stdlib_module_names
    if not _is_installed(file):
        return not PurePath(file).is_relative_to(_STANDARD_LIBRARY)
    return _imports_stoker(package, modules_loaded)


@cache
def _imports_stoker(package: str, modules_loaded: int) -> bool:
    modules = (module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package)
    values = (value for module in modules for value in list(getattr(module, "__dict__", {}).values()))
    return any(_home(value).partition(".")[0] == _PACKAGE for value in values)


def _home(value: Any) -> str:
    # Exact types, since asking a lazy proxy anything may load a whole library.
    if type(value) is ModuleType:
        return str(vars(value).get("__name__"))
    return str(value.__module__) if type(value) in (FunctionType, type) else ""

"""Fills a public module, such as `fn`, with one object for each declared operator."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from stoker._graph.operator import REGISTRY, Operator, suggest


def populate(root: str, make: Callable[[type[Operator]], tuple[str, Any] | None]) -> None:
    """`make` gives the attribute name and the object for an operator, or None to leave it out."""
    _explain_missing(sys.modules[root])
    for name, declaration in REGISTRY.items():
        if not name.startswith("_") and (made := make(declaration)):
            module = submodule(root, name.split(".")[:-1])
            made[1].__module__ = module.__name__
            setattr(module, *made)


def submodule(root: str, path: list[str]) -> ModuleType:
    module = sys.modules[root]
    for part in path:
        name = f"{module.__name__}.{part}"
        if name not in sys.modules:
            sys.modules[name] = created = ModuleType(name, f"The {part} operators.")
            created.__path__ = []
            _explain_missing(created)
        setattr(module, part, sys.modules[name])
        module = sys.modules[name]
    return module


def _explain_missing(module: ModuleType) -> None:
    def missing(name: str) -> Any:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise AttributeError(f"{module.__name__} has no operator '{name}'.{suggest(name, public)}")

    vars(module).setdefault("__getattr__", missing)

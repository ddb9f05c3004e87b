"""Fills a public module, such as `fn`, with one object for each declared operator."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from stoker._graph.catalogue import OLD_NAMES, class_name, is_not_built
from stoker._graph.operator import REGISTRY, Operator, suggest

Maker = Callable[[type[Operator], str], tuple[str, Any] | None]
"""Takes an operator and one of its names. Gives the attribute name and the object, or None to leave it out."""


def populate(root: str, make: Maker, known_as: str = "") -> None:
    """What a module already holds is kept. An operator that is declared later appears when it is asked for.

    `known_as` is what programs call the root, if that is not its own name.
    """
    done: set[str] = set()

    def add_new() -> None:
        names = {name: name for name in REGISTRY if not name.startswith("_")}
        names = {old: new for old, new in OLD_NAMES.items() if new in names} | names
        for name in sorted(names.keys() - done):
            if made := make(REGISTRY[names[name]], name):
                module = sys.modules[root]
                for part in name.split(".")[:-1]:
                    module = _submodule(module, part)
                    watch(module)
                if vars(module).setdefault(*made) is made[1]:
                    made[1].__module__ = module.__name__
            done.add(name)

    def watch(module: ModuleType) -> None:
        def find(name: str) -> Any:
            if not name.startswith("_"):
                add_new()
            if name in vars(module):
                return vars(module)[name]
            raise AttributeError(_explain_missing(root, known_as or root, module, name))

        vars(module).setdefault("__getattr__", find)

    watch(sys.modules[root])
    add_new()


def _submodule(parent: ModuleType, part: str) -> ModuleType:
    name = f"{parent.__name__}.{part}"
    if name not in sys.modules:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        sys.modules[name].__doc__ = f"The {part} operators."
    setattr(parent, part, sys.modules[name])
    return sys.modules[name]


def _explain_missing(root: str, known_as: str, module: ModuleType, name: str) -> str:
    if is_not_built(f"{module.__name__}.{name}".removeprefix(f"{root}.")):
        return f"{module.__name__}.{name} is in DALI, but stoker does not have it yet. See docs/compatibility.md."
    public = [known for known in vars(module) if not known.startswith("_")]
    remedy = suggest(name, public)
    if (as_class := class_name(name)) in public:
        remedy = f" Here it is a class: make one with {known_as}{module.__name__.removeprefix(root)}.{as_class}(...)."
    return f"{module.__name__} has no operator '{name}'.{remedy}"

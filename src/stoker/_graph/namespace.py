"""Fills a public module, such as `fn`, with one object for each declared operator."""

import sys
import threading
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from stoker._caller import user_frame
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import ON_REPLACED, REGISTRY, Operator, is_built_in, suggest

Maker = Callable[[type[Operator], str], tuple[str, Any] | None]
"""Takes an operator and one of its names. Gives the attribute name and the object, or None to leave it out."""


FINDERS: list[Callable[[], None]] = []
"""Slow searches for more operators. Each is made once, when a name is first missed."""

LOCK = threading.RLock()
_updaters: list[Callable[[], None]] = []


def populate(root: str, make: Maker, known_as: str = "") -> None:
    """What a module already holds is kept. An operator that is declared later appears when it is asked for.

    `known_as` is what programs call the root, if that is not its own name.
    """
    done: dict[str, type[Operator]] = {}
    placed: dict[str, tuple[ModuleType, str]] = {}

    def update() -> None:
        names = {name: declared for name, declared in list(REGISTRY.items()) if not name.startswith("_")}
        names = {old: names[new] for old, new in OLD_NAMES.items() if new in names} | names
        for name in [name for name in done if names.get(name) is not done[name]]:  # replaced or withdrawn
            del done[name]
            if name in placed:
                module, attribute = placed.pop(name)
                vars(module).pop(attribute, None)
        for name in sorted(names.keys() - done.keys()):
            if made := make(names[name], name):
                place(name, *made)
            done[name] = names[name]

    def place(name: str, attribute: str, value: Any) -> None:
        module = sys.modules[root]
        *path, _ = name.split(".")
        for part in path:
            if not isinstance(vars(module).get(part, module), ModuleType):
                attribute = part
                break
            module = _submodule(module, part)
            watch(module)
        if vars(module).setdefault(attribute, value) is value:
            value.__module__ = module.__name__
            placed[name] = module, attribute
        elif name in REGISTRY and not is_built_in(REGISTRY[name]):
            message = f"{module.__name__}.{attribute} is something else, so the operator '{name}' is missing there."
            warnings.warn(f"{message} Choose another name.", stacklevel=user_frame()[1])

    def watch(module: ModuleType) -> None:
        def find(name: str) -> Any:
            if not name.startswith("_"):
                refresh()
                if name not in vars(module):
                    search()
            if name in vars(module):
                return vars(module)[name]
            raise AttributeError(_explain_missing(root, known_as or root, module, name))

        def names() -> list[str]:
            search()
            return list(vars(module))

        vars(module).setdefault("__getattr__", find)
        vars(module).setdefault("__dir__", names)

    watch(sys.modules[root])
    with LOCK:
        _updaters.append(update)
        update()


def refresh() -> None:
    """Makes every module agree with the operators that are now declared."""
    with LOCK:
        for update in _updaters:
            update()


ON_REPLACED.append(refresh)


def search() -> None:
    with LOCK:
        while FINDERS:
            FINDERS.pop()()
        refresh()


def find_operator(name: str) -> type[Operator] | None:
    if name not in REGISTRY:
        search()
    return REGISTRY.get(name)


def _submodule(parent: ModuleType, part: str) -> ModuleType:
    name = f"{parent.__name__}.{part}"
    if name not in sys.modules:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        sys.modules[name].__doc__ = f"The {part} operators."
    setattr(parent, part, sys.modules[name])
    return sys.modules[name]


def _explain_missing(root: str, known_as: str, module: ModuleType, name: str) -> str:
    public = [known for known in vars(module) if not known.startswith("_")]
    remedy = suggest(name, public)
    if (as_class := class_name(name)) in public:
        remedy = f" Here it is a class: make one with {known_as}{module.__name__.removeprefix(root)}.{as_class}(...)."
    return f"{module.__name__} has no operator '{name}'.{remedy}"

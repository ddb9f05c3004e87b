"""Fills a public module, such as `fn`, with one object for each declared operator."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from stoker._caller import user_frame
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import ON_REPLACED, REGISTRY, Operator, is_built_in, suggest
from stoker._imports import importing

Maker = Callable[[type[Operator], str], tuple[str, Any] | None]
"""Takes an operator and one of its names. Gives the attribute name and the object, or None to leave it out."""


FINDERS: list[Callable[[], None]] = []
"""Slow searches for more operators. Each is made once, when a name is first missed."""

_lock = threading.RLock()
_namespaces: list["_Namespace"] = []


@contextmanager
def locked() -> Iterator[None]:
    """For changing the operators or the modules. A fork waits, so that no child has half a change."""
    with importing(), _lock:
        yield


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_after_fork)


class _Namespace:
    """One public module and its submodules. An operator's object is made when it is first asked for."""

    def __init__(self, root: str, make: Maker, known_as: str) -> None:
        self.root, self.make, self.known_as = root, make, known_as
        self.done: dict[str, type[Operator]] = {}
        self.placed: dict[str, tuple[ModuleType, str]] = {}
        self.watch(sys.modules[root])
        for path in {name.rpartition(".")[0] for name in _built_in_names()} - {""}:
            module = sys.modules[root]  # now, since `import` looks for a submodule without asking its parent
            for part in path.split("."):
                module = self.submodule(module, part)

    def add(self, name: str, declaration: type[Operator]) -> None:
        if name not in self.done:
            if made := self.make(declaration, name):
                self.place(name, *made)
            self.done[name] = declaration

    def add_built_in(self, names: Iterable[str]) -> None:
        for name in names:
            declaration = REGISTRY[OLD_NAMES.get(name, name)]  # outside the lock, since it may wait for an import
            with locked():
                self.add(name, declaration)

    def update(self) -> None:
        """Follows the operators that programs and plugins have declared, replaced and withdrawn."""
        added = {name: declared for name, declared in REGISTRY.added().items() if not name.startswith("_")}
        for name, declared in list(self.done.items()):
            if declared.operator_name not in REGISTRY.modules and added.get(name) is not declared:
                del self.done[name]
                if name in self.placed:
                    module, attribute = self.placed.pop(name)
                    vars(module).pop(attribute, None)
        for name in sorted(added.keys() - self.done.keys()):
            # A built-in operator has the first right to a spelling, as flip has to `Flip`.
            first = _folded(name).partition(".")[0]
            self.add_built_in(known for known in _built_in_names() if _folded(known) in (_folded(name), first))
            self.add(name, added[name])

    def place(self, name: str, attribute: str, value: Any) -> None:
        module = sys.modules[self.root]
        *path, _ = name.split(".")
        for part in path:
            if not isinstance(vars(module).get(part, module), ModuleType):
                attribute = part
                break
            module = self.submodule(module, part)
        if vars(module).setdefault(attribute, value) is value:
            value.__module__ = module.__name__
            self.placed[name] = module, attribute
        elif name in REGISTRY and not is_built_in(REGISTRY[name]):
            message = f"{module.__name__}.{attribute} is something else, so the operator '{name}' is missing there."
            warnings.warn(f"{message} Choose another name.", stacklevel=user_frame()[1])

    def submodule(self, parent: ModuleType, part: str) -> ModuleType:
        name = f"{parent.__name__}.{part}"
        if name not in sys.modules:
            sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
            sys.modules[name].__doc__ = f"The {part} operators."
        setattr(parent, part, sys.modules[name])
        self.watch(sys.modules[name])
        return sys.modules[name]

    def watch(self, module: ModuleType) -> None:
        prefix = f"{module.__name__}.".removeprefix(f"{self.root}.")

        def find(name: str) -> Any:
            if name == "__all__":  # `import *` asks for this, and then takes what the module holds
                fill()
            elif not name.startswith("_"):
                wanted = _folded(prefix + name)
                self.add_built_in(known for known in _built_in_names() if _folded(known) == wanted)
                refresh()
                if name not in vars(module):
                    search()
            if name in vars(module):
                return vars(module)[name]
            if name.startswith("_"):
                raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
            raise AttributeError(self.explain_missing(module, name))

        def fill() -> None:
            self.add_built_in(known for known in _built_in_names() if known.rpartition(".")[0] == prefix[:-1])
            refresh()

        def names() -> list[str]:
            search()
            fill()
            return list(vars(module))

        vars(module).setdefault("__getattr__", find)
        vars(module).setdefault("__dir__", names)

    def explain_missing(self, module: ModuleType, name: str) -> str:
        public = [known for known in dir(module) if not known.startswith("_")]
        remedy = suggest(name, public)
        if (as_class := class_name(name)) in public:
            where = self.known_as + module.__name__.removeprefix(self.root)
            remedy = f" Here it is a class: make one with {where}.{as_class}(...)."
        return f"{module.__name__} has no operator '{name}'.{remedy}"


def populate(root: str, make: Maker, known_as: str = "") -> None:
    """What a module already holds is kept. `known_as` is what programs call the root, if that is not its own name."""
    with locked():
        _namespaces.append(_Namespace(root, make, known_as or root))
        _namespaces[-1].update()


def refresh() -> None:
    """Makes every module agree with the operators that are now declared."""
    with locked():
        for namespace in _namespaces:
            namespace.update()


ON_REPLACED.append(refresh)


def search() -> None:
    with locked():
        while FINDERS:
            FINDERS.pop()()
        refresh()


def find_operator(name: str) -> type[Operator] | None:
    if name not in REGISTRY:
        search()
    return REGISTRY.get(name)


def _built_in_names() -> list[str]:
    return [name for name in (*REGISTRY.modules, *OLD_NAMES) if not name.startswith("_")]


def _folded(name: str) -> str:
    """The same for an operator's function and its class."""
    return name.replace("_", "").lower()

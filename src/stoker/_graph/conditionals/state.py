"""The Python state that a branch can change: variables, and the containers and objects that they lead to."""

import functools
import operator
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from types import (
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from stoker._graph.conditionals.source import nested_codes
from stoker._graph.conditionals.user_code import is_stokers, is_user_code
from stoker._graph.tracing import TRACES, DataNode

_LONGEST_SEARCHED = 10_000  # a longer container is a data set's index, so only changes to itself are looked for
_LARGEST_ARRAY = 1 << 20
_MOST_LIBRARY_OBJECTS = 2_000  # the nearest are searched first
_STORING_METHODS = ("__setitem__", "__setattr__", "_put")  # the last is a queue's
_CALLED_UNNAMED = (
    "__call__",
    "forward",
    "__getitem__",
    "__setitem__",
    "__getattr__",
    "__setattr__",
    "__iter__",
    "__iadd__",
)
_PLAIN = frozenset((type(None), bool, int, float, bytes))


@dataclass(eq=False)
class Holder:
    """`read` copies the contents: to a list or a dict if they can be merged item by item."""

    label: str
    read: Callable[[], Any]
    write: Callable[[Any], None]
    container: int | None = None  # the id of the object whose items or attributes these are
    is_variable: bool = False
    prefix: str | None = None  # set if the keys are names, to what comes before them in the user's code


def same_contents(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(value is b[key] for key, value in a.items())
    return len(a) == len(b) and all(map(operator.is_, a, b)) if isinstance(a, list) else bool(a == b)


def find_holders(functions: Iterable[Callable[..., Any]]) -> list[Holder]:
    """What the functions can reach. Attributes are followed only if some code on the way names them."""
    search = _Search()
    search.pending += [(function, "") for function in functions]
    while search.pending:
        while search.pending:
            search.visit(*search.pending.popleft())
        search.follow_named_attributes()
    return search.holders


class _Search:
    def __init__(self) -> None:
        self.pending: deque[tuple[Any, str]] = deque()
        self.holders: list[Holder] = []
        self._words = set(_CALLED_UNNAMED)
        self._unfollowed: list[tuple[dict[str, Any], str]] = []
        self._followed = (0, 0)  # how many words there were, and how many of those objects had been tried with them
        self._library_objects = 0
        self._globals: dict[int, set[str]] = {}
        # Tracing itself adds to a pipeline's nodes.
        self._seen: dict[int, Any] = {id(pipeline.nodes): None for pipeline in TRACES.stack}

    def visit(self, value: Any, label: str) -> None:
        kind = type(value)
        if kind is str:
            self._words.add(value)
        if kind is str or kind in _PLAIN or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if kind is FunctionType:
            self._visit_function(value)
        elif issubclass(kind, type | ModuleType):
            if is_user_code(value):
                self._visit_attributes(value, value.__name__)
                self.pending += [(base, label) for base in getattr(value, "__bases__", ())]
        else:
            self.pending += self._visit_contents(value, label)
            is_namespace = kind is SimpleNamespace or kind.__module__ == "argparse"
            if is_namespace or is_user_code(kind):
                self._visit_attributes(value, label)
                self.pending.append((kind, label))
            elif self._library_objects < _MOST_LIBRARY_OBJECTS and _takes_attributes(kind) and not is_stokers(kind):
                self._library_objects += 1
                self._visit_attributes(value, label, in_library=not is_dataclass(kind))

    def follow_named_attributes(self) -> None:
        words, tried = self._followed
        self._followed = len(self._words), len(self._unfollowed)
        for attributes, prefix in self._unfollowed[tried if words == len(self._words) else 0 :]:
            named = [name for name in attributes if name in self._words or _unmangled(name) in self._words]
            self.pending += [(attributes.pop(name), prefix + name) for name in named]

    def _visit_function(self, function: FunctionType) -> None:
        self.pending.append((vars(function).get("__wrapped__"), ""))
        if not is_user_code(function):
            return
        codes = [function.__code__, *nested_codes(function.__code__)]
        names = {name for code in codes for name in code.co_names}
        self._words |= names
        self.pending += [
            (constant, "") for code in codes for constant in code.co_consts if type(constant) in (str, tuple)
        ]
        self.pending += [(function.__defaults__, "a default"), (function.__kwdefaults__, "a default")]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if id(cell) not in self._seen:
                self._seen[id(cell)] = cell
                self.holders.append(holder := _variable(cell, name))
                self.pending.append((holder.read().get(name), name))
        self._visit_globals(function.__globals__, names)

    def _visit_globals(self, namespace: dict[str, Any], names: set[str]) -> None:
        if id(namespace) not in self._globals:
            watched = self._globals[id(namespace)] = set()

            def read() -> dict[str, Any]:
                return {name: namespace[name] for name in watched if name in namespace}

            self.holders.append(
                Holder("a global", read, _writer(read, namespace.__setitem__, namespace.pop), prefix="")
            )
        self._globals[id(namespace)] |= names
        self.pending += [(namespace[name], name) for name in names if name in namespace]

    def _visit_attributes(self, value: Any, label: str, in_library: bool = False) -> None:
        """A library's attributes count if the user's code names them or they hold a node. The rest may be caches."""
        kind = type(value)
        slots = {
            name: slot
            for base in kind.__mro__
            if "__slots__" in vars(base)
            for name, slot in vars(base).items()
            if isinstance(slot, MemberDescriptorType)
        }

        def read_all() -> dict[str, Any]:
            attributes = dict(getattr(value, "__dict__", {}))
            for name, slot in slots.items():
                with suppress(AttributeError):
                    attributes[name] = slot.__get__(value)
            attributes.pop("__warningregistry__", None)
            return attributes

        def is_watched(name: str, item: Any) -> bool:
            is_named = name in self._words or name in stores
            return type(item) is DataNode or (
                is_named and type(getattr(kind, name, None)).__name__ != "cached_property"
            )

        def read() -> dict[str, Any]:
            return (
                {name: item for name, item in read_all().items() if is_watched(name, item)}
                if in_library
                else read_all()
            )

        stores = _stores(kind)
        base: Any = next(base for base in kind.__mro__ if type(vars(base).get("__setattr__")) is WrapperDescriptorType)
        put, remove = functools.partial(base.__setattr__, value), functools.partial(base.__delattr__, value)
        self.holders.append(Holder(label, read, _writer(read, put, remove), id(value), prefix=f"{label}."))
        attributes = read_all()
        self.pending += [(attributes.pop(name), f"{label}.{name}") for name in stores if name in attributes]
        self._unfollowed.append((attributes, f"{label}."))

    def _visit_contents(self, value: Any, label: str) -> Iterator[tuple[Any, str]]:
        kind = type(value)
        if holder := _container(value, label):
            self.holders.append(holder)
        if issubclass(kind, dict | list | tuple | deque) and len(value) <= _LONGEST_SEARCHED:
            items = dict.items(value) if isinstance(value, dict) else enumerate(value)
            yield from ((item, f"{label}[{key!r}]") for key, item in items if type(item) not in _PLAIN)
        elif kind is MethodType or kind is type(len):
            yield from ((getattr(value, "__func__", None), label), (value.__self__, label))
        elif kind is functools.partial:
            yield from ((part, label) for part in (value.func, value.args, value.keywords))
        elif kind in (property, staticmethod, classmethod):
            yield from ((getattr(value, name, None), label) for name in ("fget", "fset", "__func__"))


def _takes_attributes(kind: Any) -> bool:
    """False for values such as paths and fractions, which are hashed by what they hold and so do not change."""
    if kind.__hash__ is not None and kind.__eq__ is not object.__eq__:
        return False
    return bool(kind.__dictoffset__ or getattr(kind, "__slots__", ())) or issubclass(kind, threading.local)


def _stores(kind: type) -> list[str]:
    """The attributes in which a library's class may keep what is assigned to it, as UserDict does in `data`."""
    methods = (vars(base).get(name) for base in kind.__mro__ for name in _STORING_METHODS)
    codes = [method.__code__ for method in methods if type(method) is FunctionType and not is_user_code(method)]
    return [name for code in codes for name in (*code.co_names, *code.co_consts) if type(name) is str]


def _unmangled(name: str) -> str:
    return "__" + name[1:].partition("__")[2] if name.startswith("_") and "__" in name[1:] else name


def _writer(read: Callable[[], Any], put: Callable[..., Any], remove: Callable[..., Any]) -> Callable[[Any], None]:
    def write(contents: dict[Any, Any]) -> None:
        now = read()
        for key in now.keys() - contents.keys():
            remove(key)
        for key, item in contents.items():
            if key not in now or now[key] is not item:
                put(key, item)

    return write


def _variable(cell: CellType, name: str) -> Holder:
    def read() -> dict[str, Any]:
        try:
            return {name: cell.cell_contents}
        except ValueError:
            return {}

    write = _writer(
        read, lambda _, item: setattr(cell, "cell_contents", item), lambda _: delattr(cell, "cell_contents")
    )
    return Holder(name, read, write, is_variable=True, prefix="")


def _container(value: Any, label: str) -> Holder | None:
    def refill(contents: Any) -> None:
        value.clear()
        (value.update if isinstance(value, set | dict) else value.extend)(contents)

    kind = type(value)
    if issubclass(kind, list | deque):
        return Holder(label, lambda: list(value), refill, id(value))
    if issubclass(kind, dict):
        read: Callable[[], Any] = functools.partial(dict, dict.items(value))
        return Holder(label, read, _writer(read, value.__setitem__, value.__delitem__), id(value))
    if issubclass(kind, set | bytearray):
        return Holder(label, lambda: frozenset(value) if isinstance(value, set) else bytes(value), refill)
    if kind is np.ndarray and value.size <= _LARGEST_ARRAY and value.flags.writeable:
        if value.dtype.hasobject:
            return Holder(label, lambda: list(value.flat), lambda items: _put_each(value, items))
        return Holder(label, value.tobytes, lambda data: _put_each(value, np.frombuffer(data, value.dtype)))
    return None


def _put_each(array: np.ndarray, items: Iterable[Any]) -> None:
    for index, item in zip(np.ndindex(array.shape), items, strict=True):
        array[index] = item

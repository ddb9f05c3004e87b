"""Operators by dotted name. A program imports only the built-in ones that it uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TypeVar

from stoker._imports import import_on_use

Declaration = TypeVar("Declaration")


class Registry(MutableMapping[str, Declaration]):
    """Looking a name up imports its module. Listing the names, or asking whether one exists, imports nothing."""

    def __init__(self) -> None:
        self.modules: Mapping[str, str] = {}  # the module of each built-in operator
        self.declared: dict[str, Declaration] = {}
        self._imported: dict[str, Declaration] = {}

    def __getitem__(self, name: str) -> Declaration:
        if name in self._imported:
            return self._imported[name]
        if name in self.modules:
            # Even if it is declared, since another thread may still be running the rest of its module.
            import_on_use(self.modules[name])
            self._imported[name] = self.declared[name]
        return self.declared[name]

    def __setitem__(self, name: str, declaration: Declaration) -> None:
        self.declared[name] = declaration
        self._imported.pop(name, None)

    def __delitem__(self, name: str) -> None:
        del self.declared[name]

    def __contains__(self, name: object) -> bool:
        return name in self.modules or name in self.declared

    def __iter__(self) -> Iterator[str]:
        return iter({**self.modules, **self.declared})

    def __len__(self) -> int:
        return len({**self.modules, **self.declared})

    def added(self) -> dict[str, Declaration]:
        """Those that are not built in."""
        return {name: declaration for name, declaration in self.declared.copy().items() if name not in self.modules}

"""The import hook that answers for `nvidia.dali`.

Child interpreters load this file by its path when they start. It must import neither stoker nor NumPy until it is asked
to, because programs set variables such as OMP_NUM_THREADS before their first import.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

DALI_VERSION = "2.4.0"
_THEIRS, _OURS = "nvidia.dali", "stoker"


class Finder:
    answers_for_dali = True  # this file may be loaded twice, so its class does not identify it

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        if name == "nvidia":
            return None if self._others_find(name, path) else _empty_namespace()
        if name == _THEIRS or name.startswith(f"{_THEIRS}."):
            return _alias(name)
        return None

    def _others_find(self, name: str, path: Sequence[str] | None) -> bool:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        return any(finder.find_spec(name, path) for finder in later if hasattr(finder, "find_spec"))


class _AliasLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        """A throwaway module is made, since Python would write the alias's attributes into the real one."""

    def exec_module(self, module: ModuleType) -> None:
        real = importlib.import_module(_our_name(module.__name__))
        if module.__name__ == _THEIRS:
            vars(real)["__version__"] = DALI_VERSION
        sys.modules[module.__name__] = real


class _NamespacePath:
    """Follows sys.path, so that `nvidia` packages in folders that are added to it later are found."""

    def __iter__(self) -> Iterator[str]:
        return filter(os.path.isdir, (os.path.join(entry, "nvidia") for entry in sys.path if isinstance(entry, str)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int) -> str:
        return list(self)[index]


def _our_name(name: str) -> str:
    return _OURS + name.removeprefix(_THEIRS)


def _alias(name: str) -> ModuleSpec | None:
    real = importlib.util.find_spec(_our_name(name))
    if real is None:
        return None
    spec = ModuleSpec(name, _AliasLoader(), origin=real.origin)  # type: ignore[arg-type]
    spec.submodule_search_locations = real.submodule_search_locations
    return spec


def _empty_namespace() -> ModuleSpec:
    spec = ModuleSpec("nvidia", None)
    spec.submodule_search_locations = _NamespacePath()  # type: ignore[assignment]
    return spec


def activate() -> None:
    if not any(hasattr(finder, "answers_for_dali") for finder in sys.meta_path):
        sys.meta_path.insert(0, Finder())

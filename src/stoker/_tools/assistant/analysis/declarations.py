"""Finds the declaration behind a name such as stoker.dynamic.readers.File."""

from functools import cache
from typing import NamedTuple

from stoker._graph import namespace
from stoker._graph.catalogue import OLD_NAMES, class_name
from stoker._graph.operator import REGISTRY, Operator
from stoker._operators.readers.reader import Reader
from stoker._tools.assistant.names import DYNAMIC, FN, OPS, is_under


class Found(NamedTuple):
    root: str  # DYNAMIC, FN or OPS
    declaration: type[Operator]

    @property
    def is_reader(self) -> bool:
        return issubclass(self.declaration, Reader)


def root_of(name: str | None) -> str | None:
    return next((root for root in (DYNAMIC, FN, OPS) if is_under(name, root)), None)


@cache
def operator_names(root: str) -> dict[str, type[Operator]]:
    """Dotted, as they are spelled under `root`. Those of installed plugins are among them."""
    namespace.search()
    declared = {name: declaration for name, declaration in REGISTRY.items() if not name.startswith("_")}
    old = {name: declared[new] for name, new in OLD_NAMES.items() if new in declared}
    if root == DYNAMIC:
        old = {name: declaration for name, declaration in old.items() if name.startswith("experimental.")}
        del declared["external_source"]
    return {
        class_name(name) if root == OPS or (root == DYNAMIC and issubclass(declaration, Reader)) else name: declaration
        for name, declaration in (old | declared).items()
    }


def find(name: str | None) -> Found | None:
    if name is None or (root := root_of(name)) is None:
        return None
    declaration = operator_names(root).get(name.removeprefix(f"{root}."))
    return Found(root, declaration) if declaration else None

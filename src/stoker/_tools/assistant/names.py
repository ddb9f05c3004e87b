"""What an expression names, under any style of import or alias.

`nvidia.dali` is spelled `stoker`, and `experimental.dynamic` is spelled `dynamic`, so one comparison serves both.
"""

import importlib
from collections.abc import Iterator
from functools import cache, cached_property
from types import UnionType
from typing import Any, cast

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import (
    Assignment,
    BaseAssignment,
    CodeRange,
    MetadataWrapper,
    PositionProvider,
    Scope,
    ScopeProvider,
)

DALI, STOKER = "nvidia.dali", "stoker"
DYNAMIC, FN, OPS = "stoker.dynamic", "stoker.fn", "stoker.ops"
_SAME_AS = {
    DALI: STOKER,
    "stoker.experimental.dynamic": DYNAMIC,
    "stoker.pipeline.Pipeline": "stoker.Pipeline",
    "stoker.pipeline.pipeline_def": "stoker.pipeline_def",
    "stoker.pipeline.experimental.pipeline_def": "stoker.pipeline_def",
}


def is_under(name: str | None, root: str) -> bool:
    return name is not None and f"{name}.".startswith(f"{root}.")


def canonical(name: str) -> str:
    for other, usual in _SAME_AS.items():
        if is_under(name, other):
            name = usual + name.removeprefix(other)
    return name


def _parents_under(root: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, cst.CSTNode]]:
    """libcst's own provider copies every node twice on the way, which is most of the time that a file takes."""
    pending = [root]
    while pending:
        node = pending.pop()
        values = (getattr(node, field) for field in node.__dataclass_fields__)
        children = [each for value in values for each in (value if isinstance(value, list | tuple) else [value])]
        children = [child for child in children if isinstance(child, cst.CSTNode)]
        yield from ((child, node) for child in children)
        pending += reversed(children)


class Names:
    """Answers for the nodes of `module` itself, which is not copied. In a transformer, ask about the original node."""

    def __init__(self, module: cst.Module) -> None:
        self.module = module
        self.wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
        self.scopes = self.wrapper.resolve(ScopeProvider)
        self.parents = dict(_parents_under(module))
        statements = [node for node in self.parents if isinstance(node, cst.Import | cst.ImportFrom)]
        self.imported = {name for statement in statements for name in _everything_imported(statement)}
        """Full names as they are written, such as nvidia.dali.fn, or nvidia.dali.fn.* for a star."""
        self._spellings: dict[cst.CSTNode, frozenset[str]] = {}

    @cached_property
    def positions(self) -> dict[cst.CSTNode, CodeRange]:
        return cast("dict[cst.CSTNode, CodeRange]", self.wrapper.resolve(PositionProvider))

    def imports(self, root: str) -> bool:
        """Whether anything under this name, as written, is imported anywhere in the file."""
        return any(is_under(name, root) for name in self.imported)

    def resolve(self, node: cst.CSTNode) -> str | None:
        """Such as stoker.dynamic.readers.File, stoker.Pipeline, torch.zeros or builtins.range. None if in any doubt."""
        names = {canonical(name) for name in self.spellings(node)}
        return names.pop() if len(names) == 1 else None

    def is_dali(self, node: cst.CSTNode) -> bool:
        """Whether it comes from nvidia.dali, in at least one of the imports that may bind it."""
        return any(is_under(name, DALI) for name in self.spellings(node))

    def spellings(self, node: cst.CSTNode) -> frozenset[str]:
        """The full names, as written, that it may have. Empty if it may be something else."""
        if node not in self._spellings:
            self._spellings[node] = frozenset()  # ends `a = b; b = a`
            self._spellings[node] = frozenset(self._find_spellings(node))
        return self._spellings[node]

    def bindings(self, node: cst.Name) -> list[BaseAssignment]:
        """The imports, assignments, parameters and definitions that can give this use of a name its value."""
        scope = self.scopes.get(node)
        found = list(scope[node.value]) if scope else []
        return [binding for binding in found if not self._comes_too_late(binding, node, scope)] or found

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def enclosing(self, node: cst.CSTNode, kind: type | UnionType) -> Any:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, kind)), None)

    def is_target(self, node: cst.CSTNode) -> bool:
        parent = self.parents[node]
        if isinstance(parent, cst.Element | cst.StarredElement):
            return self.is_target(self.parents[parent])
        return getattr(parent, "target", None) is node or isinstance(parent, cst.AsName)

    def start(self, node: cst.CSTNode) -> tuple[int, int]:
        """The line and column, for `Source.place`."""
        position = self.positions[node].start
        return position.line, position.column

    def _find_spellings(self, node: cst.CSTNode) -> set[str]:
        if isinstance(node, cst.Attribute):
            return {f"{name}.{node.attr.value}" for name in self.spellings(node.value)}
        if isinstance(node, cst.Call) and node.args and isinstance(text := node.args[0].value, cst.SimpleString):
            is_import = self.resolve(node.func) in ("importlib.import_module", "pytest.importorskip")
            return {str(text.evaluated_value)} if is_import else set()
        if not isinstance(node, cst.Name) or self._is_label(node):
            return set()
        bindings = self.bindings(node)
        if not any(isinstance(binding, Assignment) for binding in bindings):
            return self._from_stars(node.value) or {f"builtins.{node.value}" for _ in bindings}
        options = [self._bound_to(binding) for binding in bindings if not self._is_fallback(binding)]
        return set().union(*options) if all(options) else set()

    def _is_label(self, node: cst.Name) -> bool:
        parent = self.parents.get(node)
        return node is getattr(parent, "attr", None) or node is getattr(parent, "keyword", None)

    def _bound_to(self, binding: BaseAssignment) -> frozenset[str]:
        node = getattr(binding, "node", None)
        if isinstance(node, cst.Import | cst.ImportFrom):
            return frozenset(full for bound, full in bound_names(node) if bound == binding.name)
        value = self.assigned_value(binding)
        return self.spellings(value) if value else frozenset()

    def assigned_value(self, binding: BaseAssignment) -> cst.BaseExpression | None:
        """The `value` of a plain `name = value`."""
        parent = self.parents.get(binding.node) if isinstance(binding, Assignment) else None
        parent = self.parents[parent] if isinstance(parent, cst.AssignTarget) else parent
        return parent.value if isinstance(parent, cst.Assign | cst.AnnAssign | cst.NamedExpr) else None

    def _is_fallback(self, binding: BaseAssignment) -> bool:
        """`ndd = None`, for when the import fails."""
        value = self.assigned_value(binding)
        return isinstance(value, cst.Name) and value.value == "None"

    def _comes_too_late(self, binding: BaseAssignment, use: cst.Name, scope: Scope | None) -> bool:
        if not isinstance(binding, Assignment) or binding.scope is not scope:
            return False
        if self.scopes.get(binding.node, scope) is not scope:  # through `global`, so at any time
            return False
        value = self.assigned_value(binding)
        is_in_value = value is not None and (value is use or value in self.ancestors(use))
        if self.start(binding.node) <= self.start(use) and not is_in_value:
            return False
        loops = {node for node in self.ancestors(use) if isinstance(node, cst.For | cst.While | cst.CompFor)}
        return loops.isdisjoint(self.ancestors(binding.node))

    def _from_stars(self, name: str) -> set[str]:
        modules = [star.removesuffix(".*") for star in self.imported if star.endswith(".*")]
        if not all(is_under(canonical(module), STOKER) for module in modules):
            return set()
        return {f"{module}.{name}" for module in modules if name in _exports(canonical(module))}


def bound_names(statement: cst.Import | cst.ImportFrom) -> Iterator[tuple[str, str]]:
    """Each name that it binds, and what that stands for."""
    if isinstance(statement, cst.Import):
        for alias in statement.names:
            top = alias.evaluated_name.partition(".")[0]
            yield (alias.evaluated_alias, alias.evaluated_name) if alias.evaluated_alias else (top, top)
        return
    module = "." * len(statement.relative) + (get_full_name_for_node(statement.module or "") or "")
    if isinstance(statement.names, cst.ImportStar):
        yield "*", f"{module}.*"
    else:
        for alias in statement.names:
            yield alias.evaluated_alias or alias.evaluated_name, f"{module}.{alias.evaluated_name}"


def _everything_imported(statement: cst.Import | cst.ImportFrom) -> list[str]:
    if isinstance(statement, cst.Import):
        return [alias.evaluated_name for alias in statement.names]
    return [full for _, full in bound_names(statement)]


@cache
def _exports(module: str) -> frozenset[str]:
    if "._" in module:  # stoker.__main__ would run
        return frozenset()
    try:
        loaded = importlib.import_module(module)
    except ImportError:
        return frozenset()
    return frozenset(getattr(loaded, "__all__", None) or (name for name in dir(loaded) if not name.startswith("_")))

"""Where a value comes from and where it goes, through variables and attributes. A parameter may be anything."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.syntax import UNKNOWN, find, is_own_attribute, literal, method
from stoker._tools.assistant.names import Names

LOOPS = cst.For | cst.While | cst.CompFor


class Flow(Names):
    def __init__(self, module: cst.Module) -> None:
        super().__init__(module)
        self.nodes = sorted(
            (node for node in self.parents if isinstance(node, cst.Name | cst.Attribute | cst.Call)), key=self.start
        )
        self._reads: dict[str, list[cst.Name]] = defaultdict(list)
        self.attributes: dict[str, list[cst.Attribute]] = defaultdict(list)
        accessed = {access.node for scope in set(self.scopes.values()) if scope for access in scope.accesses}
        for node in self.nodes:
            if isinstance(node, cst.Attribute):
                self.attributes[node.attr.value].append(node)
            elif isinstance(node, cst.Name) and (node in accessed or self._starts_dotted_name(node)):
                self._reads[node.value].append(node)
        self.classes = [node for node in self.parents if isinstance(node, cst.ClassDef)]
        self._reaching: dict[cst.Name, list[Any]] = {}

    def is_inside(self, node: cst.CSTNode, *places: cst.CSTNode | None) -> bool:
        """In any of them."""
        return not {node, *self.ancestors(node)}.isdisjoint(places)

    def is_read(self, node: cst.CSTNode) -> bool:
        return isinstance(node, cst.Name) and node in self._reads[node.value]

    def call_of(self, node: cst.CSTNode) -> cst.Call | None:
        parent = self.parents[node]
        return parent if isinstance(parent, cst.Call) and parent.func is node else None

    def binders(self, use: Any) -> list[Any]:
        """The targets, parameters, definitions and imports whose value this use can have."""
        if use not in self._reaching:
            bindings = [each for each in self.bindings(use) if hasattr(each, "node")]
            found = [each.node for each in bindings]
            function = self.enclosing(use, cst.FunctionDef | cst.Lambda)
            is_local = all(self.enclosing(node, cst.FunctionDef | cst.Lambda) is function for node in found)
            self._reaching[use] = self._not_overwritten(use, found) if is_local and len(found) > 1 else found
        return self._reaching[use]

    def readers(self, binder: Any) -> list[Any]:
        """The expressions that can have the value of a target, a parameter or a definition."""
        is_method = isinstance(binder, cst.FunctionDef) and self.owner(binder)
        if isinstance(binder, cst.Attribute) or is_method:
            name = binder.name.value if is_method else binder.attr.value
            return [each for each in self.own_attributes(name, binder) if not self.is_target(each)]
        name = binder.value if isinstance(binder, cst.Name) else binder.name.value
        return [use for use in self._reads[name] if binder in self.binders(use)]

    def owner(self, function: cst.FunctionDef) -> cst.ClassDef | None:
        outer = self.enclosing(function, cst.ClassDef | cst.FunctionDef)
        return outer if isinstance(outer, cst.ClassDef) else None

    def lineage(self, owner: cst.ClassDef) -> list[cst.ClassDef]:
        """The class, and those of this file that it inherits from."""
        bases = [each for base in owner.bases if isinstance(base.value, cst.Name) for each in self.binders(base.value)]
        earlier = [each for each in bases if isinstance(each, cst.ClassDef)]
        earlier = [each for each in earlier if self.start(each) < self.start(owner)]
        return [owner, *(each for base in earlier for each in self.lineage(base))]

    def relatives(self, node: cst.CSTNode) -> list[cst.ClassDef]:
        """The classes whose `self` can be the same object as the `self` at this node."""
        owner = self.enclosing(node, cst.ClassDef)
        return [each for each in self.classes if owner and (each in self.lineage(owner) or owner in self.lineage(each))]

    def own_attributes(self, name: str, near: cst.CSTNode) -> list[cst.Attribute]:
        relatives, found = self.relatives(near), filter(is_own_attribute, self.attributes[name])
        return [each for each in found if self.enclosing(each, cst.ClassDef) in relatives]

    def callee(self, call: Any) -> cst.FunctionDef | None:
        """The function or method of this file that it is certain to call."""
        found: list[Any] = self.binders(call.func) if isinstance(call.func, cst.Name) else []
        if is_own_attribute(call.func):
            found = list(filter(None, (method(each, call.func.attr.value) for each in self.relatives(call))))
        return found[0] if len(found) == 1 and isinstance(found[0], cst.FunctionDef) else None

    def is_generator(self, function: cst.FunctionDef) -> bool:
        return any(self.enclosing(each, cst.FunctionDef) is function for each in find(function, cst.Yield))

    def origins(self, node: Any, seen: set[Any] | None = None) -> list[Any]:
        """The nodes at which following it backwards ends."""
        seen = set() if seen is None else seen
        if node in seen:
            return []
        seen.add(node)
        earlier = self._earlier(node)
        if not earlier or None in earlier:
            return [node]
        return [origin for each in earlier for origin in self.origins(each, seen)]

    def values(self, node: cst.CSTNode) -> list[Any]:
        """The literal value of each origin, or UNKNOWN."""
        return [literal(each) if isinstance(each, cst.BaseExpression) else UNKNOWN for each in self.origins(node)]

    def is_always(self, node: cst.CSTNode | None, *allowed: Any) -> bool:
        """Whether it is left out, or certain to have one of these values."""
        return node is None or all(value in allowed for value in self.values(node))

    def destinations(self, node: Any, seen: set[Any] | None = None) -> Iterator[Any]:
        """The expressions that can have its value, and do more with it than pass it on."""
        seen = set() if seen is None else seen
        if node not in seen:
            seen.add(node)
            later = self._later(node)
            if later is None:
                yield node
            for each in later or ():
                yield from self.destinations(each, seen)

    def assigned(self, target: Any) -> Any:
        """The expression that a target is given, where one can be told."""
        parent = self.parents[target]
        if isinstance(parent, cst.Element):
            whole: Any = self.parents[parent]
            value = self.assigned(whole)
            return value.elements[whole.elements.index(parent)].value if _are_alike(whole, value) else None
        parent = self.parents[parent] if isinstance(parent, cst.AssignTarget) else parent
        return parent.value if isinstance(parent, cst.Assign | cst.AnnAssign | cst.NamedExpr) else None

    def _earlier(self, node: Any) -> list[Any] | None:
        if isinstance(node, cst.Name | cst.Attribute) and self.is_target(node):
            return [self.assigned(node)]
        if isinstance(node, cst.Name):
            found = self.binders(node)
            return None if any(isinstance(each, cst.Import | cst.ImportFrom) for each in found) else found
        if is_own_attribute(node):
            return [each for each in self.own_attributes(node.attr.value, node) if self.is_target(each)]
        return [node.body, node.orelse] if isinstance(node, cst.IfExp) else None

    def _later(self, node: Any) -> list[Any] | None:
        parent: Any = self.parents[node]
        if self.is_target(node):
            return self.readers(node) if isinstance(node, cst.Name) or is_own_attribute(node) else None
        if isinstance(parent, cst.Assign):
            return [each.target for each in parent.targets]
        if isinstance(parent, cst.AnnAssign) and parent.value is node:
            return [parent.target]
        return [parent] if isinstance(parent, cst.IfExp) and parent.test is not node else None

    def _starts_dotted_name(self, node: cst.Name) -> bool:
        parent = self.parents[node]
        is_start = isinstance(parent, cst.Attribute) and parent.value is node
        return is_start and not self.enclosing(node, cst.Import | cst.ImportFrom)

    def _not_overwritten(self, use: cst.Name, binders: list[Any]) -> list[Any]:
        """Walks back from the use, until a statement that is certain to bind the name."""
        found: list[Any] = []
        child: cst.CSTNode = use
        for outer in self.ancestors(use):
            if isinstance(outer, cst.IndentedBlock | cst.Module) and child in outer.body:
                for statement in reversed(outer.body[: outer.body.index(child)]):
                    found += (here := [each for each in binders if self.is_inside(each, statement)])
                    if here and isinstance(statement, cst.SimpleStatementLine):
                        return found
            elif isinstance(outer, cst.For | cst.With) and child is outer.body:
                heads = [outer.target] if isinstance(outer, cst.For) else outer.items
                if here := [each for each in binders if any(self.is_inside(each, head) for head in heads)]:
                    return found + here
            elif isinstance(outer, cst.SimpleStatementLine | cst.SimpleStatementSuite) and len(outer.body) > 1:
                return binders
            if isinstance(outer, cst.Try | cst.While) or (isinstance(outer, cst.For) and child is not outer.iter):
                is_first = isinstance(outer, cst.Try) and child is outer.body
                found += [each for each in binders if self.is_inside(each, outer) and not is_first]
            child = outer
        return list(dict.fromkeys(found + [each for each in binders if not isinstance(each, cst.Name)])) or binders


def _are_alike(first: Any, second: Any) -> bool:
    """Whether both are tuples or lists that pair up item by item."""
    if not (isinstance(first, cst.Tuple | cst.List) and isinstance(second, cst.Tuple | cst.List)):
        return False
    items = [*first.elements, *second.elements]
    return len(first.elements) == len(second.elements) and all(isinstance(each, cst.Element) for each in items)

"""Where a value comes from and where it goes, through the variables, attributes and functions of one file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.syntax import (
    UNKNOWN,
    Unsafe,
    brief,
    find,
    is_own_attribute,
    keywords,
    literal,
    method,
    parameters,
    positional,
)
from stoker._tools.assistant.names import Names

LOOPS = (cst.For, cst.While, cst.CompFor)
_TRANSPARENT = ("builtins.staticmethod", "torch.no_grad", "torch.inference_mode", "stoker.pipeline_def")


class Flow:
    def __init__(self, names: Names) -> None:
        self.names, self.parents = names, names.parents
        self.nodes = sorted(
            (node for node in names.parents if isinstance(node, cst.Name | cst.Attribute | cst.Call)), key=names.start
        )
        self._reads: dict[str, list[cst.Name]] = defaultdict(list)
        self.attributes: dict[str, list[cst.Attribute]] = defaultdict(list)
        accessed = {access.node for scope in set(names.scopes.values()) if scope for access in scope.accesses}
        for node in self.nodes:
            if isinstance(node, cst.Attribute):
                self.attributes[node.attr.value].append(node)
            elif isinstance(node, cst.Name) and (node in accessed or self._starts_dotted_name(node)):
                self._reads[node.value].append(node)
        self._reaching: dict[cst.Name, list[Any]] = {}

    def enclosing(self, node: cst.CSTNode, *kinds: type) -> Any:
        return next((each for each in self.names.ancestors(node) if isinstance(each, kinds)), None)

    def quoted_around(self, node: cst.CSTNode) -> str:
        """The expression or statement that it is in, for a message."""
        return brief(self.enclosing(node, cst.BaseExpression, cst.BaseSmallStatement) or node)

    def is_inside(self, node: cst.CSTNode, outer: cst.CSTNode) -> bool:
        return node is outer or outer in self.names.ancestors(node)

    def is_read(self, node: cst.CSTNode) -> bool:
        return isinstance(node, cst.Name) and node in self._reads[node.value]

    def is_target(self, node: cst.CSTNode) -> bool:
        parent = self.parents[node]
        if isinstance(parent, cst.Element | cst.StarredElement):
            return self.is_target(self.parents[parent])
        return getattr(parent, "target", None) is node or isinstance(parent, cst.AsName)

    def call_of(self, node: cst.CSTNode) -> cst.Call | None:
        parent = self.parents[node]
        return parent if isinstance(parent, cst.Call) and parent.func is node else None

    def binders(self, use: cst.Name) -> list[Any]:
        """The targets, parameters, definitions and imports whose value this use can have."""
        if use not in self._reaching:
            bindings = [each for each in self.names.bindings(use) if hasattr(each, "node")]
            found = [each.node for each in bindings]
            function = self.enclosing(use, cst.FunctionDef, cst.Lambda)
            is_local = all(self.enclosing(node, cst.FunctionDef, cst.Lambda) is function for node in found)
            self._reaching[use] = self._not_overwritten(use, found) if is_local and len(found) > 1 else found
        return self._reaching[use]

    def readers(self, binder: Any) -> list[Any]:
        """The expressions that can have the value of a target, a parameter or a definition."""
        is_method = isinstance(binder, cst.FunctionDef) and self.owner(binder)
        if isinstance(binder, cst.Attribute) or is_method:
            name = binder.name.value if is_method else binder.attr.value
            return [each for each in self.attributes[name] if not self.is_target(each)]
        name = binder.value if isinstance(binder, cst.Name) else binder.name.value
        return [use for use in self._reads[name] if binder in self.binders(use)]

    def owner(self, function: cst.FunctionDef) -> cst.ClassDef | None:
        outer = self.enclosing(function, cst.ClassDef, cst.FunctionDef)
        return outer if isinstance(outer, cst.ClassDef) else None

    def callee(self, call: cst.Call) -> cst.FunctionDef | None:
        """The function of this file that it calls. For a class, its __init__."""
        found: list[Any] = self.binders(call.func) if isinstance(call.func, cst.Name) else []
        if is_own_attribute(call.func) and (owner := self.enclosing(call, cst.ClassDef)):
            found = [method(owner, call.func.attr.value)]  # type: ignore[attr-defined]
        if len(found) == 1 and isinstance(found[0], cst.ClassDef):
            found = [method(found[0], "__init__")]
        if len(found) != 1 or not isinstance(found[0], cst.FunctionDef):
            return None
        decorators = [getattr(each.decorator, "func", each.decorator) for each in found[0].decorators]
        return found[0] if all(self.names.resolve(each) in _TRANSPARENT for each in decorators) else None

    def callers(self, function: cst.FunctionDef) -> list[cst.Call] | None:
        """None if it may also be called in ways that cannot be seen."""
        owner = self.owner(function)
        uses = self.readers(owner if owner and function.name.value == "__init__" else function)
        calls = [self.call_of(use) for use in uses if not self.is_super_argument(use)]
        return calls if calls and all(call and self.callee(call) is function for call in calls) else None  # type: ignore[return-value]

    def is_super_argument(self, node: cst.CSTNode) -> bool:
        call = self.parents.get(self.parents[node])
        return isinstance(call, cst.Call) and self.names.resolve(call.func) == "builtins.super"

    def bind(self, call: cst.Call, function: cst.FunctionDef) -> dict[cst.Param, Any] | None:
        if any(argument.star for argument in call.args):
            return None
        own = parameters(function)
        own = own[1:] if own and own[0].name.value == "self" else own
        given = dict(zip((each.name.value for each in own), positional(call), strict=False)) | keywords(call)
        return {each: given.get(each.name.value, each.default) for each in own}

    def returns(self, function: cst.FunctionDef) -> list[cst.Return]:
        return [each for each in find(function, cst.Return) if self.enclosing(each, cst.FunctionDef) is function]

    def is_generator(self, function: cst.FunctionDef) -> bool:
        return any(self.enclosing(each, cst.FunctionDef) is function for each in find(function, cst.Yield))

    def origins(self, node: Any, stops: Any = (), seen: set[Any] | None = None) -> list[Any]:
        """The nodes at which following it backwards ends."""
        seen = set() if seen is None else seen
        if node in seen:
            return []
        seen.add(node)
        earlier = None if node in stops else self._earlier(node)
        if not earlier or None in earlier:
            return [node]
        return [origin for each in earlier for origin in self.origins(each, stops, seen)]

    def values(self, node: cst.CSTNode) -> list[Any]:
        """The literal value of each origin, or UNKNOWN."""
        return [literal(each) if isinstance(each, cst.BaseExpression) else UNKNOWN for each in self.origins(node)]

    def is_always(self, node: cst.CSTNode | None, *allowed: Any) -> bool:
        """Whether it is left out, or certain to have one of these values."""
        return node is None or all(value in allowed for value in self.values(node))

    def constant(self, given: dict[str, Any], name: str, default: Any) -> Any:
        """The one value of an argument that decides the loop. None stands for the default."""
        values = self.values(given[name]) if name in given else [default]
        if UNKNOWN in values or any(value != values[0] for value in values):
            raise Unsafe(given[name], f"{name} must be a constant, since it decides the shape of the loop.")
        return default if values[0] is None else values[0]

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
        if isinstance(node, cst.Param):
            function = self.enclosing(node, cst.FunctionDef, cst.Lambda)
            calls = self.callers(function) if isinstance(function, cst.FunctionDef) else None
            return [(self.bind(call, function) or {}).get(node) for call in calls or ()]
        if isinstance(node, cst.Name | cst.Attribute) and self.is_target(node):
            return [self.assigned(node)]
        if isinstance(node, cst.Name):
            found = self.binders(node)
            return None if any(isinstance(each, cst.Import | cst.ImportFrom) for each in found) else found
        if isinstance(node, cst.Attribute):
            stores = [each for each in self.attributes[node.attr.value] if self.is_target(each)]
            if is_own_attribute(node):
                owner = self.enclosing(node, cst.ClassDef)
                return [each for each in stores if not is_own_attribute(each) or self.is_inside(each, owner)]
        if isinstance(node, cst.IfExp):
            return [node.body, node.orelse]
        function = self.callee(node) if isinstance(node, cst.Call) else None
        if function and function.name.value != "__init__" and not self.is_generator(function):
            return [each.value for each in self.returns(function)]
        return None

    def _later(self, node: Any) -> list[Any] | None:
        parent: Any = self.parents[node]
        if isinstance(node, cst.Param) or self.is_target(node):
            return self.readers(node) if isinstance(node, cst.Name | cst.Param) or is_own_attribute(node) else None
        if isinstance(parent, cst.Assign):
            return [each.target for each in parent.targets]
        if isinstance(parent, cst.AnnAssign) and parent.value is node:
            return [parent.target]
        if isinstance(parent, cst.IfExp) and parent.test is not node:
            return [parent]
        if isinstance(parent, cst.Return):
            return self.callers(self.enclosing(parent, cst.FunctionDef))
        if isinstance(parent, cst.Element):
            whole: Any = self.parents[parent]
            targets = list(self.destinations(whole))
            if targets and all(self.is_target(each) and _are_alike(each, whole) for each in targets):
                return [each.elements[whole.elements.index(parent)].value for each in targets]
        call = self.parents[parent] if isinstance(parent, cst.Arg) else None
        if isinstance(call, cst.Call) and (function := self.callee(call)):
            return [each for each, value in (self.bind(call, function) or {}).items() if value is node] or None
        return None

    def _starts_dotted_name(self, node: cst.Name) -> bool:
        parent = self.parents[node]
        is_start = isinstance(parent, cst.Attribute) and parent.value is node
        return is_start and not self.enclosing(node, cst.Import, cst.ImportFrom)

    def _not_overwritten(self, use: cst.Name, binders: list[Any]) -> list[Any]:
        """Walks back from the use, until a statement that is certain to bind the name."""
        found: list[Any] = []
        child: cst.CSTNode = use
        for outer in self.names.ancestors(use):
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

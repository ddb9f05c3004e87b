"""What a value in a graph's code is, as far as can be told without running it."""

from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.syntax import UNKNOWN, keywords, literal, text
from stoker._tools.assistant.names import is_under

PLAIN = "a plain value"
BATCH = "a batch"
EITHER = "a batch or a plain value"
SOME_BATCHES = "one batch or several"
ANYTHING = "a value that cannot be followed"

Kind = Any
"""One of the above, a Many, a Closure, or a tuple with a Kind for each item."""


@dataclass(frozen=True)
class Many:
    """A list, tuple or dict of unknown length."""

    item: Kind
    is_dict: bool = False


@dataclass(frozen=True)
class Closure:
    function: cst.FunctionDef


@dataclass
class Frame:
    """One call of a function, while it is followed."""

    variables: dict[str, Kind]
    function: Any = None
    is_helper: bool = False
    """Whether it stands outside the pipeline, and so must be passed the batch size and the generator."""
    per_sample: bool = False
    splits: bool = False
    """Whether the per-sample `if` is in this function, and not in a caller."""
    repeats: bool = False
    needs: dict[str, str] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)
    returned: list[tuple[cst.Return, Kind]] = field(default_factory=list)


def is_plain(kind: Kind) -> bool:
    return all(map(is_plain, kind)) if isinstance(kind, tuple) else kind == PLAIN


def item_of(kind: Kind) -> Kind:
    if isinstance(kind, tuple):
        return join(*kind) if kind else PLAIN
    return kind.item if isinstance(kind, Many) else PLAIN if kind == PLAIN else ANYTHING


def many(item: Kind, is_dict: bool = False) -> Kind:
    return PLAIN if is_plain(item) else Many(item, is_dict)


def join(*kinds: Kind) -> Kind:
    """What a value is that may be any of these."""
    distinct = [kind for kind in dict.fromkeys(kinds) if kind != ()] or [()]
    if len(distinct) == 1:
        return distinct[0]
    if all(map(is_plain, distinct)):
        return PLAIN
    if all(is_plain(kind) or kind in (BATCH, EITHER) for kind in distinct):
        return EITHER
    if all(isinstance(kind, tuple) and len(kind) == len(distinct[0]) for kind in distinct):
        return tuple(join(*items) for items in zip(*distinct, strict=True))
    if all(isinstance(kind, tuple) or (isinstance(kind, Many) and not kind.is_dict) for kind in distinct):
        return Many(join(*map(item_of, distinct)))
    return ANYTHING


_NARROW = ("float32", "float16", "int32", "int16", "int8", "uint32", "uint16", "uint8", "bool_", "bool")
_GIVE_NUMBERS = ("int", "float", "bool", "len", "round", "range")
_PASS_NUMBERS_ON = ("min", "max", "abs", "sum", "list", "tuple", "sorted")


def keeps_its_type(flow: Flow, node: Any, seen: frozenset[Any] = frozenset()) -> bool:
    """Whether a constant has one type in both modes. A pipeline narrows 64-bit arrays, and dynamic mode does not."""
    return all(
        origin in seen or _is_narrow(flow, origin, seen | {origin}) or _is_python(flow, origin, seen | {origin})
        for origin in flow.origins(node)
    )


def is_python_value(flow: Flow, node: Any, seen: frozenset[Any] = frozenset()) -> bool:
    return all(origin in seen or _is_python(flow, origin, seen | {origin}) for origin in flow.origins(node))


def _is_narrow(flow: Flow, node: Any, seen: frozenset[Any]) -> bool:
    if not isinstance(node, cst.Call):
        return False
    name = flow.names.resolve(node.func)
    if isinstance(node.func, cst.Attribute) and node.func.attr.value in ("reshape", "ravel", "flatten", "copy"):
        return name is None and keeps_its_type(flow, node.func.value, seen)
    dtype = keywords(node).get("dtype") or (node.args[-1].value if node.args else None)
    is_typed = is_under(name, "numpy") or text(node.func).endswith(".astype")
    words = [name or "", text(dtype).strip("'\"") if dtype else ""]
    return is_under(name, "stoker") or (is_typed and any(word.rpartition(".")[2] in _NARROW for word in words))


def _is_python(flow: Flow, node: Any, seen: frozenset[Any]) -> bool:
    """Whether it is made of Python's own numbers and lists."""

    def all_are(*parts: Any) -> bool:
        return all(is_python_value(flow, part, seen) for part in parts)

    parent = flow.parents[node]
    if flow.is_target(node):
        whole = flow.parents[parent] if isinstance(parent, cst.Element) else None
        source = flow.assigned(whole) if whole else getattr(parent, "iter", getattr(parent, "value", None))
        return source is not None and source is not node and all_are(source)
    if isinstance(node, cst.Param):
        return False
    if literal(node) is not UNKNOWN:
        return True
    if isinstance(node, cst.BinaryOperation | cst.BooleanOperation):
        return all_are(node.left, node.right)
    if isinstance(node, cst.UnaryOperation):
        return all_are(node.expression)
    if isinstance(node, cst.List | cst.Tuple):
        return all_are(*(each.value for each in node.elements))
    if isinstance(node, cst.ListComp):
        return all_are(node.elt)
    if isinstance(node, cst.Subscript):
        return all_are(node.value)
    name = flow.names.resolve(getattr(node, "func", node)) or ""
    if isinstance(node, cst.Attribute):
        owners = flow.origins(node.value)
        is_option = all(isinstance(each, cst.Call) and text(each.func).endswith(".parse_args") for each in owners)
        return is_option or name.startswith(("math.", "stoker.types.")) or name == "numpy.pi"
    if isinstance(node, cst.Call):
        builtin = name.removeprefix("builtins.")
        if builtin in _PASS_NUMBERS_ON:
            return all_are(*(each.value for each in node.args))
        return builtin in _GIVE_NUMBERS or name.startswith("math.") or text(node.func).endswith(".tolist")
    return False

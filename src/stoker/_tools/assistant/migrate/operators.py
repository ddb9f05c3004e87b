"""Turning one call of an operator, a function of `fn` or an object of `ops`, into its dynamic form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import libcst as cst

from stoker._graph.catalogue import class_name
from stoker._graph.operator import Operator
from stoker._operators.readers.reader import Reader
from stoker._tools.assistant.analysis import declarations
from stoker._tools.assistant.migrate.building import atom, expression, with_arguments
from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.plan import Conversion
from stoker._tools.assistant.migrate.syntax import UNKNOWN, Unsafe, brief, keywords, literal, positional, text
from stoker._tools.assistant.names import FN, OPS, is_under

_SPECIAL = ("device", "seed", "name")


class Called(NamedTuple):
    declaration: type[Operator]
    constructors: list[cst.Call]
    """The calls of a class in `ops` that may have made what is called. Empty for a function of `fn`."""

    @property
    def is_reader(self) -> bool:
        return issubclass(self.declaration, Reader)

    @property
    def is_feed(self) -> bool:
        return self.is_reader or self.declaration.operator_name == "external_source"


def operator_called(flow: Flow, call: cst.Call) -> Called | None:
    """None for any other call, and for one that only makes an operator object."""
    name = flow.resolve(call.func)
    if is_under(name, FN):
        return Called(declared(flow, call), [])
    origins = flow.origins(call.func)
    made = [each for each in origins if isinstance(each, cst.Call) and is_under(flow.resolve(each.func), OPS)]
    if not made:
        return None
    options = sorted((declared(flow, each) for each in made), key=lambda each: not each.is_random)
    others = [each for each in origins if each not in made and literal(each) is not None]
    if others or len({each.is_stateful for each in options}) > 1:
        raise Unsafe(call, f"{brief(call.func)} is not always the same sort of operator.")
    return Called(options[0], made)


def declared(flow: Flow, call: cst.Call) -> type[Operator]:
    name = flow.resolve(call.func)
    if name == f"{OPS}.Compose":
        raise Unsafe(call, "dynamic mode has no Compose. Call its operators one after another.")
    if not (found := declarations.find(name)):
        raise Unsafe(call, f"{brief(call.func)} is not one of stoker's operators.")
    return found.declaration


def all_keywords(flow: Flow, calls: Sequence[cst.Call]) -> dict[str, Any]:
    """Looks into ** too, which must be a dictionary that is written out, with nothing in it that has to change."""
    found: dict[str, Any] = {}
    for call in calls:
        found |= keywords(call)
        for origin, argument in [
            (o, each) for each in call.args if each.star == "**" for o in flow.origins(each.value)
        ]:
            entries: dict[Any, Any] = {UNKNOWN: None}
            if isinstance(origin, cst.Dict):
                entries = {literal(getattr(each, "key", None)): each.value for each in origin.elements}
            elif isinstance(origin, cst.Call) and flow.resolve(origin.func) == "builtins.dict":
                entries = {each.keyword.value if each.keyword else UNKNOWN: each.value for each in origin.args}
            if UNKNOWN in entries or any(
                getattr(flow.parents[u], "star", "") != "**" for u in flow.destinations(origin)
            ):
                raise Unsafe(argument, f"{brief(argument.value)} could hold any argument. Write them out.")
            for key, value in entries.items():
                if key in _SPECIAL and not (key == "device" and flow.is_always(value, "cpu", "gpu")):
                    raise Unsafe(value, f"{key} has to change, and is passed through **. Pass it directly.")
            found |= entries
    return found


class _Unknowable:
    def __bool__(self) -> bool:
        raise TypeError

    def __eq__(self, other: object) -> bool:
        raise TypeError


def gives_one_batch(flow: Flow, called: Called, call: cst.Call) -> bool | None:
    """Asks the declaration, with the arguments that are known. None if those do not tell."""
    if called.declaration.operator_name == "external_source":
        maker = next(iter(called.constructors), call)
        return flow.is_always(keywords(maker).get("num_outputs"), None) and len(positional(maker)) < 2
    answers = {_has_one_output(flow, maker, call) for maker in called.constructors or [call]}
    return answers.pop() if len(answers) == 1 else None


def _has_one_output(flow: Flow, maker: cst.Call, call: cst.Call) -> bool | None:
    declaration = declared(flow, maker)
    if declaration.output_names is not Operator.output_names:
        return False
    if any(each.star for each in maker.args) and issubclass(declaration, Reader):
        return None
    inputs = None if any(each.star == "*" for each in call.args) else len(positional(call))
    given = all_keywords(flow, [maker, call])
    operator = object.__new__(declaration)
    values = {declaration.renamed.get(name, name): flow.values(value) for name, value in given.items()}
    known = {name: v[0] if len(v) == 1 and v[0] is not UNKNOWN else _Unknowable() for name, v in values.items()}
    known = {name: value for name, value in known.items() if value is not None and name in declaration.arguments}
    vars(operator).update(known, given=frozenset(known), constants=known)
    vars(operator)["input_count"] = _Unknowable() if inputs is None else inputs
    try:
        return len(range(operator.output_count)) == 1
    except (TypeError, ValueError, AttributeError):
        return None


def convert_call(plan: Conversion, call: cst.Call, added: dict[str, str], is_constructor: bool = False) -> None:
    """Gives it its dynamic name, device and `added` arguments. A `seed` in the call must be among those, as `rng`."""
    found = declarations.find(plan.flow.resolve(call.func))
    declaration, is_reader, function = found and found.declaration, found and found.is_reader, None
    if "device" in keywords(call):
        _convert_device(plan, keywords(call)["device"], declaration)
    if declaration:
        function = f"{plan.ndd}.{class_name(declaration.operator_name) if is_reader else declaration.operator_name}"
    partial = is_constructor and not is_reader and f"{plan.name_for('functools', 'functools')}.partial"

    def change(new: cst.Call) -> cst.Call:
        values = {key: expression(code, VALUE=keywords(new).get("seed")) for key, code in added.items()}
        new = with_arguments(new, () if is_reader else ("name", "seed"), **values)
        if partial and function:
            if new.args and not (new.args[0].keyword or new.args[0].star):  # as in PythonFunction(f)
                new = with_arguments(new.with_changes(args=new.args[1:]), (), function=new.args[0].value)
            gap: Any = new.whitespace_before_args
            gap = gap.with_changes(first_line=cst.TrailingWhitespace()) if hasattr(gap, "first_line") else None
            comma = cst.Comma(whitespace_after=gap or cst.SimpleWhitespace(" ")) if new.args else None
            first = cst.Arg(expression(function), comma=comma or cst.MaybeSentinel.DEFAULT)
            return new.with_changes(func=expression(partial), args=[first, *new.args])
        return new.with_changes(func=expression(function)) if function else new

    plan.edits.set(call, (function, tuple(added.items())), change)


def _convert_device(plan: Conversion, value: Any, declaration: type[Operator] | None) -> None:
    flow = plan.flow
    origins = flow.origins(value)
    mixed = [each for each in origins if literal(each) == "mixed"]
    is_known = UNKNOWN not in flow.values(value)
    if not mixed and (is_known or (declaration is not None and "mixed" not in declaration.devices)):
        return

    def is_only_a_device(origin: Any) -> bool:
        arguments: list[Any] = [flow.parents[use] for use in flow.destinations(origin)]
        is_ours = plan.owns(origin) or arguments == [flow.parents[value]]
        return is_ours and all(getattr(each, "keyword", None) and text(each.keyword) == "device" for each in arguments)

    if is_known and all(map(is_only_a_device, mixed)):
        for origin in mixed:
            plan.edits.set(origin, "gpu", lambda new: new.with_changes(value=new.value.replace("mixed", "gpu")))
    else:
        plan.edits.template(value, 'DEVICE.replace("mixed", "gpu")', DEVICE=atom)


def has_seed(flow: Flow, call: cst.Call) -> bool:
    """Whether it may have a seed of its own. None and -1 stand for the pipeline's."""
    return not flow.is_always(keywords(call).get("seed"), None, -1)

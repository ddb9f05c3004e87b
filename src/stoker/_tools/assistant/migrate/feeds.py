"""Readers and external sources, which move out of the graph to drive its loop."""

from functools import partial
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.kinds import BATCH, SOME_BATCHES, Kind
from stoker._tools.assistant.migrate.operators import Called, all_keywords, convert_call, has_seed, outputs_of
from stoker._tools.assistant.migrate.plan import RANDOM_NOTE, Plan, Reader, Source
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    brief,
    expression,
    find,
    is_own_attribute,
    keywords,
    method,
    named_arguments,
    only,
    parameters,
    statements,
    text,
    with_arguments,
)
from stoker._tools.assistant.names import is_under

_CONDITIONAL = (cst.IfExp, cst.BooleanOperation, cst.BaseComp, cst.Lambda)
_ITERABLE_MAKERS = ("iter", "list", "tuple", "zip", "map", "sorted")
_SHUFFLING = ("random_shuffle", "weights", "sampler")
_CHECKED_OR_TUNING = (
    "name",
    "ndim",
    "no_copy",
    "parallel",
    "prefetch_queue_depth",
    "bytes_per_sample_hint",
    "blocking",
)


def convert_feed(plan: Plan, call: cst.Call, called: Called) -> Kind:
    flow = plan.flow
    line = flow.enclosing(call, cst.SimpleStatementLine)
    outer = flow.enclosing(call, *_CONDITIONAL)
    if line not in plan.step or not only(line) or (outer and flow.is_inside(outer, line)):
        what = "reader" if called.is_reader else "source"
        raise Unsafe(call, f"this {what} is made under a condition, in a loop or in another function. Move it out.")
    if called.is_reader:
        return _reader(plan, call, called, line)
    if called.constructors:
        raise Unsafe(call, "ops.ExternalSource is not converted. Use fn.external_source with a source.")
    return _source(plan, call, line)


def hoist(plan: Plan, node: Any, variable: str, template: str, comments: Any = None) -> None:
    """Assigns `template`, in which VALUE is `node`, before the loop."""
    flow = plan.flow
    line = next(each for each in plan.step if flow.is_inside(node, each))
    for name in find(node, cst.Name) + [each for each in find(node, cst.Attribute) if is_own_attribute(each)]:
        binders = flow.binders(name) if isinstance(name, cst.Name) and flow.is_read(name) else []
        if isinstance(name, cst.Attribute):
            binders = [each for each in flow.attributes[name.attr.value] if flow.is_target(each)]
        inside = [each for each in binders if not flow.is_inside(each, node)]
        if any(flow.is_inside(each, statement) for each in inside for statement in plan.step):
            raise Unsafe(name, f"{text(name)} is needed before the loop, and is set among the operators.")

    def made() -> list[Any]:
        (new,) = statements(f"{variable} = {template}", VALUE=plan.edits.rewritten(node))
        if comments is None:
            return [new]
        return [
            new.with_changes(leading_lines=comments.leading_lines, trailing_whitespace=comments.trailing_whitespace)
        ]

    plan.hoisted.setdefault(line, []).append((node, made))


def _own_target(plan: Plan, call: cst.Call, line: Any) -> Any:
    """What the call is assigned to, if that can be assigned at the top of the loop just as well."""
    statement = only(line)
    if not (isinstance(statement, cst.Assign) and statement.value is call and len(statement.targets) == 1):
        return None
    target = statement.targets[0].target
    names = {text(each) for each in find(target, cst.Name)} - {"_", "self"}
    earlier = {each.value for other in plan.step[: plan.step.index(line)] for each in find(other, cst.Name)}
    return None if names & earlier or find(target, cst.Subscript) else target


def _reader(plan: Plan, call: cst.Call, called: Called, line: Any) -> Kind:
    flow, definition = plan.flow, plan.definition
    makers = called.constructors or [call]
    for maker in makers:
        given = all_keywords(flow, [maker])
        is_shuffled = not all(flow.is_always(given.get(name), False, None) for name in _SHUFFLING)
        needs_seed = is_shuffled and not has_seed(flow, given) and plan.is_seeded
        if called.constructors:
            _check_reader_object(plan, call, maker, needs_seed)
        if needs_seed:
            plan.wants.setdefault("rng", maker)
            plan.notes.setdefault(RANDOM_NOTE, maker)
        convert_call(plan, maker, {"seed": f"{plan.own('rng')}()"} if needs_seed else {})
    target = _own_target(plan, call, line)
    if called.constructors:
        variable = text(call.func) if definition.is_class or not plan.is_object else plan.own("reader", call)
        if variable != text(call.func):
            hoist(plan, call.func, variable, "VALUE")
    else:
        variable = plan.own(_reader_name(plan, call, target), call)
        hoist(plan, call, variable, "VALUE", line if target else None)
    if target is None:
        target = cst.Name(plan.local("data", call))
        plan.edits.moved[call] = lambda: target
    elif called.constructors:
        plan.edits.remove(only(line))
    else:
        plan.vacated.add(line)
    kinds = {outputs_of(flow, called.declaration, all_keywords(flow, [maker]), 0) for maker in makers}
    kind = kinds.pop() if len({flow.names.resolve(each.func) for each in makers}) == len(kinds) == 1 else SOME_BATCHES
    plan.readers.append(Reader(call, makers, variable, target, kind))
    return kind


def _reader_name(plan: Plan, call: cst.Call, target: Any) -> str:
    others = [each for line in plan.step for each in find(line, cst.Call) if each is not call]
    is_alone = not any(is_under(plan.flow.names.resolve(each.func), "stoker.fn.readers") for each in others)
    first = next(iter(find(target, cst.Name)), None) if target else None
    return "reader" if is_alone or not first or first.value in ("_", "self") else f"{first.value}_reader"


def _check_reader_object(plan: Plan, call: cst.Call, maker: cst.Call, needs_seed: bool) -> None:
    flow, definition = plan.flow, plan.definition
    if set(keywords(call)) - {"name"} or len(call.args) > len(keywords(call)):
        raise Unsafe(call, "a reader takes its arguments when it is made. Move them to the constructor.")
    if list(flow.destinations(maker)) != [call.func] or not isinstance(call.func, cst.Name | cst.Attribute):
        raise Unsafe(maker, "this reader is used in several places, each of which would read on its own.")
    is_beside = (
        definition.is_block
        and flow.parents[flow.enclosing(maker, cst.SimpleStatementLine)] is flow.parents[definition.node]
    )
    if not flow.is_inside(maker, definition.node) and (needs_seed or not is_beside):
        raise Unsafe(maker, "this reader is made outside its pipeline. Make it inside.")
    is_early = definition.is_class and flow.names.start(maker) < flow.names.start(definition.header)
    if (needs_seed and is_early) or any(flow.is_inside(maker, line) for line in plan.step):
        raise Unsafe(maker, "make this reader after the pipeline, and before its graph.")


def _source(plan: Plan, call: cst.Call, line: Any) -> Kind:
    flow = plan.flow
    given = named_arguments(call, ("source", "num_outputs"))
    if "source" not in given:
        raise Unsafe(call, "this source is fed from outside. In dynamic mode, pass the data to the operators yourself.")
    known = ("source", "num_outputs", "cycle", "batch", "batch_info", "layout", "dtype", "device", *_CHECKED_OR_TUNING)
    for name in given.keys() - set(known):
        raise Unsafe(given[name], f"dynamic mode has no counterpart of {name}.")
    constant = partial(flow.constant, given)
    kinds = {_source_kind(flow, origin) for origin in flow.origins(given["source"])}
    if len(kinds) > 1 or None in kinds:
        reason = f"{brief(given['source'])} could be an iterable or a function. Define it in this file."
        raise Unsafe(given["source"], reason)
    count, target = constant("num_outputs", None), _own_target(plan, call, line)
    names = [each.value for each in getattr(target, "elements", ())] if count else [target]
    is_named = bool(names) and all(isinstance(each, cst.Name) for each in names)
    if is_named and not any(map(flow.readers, names)):
        raise Unsafe(call, "nothing uses this source, so a pipeline never calls it. Remove it.")
    if len(names) != (count or 1) or not all(isinstance(each, cst.Name) and each.value != "_" for each in names):
        names = [cst.Name(plan.local("data", (call, number))) for number in range(count or 1)]
    cycle = constant("cycle", "no")
    source = Source(
        call,
        text(given["source"]),
        kinds.pop(),  # type: ignore[arg-type]
        [each.value for each in names],
        is_tuple=count is not None,
        is_batched=constant("batch", True),
        wants_info=constant("batch_info", False),
        cycle={False: "no", True: "quiet"}.get(cycle, cycle),
    )
    _hoist_source(plan, source, given["source"])
    options = [
        {name: _for_output(given, name, n, count) for name in ("dtype", "device", "layout")} for n in range(len(names))
    ]

    def batches() -> Any:
        made = []
        for name, own in zip(source.items, options, strict=True):
            values = {key: plan.edits.rewritten(value) for key, value in own.items() if value is not None}
            made.append(with_arguments(expression(f"{plan.ndd}.batch({name})"), (), **values))
        is_bare = target is not None and len(made) > 1
        brackets = ([], []) if is_bare else ([cst.LeftParen()], [cst.RightParen()])
        return cst.Tuple([cst.Element(each) for each in made], *brackets) if count else made[0]

    plan.edits.moved[call] = batches
    plan.sources.append(source)
    if "dtype" not in given:
        plan.notes.setdefault("samples that are Python integers become int32, not int64. Arrays keep their type.", call)
    if not flow.is_always(given.get("parallel"), False):
        plan.notes.setdefault("the source is now called in the loop, not in worker processes.", given["parallel"])
    return (BATCH,) * count if count else BATCH


def _hoist_source(plan: Plan, source: Source, value: Any) -> None:
    flow, is_iterable = plan.flow, source.kind in ("iterable", "generator function")
    is_alone = plan.source_count == 1
    source.is_looped = is_iterable and is_alone and source.is_batched and (source.cycle != "no" or not plan.is_object)
    if source.cycle == "raise" and not is_alone:
        raise Unsafe(source.call, 'with several sources, cycle="raise" restarts only the one that ended first.')
    template, fresh = "VALUE", "VALUE" if source.kind == "iterable" else "VALUE()"
    if is_iterable and not source.is_looped and source.cycle == "no":
        template = "iter(VALUE)" if source.kind == "iterable" else fresh
    elif is_iterable and not source.is_looped and source.cycle == "quiet":
        if not isinstance(value, cst.Name | cst.Attribute):
            raise Unsafe(value, "keep this source in a variable, so that it can be started again.")
        tools = plan.imports.name_for("itertools", plan.definition.header)
        template = f"{tools}.chain.from_iterable({fresh} for _ in {tools}.count())"
    is_local = isinstance(value, cst.Name) and any(
        isinstance(each, cst.FunctionDef) or value.value in plan.kept for each in flow.binders(value)
    )
    is_in_step = is_local and any(flow.is_inside(each, line) for each in flow.binders(value) for line in plan.step)
    if plan.is_object or template != "VALUE" or not is_local or is_in_step:
        source.variable = plan.own("source", source.call)
        hoist(plan, value, source.variable, template)


def _for_output(given: dict[str, Any], name: str, number: int, count: int | None) -> Any:
    value = given.get(name)
    if isinstance(value, cst.List | cst.Tuple):
        return value.elements[number].value if number < len(value.elements) else None
    if count and name != "device" and value is not None and not isinstance(value, cst.Attribute | cst.SimpleString):
        raise Unsafe(value, f"write {name} out, as one value or a list with one for each output.")
    return value


def _source_kind(flow: Flow, origin: Any) -> str | None:
    if isinstance(origin, cst.List | cst.Tuple | cst.ListComp | cst.GeneratorExp):
        return "iterable"
    if isinstance(origin, cst.FunctionDef | cst.Lambda):
        return _function_kind(flow, origin, 0)
    if is_own_attribute(origin) and (function := method(flow.enclosing(origin, cst.ClassDef), origin.attr.value)):
        return _function_kind(flow, function, 1)
    if not isinstance(origin, cst.Call):
        return None
    name, function = flow.names.resolve(origin.func) or "", flow.callee(origin)
    if name.removeprefix("builtins.") in _ITERABLE_MAKERS or name.startswith("itertools."):
        return "iterable"
    if function and flow.is_generator(function):
        return "iterable"
    classes = flow.origins(origin.func)
    if len(classes) != 1 or not isinstance(owner := classes[0], cst.ClassDef):
        return None
    caller = method(owner, "__call__")
    if caller and flow.is_generator(caller):
        return "generator function"
    if method(owner, "__iter__") or method(owner, "__getitem__"):
        return "iterable"
    return _function_kind(flow, caller, 1) if caller and all(text(b.value) == "object" for b in owner.bases) else None


def _function_kind(flow: Flow, function: Any, bound: int) -> str | None:
    if getattr(function, "decorators", ()) or isinstance(function.params.star_arg, cst.Param):
        return None
    if isinstance(function, cst.FunctionDef) and flow.is_generator(function):
        return "generator function"
    return "indexed" if len(parameters(function)) - len(function.params.kwonly_params) > bound else "function"

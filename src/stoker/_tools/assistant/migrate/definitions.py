"""Finding a file's pipelines: decorated functions, subclasses and `with` blocks, and their options."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.syntax import (
    Unsafe,
    find,
    is_own_attribute,
    keywords,
    lines_of,
    method,
    named_arguments,
    only,
    parameters,
    positional,
    text,
)
from stoker.pipeline import Pipeline

PIPELINE, PIPELINE_DEF = "stoker.Pipeline", "stoker.pipeline_def"
OPTIONS = (*inspect.signature(Pipeline).parameters, "enable_conditionals", "debug")
KEPT = ("batch_size", "num_threads", "device_id", "seed", "checkpoint")
_ONLY_IN_PIPELINES = {
    "on_error": "raise",
    "max_errors": None,
    "memory_limit": None,
    "output_dtype": None,
    "output_ndim": None,
    "output_layout": None,
    "debug": False,
}
"""With the value that asks for nothing. The other options only tune the executor, and are dropped."""
_READABLE = ("batch_size", "max_batch_size", "device_id")


@dataclass(eq=False)
class Definition:
    node: Any
    """The FunctionDef, ClassDef or With."""
    name: str
    body: list[Any] = field(default_factory=list)
    creations: list[cst.Call] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """The options in the decorator, or in the call of Pipeline or of its __init__."""
    given: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    """Every expression that is given for each option, at any call."""
    header: Any = None
    """The decorator, or the call that has the settings."""
    set_outputs: Any = None
    own_uses: set[Any] = field(default_factory=set)
    """Mentions of the pipeline that are part of its definition."""

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, cst.ClassDef)

    @property
    def is_block(self) -> bool:
        return isinstance(self.node, cst.With)


def find_definitions(flow: Flow) -> Iterator[Definition | Unsafe]:
    for node in flow.nodes:
        name = flow.names.resolve(node)
        if name not in (PIPELINE, PIPELINE_DEF) or flow.enclosing(node, cst.Import, cst.ImportFrom, cst.Annotation):
            continue
        call = flow.call_of(node)
        parent = flow.parents[call or node]
        outer = flow.parents[parent]
        try:
            if name == PIPELINE_DEF and isinstance(parent, cst.Decorator):
                yield _checked(flow, _function(flow, outer, parent))
            elif name == PIPELINE and isinstance(outer, cst.ClassDef):
                yield _checked(flow, _subclass(flow, outer))
            elif name == PIPELINE and call:
                yield _checked(flow, _block(flow, call))
            elif name == PIPELINE_DEF:
                yield Unsafe(node, "pipeline_def is not used as a decorator here. Write it as one.")
            elif isinstance(parent, cst.Attribute) and parent.attr.value == "deserialize":
                yield Unsafe(node, "a serialized pipeline has no source to convert.")
        except Unsafe as unsafe:
            yield unsafe


def _checked(flow: Flow, definition: Definition) -> Definition:
    for name, value in definition.settings.items():
        definition.given[name].append(value)
    for name, values in definition.given.items():
        for value in values:
            if name not in OPTIONS:
                raise Unsafe(value, f"a pipeline has no option {name}.")
            if name in _ONLY_IN_PIPELINES and not flow.is_always(value, _ONLY_IN_PIPELINES[name]):
                raise Unsafe(value, f"only a pipeline has {name}, so dynamic code would behave differently.")
    if not definition.creations:
        reason = "nothing in this file makes it, so the code that runs it cannot be converted with it."
        raise Unsafe(definition.node.name, reason)
    if "batch_size" not in definition.given:
        raise Unsafe(definition.creations[0], "it is given no batch_size.")
    return definition


def _creations(flow: Flow, node: Any) -> list[cst.Call]:
    uses = [use for use in flow.readers(node) if not flow.is_super_argument(use)]
    for use in uses:
        if not flow.call_of(use):
            raise Unsafe(use, f"{node.name.value} is passed around here, so not all of its callers can be found.")
    return [flow.call_of(use) for use in uses]  # type: ignore[misc]


def _function(flow: Flow, node: Any, decorator: cst.Decorator) -> Definition:
    if len(node.decorators) > 1 or node.asynchronous or flow.is_generator(node):
        raise Unsafe(node.name, "it is more than a plain function under pipeline_def.")
    definition = Definition(node, node.name.value, lines_of(node.body), _creations(flow, node), header=decorator)
    if isinstance(decorator.decorator, cst.Call):
        definition.settings = named_arguments(decorator.decorator, ())
    own = [each.name.value for each in parameters(node)]
    for call in definition.creations:
        given = named_arguments(call, ())
        for name in OPTIONS:
            if name in given:
                definition.given[name].append(given[name])
    for name in set(own) & set(KEPT) & {*definition.given, *definition.settings}:
        for call in definition.creations:
            if name not in keywords(call):
                raise Unsafe(call, f"the function and its pipeline may differ in {name}. Pass {name}= by name here.")
    return definition


def _subclass(flow: Flow, node: cst.ClassDef) -> Definition:
    initializer, graph = method(node, "__init__"), method(node, "define_graph")
    if len(node.bases) > 1 or node.keywords or node.decorators or not initializer or not graph:
        raise Unsafe(node.name, "only a direct subclass of Pipeline with __init__ and define_graph can be converted.")
    functions = [each for each in lines_of(node.body) if isinstance(each, cst.FunctionDef)]
    for function in functions:
        if function not in (initializer, graph) and hasattr(Pipeline, function.name.value):
            raise Unsafe(function.name, f"dynamic mode has no {function.name.value}. Give external_source a source.")
    if any(text(each.params).split(",")[0].strip() != "self" for each in (initializer, graph)):
        raise Unsafe(node.name, "its methods do not call their object `self`.")
    calls: list[Any] = [getattr(only(line), "value", None) for line in lines_of(initializer.body)]
    calls = [call for call in calls if isinstance(call, cst.Call) and text(call.func).endswith(".__init__")]
    if len(calls) != 1 or find(initializer, cst.Return):
        raise Unsafe(initializer.name, "its __init__ must call that of Pipeline once, and run to its end.")
    order = OPTIONS if text(calls[0].func).startswith("super(") else ("self", *OPTIONS)
    settings = {name: value for name, value in named_arguments(calls[0], order).items() if name != "self"}
    stored = {each.attr.value for each in find(node, cst.Attribute) if is_own_attribute(each) and flow.is_target(each)}
    for use in find(node, cst.Name):
        parent: Any = flow.parents[use]
        if use.value != "self" or not flow.is_read(use) or flow.is_super_argument(use) or parent in calls[0].args:
            continue
        if not isinstance(parent, cst.Attribute):
            raise Unsafe(use, "the pipeline hands itself to other code here.")
        name = parent.attr.value
        is_its_own = name in (*stored, *_READABLE) or (method(node, name) and name != "define_graph")
        if not is_its_own and (hasattr(Pipeline, name) or name.startswith("_")):
            raise Unsafe(parent, f"self.{name} exists only in a pipeline.")
    return Definition(node, node.name.value, lines_of(graph.body), _creations(flow, node), settings, header=calls[0])


def _block(flow: Flow, call: cst.Call) -> Definition:
    parent: Any = flow.parents[call]
    uses = list(flow.destinations(call))
    items: list[Any] = [flow.parents[use] for use in uses if isinstance(flow.parents[use], cst.WithItem)]
    is_assigned = isinstance(parent, cst.Assign) and len(parent.targets) == 1 and only(flow.parents[parent])
    block: Any = flow.parents[items[0]] if len(items) == 1 else None
    if not block or len(block.items) > 1 or bool(items[0].asname) == bool(is_assigned):
        raise Unsafe(call, "its graph is not defined in one plain `with` block.")
    target = parent.targets[0].target if is_assigned else items[0].asname.name
    siblings = list(flow.parents[block].body)  # type: ignore[attr-defined]
    if is_assigned and flow.parents[parent] not in siblings:
        raise Unsafe(block, "this block is too far from the Pipeline that it defines. Put them side by side.")
    body = lines_of(block.body)
    ending = None
    for line in (body[-1], *siblings[siblings.index(block) + 1 :][:1]):
        last = getattr(only(line), "value", None)
        if isinstance(last, cst.Call) and text(last.func) == f"{text(target)}.set_outputs":
            ending = last
    if ending is None:
        raise Unsafe(block, "set_outputs is neither the last statement of this block nor the one after it.")
    if len(positional(ending)) != len(ending.args):
        raise Unsafe(ending, "set_outputs takes no keywords.")
    settings = named_arguments(call, OPTIONS)
    definition = Definition(block, text(target), body, [call], settings, header=call, set_outputs=ending)
    definition.body = [line for line in body if not flow.is_inside(ending, line)] + [flow.parents[flow.parents[ending]]]
    definition.own_uses = {items[0].item, ending.func.value}  # type: ignore[attr-defined]
    if is_assigned:
        _check_movable(flow, call, siblings[siblings.index(flow.parents[parent]) + 1 : siblings.index(block)], target)
    _check_names_stay_inside(flow, definition)
    return definition


def _check_movable(flow: Flow, call: cst.Call, between: list[Any], target: Any) -> None:
    needed = {name.value for name in find(call, cst.Name) if flow.is_read(name)}
    for name in (name for line in between for name in find(line, cst.Name)):
        if (name.value in needed and flow.is_target(name)) or name.value == text(target):
            raise Unsafe(name, f"{name.value} is used between the Pipeline and its block. Put them side by side.")


def _check_names_stay_inside(flow: Flow, definition: Definition) -> None:
    """The block becomes a function, so its variables become local."""

    def is_inside(node: cst.CSTNode) -> bool:
        return any(flow.is_inside(node, line) for line in definition.body)

    nodes = [node for line in definition.body for node in find(line, cst.Name)]
    bound = [name for name in nodes if flow.is_target(name)]
    for use in (use for name in bound for use in flow.readers(name)):
        if not is_inside(use) or not all(map(is_inside, flow.binders(use))):
            raise Unsafe(use, f"{use.value} is shared between the `with` block and the code around it.")
    for use in nodes:
        is_local = flow.is_read(use) and any(use.value == name.value for name in bound)
        if is_local and not all(map(is_inside, flow.binders(use))):
            raise Unsafe(use, f"{use.value} is shared between the `with` block and the code around it.")
    for line in definition.body:
        for statement in find(line, cst.Return):
            if flow.enclosing(statement, cst.FunctionDef) is flow.enclosing(definition.node, cst.FunctionDef):
                raise Unsafe(statement, "the block returns before its outputs are set.")

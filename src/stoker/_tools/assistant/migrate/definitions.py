"""Finding a file's pipelines: decorated functions, subclasses and `with` blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from stoker._tools.assistant.migrate.flow import Flow
from stoker._tools.assistant.migrate.syntax import Unsafe, find, keywords, lines_of, method, only, positional, text
from stoker._tools.assistant.names import is_under
from stoker.dynamic._adapter import NEED_A_GRAPH

PIPELINE, PIPELINE_DEF = "stoker.Pipeline", "stoker.pipeline_def"
_GRAPH_METHODS = ("serialize", "feed_input", "num_outputs", "save_graph_to_dot_file", "add_sink", "define_graph")
_GRAPH_USERS = ("stoker.Loader", "stoker.loader", "stoker.plugin.tf", "stoker.plugin.ray")


@dataclass(eq=False)
class PipelineCode:
    node: Any
    """The decorated function, the define_graph method, or the `with` block."""
    name: str
    header: Any
    """Where the library is named: the decorator, the base class, or the call of Pipeline."""
    body: list[Any]
    creations: list[cst.Call]
    """The calls in this file that make the pipeline. Other files may have more."""
    settings: list[cst.Call] = field(default_factory=list)
    """The other calls that give it options: the decorator, or those of __init__."""
    set_outputs: Any = None

    @property
    def is_method(self) -> bool:
        return isinstance(self.header, cst.Arg)

    @property
    def is_block(self) -> bool:
        return isinstance(self.node, cst.With)

    def given(self, option: str) -> list[Any]:
        return [keywords(call)[option] for call in (*self.settings, *self.creations) if option in keywords(call)]


def find_definitions(flow: Flow) -> Iterator[PipelineCode | Unsafe]:
    for node in flow.nodes:
        name = flow.resolve(node)
        if name not in (PIPELINE, PIPELINE_DEF) or flow.enclosing(node, cst.Import | cst.ImportFrom | cst.Annotation):
            continue
        call = flow.call_of(node)
        parent = flow.parents[call or node]
        outer = flow.parents[parent]
        try:
            if name == PIPELINE_DEF and isinstance(parent, cst.Decorator):
                yield _checked(flow, _function(flow, outer, parent))
            elif name == PIPELINE and isinstance(outer, cst.ClassDef):
                yield from [_checked(flow, each) for each in _subclasses(flow, outer, parent)]
            elif name == PIPELINE and call:
                yield _checked(flow, _block(flow, call))
            elif name == PIPELINE_DEF:
                yield Unsafe(node, "pipeline_def is not used as a decorator here. Write it as one.")
            elif isinstance(parent, cst.Attribute) and parent.attr.value == "deserialize":
                yield Unsafe(node, "a serialized pipeline has no source to convert.")
        except Unsafe as unsafe:
            yield unsafe


def _checked(flow: Flow, definition: PipelineCode) -> PipelineCode:
    """Refuses what this file is seen to need a graph for. In other files, the adapter does so when it runs."""
    for name, unused in (NEED_A_GRAPH | {"debug": False}).items():
        for value in definition.given(name):
            if not flow.is_always(value, unused):
                raise Unsafe(value, f"only a pipeline has {name}, so dynamic code would behave differently.")
    for use in (use for call in definition.creations for use in flow.destinations(call)):
        parent: Any = flow.parents[use]
        if isinstance(parent, cst.Attribute) and parent.attr.value in _GRAPH_METHODS:
            raise Unsafe(parent, f"dynamic mode has no counterpart of a pipeline's .{parent.attr.value}.")
        user = getattr(flow.parents.get(parent), "func", None)
        if user and any(is_under(flow.resolve(user), root) for root in _GRAPH_USERS):
            raise Unsafe(user, f"{text(user)} works on a graph, which dynamic code does not have.")
    return definition


def _calls_of(flow: Flow, node: Any) -> list[cst.Call]:
    return list(filter(None, map(flow.call_of, flow.readers(node))))


def _function(flow: Flow, node: Any, decorator: Any) -> PipelineCode:
    if decorator is not node.decorators[-1] or node.asynchronous or flow.is_generator(node):
        raise Unsafe(node.name, "it is more than a plain function under pipeline_def.")
    settings = [decorator.decorator] if isinstance(decorator.decorator, cst.Call) else []
    return PipelineCode(node, node.name.value, decorator, lines_of(node.body), _calls_of(flow, node), settings)


def _subclasses(flow: Flow, root: cst.ClassDef, base: Any) -> list[PipelineCode]:
    """One for each define_graph, in this class and in those that inherit from it."""
    family = [each for each in flow.classes if root in flow.lineage(each)]
    calls = [call for each in family for call in find(each, cst.Call)]
    settings = [call for call in calls if text(call.func).endswith(".__init__")]
    for function in filter(None, (method(each, "iter_setup") for each in family)):
        raise Unsafe(function.name, "dynamic mode has no iter_setup. Give external_source a source.")
    found = []
    for owner in family:
        if graph := method(owner, "define_graph"):
            made = [call for each in family if owner in flow.lineage(each) for call in _calls_of(flow, each)]
            found.append(PipelineCode(graph, owner.name.value, base, lines_of(graph.body), made, settings))
    if not found:
        raise Unsafe(root.name, "no define_graph for this class is in the file.")
    return found


def _block(flow: Flow, call: cst.Call) -> PipelineCode:
    parents: list[Any] = [flow.parents[use] for use in flow.destinations(call)]
    items = [each for each in parents if isinstance(each, cst.WithItem)]
    block: Any = flow.parents[items[0]] if len(items) == 1 else None
    if not block or len(block.items) > 1 or bool(items[0].asname) != (items[0].item is call):
        raise Unsafe(call, "its graph is not defined in one plain `with` block.")
    name = text(items[0].asname.name if items[0].asname else items[0].item)
    siblings = list(flow.parents[block].body)  # type: ignore[attr-defined]
    body = lines_of(block.body)
    for line in (body[-1], *siblings[siblings.index(block) + 1 :][:1]):
        ending = getattr(only(line), "value", None)
        if isinstance(ending, cst.Call) and text(ending.func) == f"{name}.set_outputs":
            break
    else:
        raise Unsafe(block, "set_outputs is neither the last statement of this block nor the one after it.")
    if len(positional(ending)) != len(ending.args):
        raise Unsafe(ending, "set_outputs takes no keywords.")
    body = [each for each in body if each is not line] + [line]
    definition = PipelineCode(block, name, call, body, [call], set_outputs=ending)
    _check_names_stay_inside(flow, definition)
    return definition


def _check_names_stay_inside(flow: Flow, definition: PipelineCode) -> None:
    """The block becomes a function, so its variables become local."""
    nodes = [node for line in definition.body for node in find(line, cst.Name)]
    bound = [name for name in nodes if flow.is_target(name)]
    uses = [use for use in nodes if flow.is_read(use) and any(use.value == name.value for name in bound)]
    for use in uses + [use for name in bound for use in flow.readers(name)]:
        if not all(flow.is_inside(each, *definition.body) for each in (use, *flow.binders(use))):
            raise Unsafe(use, f"{use.value} is shared between the `with` block and the code around it.")
    for statement in find(definition.node, cst.Return):
        if flow.enclosing(statement, cst.FunctionDef) is flow.enclosing(definition.node, cst.FunctionDef):
            raise Unsafe(statement, "the block returns before its outputs are set.")

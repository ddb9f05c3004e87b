"""The rules that make a graph cheaper to run. None may change a value."""

from collections import Counter
from collections.abc import Callable

from stoker import _settings
from stoker._graph.graph import Graph, reachable
from stoker._graph.node import Node
from stoker._graph.operator import Operator


def needed_nodes(graph: Graph) -> list[Node]:
    preserved = [node for node in graph.nodes if node.operator.preserve or not node.operator.output_count]
    needed = reachable([*preserved, *(edge.node for edge in graph.outputs)])
    return [node for node in graph.nodes if node in needed]


def prune(graph: Graph) -> None:
    """Drops the operators that no output needs."""
    graph.nodes = needed_nodes(graph)


def merge_duplicates(graph: Graph) -> None:
    """Computes once what several operators would compute alike."""
    seen: dict[object, Node] = {}
    for node in graph.nodes:
        operator = node.operator
        if operator.is_stateful or operator.preserve or not operator.is_pure or not operator.output_count:
            continue
        signature = (
            type(operator),
            node.device,
            graph.keys.get(node),
            node.branch and graph.resolve(node.branch),
            tuple(map(graph.resolve, node.inputs)),
            frozenset((name, graph.resolve(edge)) for name, edge in node.per_sample.items()),
            constants_signature(operator),
        )
        if seen.setdefault(signature, node) is not node:
            graph.merged[node] = seen[signature]
    graph.nodes = [node for node in graph.nodes if node not in graph.merged]


def constants_signature(operator: Operator) -> frozenset[tuple[str, object]]:
    """By repr, because 0.0 equals -0.0; arbitrary objects by identity."""
    return frozenset(
        (name, id(value) if operator.arguments[name].kind is object else repr(value))
        for name, value in operator.constants.items()
    )


def fuse(graph: Graph) -> None:
    """Joins operators into one pass, wherever an output goes to just one operator that can take it uncomputed."""
    uses = Counter(graph.resolve(edge) for node in graph.nodes for edge in node.dependencies)
    uses.update(map(graph.resolve, graph.outputs))
    for node in graph.nodes:
        if not node.operator.accepts_deferred:
            continue
        passes = set(node.operator.passes)
        for edge in map(graph.resolve, node.inputs if "elementwise" in passes else node.inputs[:1]):
            producer = edge.node.operator
            can_join = producer.defers_output and edge.output == 0 and not passes.isdisjoint(producer.passes)
            if can_join and uses[edge] == 1 and (edge.device == node.output_device or "upload" in passes):
                graph.fused.add(edge.node)


RULES: tuple[tuple[Callable[[Graph], None], _settings.Setting[bool] | None], ...] = (
    (prune, None),
    (merge_duplicates, _settings.ENABLE_CSE),
    (fuse, None),
)


def optimize(graph: Graph) -> Graph:
    if _settings.OPTIMIZE_GRAPH.get():
        for rule, switch in RULES:
            if switch is None or switch.get():
                rule(graph)
    return graph

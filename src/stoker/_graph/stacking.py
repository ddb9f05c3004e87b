"""Computes outputs that are made alike, such as the views of a loop, as one longer batch.

The copies lie one after another. To their operators the stack is a branch, which takes every sample once for each copy.
Values are unchanged, but an error would name the wrong sample, so whoever meets one evaluates the plain graph instead.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from stoker import _settings
from stoker._graph.graph import Graph
from stoker._graph.node import Edge, Node
from stoker._graph.operator import REGISTRY, is_built_in
from stoker._graph.rewrites import constants_signature

Copies = tuple[Node, ...]


class Stacked(NamedTuple):
    graph: Graph
    places: list[tuple[int, int]]  # for each output of the plain graph: the output that holds it, and as which copy


def stack_alike(graph: Graph, keys: dict[Node, int]) -> Stacked:
    """`graph` has had its last rewrite. `keys` take the place of its own."""
    graph = replace(graph, keys=keys)
    if not _settings.OPTIMIZE_GRAPH.get():
        return Stacked(graph, [(number, 0) for number in range(len(graph.outputs))])
    edges, kinds, groups = list(map(graph.resolve, graph.outputs)), _kinds(graph), defaultdict(list)
    for number, edge in enumerate(edges):
        groups[kinds[edge.node], edge.output].append(number)
    stacker, outputs, places = _Stacker(graph), [], [(0, 0)] * len(edges)
    for numbers in groups.values():
        stack = stacker.stack([edges[number] for number in numbers])
        for copy, number in enumerate(numbers):
            if stack is None or not copy:
                outputs.append(stack or edges[number])
            places[number] = len(outputs) - 1, 0 if stack is None else copy
    nodes = _needed(graph, [*graph.nodes, *stacker.nodes], outputs)
    return Stacked(Graph(nodes, outputs, graph.keys, graph.merged, graph.fused | stacker.fused), places)


def _can_stack(node: Node) -> bool:
    operator = node.operator
    is_plain = is_built_in(type(operator)) and operator.is_pure and (operator.keys_may_vary or not operator.is_random)
    return is_plain and not (operator.is_stateful or operator.preserve or operator.mixes_samples)


def _dependencies(graph: Graph, node: Node) -> list[Edge]:
    return list(map(graph.resolve, node.dependencies))


def _kinds(graph: Graph) -> dict[Node, int]:
    """Nodes of one kind come from one line, and differ only in their random keys and those of the nodes before them."""
    kinds: dict[Node, int] = {}
    numbers: dict[object, int] = {}
    for node in graph.nodes:
        signature: object = node
        if _can_stack(node):
            signature = (
                (type(node.operator), node.site, node.device, node in graph.fused, len(node.inputs), *node.per_sample),
                frozenset(pair for pair in constants_signature(node.operator) if pair[0] != "seed"),
                *((kinds[edge.node], edge.output) for edge in _dependencies(graph, node)),
            )
        kinds[node] = numbers.setdefault(signature, len(numbers))
    return kinds


def _needed(graph: Graph, nodes: list[Node], outputs: list[Edge]) -> list[Node]:
    needed = {edge.node for edge in outputs}
    for node in reversed(nodes):
        if node in needed or node.operator.preserve or not node.operator.output_count:
            needed.update((node, *(edge.node for edge in _dependencies(graph, node))))
    return [node for node in nodes if node in needed]


class _Stacker:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.nodes: list[Node] = []
        self.fused: set[Node] = set()
        self._stacks: dict[Copies, Node] = {}
        self._repeats: dict[int, Edge] = {}  # by the number of copies
        self._spread: dict[tuple[Edge, int], Edge] = {}

    def stack(self, edges: list[Edge]) -> Edge | None:
        """One edge for several of a kind, unless that would compute something more often."""
        found = self._find_copies(tuple(edge.node for edge in edges))
        if not found:
            return None
        for copies in sorted(found - self._stacks.keys(), key=lambda copies: copies[0].serial):
            self._stacks[copies] = self._stack_nodes(copies)
        return self._stacked(edges, edges[0].node)

    def _find_copies(self, last: Copies) -> set[Copies] | None:
        """The nodes that lead to these, back to the batches that all of them share."""
        found, pending = set(), [last]
        while pending:
            copies = pending.pop()
            first, distinct = copies[0], len(set(copies))
            if copies in found or (distinct == 1 and not first.branch and first.operator.operator_name != "_branch"):
                continue
            if distinct < max(len(copies), 2):
                return None
            found.add(copies)
            pending += [tuple(edge.node for edge in edges) for edges in self._columns(copies)]
        return found

    def _columns(self, copies: Copies) -> Iterable[tuple[Edge, ...]]:
        return zip(*(_dependencies(self._graph, node) for node in copies), strict=True)

    def _stack_nodes(self, copies: Copies) -> Node:
        first = copies[0]
        edges = [self._stacked(column, first) for column in self._columns(copies)]
        branch = edges.pop() if first.branch else self._repeat(len(copies), first)
        count = len(first.inputs)
        per_sample = dict(zip(first.per_sample, edges[count:], strict=True))
        if first.operator.is_random:
            sides = [branch]
            while outer := sides[0].node.branch:
                sides.insert(0, outer)
            keys = [self._graph.keys[node] for node in copies]
            per_sample["seed"] = self._add("_keys", "cpu", sides, branch, first, keys=keys)
        node = replace(first, inputs=tuple(edges[:count]), per_sample=per_sample, branch=branch, stands_for=first)
        self.nodes.append(node)
        if first in self._graph.fused:
            self.fused.add(node)
        return node

    def _stacked(self, edges: Iterable[Edge], user: Node) -> Edge:
        edge, *others = edges
        if edge != others[0]:
            return Edge(self._stacks[(edge.node, *(other.node for other in others))], edge.output)
        if (key := (edge, 1 + len(others))) not in self._spread:
            side = self._repeat(1 + len(others), user)
            self._spread[key] = self._add("_select", edge.device, [edge, side], side, user)
        return self._spread[key]

    def _repeat(self, count: int, user: Node) -> Edge:
        if count not in self._repeats:
            self._repeats[count] = self._add("_repeat", "cpu", [], None, user, count=count)
        return self._repeats[count]

    def _add(self, name: str, device: str, inputs: list[Edge], branch: Edge | None, user: Node, **given: Any) -> Edge:
        node = Node(REGISTRY[name](given), device, tuple(inputs), {}, user.site, branch=branch, stands_for=user)
        self.nodes.append(node)
        return Edge(node, 0)

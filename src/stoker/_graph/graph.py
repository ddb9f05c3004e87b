"""A set of nodes in running order, as the rewrites leave it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stoker._graph.node import Edge, Node


class Wiring(NamedTuple):
    """A node's edges, after the rewrites."""

    node: Node
    branch: Edge | None
    inputs: list[Edge]
    per_sample: dict[str, Edge]
    outputs: list[Edge]
    is_fused: bool


@dataclass(slots=True)
class Graph:
    """Nodes may belong to several graphs, so rewrites change the graph and never the nodes."""

    nodes: list[Node]
    outputs: Sequence[Edge]
    keys: dict[Node, int] = field(default_factory=dict)  # of the random operators
    merged: dict[Node, Node] = field(default_factory=dict)  # a removed node, and the equal one that stands for it
    fused: set[Node] = field(default_factory=set)  # nodes that hand their output on without computing it
    unpacked: set[Edge] = field(default_factory=set)  # outputs whose samples may lie apart in memory
    _wiring: list[Wiring] | None = field(default=None, init=False)

    @staticmethod
    def from_trace(traced: Iterable[Node], outputs: Sequence[Edge], seed: int) -> Graph:
        nodes = sorted(reachable([*traced, *(edge.node for edge in outputs)]), key=lambda node: node.serial)
        random = [node for node in nodes if node.operator.is_random]
        return Graph(nodes, outputs, {node: random_key(node, seed, place) for place, node in enumerate(random)})

    def resolve(self, edge: Edge) -> Edge:
        return Edge(self.merged[edge.node], edge.output) if edge.node in self.merged else edge

    @property
    def wiring(self) -> list[Wiring]:
        """Found once, so it must not be read before the last rewrite."""
        if self._wiring is None:
            self._wiring = list(map(self._wire, self.nodes))
        return self._wiring

    def _wire(self, node: Node) -> Wiring:
        return Wiring(
            node,
            node.branch and self.resolve(node.branch),
            list(map(self.resolve, node.inputs)),
            {name: self.resolve(edge) for name, edge in node.per_sample.items()},
            [Edge(node, index) for index in range(node.operator.output_count)],
            node in self.fused,
        )

    def fused_chains(self) -> list[list[Node]]:
        """The runs of operators that share one pass."""
        chains: dict[Node, list[Node]] = {}
        for node in self.nodes:
            joined = [
                edge.node for edge in map(self.resolve, node.inputs) if edge.node in self.fused and not edge.output
            ]
            if joined or node in self.fused:
                chains[node] = [*(step for before in joined for step in chains.pop(before, [])), node]
        return list(chains.values())


def reachable(roots: Iterable[Node]) -> set[Node]:
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending.extend(edge.node for edge in node.dependencies)
    return found


def derive_key(*parts: int | str) -> int:
    """A 63-bit Philox key. Changing this changes every random stream, and so the checkpoint format."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little") >> 1


def random_key(node: Node, seed: int, place: int) -> int:
    own_seed = node.operator.constants.get("seed", -1)
    return derive_key("operator", own_seed) if own_seed >= 0 else derive_key("pipeline", seed, place)

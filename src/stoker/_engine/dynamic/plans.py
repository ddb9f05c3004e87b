"""Turns the structure of recorded calls into a rewritten graph, which serves every batch of that structure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.call import Call
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import REGISTRY, Operator
from stoker._graph.rewrites import optimize

_READS_FILES = ("io.file.read",)  # which may change after the call


@dataclass(eq=False, slots=True)
class Form:
    """All of a call but its data. Equal calls from one line share one, so forms are compared by identity."""

    operator: Operator
    device: str
    site: CallSite
    uploads: tuple[bool, ...] = ()  # for each input, whether it must first go to the GPU
    per_sample: tuple[str, ...] = ()  # the arguments whose operands follow the inputs
    output_count: int = field(init=False)
    is_impure: bool = field(init=False)  # so it is neither put off nor run ahead

    def __post_init__(self) -> None:
        self.output_count = self.operator.output_count
        has_effects = self.operator.preserve or not self.operator.is_pure or not self.output_count
        self.is_impure = has_effects or self.operator.operator_name in _READS_FILES


Operand = tuple[int, int] | int
"""An output of an earlier call, as (its place, the output's number); or the place of a batch that is given."""

Structure = tuple[tuple[Form, tuple[Operand, ...]], ...]


class Given(Operator):
    """Gives its ticket, a batch that is already computed. A lone sample is repeated to fill the batch."""

    operator_name = "_given"
    is_stateful = True

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        batch: Batch = call.ticket
        return batch if len(batch) == call.batch_size else batch.select(np.zeros(call.batch_size, np.int64))


class GraphPlan(NamedTuple):
    graph: Graph
    nodes: list[Node]  # one for each call
    given: list[Node]


def make_plan(structure: Structure, wanted: Iterable[int]) -> GraphPlan:
    """The graph's outputs are all those of the calls at the places in `wanted`."""
    nodes: list[Node] = []
    given: dict[int, Node] = {}

    def edge_of(operand: Operand, site: CallSite) -> Edge:
        if isinstance(operand, tuple):
            return Edge(nodes[operand[0]], operand[1])
        if operand not in given:
            given[operand] = Node(_GIVEN, "cpu", (), {}, site)
        return Edge(given[operand], 0)

    for form, operands in structure:
        nodes.append(_node(form, [edge_of(operand, form.site) for operand in operands]))
    outputs = [Edge(nodes[place], index) for place in wanted for index in range(nodes[place].operator.output_count)]
    # These keys only tell the random operators apart, so that none are merged. Each batch brings its own.
    graph = optimize(Graph.from_trace(nodes, outputs, seed=0))
    return GraphPlan(graph, nodes, [given[place] for place in range(len(given))])


@lru_cache(maxsize=256)
def plan_for_last(structure: Structure) -> GraphPlan:
    return make_plan(structure, [len(structure) - 1])


def _node(form: Form, edges: Sequence[Edge]) -> Node:
    inputs = tuple(
        Edge(Node(REGISTRY["_move"]({}), "gpu", (edge,), {}, form.site), 0) if upload else edge
        for edge, upload in zip(edges, form.uploads, strict=False)
    )
    per_sample = dict(zip(form.per_sample, edges[len(inputs) :], strict=True))
    return Node(form.operator, form.device, inputs, per_sample, form.site)


_GIVEN = Given({})

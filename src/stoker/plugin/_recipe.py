"""A pipeline's definition, from which fresh pipelines are made, in this process or in another."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import Operator, suggest
from stoker._operators.python.external_source import ExternalSource
from stoker._operators.python.functions import WeakFunction
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline import Pipeline, _serialization
from stoker.pipeline._pipeline import core_of, defined_core

_Place = tuple[int, int]  # of a node, and of its output


class _Step(NamedTuple):
    declaration: type[Operator]
    constants: dict[str, Any]
    device: str
    inputs: list[_Place]
    per_sample: dict[str, _Place]
    site: CallSite
    name: str | None
    branch: _Place | None


class Recipe:
    """Unlike a serialized pipeline it keeps Python functions and every option, and it is never stored."""

    def __init__(self, pipeline: Pipeline | bytes | str) -> None:
        if isinstance(pipeline, bytes | str):
            saved, nodes, outputs = _serialization.load(pipeline)
            pipeline = Pipeline(**saved)
            core_of(pipeline).nodes, core_of(pipeline).outputs = nodes, outputs
        if not isinstance(pipeline, Pipeline):
            raise InvalidType(
                f"A Pipeline is needed, not {pipeline!r:.60}. Call a function decorated with pipeline_def to get one."
            )
        core = defined_core(pipeline)
        graph, options = core.trace(), core.options
        places = {node: place for place, node in enumerate(graph.nodes)}

        def locate(edge: Edge) -> _Place:
            return places[edge.node], edge.output

        self.outputs = list(map(locate, graph.outputs))
        self.options: dict[str, Any] = {
            field.name: None if field.name in options.unset else getattr(options, field.name)
            for field in dataclasses.fields(options)
            if field.init
        }
        self._steps = [
            _Step(
                type(node.operator),
                _constants(node),
                node.device,
                list(map(locate, node.inputs)),
                {name: locate(edge) for name, edge in node.per_sample.items()},
                node.site,
                node.name,
                node.branch and locate(node.branch),
            )
            for node in graph.nodes
        ]
        self.inputs = {
            step.name: step.constants
            for step in self._steps
            if issubclass(step.declaration, ExternalSource) and step.name and "source" not in step.constants
        }
        """The arguments of each external source that waits to be fed, by its name."""

    def check_input(self, name: str) -> None:
        if name not in self.inputs:
            remedy = suggest(str(name), list(self.inputs)) or f" Add fn.external_source(name={name!r}), with no source."
            raise InvalidValue(f"The pipeline has no input {name!r}.{remedy}")

    def make(self, changes: Mapping[str, Mapping[str, Any]] | None = None, **options: Any) -> Pipeline:
        """A pipeline that is not built yet. `changes` has new arguments for some operators, by their names."""
        nodes: list[Node] = []

        def edge(place: _Place) -> Edge:
            return Edge(nodes[place[0]], place[1])

        for step in self._steps:
            operator = step.declaration({**step.constants, **(changes or {}).get(step.name or "", {})}, step.per_sample)
            operator.input_count = len(step.inputs)
            per_sample = {name: edge(place) for name, place in step.per_sample.items()}
            inputs, branch = tuple(map(edge, step.inputs)), step.branch and edge(step.branch)
            nodes.append(Node(operator, step.device, inputs, per_sample, step.site, step.name, branch=branch))
        pipeline = Pipeline(**self.options | options)
        core_of(pipeline).nodes, core_of(pipeline).outputs = nodes, list(map(edge, self.outputs))
        return pipeline


def _constants(node: Node) -> dict[str, Any]:
    operator = node.operator
    if isinstance(operator, ExternalSource) and not operator.is_fed and operator.source is None:
        raise InvalidValue(node.locate("its pipeline is built, and is using this source. Pass one that is not built."))
    constants = {name: v.holder if isinstance(v, WeakFunction) else v for name, v in operator.constants.items()}
    return constants | ({"preserve": True} if operator.preserve else {})

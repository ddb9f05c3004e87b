"""A pipeline's definition as JSON. It names operators and holds their arguments, and never any code."""

import warnings
from collections.abc import Mapping
from typing import Any

from stoker._engine import checkpoint
from stoker._engine.values import decode, encode
from stoker._graph.namespace import find_operator
from stoker._graph.node import CallSite, Edge, Node
from stoker._operators.python.external_source import ExternalSource
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline._core import Core
from stoker.pipeline._dali import translation
from stoker.pipeline._dali.definition import is_dalis

_KIND = "serialized pipeline"
_SAVED_OPTIONS = ("batch_size", "num_threads", "device_id", "seed", "output_dtype", "output_ndim", "output_layout")
_FED_SOURCE_ARGUMENTS = ("no_copy", "blocking", "repeat_last", "preserve")


def serialize(core: Core) -> bytes:
    graph, options = core.trace(), core.options
    # Unused operators stay, in their order, because a random stream follows from an operator's place among them.
    nodes = graph.nodes
    places = {node: place for place, node in enumerate(nodes)}

    def locate(edge: Edge) -> list[int]:
        return [places[edge.node], edge.output]

    saved_nodes = [
        {
            "operator": node.operator.operator_name,
            "device": node.device,
            "name": node.name,
            "site": [node.site.spelling, node.site.file.rpartition("/")[2], node.site.line],
            "arguments": _arguments(node),
            "inputs": list(map(locate, node.inputs)),
            "per_sample": {name: locate(edge) for name, edge in node.per_sample.items()},
            "branch": node.branch and locate(node.branch),
        }
        for node in nodes
    ]
    kept = [name for name in _SAVED_OPTIONS if name == "seed" or name not in options.unset]
    saved_options = {name: encode(getattr(options, name)) for name in kept}
    payload = {"options": saved_options, "nodes": saved_nodes, "outputs": list(map(locate, graph.outputs))}
    return checkpoint.dumps(_KIND, payload).encode()


def load(text: str | bytes) -> tuple[dict[str, Any], list[Node], list[Edge]]:
    """The saved arguments of `Pipeline`, the nodes, and the outputs."""
    if is_dalis(text):
        return translation.load(bytes(text))  # type: ignore[arg-type]
    payload = checkpoint.loads(text, _KIND)
    nodes: list[Node] = []
    for saved in payload["nodes"]:
        nodes.append(_node(saved, nodes))
    options = {name: decode(value) for name, value in payload["options"].items() if name in _SAVED_OPTIONS}
    return options, nodes, [Edge(nodes[place], output) for place, output in payload["outputs"]]


def _node(saved: Mapping[str, Any], nodes: list[Node]) -> Node:
    def edge(location: list[int]) -> Edge:
        return Edge(nodes[location[0]], location[1])

    site = CallSite(*saved["site"])
    declaration = find_operator(saved["operator"])
    if declaration is None:
        raise InvalidValue(
            site.locate(f"there is no operator {saved['operator']!r}. Import its module first, or upgrade stoker.")
        )
    per_sample = {name: edge(location) for name, location in saved["per_sample"].items()}
    try:
        constants = {name: decode(value) for name, value in saved["arguments"].items()}
        operator = declaration(declaration.canonical_arguments(constants), per_sample)
    except (TypeError, ValueError) as error:
        raise site.blame(error) from None
    inputs, branch = tuple(map(edge, saved["inputs"])), saved["branch"] and edge(saved["branch"])
    operator.input_count = len(inputs)
    return Node(operator, saved["device"], inputs, per_sample, site, saved["name"], branch=branch)


def _arguments(node: Node) -> dict[str, Any]:
    operator = node.operator
    constants = _as_fed(node, operator) if type(operator) is ExternalSource else operator.constants
    arguments = {"preserve": True} if operator.preserve else {}
    for name, value in constants.items():
        try:
            arguments.setdefault(name, encode(value))
        except TypeError as error:
            raise InvalidType(
                node.locate(f"'{name}' cannot be serialized: {error}. Define this pipeline in code where it is needed.")
            ) from None
    return arguments


def _as_fed(node: Node, operator: ExternalSource) -> dict[str, Any]:
    if not operator.is_fed:
        if operator.output_count > 1 or not node.name:
            raise InvalidType(
                node.locate(
                    "a 'source' is code, so it cannot be serialized. Give each input its own external_source and a "
                    "name, and feed it after loading."
                )
            )
        warnings.warn(node.locate("its 'source' is code, and is left out. Use feed_input after loading."), stacklevel=2)
    declared = {"layout": operator.layouts[0] or None, "dtype": operator.dtypes[0], "ndim": operator.ndims[0]}
    return declared | {name: operator.constants[name] for name in _FED_SOURCE_ARGUMENTS if name in operator.constants}

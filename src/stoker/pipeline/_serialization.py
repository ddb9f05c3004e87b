"""A pipeline's definition as JSON. It names operators and holds their arguments, and never any code."""

import warnings
from collections.abc import Mapping
from typing import Any

from stoker._caller import user_frame
from stoker._engine import checkpoint
from stoker._engine.values import decode, encode
from stoker._graph.namespace import find_operator
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import is_built_in
from stoker._graph.tracing import choose_device
from stoker._operators.python.external_source import ExternalSource
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline._core import Core
from stoker.pipeline._dali import translation
from stoker.pipeline._dali.definition import is_dalis
from stoker.pipeline._options import OperatorConcurrency, Options, StreamPolicy, executor_options

_KIND = "serialized pipeline"
_SAVED_OPTIONS = ("batch_size", "num_threads", "device_id", "seed", "output_dtype", "output_ndim", "output_layout")
_FED_SOURCE_ARGUMENTS = ("no_copy", "blocking", "repeat_last", "preserve")


def serialize(core: Core) -> bytes:
    graph = core.trace()
    saved_nodes: list[dict[str, Any]] = []
    locations: dict[Edge, list[int]] = {}
    # Unused operators stay, in their order, because a random stream follows from an operator's place among them.
    for node in graph.nodes:
        saved = {
            "operator": node.operator.operator_name,
            "device": node.device,
            "name": node.name,
            "site": [node.site.spelling, node.site.file.rpartition("/")[2], node.site.line],
            "inputs": [locations[edge] for edge in node.inputs],
            "per_sample": {name: locations[edge] for name, edge in node.per_sample.items()},
            "branch": node.branch and locations[node.branch],
        }
        if type(node.operator) is ExternalSource:
            for output, fed in enumerate(_as_fed(node, node.operator, len(saved_nodes))):
                locations[Edge(node, output)] = [len(saved_nodes), 0]
                saved_nodes.append(saved | fed)
        else:
            locations |= {
                Edge(node, output): [len(saved_nodes), output] for output in range(node.operator.output_count)
            }
            saved_nodes.append(saved | {"arguments": _arguments(node, node.operator.constants)})
    outputs = [locations[edge] for edge in graph.outputs]
    return checkpoint.dumps(
        _KIND, {"options": _options(core.options), "nodes": saved_nodes, "outputs": outputs}
    ).encode()


def _options(options: Options) -> dict[str, Any]:
    """A seed that was drawn is left out, so that each load draws its own."""
    saved = {name: encode(getattr(options, name)) for name in _SAVED_OPTIONS if name not in options.unset}
    flags = [
        flag
        for flag in (options.stream_policy, options.concurrency)
        if isinstance(flag, StreamPolicy | OperatorConcurrency)
    ]
    return saved | {"executor_flags": sum(flag.value for flag in flags)}


def load(text: str | bytes) -> tuple[dict[str, Any], list[Node], list[Edge]]:
    """The saved arguments of `Pipeline`, the nodes, and the outputs."""
    if is_dalis(text):
        return translation.load(bytes(text))  # type: ignore[arg-type]
    payload = checkpoint.loads(text, _KIND)
    nodes: list[Node] = []
    for saved in payload["nodes"]:
        nodes.append(_node(saved, nodes))
    options = {name: decode(value) for name, value in payload["options"].items() if name in _SAVED_OPTIONS}
    options |= executor_options(payload["options"].get("executor_flags", 0))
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
        if not is_built_in(declaration):  # it may have no GPU body here, or have been saved where it needed none
            choose_device(declaration, saved["device"], [])
    except (TypeError, ValueError) as error:
        raise site.blame(error) from None
    inputs, branch = tuple(map(edge, saved["inputs"])), saved["branch"] and edge(saved["branch"])
    operator.input_count = len(inputs)
    return Node(operator, saved["device"], inputs, per_sample, site, saved["name"], branch=branch)


def _arguments(node: Node, constants: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {"preserve": True} if node.operator.preserve else {}
    for name, value in constants.items():
        try:
            arguments.setdefault(name, encode(value))
        except TypeError as error:
            raise InvalidType(
                node.locate(f"'{name}' cannot be serialized: {error}. Define this pipeline in code where it is needed.")
            ) from None
    return arguments


def _as_fed(node: Node, operator: ExternalSource, place: int) -> list[dict[str, Any]]:
    """The name and the arguments of an input to feed, for each output. An unnamed one is named as DALI names it."""
    count = operator.output_count
    names = [f"__ExternalSource_{place + output}" for output in range(count)]
    if node.name:
        names = [node.name] if count == 1 else [f"{node.name}[{output}]" for output in range(count)]
    if not operator.is_fed:
        message = f"its 'source' is code, and is left out. After loading, use feed_input for {', '.join(names)}."
        warnings.warn(node.locate(message), stacklevel=user_frame()[1])
    kept = {name: operator.constants[name] for name in _FED_SOURCE_ARGUMENTS if name in operator.constants}
    return [
        {"name": name, "arguments": _arguments(node, {"layout": layout or None, "dtype": dtype, "ndim": ndim} | kept)}
        for name, layout, dtype, ndim in zip(names, operator.layouts, operator.dtypes, operator.ndims, strict=True)
    ]

"""Turning a call of an operator into a node of the graph."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import REGISTRY, Operator


class _Traces(threading.local):
    def __init__(self) -> None:
        self.stack: list[Any] = []


TRACES = _Traces()
"""The pipelines being defined on this thread. New nodes join the last one's `_nodes`."""


class DataNode:
    """Stands for a batch while a pipeline is defined. It holds no data: pass it to operators, or make it an output."""

    def __init__(self, edge: Edge) -> None:
        self._edge = edge

    @property
    def device(self) -> str:
        return self._edge.device

    @property
    def name(self) -> str:
        node, output = self._edge
        name = node.name or f"{node.operator.operator_name}_{node.serial}"
        return f"{name}[{output}]" if node.operator.output_count > 1 else name

    def gpu(self) -> DataNode:
        """The same batch, on the GPU."""
        return DataNode(_moved(self._edge, "gpu", CallSite.here("DataNode.gpu")))

    def cpu(self) -> DataNode:
        """The same batch, on the CPU."""
        return DataNode(_moved(self._edge, "cpu", CallSite.here("DataNode.cpu")))

    def __bool__(self) -> bool:
        raise TypeError("A DataNode has no truth value, since it holds no data while the pipeline is being defined.")

    def __repr__(self) -> str:
        return f'DataNode(name="{self.name}", device="{self.device}")'


def trace(declaration: type[Operator], inputs: Sequence[Any], keywords: Mapping[str, Any], spelling: str) -> Any:
    """Gives a DataNode, a list of them, or None for an operator with no outputs."""
    site = CallSite.here(spelling)
    try:
        node = _make_node(declaration, list(inputs), dict(keywords), site)
    except (TypeError, ValueError) as error:
        raise site.blame(error) from None
    outputs = [DataNode(Edge(node, output)) for output in range(node.operator.output_count)]
    return outputs[0] if len(outputs) == 1 else outputs or None


def as_edge(value: Any, site: CallSite) -> Edge:
    """A number, a list or an array becomes a constant, the same for every sample."""
    if isinstance(value, DataNode):
        return value._edge
    return Edge(_record(Node(REGISTRY["_constant"]({"value": value}), "cpu", (), {}, site)), 0)


def _make_node(declaration: type[Operator], inputs: list[Any], keywords: dict[str, Any], site: CallSite) -> Node:
    device, name = keywords.pop("device", None), keywords.pop("name", None)
    arguments = declaration.canonical_arguments(keywords)
    per_sample = {key: value._edge for key, value in arguments.items() if isinstance(value, DataNode)}
    for key, edge in per_sample.items():
        if edge.device != "cpu":
            raise ValueError(f"'{key}' is on the GPU, and arguments are read on the CPU. Call .cpu() on it.")
    operator = declaration({key: value for key, value in arguments.items() if key not in per_sample}, per_sample)

    while inputs and inputs[-1] is None:
        inputs.pop()
    check_input_count(declaration, len(inputs))
    edges = [as_edge(value, site) for value in inputs]
    device = choose_device(declaration, device, [edge.device for edge in edges])
    edges = [_moved(edge, "gpu", site) if needs_gpu(declaration, i, device) else edge for i, edge in enumerate(edges)]
    return _record(Node(operator, device, tuple(edges), per_sample, site, name))


def check_input_count(declaration: type[Operator], count: int) -> None:
    least, most = sum(not declared.optional for declared in declaration.inputs), len(declaration.inputs)
    if count < least or (count > most and not declaration.variadic):
        expected = f"at least {least}" if declaration.variadic else str(most) if least == most else f"{least} to {most}"
        names = ", ".join(declared.name for declared in declaration.inputs) or "arguments go by keyword"
        raise TypeError(f"it takes {expected} input{'s' * (expected != '1')} ({names}), but was given {count}.")


def choose_device(declaration: type[Operator], asked: str | None, input_devices: Sequence[str]) -> str:
    """By default an operator runs where its inputs are."""
    device = asked or ("gpu" if "gpu" in input_devices and "gpu" in declaration.devices else "cpu")
    if device not in declaration.devices:
        raise ValueError(f"device must be {' or '.join(map(repr, declaration.devices))}, not {device!r}.")
    for index, found in enumerate(input_devices):
        declared = declaration.inputs[min(index, len(declaration.inputs) - 1)]
        if found == "gpu" and not declared.shape_only and not needs_gpu(declaration, index, device):
            raise ValueError(f"the input '{declared.name}' is on the GPU, and is needed on the CPU. Call .cpu() on it.")
    return device


def needs_gpu(declaration: type[Operator], index: int, device: str) -> bool:
    declared = declaration.inputs[min(index, len(declaration.inputs) - 1)]
    return device == "gpu" and not declared.on_host and not declared.shape_only


def _moved(edge: Edge, device: str, site: CallSite) -> Edge:
    if edge.device == device:
        return edge
    return Edge(_record(Node(REGISTRY["_move"]({}), device, (edge,), {}, site)), 0)


def _record(node: Node) -> Node:
    if TRACES.stack:
        TRACES.stack[-1]._nodes.append(node)
    return node

"""Turning a call of an operator into a node of the graph."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from stoker._data.dtypes import DALIDataType
from stoker._device import driver
from stoker._graph.constants import ScalarConstant, constant_arguments
from stoker._graph.expressions import Arithmetic, spelling_of, subscript
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import REGISTRY, Operator, is_built_in


class _Traces(threading.local):
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.branch: Edge | None = None  # the side of a traced `if` that is being defined


TRACES = _Traces()
"""The pipelines being defined on this thread. New nodes join the last one's `nodes`."""


def debugger() -> Any:
    """The step of a pipeline in debug mode that is being traced, or None."""
    return TRACES.stack[-1] if TRACES.stack and hasattr(TRACES.stack[-1], "is_debugging") else None


class DataNode(Arithmetic):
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
        return DataNode(moved(self._edge, "gpu", CallSite.here("DataNode.gpu")))

    def cpu(self) -> DataNode:
        """The same batch, on the CPU."""
        return DataNode(moved(self._edge, "cpu", CallSite.here("DataNode.cpu")))

    def get(self) -> Any:
        """The batch itself. It exists only in debug mode: see `pipeline.experimental.pipeline_def`."""
        if debugger() is None:
            raise TypeError("A DataNode holds data only inside pipeline.experimental.pipeline_def(debug=True).")
        return debugger().data_of(self._edge)

    def shape(self, *, dtype: DALIDataType | None = None, device: str = "cpu") -> DataNode:
        """Each sample's shape, as int64 by default. It does not wait for the data, even on the GPU."""
        return trace(REGISTRY["shapes"], [self], {"dtype": dtype, "device": device}, "DataNode.shape")

    def source_info(self, *, device: str = "cpu") -> DataNode:
        """Where each sample came from, as the bytes of a string."""
        return self.property("source_info", device=device)

    def property(self, key: str, *, device: str = "cpu") -> DataNode:
        """Each sample's "source_info" or "layout", as the bytes of a string."""
        return trace(REGISTRY["get_property"], [self], {"key": key, "device": device}, "DataNode.property")

    def _apply(self, operator_name: str, inputs: Sequence[Any], arguments: Mapping[str, Any]) -> Any:
        return trace(REGISTRY[operator_name], inputs, arguments, spelling_of(operator_name, arguments))

    def __getitem__(self, index: Any) -> DataNode:
        return subscript(self, index)

    __iter__ = None  # or else Python would iterate for ever through __getitem__; and so it is no Iterable

    def __bool__(self) -> bool:
        raise TypeError(
            "A DataNode has no truth value, since it holds no data while the pipeline is being defined. With "
            "pipeline_def(enable_conditionals=True) it can be the condition of `if`, `and`, `or` and `not`, in "
            "functions whose source can be read and that are not marked do_not_convert. It can never be that of "
            "`while`, `assert`, a comprehension, min, max or a chain such as `0 < x < 1`: use &, | and stoker.math."
        )

    def __repr__(self) -> str:
        return f'DataNode(name="{self.name}", device="{self.device}")'


def edge_of(node: DataNode) -> Edge:
    return node._edge


def trace(declaration: type[Operator], inputs: Sequence[Any], keywords: Mapping[str, Any], spelling: str) -> Any:
    """Gives a DataNode, a list or dict of them, or None for an operator with no outputs.

    Where inputs are lists of nodes, the operator is applied to each in turn, and each output is a list too.
    """
    site = CallSite.here(spelling)
    try:
        nodes = [
            make_node(declaration, members, _keywords_for_set(keywords, number), site)
            for number, members in enumerate(_input_sets(inputs))
        ]
    except (TypeError, ValueError) as error:
        raise site.blame(error) from None
    columns = [[DataNode(Edge(node, output)) for node in nodes] for output in range(nodes[0].operator.output_count)]
    outputs = [column[0] if len(column) == 1 else column for column in columns]
    if names := nodes[0].operator.output_names:
        return dict(zip(names, outputs, strict=True))
    return outputs[0] if len(outputs) == 1 else outputs or None


def as_edge(value: Any, site: CallSite) -> Edge:
    """A number, a list or an array becomes a constant, the same for every sample."""
    if isinstance(value, DataNode):
        return in_current_branch(value._edge, site)
    if debugger() and (edge := debugger().edge_for(value, site)):
        return in_current_branch(edge, site)
    if isinstance(value, Arithmetic) and hasattr(value, "batch_size"):  # NumPy would read it as one sample
        remedy = "Use the operator of the same name in ndd, or give the batch to a pipeline with fn.external_source."
        raise site.blame(TypeError(f"it was given a batch of dynamic mode. {remedy}"))
    return Edge(internal_node("_constant", "cpu", (), site, **constant_arguments(value)), 0)


def internal_node(name: str, device: str, inputs: Sequence[Edge], site: CallSite, **arguments: Any) -> Node:
    """A node that the user did not ask for by name. It runs only if something that runs needs it."""
    return Node(REGISTRY[name](arguments), device, tuple(inputs), {}, site, branch=TRACES.branch)


def in_current_branch(edge: Edge, site: CallSite) -> Edge:
    """The samples of a batch that take the branches now being defined."""
    sides, side = [], TRACES.branch
    while side != edge.node.branch:
        if side is None:
            made = edge.node.site
            error = ValueError(
                f"it was given a value that {made.spelling} made under a traced `if`, on line {made.line}, and that "
                "only some samples have. Assign it to a variable in every branch, and use that variable."
            )
            raise site.blame(error)
        sides.append(side)
        side = side.node.branch
    for side in reversed(sides):
        edge = Edge(Node(REGISTRY["_select"]({}), edge.device, (edge, side), {}, side.node.site, branch=side), 0)
    return edge


def _input_sets(inputs: Sequence[Any]) -> list[list[Any]]:
    def is_set(value: Any) -> bool:
        return isinstance(value, list | tuple) and bool(value) and all(isinstance(item, DataNode) for item in value)

    lengths = {len(value) for value in inputs if is_set(value)} | {1}
    if len(lengths) > 2:
        raise ValueError(f"lists of inputs must be equally long, but have {sorted(lengths - {1})} nodes.")
    return [
        [value[number % len(value)] if is_set(value) else value for value in inputs] for number in range(max(lengths))
    ]


def _keywords_for_set(keywords: Mapping[str, Any], number: int) -> dict[str, Any]:
    own = {key: plain_value(value) for key, value in keywords.items()}
    if number and own.get("name"):
        own["name"] += f"_{number}"
    return own


def plain_value(value: Any) -> Any:
    if isinstance(value, list | tuple) and ScalarConstant in map(type, value):
        return [plain_value(item) for item in value]
    return value.value if isinstance(value, ScalarConstant) else value


def make_node(declaration: type[Operator], inputs: list[Any], keywords: dict[str, Any], site: CallSite) -> Node:
    device, name = keywords.pop("device", None), keywords.pop("name", None)
    arguments = declaration.canonical_arguments(keywords)
    per_sample = {key: as_edge(value, site) for key, value in arguments.items() if isinstance(value, DataNode)}
    for key, edge in per_sample.items():
        if edge.device != "cpu":
            raise ValueError(f"'{key}' is on the GPU, and arguments are read on the CPU. Call .cpu() on it.")
    operator = declaration({key: value for key, value in arguments.items() if key not in per_sample}, per_sample)

    while inputs and inputs[-1] is None:
        inputs.pop()
    check_input_count(declaration, len(inputs))
    operator.input_count = len(inputs)
    edges = [as_edge(value, site) for value in inputs]
    device = choose_device(declaration, device, [edge.device for edge in edges])
    edges = [moved(edge, "gpu", site) if needs_gpu(declaration, i, device) else edge for i, edge in enumerate(edges)]
    # A source moves on by a whole batch whichever branch it was called in, so that it stays in step with the others.
    branch = None if operator.is_stateful and not edges and not per_sample else TRACES.branch
    return _record(Node(operator, device, tuple(edges), per_sample, site, name, branch=branch))


def check_input_count(declaration: type[Operator], count: int) -> None:
    least, most = sum(not declared.optional for declared in declaration.inputs), len(declaration.inputs)
    if count < least or (count > most and not declaration.variadic):
        expected = f"at least {least}" if declaration.variadic else str(most) if least == most else f"{least} to {most}"
        names = ", ".join(declared.name for declared in declaration.inputs) or "arguments go by keyword"
        raise TypeError(f"it takes {expected} input{'s' * (expected != '1')} ({names}), but was given {count}.")


def choose_device(declaration: type[Operator], asked: str | None, input_devices: Sequence[str]) -> str:
    """By default an operator runs where its inputs are."""
    wants_gpu = asked == "gpu" or (asked is None and "gpu" in input_devices)
    if wants_gpu and stands_in_for_gpu(declaration):
        return "gpu"
    device = asked or ("gpu" if wants_gpu and "gpu" in declaration.devices else "cpu")
    if device not in declaration.devices:
        raise ValueError(f"device must be {' or '.join(map(repr, declaration.devices))}, not {device!r}.")
    for index, found in enumerate(input_devices):
        declared = declaration.inputs[min(index, len(declaration.inputs) - 1)]
        if found == "gpu" and not declared.shape_only and not needs_gpu(declaration, index, device):
            raise ValueError(f"the input '{declared.name}' is on the GPU, and is needed on the CPU. Call .cpu() on it.")
    return device


def stands_in_for_gpu(declaration: type[Operator]) -> bool:
    """With no GPU, all data is on the CPU, so a user's operator for the CPU, such as a plugin, can take any."""
    return declaration.devices == ("cpu",) and not is_built_in(declaration) and driver.why_no_gpu() is not None


def needs_gpu(declaration: type[Operator], index: int, device: str) -> bool:
    declared = declaration.inputs[min(index, len(declaration.inputs) - 1)]
    return device == "gpu" and not declared.on_host and not declared.shape_only


def moved(edge: Edge, device: str, site: CallSite) -> Edge:
    if edge.device == device:
        return edge
    if edge.node.operator.operator_name == "_constant":  # one sample is enough to send
        return Edge(internal_node("_constant", device, (), site, **edge.node.operator.constants), 0)
    return Edge(internal_node("_move", device, [in_current_branch(edge, site)], site), 0)


def _record(node: Node) -> Node:
    if TRACES.stack:
        TRACES.stack[-1].nodes.append(node)
    return node

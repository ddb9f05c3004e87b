"""Plans one batch of a graph on a lane."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device.lane import Lane
from stoker._graph.call import Call, Deferred
from stoker._graph.graph import Graph
from stoker._graph.node import Edge, Node
from stoker._operators.class_ids import KeepsIds
from stoker._operators.expression.branches import NO_SAMPLES, positions_under
from stoker._operators.tensor.join import copy_scattered

_SEVERAL = (list, tuple)

Keys = Mapping[Node, int] | None
"""The random operators' keys for one batch, instead of the graph's."""
Cuts = Sequence[tuple[int, int]]
"""Where each batch begins and ends, when several are planned as one."""


def evaluate(
    graph: Graph, lane: Lane, positions: np.ndarray, tickets: Mapping[Node, Any], keys: Keys = None, turn: Any = None
) -> list[Batch]:
    """Gives the graph's outputs, contiguous. They hold their values once the lane has finished."""
    return hand_over(graph, lane, run_nodes(graph, lane, positions, tickets, keys, turn))


def run_nodes(
    graph: Graph,
    lane: Lane,
    positions: np.ndarray,
    tickets: Mapping[Node, Any],
    keys: Keys = None,
    turn: Any = None,
    cuts: Cuts = (),
) -> dict[Edge, Any]:
    """Gives a Batch for each edge, or a Deferred where it was fused away."""
    values: dict[Edge, Any] = {}
    keys, has_gpu = graph.keys if keys is None else keys, lane.gpu is not None
    for node, branch, inputs, arguments, outputs, is_fused in graph.wiring:
        if lane.timeline:
            lane.charge_to(node.stands_for or node)
        own = positions if branch is None else positions_under(values[branch])
        if own is None:
            values.update(dict.fromkeys(outputs, NO_SAMPLES))
            continue
        per_sample = {name: values[edge] for name, edge in arguments.items()} if arguments else {}
        on_gpu = has_gpu and node.device != "cpu"
        call = Call(node, lane, on_gpu, own, keys.get(node, 0), tickets.get(node), per_sample, turn, bool(cuts))
        if cuts and any(_is_mixed(values[edge]) for edge in inputs):
            call.refuse_group()
        if cuts and node.operator.mixes_samples:
            batches = _execute_by_batch(call, [values[edge] for edge in inputs], cuts)
        else:
            batches = execute(call, [values[edge] for edge in inputs], is_fused)
        if len(outputs) == len(batches) == 1:
            values[outputs[0]] = batches[0]
        else:
            values.update(zip(outputs, batches, strict=True))
    return values


def _is_mixed(value: Any) -> bool:
    """Operators guess a missing layout, and choose a kernel by the channels, from all of a batch's shapes."""
    if not isinstance(value, Batch | Deferred) or (shapes := value.shapes).shape[1] < 3:
        return False
    if value.layout and "C" not in value.layout:
        return False
    has_colors_last = not value.layout and shapes[:1, -1].tolist() in ([1], [3])
    deciding = shapes[:, value.layout.find("C")] if value.layout or has_colors_last else shapes
    return bool((deciding != deciding[:1]).any())


def _execute_by_batch(call: Call, inputs: list[Any], cuts: Cuts) -> list[Batch]:
    inputs, results = list(map(call.concrete, inputs)), []
    for begin, end in cuts:
        arguments = {name: values.part(begin, end) for name, values in call.per_sample.items()}
        own = replace(call, positions=call.positions[begin:end], per_sample=arguments, is_grouped=False)
        results.append(execute(own, [batch.part(begin, end) for batch in inputs], may_defer=False))
    if len({tuple((part.ndim, part.layout, part.holds_ids) for part in parts) for parts in results}) > 1:
        call.refuse_group()
    return list(map(Batch.joined, zip(*results, strict=True)))


def hand_over(graph: Graph, lane: Lane, values: Mapping[Edge, Any]) -> list[Batch]:
    lane.charge_to(None)
    return [as_output(lane, values[graph.resolve(edge)], edge, edge in graph.unpacked) for edge in graph.outputs]


def as_output(lane: Lane, batch: Batch, edge: Edge, may_lie_apart: bool = False) -> Batch:
    """The caller may write to an output, so it shares memory with no other, and with no operator's constants."""
    may_lie_apart = may_lie_apart or (edge.node.operator.leaves_gaps and not batch.is_uniform)
    if not (lane.owns(batch) and (may_lie_apart or batch.is_contiguous)):
        batch = copy_scattered(lane, batch, batch.gpu is not None)
    lane.disown(batch)
    return batch


def execute(call: Call, inputs: list[Any], may_defer: bool) -> list[Any]:
    try:
        operator = call.node.operator
        keeper = operator if isinstance(operator, KeepsIds) and operator.gives_ids(call, inputs) else None
        result = operator.execute(call, *inputs)
        outputs = list(result) if isinstance(result, _SEVERAL) else [result]
        for index, output in enumerate(outputs):
            if isinstance(output, Deferred) and not (may_defer and index == 0):
                outputs[index] = output = output.materialize(call)
            if output.sources is None and inputs:
                output.sources = inputs[0].sources
            gives_ids = keeper is not None and keeper.fits_ids(inputs, output)
            if output.holds_ids != gives_ids and inputs:
                if isinstance(output, Batch):  # which other nodes may share
                    outputs[index] = output = output.replace()
                output.holds_ids = gives_ids
    except Exception as error:
        raise call.node.site.blame(error)  # noqa: B904 - blame sets the cause
    call.lane.keep(inputs, call.per_sample)
    return outputs

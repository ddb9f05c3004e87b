"""What a pipeline's checkpoint holds, and how it is matched to a graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stoker._engine import checkpoint
from stoker._engine.values import encode
from stoker._feeds.feed import Feed, State
from stoker._graph.graph import Graph
from stoker._graph.node import Edge, Node
from stoker._graph.rewrites import prune
from stoker._operators.python.external_source import ExternalSource
from stoker._operators.python.sources import DataSource
from stoker._operators.readers.reader import Reader
from stoker.errors import InvalidValue

KIND = "pipeline checkpoint"


class Checkpointer:
    """Knows the graph as it was traced, so that neither devices nor rewrites have a say in what matches."""

    def __init__(self, traced: Graph, feed: Feed, seed: int, batch_size: int) -> None:
        graph = Graph(list(traced.nodes), traced.outputs, traced.keys)
        prune(graph)
        self._nodes = [node for node in graph.nodes if not _only_passes_on(node) and not _is_constant(node)]
        self._outputs = graph.outputs
        self._places = {node: place for place, node in enumerate(self._nodes)}
        self._streams = {node: place for place, node in enumerate(traced.keys)}
        self._settings = {"seed": seed, "batch_size": batch_size}
        self._described: list[str] | None = None
        self._tracks = [feed.tracks[node] for node in self._nodes if node.operator.is_stateful]
        for track in self._tracks:
            if isinstance(track, DataSource):
                track.warn_if_placeless()

    def save(self, state: State) -> str:
        states = [track.save(state.cursors[track.node]) for track in self._tracks]
        payload = {**self._settings, "batches": state.batches, "graph": self._description(), "states": states}
        return checkpoint.dumps(KIND, payload)

    def load(self, payload: Mapping[str, Any]) -> dict[Node, Any]:
        """The cursors."""
        if payload["batch_size"] != self._settings["batch_size"]:
            raise InvalidValue(
                f"The checkpoint was made with batch_size={payload['batch_size']}, but this pipeline has "
                f"batch_size={self._settings['batch_size']}. Use the same, or start without the checkpoint."
            )
        if payload["graph"] != self._description():
            raise InvalidValue(
                f"The checkpoint belongs to another graph: {self._difference(payload['graph'])}. "
                "Define the pipeline as it was, or start without the checkpoint."
            )
        cursors = {}
        for track, saved in zip(self._tracks, payload["states"], strict=True):
            try:
                cursors[track.node] = track.load(saved)
            except Exception as error:
                raise track.node.site.blame(error)  # noqa: B904 - blame sets the cause
        return cursors

    def _description(self) -> list[str]:
        """The name and a short digest for each operator, and then for the outputs."""
        if self._described is None:
            rows = [(node.operator.operator_name, self._meaning(node)) for node in self._nodes]
            rows.append(("outputs", self._origins(self._outputs)))
            self._described = [f"{name} {checkpoint.digest(meaning)[:8]}" for name, meaning in rows]
        return self._described

    def _meaning(self, node: Node) -> list[Any]:
        per_sample = dict(zip(node.per_sample, self._origins(list(node.per_sample.values())), strict=True))
        branch = self._origins([node.branch] if node.branch else [])
        return [self._origins(node.inputs), per_sample, branch, _arguments(node), self._streams.get(node)]

    def _origins(self, edges: Sequence[Edge]) -> list[Any]:
        origins: list[Any] = []
        for edge in edges:
            while _only_passes_on(edge.node):
                edge = edge.node.inputs[0]
            origins.append(_arguments(edge.node) if _is_constant(edge.node) else [self._places[edge.node], edge.output])
        return origins

    def _difference(self, saved: list[str]) -> str:
        own = self._description()
        place = next(place for place, (ours, theirs) in enumerate(zip(own, saved, strict=False)) if ours != theirs)
        had, has = saved[place].split()[0], own[place].split()[0]
        if place == len(self._nodes):
            return "it had other outputs" if had == has else f"it had more operators, beginning with {had}"
        node = self._nodes[place]
        if had == has:
            return node.locate("this had other inputs or arguments, or other random operators came before it")
        return node.locate("it did not have this" if place == len(saved) - 1 else f"it had {had} in this place")


def _only_passes_on(node: Node) -> bool:
    """Tracing adds these wherever a batch changes device or enters a branch, so their number follows the devices."""
    return node.operator.operator_name in ("_move", "_select")


def _is_constant(node: Node) -> bool:
    """Sending a constant to the GPU makes another node, so constants count by their value, where they are used."""
    return node.operator.operator_name == "_constant"


def _arguments(node: Node) -> dict[str, Any]:
    """Those that decide values. A reader's state speaks for its own, and paths may move."""
    operator = node.operator
    if isinstance(operator, Reader):
        return {}
    if isinstance(operator, ExternalSource):
        return {"outputs": operator.output_count, "batch": operator.batch}
    arguments = {}
    for name, value in operator.constants.items():
        declared = operator.arguments[name]
        if declared.is_hint or not declared.in_checkpoint or declared.kind is Path or name == "preserve":
            continue
        try:
            if declared.kind is object or value != declared.default:
                arguments[name] = encode(value)
        except TypeError:  # a function, say
            continue
    return arguments

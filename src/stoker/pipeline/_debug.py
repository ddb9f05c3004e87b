"""Debug mode: the pipeline's function runs again for every batch, and its nodes can show their data."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device import driver
from stoker._device.affinity import worker_cores
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._engine.evaluate import evaluate
from stoker._engine.state import KeepsState, StateTrack
from stoker._feeds.external import External
from stoker._feeds.feed import State
from stoker._feeds.indexed import Indexed
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.graph import Graph, reachable
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import Operator
from stoker._graph.rewrites import prune
from stoker._graph.tracing import TRACES, DataNode
from stoker._operators.python.external_source import ExternalSource
from stoker._operators.python.opening import open_sources
from stoker._operators.python.sources import DataSource, FedSource, InputCopier
from stoker.errors import InvalidValue, StokerError
from stoker.pipeline._core import TraceFrame, as_outputs, output_edges, prepare
from stoker.pipeline._outputs import check_outputs, expectations
from stoker.pipeline._pipeline import Pipeline
from stoker.tensors._lists import wrap_batch


class DebugPipeline(Pipeline):
    """Gives the same values as the ordinary pipeline, with nothing prepared ahead."""

    def __init__(self, function: Callable[[], Any], **options: Any) -> None:
        super().__init__(**options)
        core = self._pipeline_core
        core.check_usable()
        if core.options.enable_checkpointing or core.options.saved:
            raise InvalidValue("Checkpoints are not available in debug mode. Leave out one or the other.")
        if core.options.on_error != "raise" or (core.options.max_errors, core.options.memory_limit) != (None, None):
            raise InvalidValue("on_error, max_errors and memory_limit are not available in debug mode. Leave them out.")
        if core.options.timeout is not None:
            raise InvalidValue("timeout is not available in debug mode. Leave it out.")
        self._function = function
        self._batches = self._epoch = 0
        self._ended = False
        self._tracks: dict[tuple[CallSite, int], Any] = {}  # of the stateful operators, by the line that called them
        self._cursors: dict[Any, Any] = {}  # by track
        self._fed: defaultdict[str, deque[tuple[Any, str | None]]] = defaultdict(deque)
        self._devices: dict[bool, tuple[Lane, InputCopier]] = {}

    def define_graph(self) -> Any:
        raise StokerError("A pipeline in debug mode has no fixed graph: it offers only run, feed_input and reset.")

    def build(self) -> None:
        """Has nothing to do."""

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        copy = self._device(False)[1].take(data, False, False, cuda_stream).batch
        self._fed[data_node if isinstance(data_node, str) else data_node.name].append((wrap_batch(copy), layout))

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        self._pipeline_core.check_usable()
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data)
        if self._ended:
            raise StopIteration
        step = _DebugStep(self)
        TRACES.stack.append(step)
        try:
            outputs = step.compute(output_edges(as_outputs(self._function())), is_last=True)
        except StopIteration:
            self._ended = True
            raise
        finally:
            TRACES.stack.pop()
            self._batches += not self._ended
        check_outputs(outputs, expectations(self._pipeline_core.options, len(outputs)))
        return tuple(map(wrap_batch, outputs))

    def reset(self) -> None:
        for source, cursor in self._cursors.items() if self._ended else ():
            if isinstance(source, DataSource):
                self._cursors[source] = source.start_of(self._epoch + 1, cursor)
        self._epoch += self._ended
        self._ended = False

    def _device(self, wants_gpu: bool) -> tuple[Lane, InputCopier]:
        if wants_gpu not in self._devices:
            gpu = driver.find_gpu(self.device_id) if wants_gpu else None
            resources = Resources(self.num_threads, gpu, cores=worker_cores(self.num_threads, gpu, self.set_affinity))
            lane, copier = self._devices[wants_gpu] = Lane(resources), InputCopier(resources)
            for close in (lane.close, copier.close, resources.close):
                self._pipeline_core.on_close(close)
        return self._devices[wants_gpu]


class _KnownOperator(Operator):
    """Stands for batches that already exist."""

    batches = Arg(object, REQUIRED, "One for each output.")

    @property
    def output_count(self) -> int:
        return len(self.batches)

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        return list(self.batches)


_KnownOperator.operator_name = "batch"


class _DebugStep(TraceFrame):
    """One call of the pipeline's function."""

    is_debugging = True

    def __init__(self, pipeline: DebugPipeline) -> None:
        super().__init__(pipeline, [])
        self._tickets: dict[Node, Any] = {}
        self._ready: set[Node] = set()
        self._count: int | None = None

    def data_of(self, edge: Edge) -> Any:
        return wrap_batch(self.compute([edge])[0])

    def edge_for(self, value: Any, site: CallSite) -> Edge | None:
        """A TensorList, or a list with an array for each sample, is a batch here and not a constant."""
        is_list = isinstance(value, list) and len(value) == (self._count or self.pipeline.max_batch_size)
        if not (hasattr(value, "is_dense_tensor") or (is_list and all(hasattr(item, "__dlpack__") for item in value))):
            return None
        batch = self.pipeline._device(False)[1].take(value, False, False, None).batch
        return Edge(Node(_KnownOperator({"batches": [batch]}), "cpu", (), {}, site), 0)

    def compute(self, edges: Sequence[Edge], is_last: bool = False) -> list[Batch]:
        traced = Graph.from_trace(self.nodes, edges, self.pipeline.seed)
        needed = reachable(edge.node for edge in edges)
        graph = Graph([node for node in traced.nodes if is_last or node in needed], edges, traced.keys)
        prune(graph)
        lane, copier = self.pipeline._device(any(node.device != "cpu" for node in graph.nodes))
        self._advance(traced, graph, copier)
        # The user's functions are called once for a batch, however often its data is asked for.
        functions = [node for node in graph.nodes if not node.operator.is_pure]
        graph.outputs = [*edges, *(Edge(node, i) for node in functions for i in range(node.operator.output_count))]
        first = self.pipeline._batches * self.pipeline.max_batch_size
        try:
            outputs = evaluate(graph, lane, np.arange(first, first + self._size), self._tickets)
            lane.finish()
        except BaseException:
            lane.abandon()
            raise
        results = iter(outputs[len(edges) :])
        for node in functions:
            known = _KnownOperator({"batches": [next(results) for _ in range(node.operator.output_count)]})
            vars(known)["is_stateful"] = (
                node.operator.is_stateful
            )  # so that later calls from its line keep their places
            node.operator = known
        return outputs[: len(edges)]

    @property
    def _size(self) -> int:
        return self.pipeline.max_batch_size if self._count is None else self._count

    def _advance(self, traced: Graph, graph: Graph, copier: InputCopier) -> None:
        """Each stateful operator moves on once in a step. Sources go first, since they decide the batch's size."""
        calls: Counter[CallSite] = Counter()
        places = {}
        for node in traced.nodes:
            if node.operator.is_stateful:
                places[node] = (node.site, calls[node.site])
                calls[node.site] += 1
        new = [node for node in graph.nodes if node not in self._ready]
        for node in new:
            if node not in places:
                prepare(node, graph)
        self._pull([node for node in new if isinstance(node.operator, ExternalSource)], places, copier)
        for node in new:
            if node in places and node not in self._tickets:
                tracks, cursors = self.pipeline._tracks, self.pipeline._cursors
                if places[node] not in tracks:
                    prepare(node, graph)
                    is_custom = isinstance(node.operator, KeepsState)
                    tracks[places[node]] = StateTrack(node) if is_custom else Indexed(node, graph.keys[node])
                track = tracks[places[node]]
                node.operator = track.reader if isinstance(track, Indexed) else node.operator
                self._tickets[node], cursors[track] = track.take(cursors.get(track, track.first), self._size)
        self._ready.update(new)

    def _pull(self, nodes: list[Node], places: dict[Node, Any], copier: InputCopier) -> None:
        if not nodes:
            return
        sources = []
        for node in nodes:
            if places[node] not in self.pipeline._tracks:
                self.pipeline._tracks[places[node]] = open_sources([node], self.pipeline.max_batch_size)[0][0]
            source = self.pipeline._tracks[places[node]]
            source.node = node
            sources.append(source)
            if isinstance(source, FedSource) and (waiting := self.pipeline._fed[DataNode(Edge(node, 0)).name]):
                data, layout = waiting.popleft()
                source.feed(copier, data, layout, None)
        feed, cursors = External(sources, copier, self.pipeline.max_batch_size), self.pipeline._cursors
        step = feed.next(State(0, {source.node: cursors.get(source, source.first) for source in sources}))
        assert step is not None
        feed.release()
        cursors.update({source: step.state.cursors[source.node] for source in sources})
        if step.ends_epoch:
            raise StopIteration
        tickets, count, error = step.tickets, len(step.positions), step.error
        if error is None and self._tickets and count != self._size:
            error = InvalidValue(nodes[0].locate(f"the batch has {count} samples, and earlier ones have {self._size}."))
        if error is not None:
            raise error
        self._count = count
        for node, deliveries in tickets.items():
            self._tickets[node] = [delivery._replace(is_private=False) for delivery in deliveries]

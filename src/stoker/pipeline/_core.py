"""A pipeline's state. It is kept apart from `Pipeline`, whose subclasses choose attribute names of their own."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from stoker._data.batch import Batch
from stoker._device import driver
from stoker._device.affinity import worker_cores
from stoker._device.resources import Resources
from stoker._device.threads import notify_of_forks
from stoker._engine.bad_samples import BadSamples
from stoker._engine.executor import CLOSED, INHERITED, Executor
from stoker._engine.iteration import Iteration
from stoker._engine.prefetcher import Prefetcher
from stoker._engine.resume import Checkpointer
from stoker._engine.state import track_states
from stoker._feeds.external import External
from stoker._feeds.feed import State
from stoker._feeds.following import Followed, FullBatches
from stoker._feeds.indexed import Indexed, index_readers
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import suggest
from stoker._graph.rewrites import needed_nodes, optimize
from stoker._graph.tracing import DataNode, as_edge, edge_of
from stoker._operators.python.external_source import ExternalSource
from stoker._operators.python.functions import UserFunction
from stoker._operators.python.opening import open_sources
from stoker._operators.python.pool import WorkerPool
from stoker._operators.python.sources import DataSource, FedSource, InputCopier
from stoker.errors import InvalidType, InvalidValue, StokerError
from stoker.pipeline._options import Options
from stoker.pipeline._outputs import expectations
from stoker.pipeline._scheduling import Schedule
from stoker.pipeline._statistics import MemoryStatistics


class TraceFrame:
    """An entry in the stack of pipelines being defined."""

    def __init__(self, pipeline: Any, nodes: list[Node]) -> None:
        self.pipeline, self.nodes = pipeline, nodes


class Opened(NamedTuple):
    """All that can be done before CUDA is touched, which is when workers are best forked."""

    traced: Graph
    graph: Graph
    sources: list[DataSource]
    workers: WorkerPool | None


class Built(NamedTuple):
    traced: Graph
    executor: Executor
    schedule: Schedule
    readers: list[Indexed]
    sources: list[DataSource]
    copier: InputCopier | None
    set_up: Callable[[], None] | None  # the subclass's `iter_setup`
    checkpointer: Checkpointer | None


class Core:
    has_graph = True  # False where dynamic code makes the outputs

    def __init__(self, options: Options) -> None:
        self.options = options
        self.nodes: list[Node] = []
        self.outputs: list[Edge] | None = None
        self.opened: Opened | None = None
        self.built: Built | None = None
        self.expected: list[tuple[int, str, Any]] = []
        self.memory_statistics = MemoryStatistics()
        self.bad_samples: BadSamples | None = None
        self.closed = False
        self.lock = threading.RLock()
        self.closes_on_exit: list[bool] = []  # for each open `with` block
        self._finalizers: list[weakref.finalize] = []
        self._functions: list[Callable[..., Any]] = []  # which their operators do not keep alive
        self._is_inherited = False
        notify_of_forks(self)

    def __reduce__(self) -> tuple[type[Core], tuple[Options]]:
        """A subclass that defines its graph later can be copied, or sent to a spawned process."""
        if self.nodes or self.outputs is not None:
            raise InvalidType(
                "A pipeline cannot be pickled or copied once its graph is defined. Make it in the process that runs "
                "it, on first use in a DataLoader worker; or send what its serialize() gives."
            )
        return type(self), (self.options.for_another_process(),)

    def after_fork(self) -> None:
        """A pipeline that had started nothing can be built by the child, and with no seed it draws its own."""
        self.lock = threading.RLock()
        self._is_inherited = bool(self.built or any(finalizer.alive for finalizer in self._finalizers))
        if not self._is_inherited:
            self.options = self.options.for_another_process()
            if self.opened:
                traced = self.opened.traced
                traced.keys.update(Graph.from_trace(traced.nodes, traced.outputs, self.options.seed).keys)

    def set_outputs(self, outputs: Sequence[Any]) -> None:
        if self.opened or self.closed:
            raise StokerError("The outputs cannot change once the pipeline is built. Define a new pipeline.")
        self.outputs = output_edges(outputs)

    def trace(self) -> Graph:
        """The graph before any rewrite."""
        if not self.outputs:
            raise StokerError("The pipeline has no outputs. Return them from its function, or call set_outputs.")
        graph = Graph.from_trace(self.nodes, self.outputs, self.options.seed)
        named: dict[str, Node] = {}
        for node in needed_nodes(graph):  # a name may be used again if its first operator is unused
            if node.name is not None and named.setdefault(node.name, node) is not node:
                raise InvalidValue(
                    node.locate(f"the name '{node.name}' is taken by {named[node.name].locate('choose another.')}")
                )
        return graph

    def open(self) -> Opened:
        self.check_usable()
        if self.opened is None:
            options, traced = self.options, self.trace()
            graph = optimize(Graph(list(traced.nodes), traced.outputs, traced.keys))
            self.expected = expectations(options, len(graph.outputs))
            sources, workers = open_sources(
                graph.nodes,
                options.batch_size,
                options.py_num_workers,
                options.py_start_method,
                options.py_callback_pickler,
                options.seed,
            )
            if workers:
                self.on_close(workers.close)
            for source in sources:
                if source.node in self.nodes:
                    source.operator.let_go_of_source()
            users = (node.operator for node in traced.nodes if isinstance(node.operator, UserFunction))
            self._functions += [operator.let_go_of_function() for operator in users]
            self.opened = Opened(traced, graph, sources, workers)
        return self.opened

    def build(self, set_up: Callable[[], None] | None) -> Built:
        options, (traced, graph, sources, _) = self.options, self.open()
        gpu = driver.find_gpu(options.device_id) if any(node.device != "cpu" for node in graph.nodes) else None
        for node in graph.nodes:
            prepare(node, graph)
            if options.enable_memory_stats:
                self.memory_statistics.watch(node)
        readers = index_readers(graph.nodes, graph.keys)
        # Reading, copying and computing overlap only if each has a batch of its own.
        lanes = options.depth + (2 if gpu else 1) if options.exec_pipelined and options.exec_async else 1
        cores = worker_cores(options.num_threads, gpu, options.set_affinity)
        resources = Resources(options.num_threads, gpu, memory_limit=options.memory_limit, cores=cores)
        self.bad_samples = BadSamples(graph, options.on_error, options.max_errors)
        executor = Executor(graph, resources, lanes, bad_samples=self.bad_samples, timeout=options.timeout)
        # The executor's threads keep it alive, and a source may refer to its own pipeline.
        executor.timing.sources = list(map(weakref.proxy, sources))
        copier = InputCopier(resources, options.timeout, executor.check_open) if sources or set_up else None
        stop = self.on_close(_stop, executor, copier)
        try:
            size = options.batch_size
            counts = External(sources, copier, size, set_up) if copier else FullBatches(size)
            feed = Followed(counts, [*readers, *track_states(graph.nodes)], size)
            has_checkpoints = options.enable_checkpointing or options.saved
            checkpointer, state = (
                Checkpointer(traced, feed, options.seed, size) if has_checkpoints else None,
                feed.first,
            )
            if checkpointer and options.saved:
                state = state.moved(checkpointer.load(options.saved), options.saved["batches"])
        except BaseException:
            stop()
            raise
        if gpu:
            options.device_id = gpu.number
        schedule = Schedule(Prefetcher(executor, feed, state), options.depth, bool(copier or executor.turn_takers))
        self.built = built = Built(traced, executor, schedule, readers, sources, copier, set_up, checkpointer)
        if self.closed:  # by another thread, while the data was being listed
            self._release()
            raise StokerError(CLOSED)
        return built

    def outputs_of(self, iteration: Iteration) -> Sequence[Batch]:
        return iteration.result()

    def checkpoint_at(self, state: State) -> bytes:
        if not self.options.enable_checkpointing:
            raise StokerError("Checkpointing is off. Pass enable_checkpointing=True to the pipeline.")
        self.check_usable()
        assert self.built and self.built.checkpointer
        with self.built.executor.caller:  # saving may ask a sampler, as another thread's `run` does
            return self.built.checkpointer.save(state).encode()

    def fed_source(self, target: DataNode | str) -> FedSource | None:
        """None for an input that no output needs."""
        opened = self.open()
        node = find_input([*opened.graph.nodes, *opened.traced.nodes], target)
        return next((s for s in opened.sources if s.node is node and isinstance(s, FedSource)), None)

    def on_close(self, function: Callable[..., None], *arguments: Any) -> weakref.finalize:
        """Also when the pipeline is collected, and at exit."""
        self._finalizers.append(weakref.finalize(self, function, *arguments))
        return self._finalizers[-1]

    def check_usable(self) -> None:
        if self.closed or self._is_inherited:
            raise StokerError(CLOSED if self.closed else INHERITED)
        if self.options.batch_size is None:
            message = "'batch_size' is required. Pass it to the constructor or to pipeline_def."
            raise InvalidType(CallSite.here("Pipeline").locate(message))

    def leave_block(self) -> None:
        """DALI programs build a pipeline in a `with` block and run it after, so one that has not run stays usable."""
        if self.built and self.built.executor.started:
            self.close()
        elif self.opened and not self.opened.sources:
            self._release()

    def close(self) -> None:
        self.closed = True
        self._release()

    def _release(self) -> None:
        for finalizer in self._finalizers:
            finalizer()
        self.built = self.opened = None


def output_edges(outputs: Sequence[Any]) -> list[Edge]:
    site = CallSite.here("Pipeline.set_outputs")
    for index, output in enumerate(outputs):
        if isinstance(output, list | tuple) and any(isinstance(item, DataNode) for item in output):
            raise InvalidType(site.locate(f"output {index} is a list of nodes. Unpack it with *."))
    try:
        return [as_edge(output, site) for output in outputs]
    except (TypeError, ValueError) as error:
        raise site.blame(error) from None


def as_outputs(returned: Any) -> Sequence[Any]:
    """The outputs in what a graph's function returned."""
    return returned if isinstance(returned, tuple | list) else () if returned is None else [returned]


def prepare(node: Node, graph: Graph) -> None:
    try:
        node.operator.prepare(graph.keys.get(node, 0))
    except Exception as error:
        raise node.site.blame(error)  # noqa: B904 - blame sets the cause


def find_input(nodes: Sequence[Node], target: DataNode | str) -> Node:
    inputs = [node for node in nodes if isinstance(node.operator, ExternalSource)]
    if isinstance(target, DataNode):
        found = next((node for node in inputs if node is edge_of(target).node), None)
    else:
        found = next((node for node in inputs if target in (node.name, DataNode(Edge(node, 0)).name)), None)
    if found is None:
        names = [node.name for node in inputs if node.name]
        remedy = suggest(str(target), names) or " Pass the name, or the node, of one of its external sources."
        raise InvalidValue(f"The pipeline has no input {target!r}.{remedy}")
    if isinstance(found.operator, ExternalSource) and not found.operator.is_fed:
        raise InvalidValue(found.locate("it has a 'source', so it cannot be fed too. Leave out one or the other."))
    return found


def _stop(executor: Executor, copier: InputCopier | None) -> None:
    executor.close()
    if copier:
        copier.close()

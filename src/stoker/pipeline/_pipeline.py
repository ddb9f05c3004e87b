"""The `Pipeline` class."""

from __future__ import annotations

import secrets
import threading
import weakref
from types import TracebackType
from typing import Any

from stoker import _settings
from stoker._device import driver
from stoker._device.resources import Resources
from stoker._engine.executor import Executor
from stoker._graph.arguments import Arg
from stoker._graph.graph import Graph
from stoker._graph.node import CallSite, Edge, Node
from stoker._graph.operator import suggest
from stoker._graph.rewrites import optimize
from stoker._graph.tracing import TRACES, DataNode, as_edge
from stoker._operators.readers.reader import Reader
from stoker.errors import InvalidType, InvalidValue, StokerError
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._lists import wrap_batch


class Pipeline:
    """A graph of operators, and the threads and memory that run it ahead of the caller.

    Args:
        batch_size: Samples in a batch.
        num_threads: CPU worker threads. By default DALI_NUM_THREADS, or else one for each usable core.
        device_id: The GPU for "gpu" and "mixed" operators. By default, the current one.
        seed: Fixes every random choice. By default, or if negative, a new one is drawn.
        prefetch_queue_depth: Batches to prepare ahead. One more than this is in flight, or two more on a GPU.
        exec_pipelined, exec_async: If either is False, only one batch is in flight.

    `bytes_per_sample`, `max_streams`, `default_cuda_stream_priority`, `exec_dynamic`, `experimental_exec_dynamic`,
    `stream_policy` and `concurrency` tune DALI's executors, and have no effect.
    """

    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | dict[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
    ) -> None:
        if set_affinity:
            raise NotImplementedError("set_affinity=True is not supported yet. Pin the process with taskset instead.")
        depths = prefetch_queue_depth.values() if isinstance(prefetch_queue_depth, dict) else [prefetch_queue_depth]
        self._max_batch_size = _whole("batch_size", batch_size, 1)
        self._num_threads = (
            _settings.default_num_threads() if num_threads in (None, -1) else _whole("num_threads", num_threads, 1)
        )
        self._device_id = None if device_id is None or _whole("device_id", device_id) < 0 else int(device_id)
        self._seed = secrets.randbits(63) if seed is None or _whole("seed", seed) < 0 else int(seed)
        self._prefetch_queue_depth = prefetch_queue_depth
        self._depth = max(_whole("prefetch_queue_depth", depth, 1) for depth in depths)
        self._exec_pipelined, self._exec_async = exec_pipelined, exec_async
        self._nodes: list[Node] = []
        self._outputs: list[Edge] | None = None
        self._executor: Executor | None = None
        self._finalizer: weakref.finalize | None = None
        self._closes_on_exit: list[bool] = []
        self._closed = False
        self._lock = threading.RLock()

    @property
    def max_batch_size(self) -> int:
        return self._max_batch_size

    @property
    def batch_size(self) -> int:
        return self._max_batch_size

    @property
    def num_threads(self) -> int:
        return self._num_threads

    @property
    def device_id(self) -> int | None:
        return self._device_id

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def prefetch_queue_depth(self) -> int | dict[str, int]:
        return self._prefetch_queue_depth

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return False

    @property
    def _batches_consumed(self) -> int:
        return self._executor.scheduled - len(self._executor.in_flight) if self._executor else 0

    # Defining

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline being defined on this thread."""
        return TRACES.stack[-1] if TRACES.stack else None

    def __enter__(self) -> Pipeline:
        """A block on a new pipeline defines it. A block on one that has its outputs closes it at the end."""
        self._closes_on_exit.append(self._outputs is not None)
        self._defined_in_block = False
        TRACES.stack.append(self)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        TRACES.stack.pop()
        if self._closes_on_exit.pop() and not self._defined_in_block:
            self.close()

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Says what `run` gives. A constant becomes a batch of copies of itself."""
        if self._executor or self._closed:
            raise StokerError("The outputs cannot change once the pipeline is built. Define a new pipeline.")
        site = CallSite.here("Pipeline.set_outputs")
        for index, output in enumerate(output_data_nodes):
            if isinstance(output, list | tuple) and any(isinstance(item, DataNode) for item in output):
                raise InvalidType(site.locate(f"output {index} is a list of nodes. Unpack it with *."))
        try:
            self._outputs = [as_edge(output, site) for output in output_data_nodes]
        except (TypeError, ValueError) as error:
            raise site.blame(error) from None
        self._defined_in_block = True

    # Running

    def build(self) -> None:
        """Checks the graph, lists the data sets and starts the threads. `run` does this if it has not been done."""
        with self._lock:
            self._built()

    def run(self) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The next batch of each output, complete and the caller's to keep.

        If a batch fails, this raises, and the next call gives the batch after it.
        """
        with self._lock:
            return tuple(map(wrap_batch, self._built().next()))

    def reset(self) -> None:
        """Starts a source that has ended on its next epoch. Readers never end, so they are not affected."""

    def close(self) -> None:
        """Stops the threads and frees the memory. Batches that the caller holds stay valid."""
        self._closed = True
        if self._finalizer:
            self._finalizer()
        self._executor = None

    def _built(self) -> Executor:
        if self._closed:
            raise StokerError("This pipeline is closed. Define a new one.")
        if self._executor is None:
            graph = self._graph()
            gpu = driver.find_gpu(self._device_id) if any(node.device != "cpu" for node in graph.nodes) else None
            for node in graph.nodes:
                try:
                    node.operator.prepare(graph.keys.get(node, 0))
                except Exception as error:
                    raise node.site.blame(error)  # noqa: B904 - blame sets the cause
            # Reading, copying and computing overlap only if each has a batch of its own.
            lanes = self._depth + (2 if gpu else 1) if self._exec_pipelined and self._exec_async else 1
            self._executor = Executor(graph, Resources(self._num_threads, gpu), self._max_batch_size, lanes)
            self._finalizer = weakref.finalize(self, self._executor.close)
        return self._executor

    def _graph(self) -> Graph:
        if not self._outputs:
            raise StokerError("The pipeline has no outputs. Return them from its function, or call set_outputs.")
        graph = Graph.from_trace(self._nodes, self._outputs, self._seed)
        named: dict[str, Node] = {}
        for node in graph.nodes:
            if node.name is not None and named.setdefault(node.name, node) is not node:
                raise InvalidValue(
                    node.locate(f"the name '{node.name}' is taken by {named[node.name].locate('choose another.')}")
                )
        return optimize(graph)

    # Asking

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader called `name`; or, with no name, of every reader."""
        with self._lock:
            nodes = self._built().graph.nodes
        readers = {
            node.name or f"{node.operator.operator_name}_{place}": _meta(node, node.operator)
            for place, node in enumerate(nodes)
            if isinstance(node.operator, Reader)
        }
        if name is None:
            return readers
        if name not in readers:
            remedy = suggest(name, readers) or f" Pass name={name!r} to the reader, and use its outputs."
            raise InvalidValue(f"The pipeline has no reader named {name!r}.{remedy}")
        return readers[name]

    def epoch_size(self, name: str | None = None) -> int | dict[str, int]:
        """The samples in the data set of the reader called `name`, with padding; or, with no name, of every reader."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {reader: meta["epoch_size_padded"] for reader, meta in self.reader_meta().items()}

    def stats(self) -> dict[str, Any]:
        """What has happened so far: see docs/pipelines.md."""
        with self._lock:
            executor = self._built()
        resources = executor.resources
        return {
            "device": resources.gpu.name if resources.gpu else "CPU",
            "batches": self._batches_consumed,
            "operators": [node.site.spelling for node in executor.graph.nodes],
            "fused": [[node.site.spelling for node in chain] for chain in executor.graph.fused_chains()],
            "counters": dict(resources.counters),
            "memory": {place: pool.reserved_bytes for place, pool in resources.pools.items()},
        }


def _meta(node: Node, reader: Reader) -> dict[str, Any]:
    try:
        return reader.meta()
    except Exception as error:  # a lazy reader lists its data set only now
        raise node.site.blame(error)  # noqa: B904 - blame sets the cause


def _whole(name: str, value: Any, minimum: int | None = None) -> int:
    try:
        return Arg(int, None, "", minimum=minimum, name=name).convert(value)
    except (TypeError, ValueError) as error:
        raise CallSite.here("Pipeline").blame(error) from None

"""The `Pipeline` class."""

from __future__ import annotations

import dataclasses
import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from stoker._engine import stages
from stoker._engine.checkpoint import write_atomically
from stoker._engine.iteration import Iteration
from stoker._graph.rewrites import optimize
from stoker._graph.tracing import TRACES, DataNode, edge_of
from stoker.errors import InvalidType, InvalidValue, SampleFailure, StokerError
from stoker.pipeline import _serialization, _statistics
from stoker.pipeline._core import Built, Core, TraceFrame, as_outputs
from stoker.pipeline._dot import to_dot
from stoker.pipeline._options import Options
from stoker.pipeline._outputs import check_outputs, declared
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._lists import wrap_batch

FileName = str | os.PathLike[str]


def _option(name: str, doc: str, kind: type[property] = property) -> Any:
    return kind(lambda self: getattr(self._pipeline_core.options, name), doc=doc)


class _Addition(property):
    """A property that DALI lacks, so a subclass written for DALI may keep a value of its own under the name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, pipeline: Any, owner: type | None = None) -> Any:
        if pipeline is not None and self._name in vars(pipeline):
            return vars(pipeline)[self._name]
        return super().__get__(pipeline, owner)

    def __set__(self, pipeline: Any, value: Any) -> None:
        if type(pipeline).__module__.startswith("stoker."):
            raise AttributeError(f"A pipeline's '{self._name}' cannot be set. Give its settings to the constructor.")
        vars(pipeline)[self._name] = value


def _fixed(value: Any, doc: str) -> Any:
    return property(lambda self: value, doc=doc)


class Pipeline:
    """A graph of operators, and the threads and memory that run it ahead of the caller.

    Args:
        batch_size: Samples in a batch.
        num_threads: CPU worker threads. By default DALI_NUM_THREADS, or else one for each usable core.
        device_id: The GPU for "gpu" and "mixed" operators. By default, the current one.
        seed: Fixes every random choice. By default, or if negative, a new one is drawn.
        prefetch_queue_depth: Batches to prepare ahead; of a dict's "cpu_size" and "gpu_size", the larger. If no code of
            the user's takes part, one more than this is in flight, or two more on a GPU.
        exec_pipelined, exec_async: If either is False, batches are computed one at a time.
        set_affinity: Pins the workers, to cores near the GPU if NVML can tell which. DALI_AFFINITY_MASK overrides it.
        enable_memory_stats: Gathers `executor_statistics`.
        enable_checkpointing: Allows `checkpoint`.
        checkpoint: What `checkpoint` gave. The pipeline goes on from there, with that pipeline's seed.
        py_num_workers: Workers for the parallel external sources. With 0, those run on the caller's thread.
        py_start_method: "fork", "spawn", "forkserver" or "thread".
        py_callback_pickler: For "spawn" and "forkserver", a module to use instead of cloudpickle; or a tuple of it, the
            options for its `dumps` and those for its `loads`.
        output_dtype, output_ndim, output_layout: What every output is checked to have, or a list with an entry for
            each. None allows anything.
        memory_limit: The most host and device memory that batches may take together: bytes, or a size such as "2G".
            Fewer batches are prepared ahead to stay within it.
        on_error: What becomes of a sample that cannot be read or decoded. "raise" fails its batch; "skip" drops it from
            every output; "replace" puts a good sample in its place in every output. `errors` lists them.
        max_errors: Raises `TooManyErrors` once more samples than this are bad: a count, or a share of the data set.
        timeout: Raises `StallError` when a source or a batch has been awaited for this many seconds. Asking again loses
            nothing. External sources are then called on a thread of the pipeline's, and not on the caller's.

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
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: str | bytes | None = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: Any = None,
        output_dtype: Any = None,
        output_ndim: int | Sequence[int | None] | None = None,
        output_layout: str | Sequence[str | None] | None = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: Any = None,
        concurrency: Any = None,
        memory_limit: int | str | None = None,
        on_error: str = "raise",
        max_errors: int | float | None = None,
        timeout: float | None = None,
    ) -> None:
        exec_dynamic = experimental_exec_dynamic if exec_dynamic is None else exec_dynamic
        given = locals()
        options = Options(**{field.name: given[field.name] for field in dataclasses.fields(Options) if field.init})
        self._pipeline_core = Core(options.checked())
        # DALI's subclasses read these.
        self._max_batch_size, self._num_threads = options.batch_size, options.num_threads
        self._device_id, self._seed = options.device_id, options.seed
        self._exec_async, self._exec_pipelined = options.exec_async, options.exec_pipelined
        self._py_num_workers, self._py_start_method = options.py_num_workers, options.py_start_method
        self._prefetch_queue_depth = options.prefetch_queue_depth
        self._cpu_queue_size, self._gpu_queue_size = options.queue_sizes
        self._enable_checkpointing = options.enable_checkpointing

    # Settings

    max_batch_size: int = _option("batch_size", "Samples in a batch. An external source may give fewer.")
    batch_size: int = _option("batch_size", "The same as `max_batch_size`.")
    num_threads: int = _option("num_threads", "CPU worker threads.")
    device_id: int | None = _option("device_id", "The GPU that was asked for or, once built, is in use; or None.")
    seed: int = _option("seed", "The seed that was given, drawn, or restored from a checkpoint.")
    prefetch_queue_depth: int | dict[str, int] = _option("prefetch_queue_depth", "As it was given.")
    exec_pipelined: bool = _option("exec_pipelined", "As it was given.")
    exec_async: bool = _option("exec_async", "As it was given.")
    enable_memory_stats: bool = _option("enable_memory_stats", "Whether `executor_statistics` are gathered.")
    py_num_workers: int = _option("py_num_workers", "Workers for the parallel external sources.")
    py_start_method: str = _option("py_start_method", "How those workers are started.")
    stream_policy: Any = _option("stream_policy", "As it was given or serialized. It has no effect.")
    concurrency: Any = _option("concurrency", "As it was given or serialized. It has no effect.")
    set_affinity: bool = _option("set_affinity", "Whether the workers are pinned to cores.")
    memory_limit: int | None = _option("memory_limit", "In bytes, or None.", _Addition)
    on_error: str = _option("on_error", "What becomes of a bad sample.", _Addition)
    max_errors: int | float | None = _option("max_errors", "As it was given.", _Addition)
    timeout: float | None = _option("timeout", "In seconds, or None.", _Addition)
    max_streams: int = _fixed(-1, "Always -1.")
    default_cuda_stream_priority: int = _fixed(0, "Always 0.")

    @_Addition
    def errors(self) -> list[SampleFailure]:
        """The bad samples in the batches taken so far, with their sources and causes. A file is listed once."""
        bad_samples = self._pipeline_core.bad_samples
        return list(bad_samples.errors.values()) if bad_samples else []

    @property
    def cpu_queue_size(self) -> int:
        """`prefetch_queue_depth`, or its "cpu_size"."""
        return self._pipeline_core.options.queue_sizes[0]

    @property
    def gpu_queue_size(self) -> int:
        """`prefetch_queue_depth`, or its "gpu_size"."""
        return self._pipeline_core.options.queue_sizes[1]

    @property
    def exec_separated(self) -> bool:
        """Whether `prefetch_queue_depth` is a dict."""
        return isinstance(self.prefetch_queue_depth, dict)

    @property
    def exec_dynamic(self) -> bool:
        """As it was given, or as DALI would choose. It has no effect."""
        given = self._pipeline_core.options.exec_dynamic
        return bool(self.exec_async and self.exec_pipelined and not self.exec_separated) if given is None else given

    @property
    def is_restored_from_checkpoint(self) -> bool:
        """Whether it was given a `checkpoint`."""
        return self._pipeline_core.options.saved is not None

    @property
    def _built(self) -> bool:
        """DALI's programs ask this before they call `build`."""
        return self._pipeline_core.built is not None

    def _repr_svg_(self) -> str | None:
        """A notebook shows the operators that will run. That builds nothing."""
        from stoker._display.notebook import graph_svg

        return graph_svg(optimize(self._pipeline_core.trace())) if self._pipeline_core.outputs else None

    # Defining

    def define_graph(self) -> Any:
        """A subclass may call operators here, and return the outputs."""
        raise NotImplementedError("Override define_graph, or define the pipeline with pipeline_def or set_outputs.")

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` here, or raise StopIteration. It is called before each batch starts."""

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline being defined on this thread."""
        return getattr(TRACES.stack[-1], "pipeline", None) if TRACES.stack else None

    @staticmethod
    def push_current(pipeline: Pipeline | None) -> Pipeline | None:
        """Makes the operators called from now on join `pipeline`. Gives the one that they joined before."""
        previous = Pipeline.current()
        TRACES.stack.append(TraceFrame(pipeline, [] if pipeline is None else pipeline._pipeline_core.nodes))
        return previous

    @staticmethod
    def pop_current() -> None:
        """Undoes `push_current`."""
        if not TRACES.stack:
            raise StokerError("pop_current has nothing to undo. Call it once for each push_current.")
        TRACES.stack.pop()

    def __enter__(self) -> Self:
        """Operators called in the block join the pipeline. A block that runs one defined before it closes it."""
        core = self._pipeline_core
        core.closes_on_exit.append(core.outputs is not None or _overrides(self, "define_graph"))
        Pipeline.push_current(self)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        Pipeline.pop_current()
        if self._pipeline_core.closes_on_exit.pop() and self._pipeline_core.opened:
            self._pipeline_core.leave_block()

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Says what `run` gives. A constant becomes a batch of copies of itself."""
        core = self._pipeline_core
        core.set_outputs(output_data_nodes)
        core.closes_on_exit = [False] * len(core.closes_on_exit)

    def add_sink(self, edge: DataNode) -> None:
        """Runs the operator that gives `edge`, even if no output needs it."""
        if not isinstance(edge, DataNode):
            raise InvalidType(f"add_sink takes the output of an operator, not {edge!r:.60}.")
        if self._pipeline_core.opened:
            raise StokerError("Sinks cannot be added once the pipeline is built. Define a new pipeline.")
        node = edge_of(edge).node
        node.operator.preserve = True
        self._pipeline_core.nodes.append(node)

    # Running

    def start_py_workers(self) -> None:
        """Starts the workers of the parallel sources, without touching CUDA. `build` does this if it is not done."""
        with self._pipeline_core.lock:
            _traced_core(self).open()

    def build(self) -> None:
        """Checks the graph, lists the data sets and starts the threads. `run` does this if it has not been done."""
        built(self)

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The next batch of each output: the caller's to keep, and complete, so ready on any `cuda_stream`.

        If a batch fails, this raises, and the next call gives the batch after it. At the end of an external source it
        raises StopIteration, until `reset`. Keyword arguments are fed to the external sources of those names.
        """
        schedule = (self._pipeline_core.built or built(self)).schedule
        if pipeline_inputs and schedule.depth > 1:
            raise InvalidValue(
                "Inputs can be passed to run only with prefetch_queue_depth=1. Otherwise use feed_input."
            )
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data)
        return schedule.prefetcher.take(schedule.peek, partial(tensor_lists, self._pipeline_core))

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queues a batch for the external source of that name or node. `use_copy_kernel` has no effect."""
        copier, source = built(self).copier, self._pipeline_core.fed_source(data_node)
        if copier and source:
            source.feed(copier, data, layout, cuda_stream)

    def input_feed_count(self, input_name: DataNode | str) -> int:
        """How many batches to feed before the first run, for the pipeline to work ahead in full."""
        depth = built(self).schedule.depth
        self._pipeline_core.fed_source(input_name)
        return depth

    def schedule_run(self) -> None:
        """Starts a batch for `share_outputs` or `outputs`; at an epoch's start, `prefetch_queue_depth` of them."""
        built(self).schedule.request()

    def share_outputs(self, cuda_stream: Any = None) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The oldest scheduled batch, as from `run`. Raises StopIteration if there is none."""
        return built(self).schedule.take_requested(partial(tensor_lists, self._pipeline_core))

    def release_outputs(self) -> None:
        """Has no effect: an output's memory is reused when the last reference to it is gone."""

    def outputs(self, cuda_stream: Any = None) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The same as `share_outputs`."""
        return self.share_outputs(cuda_stream)

    def empty(self) -> bool:
        """Whether every scheduled batch has been taken."""
        return self._pipeline_core.built is None or not self._pipeline_core.built.schedule.requested

    def reset(self) -> None:
        """Starts the next epoch, if an external source has ended. Readers never end, so they are not affected."""
        if self._pipeline_core.built:
            self._pipeline_core.built.schedule.reset()

    def close(self) -> None:
        """Stops the threads and workers, and frees the memory. Batches that the caller holds stay valid."""
        self._pipeline_core.close()

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect: `run`, `schedule_run` and the iterators can be mixed."""

    def _check_api_type_scope(self, type: Any) -> AbstractContextManager[None]:
        """Subclasses of DALI's iterators call this."""
        return nullcontext()

    def _prefetch(self) -> None:
        built(self).schedule.request(max(self._pipeline_core.options.queue_sizes))

    def _shutdown(self) -> None:
        """DALI's programs call this for want of `close`."""
        self._pipeline_core.close()

    # Reporting

    @property
    def num_outputs(self) -> int:
        """How many batches `run` gives."""
        return len(defined_core(self).outputs or ())

    def output_dtype(self) -> list[Any]:
        """The type declared for each output, or None."""
        return declared(self._pipeline_core.options, "dtype", len(defined_core(self).outputs or ()))

    def output_ndim(self) -> list[int | None]:
        """The dimensions declared for each output, or None."""
        return declared(self._pipeline_core.options, "ndim", len(defined_core(self).outputs or ()))

    def output_stream(self) -> int | None:
        """Outputs are complete when they are returned, so this is the default stream, 0; or None with no GPU."""
        return 0 if built(self).executor.resources.gpu else None

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader called `name`; or, with no name, of every reader."""
        readers, nodes = built(self).readers, built(self).executor.graph.nodes
        if name is not None:
            return _statistics.named_reader(readers, nodes, name).meta()
        return {name: reader.meta() for name, reader in _statistics.readers_by_name(readers, nodes).items()}

    def epoch_size(self, name: str | None = None) -> int | dict[str, int]:
        """The samples in the data set of the reader called `name`, with padding; or, with no name, of every reader."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {reader: meta["epoch_size_padded"] for reader, meta in self.reader_meta().items()}

    def executor_statistics(self) -> dict[str, dict[str, list[int]]]:
        """With `enable_memory_stats`, the bytes of each operator's largest batch and ("max_") sample, by output."""
        built(self)
        return self._pipeline_core.memory_statistics.report()

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes of each block of memory shared with the workers, in all and for each sample."""
        opened = self._pipeline_core.opened
        return _statistics.shared_memory_statistics(opened.sources if opened else ())

    def stats(self) -> dict[str, Any]:
        """What has happened so far: see docs/inspecting.md."""
        executor = built(self).executor
        resources, counters = executor.resources, dict(executor.resources.counters)
        return {
            "device": resources.gpu.name if resources.gpu else "CPU",
            "batches": (self._pipeline_core.options.saved or {}).get("batches", 0) + executor.completed,
            "operators": [node.site.spelling for node in executor.graph.nodes],
            "fused": [[node.site.spelling for node in chain] for chain in executor.graph.fused_chains()],
            "counters": counters,
            "memory": {place: pool.reserved_bytes for place, pool in resources.pools.items()},
            **stages.report(executor.timing, executor.graph, counters, resources.gpu is not None),
        }

    # Saving

    def checkpoint(self, filename: FileName | None = None) -> bytes:
        """The state after the last batch that the caller took, as JSON. `filename` gets a copy, atomically."""
        return _written(self._pipeline_core.checkpoint_at(built(self).schedule.prefetcher.state), filename)

    def serialize(self, define_graph: Callable[[], Any] | None = None, filename: FileName | None = None) -> bytes:
        """The definition and any given seed, as JSON for `deserialize`. It needs neither a GPU nor the data."""
        if define_graph is not None and self._pipeline_core.outputs is not None:
            raise InvalidValue("The pipeline already has its outputs. Leave define_graph out.")
        return _written(_serialization.serialize(defined_core(self, define_graph)), filename)

    @classmethod
    def deserialize(
        cls, serialized_pipeline: str | bytes | None = None, filename: FileName | None = None, **kwargs: Any
    ) -> Self:
        """A built pipeline from what `serialize` gave, or wrote. `kwargs` are `Pipeline`'s, and replace saved ones."""
        if (serialized_pipeline is None) == (filename is None):
            raise InvalidValue("deserialize takes either serialized_pipeline or filename. Give exactly one of them.")
        pipeline = cls(**kwargs)
        pipeline.deserialize_and_build(Path(filename).read_bytes() if filename else serialized_pipeline or b"")
        return pipeline

    def deserialize_and_build(self, serialized_pipeline: str | bytes) -> None:
        """Gives this new pipeline a serialized definition, and the saved arguments that it was not given itself."""
        core, own = self._pipeline_core, self._pipeline_core.options
        if core.outputs is not None:
            raise StokerError("This pipeline is already defined. Use Pipeline.deserialize.")
        saved, core.nodes, core.outputs = _serialization.load(serialized_pipeline)
        missing = [name for name in saved if name in own.unset or getattr(own, name) is None]
        changes: dict[str, Any] = dict.fromkeys(own.unset) | {name: saved[name] for name in missing}
        core.options = dataclasses.replace(own, **changes).checked()
        self.build()

    def save_graph_to_dot_file(
        self, filename: FileName, *, show_tensors: bool = False, show_ids: bool | None = None, use_colors: bool = False
    ) -> None:
        """Writes the operators that will run, for Graphviz. `show_ids` has no effect."""
        write_atomically(filename, to_dot(optimize(defined_core(self).trace()), show_tensors, use_colors))


# These are functions, so that no name in a subclass can replace them.


def core_of(pipeline: Pipeline) -> Core:
    return pipeline._pipeline_core


def defined_core(pipeline: Pipeline, define_graph: Callable[[], Any] | None = None) -> Core:
    """For code that works on the graph."""
    if not pipeline._pipeline_core.has_graph:
        raise InvalidType("This needs a graph, and a StepPipeline has none. Use run or an iterator, or pipeline_def.")
    return _traced_core(pipeline, define_graph)


def _traced_core(pipeline: Pipeline, define_graph: Callable[[], Any] | None = None) -> Core:
    core = pipeline._pipeline_core
    with core.lock:
        if core.outputs is None and (define_graph or _overrides(pipeline, "define_graph")):
            traced_before = len(core.nodes)
            TRACES.stack.append(TraceFrame(pipeline, core.nodes))
            try:
                if outputs := as_outputs((define_graph or pipeline.define_graph)()):
                    core.set_outputs(outputs)
            except BaseException:
                del core.nodes[traced_before:]
                raise
            finally:
                TRACES.stack.pop()
    return core


def built(pipeline: Pipeline) -> Built:
    core = pipeline._pipeline_core
    with core.lock:
        core.check_usable()
        if core.built:
            return core.built
        weak: Any = weakref.proxy(pipeline)
        return _traced_core(pipeline).build((lambda: weak.iter_setup()) if _overrides(pipeline, "iter_setup") else None)


def tensor_lists(core: Core, iteration: Iteration) -> tuple[TensorListCPU | TensorListGPU, ...]:
    """A batch's outputs, as `run` gives them; or its error, raised."""
    outputs = core.outputs_of(iteration)
    if core.expected:
        check_outputs(outputs, core.expected)
    return tuple(map(wrap_batch, outputs))


def _overrides(pipeline: Pipeline, method: str) -> bool:
    return getattr(getattr(pipeline, method), "__func__", None) is not getattr(Pipeline, method)


def _written(text: bytes, filename: FileName | None) -> bytes:
    if filename is not None:
        write_atomically(filename, text)
    return text

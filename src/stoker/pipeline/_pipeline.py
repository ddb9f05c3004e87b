"""The `Pipeline` class."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType
from typing import Any, Self

from stoker._data.batch import Batch
from stoker._engine.executor import Executor
from stoker._graph.tracing import TRACES, DataNode
from stoker.errors import InvalidType, InvalidValue, StokerError
from stoker.pipeline._building import built_runner, defined_core, overrides
from stoker.pipeline._core import Core, Frame
from stoker.pipeline._options import Options
from stoker.pipeline._outputs import check_outputs
from stoker.pipeline._reports import Reports
from stoker.pipeline._saving import Saving
from stoker.tensors import TensorListCPU, TensorListGPU
from stoker.tensors._lists import wrap_batch


class Pipeline(Reports, Saving):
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

    # Defining

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline being defined on this thread."""
        return getattr(TRACES.stack[-1], "pipeline", None) if TRACES.stack else None

    @staticmethod
    def push_current(pipeline: Pipeline | None) -> Pipeline | None:
        """Makes the operators called from now on join `pipeline`. Gives the one that they joined before."""
        previous = Pipeline.current()
        TRACES.stack.append(Frame(pipeline, [] if pipeline is None else pipeline._pipeline_core.nodes))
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
        core.closes_on_exit.append(core.outputs is not None or overrides(self, "define_graph"))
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
        edge._edge.node.operator.preserve = True
        self._pipeline_core.nodes.append(edge._edge.node)

    # Running

    def start_py_workers(self) -> None:
        """Starts the workers of the parallel sources, without touching CUDA. `build` does this if it is not done."""
        with self._pipeline_core.lock:
            defined_core(self).open()

    def build(self) -> None:
        """Checks the graph, lists the data sets and starts the threads. `run` does this if it has not been done."""
        built_runner(self)

    def run(self, cuda_stream: Any = None, /, **pipeline_inputs: Any) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The next batch of each output: the caller's to keep, and complete, so ready on any `cuda_stream`.

        If a batch fails, this raises, and the next call gives the batch after it. At the end of an external source it
        raises StopIteration, until `reset`. Keyword arguments are fed to the external sources of those names.
        """
        runner = self._pipeline_core.runner or built_runner(self)
        if pipeline_inputs and runner.depth > 1:
            raise InvalidValue(
                "Inputs can be passed to run only with prefetch_queue_depth=1. Otherwise use feed_input."
            )
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data)
        return runner.take(lambda outputs: _wrapped(self, outputs), tops_up=True)

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: Any = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queues a batch for the external source of that name or node. `use_copy_kernel` has no effect."""
        intake, source = built_runner(self).intake, self._pipeline_core.fed_source(data_node)
        if intake and source:
            source.feed(intake, data, layout, cuda_stream)

    def input_feed_count(self, input_name: DataNode | str) -> int:
        """How many batches to feed before the first run, for the pipeline to work ahead in full."""
        depth = built_runner(self).depth
        self._pipeline_core.fed_source(input_name)
        return depth

    def schedule_run(self) -> None:
        """Starts a batch for `share_outputs` or `outputs`; at an epoch's start, `prefetch_queue_depth` of them."""
        built_runner(self).schedule()

    def share_outputs(self, cuda_stream: Any = None) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The oldest scheduled batch, as from `run`. Raises StopIteration if there is none."""
        return built_runner(self).take(lambda outputs: _wrapped(self, outputs))

    def release_outputs(self) -> None:
        """Has no effect: an output's memory is reused when the last reference to it is gone."""

    def outputs(self, cuda_stream: Any = None) -> tuple[TensorListCPU | TensorListGPU, ...]:
        """The same as `share_outputs`."""
        return self.share_outputs(cuda_stream)

    def empty(self) -> bool:
        """Whether every scheduled batch has been taken."""
        return self._pipeline_core.runner is None or not self._pipeline_core.runner.requested

    def reset(self) -> None:
        """Starts the next epoch, if an external source has ended. Readers never end, so they are not affected."""
        if self._pipeline_core.runner:
            self._pipeline_core.runner.reset()

    def close(self) -> None:
        """Stops the threads and workers, and frees the memory. Batches that the caller holds stay valid."""
        self._pipeline_core.close()

    def enable_api_check(self, enable: bool) -> None:
        """Has no effect: `run`, `schedule_run` and the iterators can be mixed."""

    def _check_api_type_scope(self, type: Any) -> AbstractContextManager[None]:
        """Subclasses of DALI's iterators call this."""
        return nullcontext()

    def _prefetch(self) -> None:
        built_runner(self).schedule(max(self._pipeline_core.options.queue_sizes))

    def _shutdown(self) -> None:
        """DALI's programs call this for want of `close`."""
        self._pipeline_core.close()

    def _work_ahead(self) -> None:
        """Keeps the queue full while the caller is busy with a batch."""
        built_runner(self).top_up()

    def _built_executor(self) -> Executor:
        return built_runner(self).executor


def _wrapped(pipeline: Pipeline, outputs: list[Batch]) -> tuple[TensorListCPU | TensorListGPU, ...]:
    if pipeline._pipeline_core.expected:
        check_outputs(outputs, pipeline._pipeline_core.expected)
    return tuple(map(wrap_batch, outputs))

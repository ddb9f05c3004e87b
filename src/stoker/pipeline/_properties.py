"""The read-only side of `Pipeline`."""

from collections.abc import Sequence
from typing import Any

from stoker._graph.rewrites import optimize
from stoker.errors import SampleFailure
from stoker.pipeline._building import Definable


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


class Properties(Definable):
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
        return self._pipeline_core.runner is not None

    @property
    def _batches_consumed(self) -> int:
        runner = self._pipeline_core.runner
        return runner.executor.scheduled - len(runner.executor.in_flight) if runner else 0

    @property
    def _skipped_places(self) -> Sequence[int]:
        runner = self._pipeline_core.runner
        return runner.executor.skipped_places if runner else ()

    def _repr_svg_(self) -> str | None:
        """A notebook shows the operators that will run. That builds nothing."""
        from stoker._display.notebook import graph_svg

        return graph_svg(optimize(self._pipeline_core.trace())) if self._pipeline_core.outputs else None

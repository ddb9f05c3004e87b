"""The methods of `Pipeline` that describe its outputs, its readers and its work so far."""

from typing import Any

from stoker._engine import stages
from stoker.pipeline import _statistics
from stoker.pipeline._building import built_runner, defined_core
from stoker.pipeline._outputs import declared
from stoker.pipeline._properties import Properties


class Reports(Properties):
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
        return 0 if built_runner(self).executor.resources.gpu else None

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader called `name`; or, with no name, of every reader."""
        return _statistics.reader_meta(built_runner(self).executor.graph.nodes, name)

    def epoch_size(self, name: str | None = None) -> int | dict[str, int]:
        """The samples in the data set of the reader called `name`, with padding; or, with no name, of every reader."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {reader: meta["epoch_size_padded"] for reader, meta in self.reader_meta().items()}

    def executor_statistics(self) -> dict[str, dict[str, list[int]]]:
        """With `enable_memory_stats`, the bytes of each operator's largest batch and ("max_") sample, by output."""
        built_runner(self)
        return self._pipeline_core.memory_statistics.report()

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes of each block of memory shared with the workers, in all and for each sample."""
        opened = self._pipeline_core.opened
        return _statistics.shared_memory_statistics(opened.sources if opened else ())

    def stats(self) -> dict[str, Any]:
        """What has happened so far: see docs/inspecting.md."""
        executor = built_runner(self).executor
        resources, counters = executor.resources, dict(executor.resources.counters)
        return {
            "device": resources.gpu.name if resources.gpu else "CPU",
            "batches": self._batches_consumed,
            "operators": [node.site.spelling for node in executor.graph.nodes],
            "fused": [[node.site.spelling for node in chain] for chain in executor.graph.fused_chains()],
            "counters": counters,
            "memory": {place: pool.reserved_bytes for place, pool in resources.pools.items()},
            **stages.report(executor.timing, executor.graph, counters, resources.gpu is not None),
        }

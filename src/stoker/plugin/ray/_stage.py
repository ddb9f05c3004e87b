"""The callable that `map_batches` runs."""

import logging
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stoker import fn
from stoker._data.batch import Batch
from stoker._graph.operator import suggest
from stoker._graph.tracing import edge_of
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline import Pipeline
from stoker.pipeline._outputs import check_outputs, expectations
from stoker.pipeline._pipeline import built, core_of
from stoker.plugin._outputs import checked_names, named
from stoker.plugin._recipe import Recipe
from stoker.plugin.ray._columns import as_column, as_samples, checksum, missing_rows

_ROWS = "stoker.plugin.ray.rows"  # goes through the pipeline with the samples, and so tells which of them came out
_UNDECLARED = dict.fromkeys(("output_dtype", "output_ndim", "output_layout"))


class PipelineStage:
    """Takes a dict of columns of any length, and gives a dict of columns. Nothing is in flight between calls.

    It can be pickled. Each copy builds a pipeline of its own when it is first called.

    Args:
        pipeline: A `Pipeline`, or a serialized one. Its inputs are named external sources with no `source`.
        outputs: A column name for each of its outputs.
        inputs: The column for an external source, by the source's name. By default, the column of that name.
        keep: The columns to pass on beside the outputs. By default, those that feed no input.
    """

    def __init__(
        self,
        pipeline: Pipeline | bytes,
        outputs: Sequence[str],
        *,
        inputs: Mapping[str, str] | None = None,
        keep: Sequence[str] | None = None,
    ) -> None:
        self._recipe = Recipe(pipeline)
        self._outputs = list(named(checked_names(outputs, "outputs"), self._recipe.outputs, "outputs"))
        for name in inputs or ():
            self._recipe.check_input(name)
        self._inputs = {name: name for name in self._recipe.inputs} | dict(inputs or {})
        if not self._inputs:
            raise InvalidValue('The pipeline has no input for a column. Add fn.external_source(name="column").')
        self._keep = None if keep is None else checked_names(keep, "keep")
        if clashes := sorted({*self._outputs} & {*(self._keep or ())}):
            raise InvalidValue(f"{clashes} would be both kept and replaced. Give the output another name.")
        self._pipeline: Pipeline | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_pipeline": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Rows that `on_error` skips or replaces are so in every column. With no row left, there is no column."""
        if not isinstance(batch, Mapping):
            raise InvalidType(f'A dict of columns is needed, not a {type(batch).__name__}. Use batch_format="numpy".')
        if not batch:
            return {}
        keep = [name for name in batch if name not in self._inputs.values()] if self._keep is None else self._keep
        columns = _columns(batch, [*self._inputs.values(), *keep])
        fed = {name: columns[column] for name, column in self._inputs.items()}
        rows = self._complete_rows(columns)
        with self._lock:
            try:
                results = [outputs for outputs in self._run(fed, rows) if len(outputs[-1])]
            except BaseException:
                self.close()  # or the rest of this block would come out in the next call
                raise
        if not results:
            return {}
        *outputs, rows = map(as_column, zip(*results, strict=True))
        return {name: columns[name][rows] for name in keep} | named(self._outputs, outputs)

    def close(self) -> None:
        """Frees the pipeline's threads and memory. A later call builds it again."""
        if self._pipeline is not None:
            self._pipeline.close()
            self._pipeline = None

    def _complete_rows(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        is_null = {column: missing_rows(columns[column]) for column in self._inputs.values()}
        for column, rows in is_null.items():
            if rows.any() and self._recipe.options["on_error"] == "raise":
                raise InvalidValue(
                    f'The column {column!r} is null in row {rows.argmax()} of a block. Filter, or use on_error="skip".'
                )
            if rows.any():
                logging.getLogger("stoker").warning("stoker left out %d row(s) where %r is null.", rows.sum(), column)
        return np.flatnonzero(~np.any(list(is_null.values()), axis=0))

    def _run(self, fed: dict[str, np.ndarray], rows: np.ndarray) -> Iterator[list[Batch]]:
        pipeline = self._pipeline = self._pipeline or self._built()
        core, size, schedule = core_of(pipeline), pipeline.max_batch_size, built(pipeline).schedule
        if self._recipe.options["seed"] is not None and built(pipeline).executor.graph.keys:
            # Draws follow from the feed's count of batches. From 0, every worker would repeat the others' draws.
            schedule.seek(schedule.prefetcher.state._replace(batches=checksum(fed.values())))
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            for name, column in fed.items():
                pipeline.feed_input(name, as_samples(column[part]))
            pipeline.feed_input(_ROWS, part)
            schedule.request(1)
            is_last = start + size >= len(rows)
            while schedule.requested >= (1 if is_last else schedule.depth):
                outputs = schedule.take_requested(lambda iteration: list(iteration.result()))
                if len(outputs[-1]):
                    check_outputs(outputs, core.expected)
                yield outputs

    def _built(self) -> Pipeline:
        threads = self._recipe.options["num_threads"] or _assigned_cores()
        pipeline = self._recipe.make(num_threads=threads)
        core = core_of(pipeline)
        expected = expectations(core.options, len(self._outputs))
        vars(core.options).update(_UNDECLARED)  # they do not count the output that is added here
        with pipeline:
            core.outputs = [*(core.outputs or ()), edge_of(fn.external_source(name=_ROWS))]
        pipeline.build()
        core.expected = expected
        return pipeline


def map_pipeline(
    dataset: Any,
    pipeline: Pipeline | bytes,
    outputs: Sequence[str],
    *,
    inputs: Mapping[str, str] | None = None,
    keep: Sequence[str] | None = None,
    **map_arguments: Any,
) -> Any:
    """`dataset.map_batches` with a `PipelineStage` in a pool of actors, each of which builds its pipeline once.

    `map_arguments` are those of `map_batches`, such as `batch_size`, `compute`, `num_cpus` and `num_gpus`.
    """
    stage = PipelineStage(pipeline, outputs, inputs=inputs, keep=keep)
    return dataset.map_batches(_StokerPipeline, fn_constructor_args=(stage,), **map_arguments)


class _StokerPipeline:
    """Ray uses actors only for a class, and shows its name in progress reports."""

    def __init__(self, stage: PipelineStage) -> None:
        self._stage = stage

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, np.ndarray]:
        return self._stage(batch)


def _columns(batch: Mapping[str, Any], names: Sequence[str]) -> dict[str, np.ndarray]:
    columns = {}
    for name in names:
        if name not in batch:
            remedy = suggest(name, list(batch)) or f" It has {list(batch)}: check inputs= and keep=."
            raise InvalidValue(f"The data has no column {name!r}.{remedy}")
        values = batch[name]
        columns[name] = values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))
    if len(set(map(len, columns.values()))) > 1:
        lengths = {name: len(column) for name, column in columns.items()}
        raise InvalidValue(f"The columns must be equally long, but have {lengths} rows.")
    return columns


def _assigned_cores() -> int | None:
    """The cores that Ray gave this task or actor. None outside one."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized() or (context := ray.get_runtime_context()).worker.mode != ray.WORKER_MODE:
        return None
    return max(1, int(context.get_assigned_resources().get("CPU", 1)))

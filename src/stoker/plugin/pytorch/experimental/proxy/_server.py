"""Feeds the inputs that references carry to the pipeline, and replaces the references with its outputs."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any, Self

from stoker._operators.python.external_source import ExternalSource
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import built, core_of
from stoker.plugin.pytorch._tensors import as_dense, as_list
from stoker.plugin.pytorch.experimental.proxy._nested import replaced
from stoker.plugin.pytorch.experimental.proxy._references import (
    DALIOutputBatchRef,
    DALIOutputSampleRef,
    DALIPipelineRunRef,
    Proxy,
    collate,
    is_one_output,
)


@dataclass
class _Promise:
    """A submitted output, and the form that it is wanted in: a tensor, a list, a tuple or one sample."""

    batch: DALIOutputBatchRef
    form: type | None


class DALIServer:
    """Runs a pipeline on the samples that a Dataset passes to `proxy`.

    Args:
        pipeline: Its inputs are named external sources with no `source`. Its batch size is the largest allowed.
        deterministic: Has no effect: batches always run in the DataLoader's order.
    """

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        if not isinstance(pipeline, Pipeline):
            raise InvalidType(f"DALIServer takes a pipeline, not {pipeline!r:.60}. Call a pipeline_def function.")
        if (on_error := core_of(pipeline).options.on_error) in ("skip", "replace"):
            raise InvalidValue(
                f"With on_error={on_error!r}, the pipeline's samples would not match the Dataset's labels. "
                'Pass on_error="blank" to the decoder instead.'
            )
        pipeline.start_py_workers()
        nodes = core_of(pipeline).open().traced.nodes
        names = [node.name for node in nodes if isinstance(node.operator, ExternalSource) and node.operator.is_fed]
        if not names or not all(names):
            raise InvalidValue('DALIServer needs a pipeline whose inputs are each fn.external_source(name="...").')
        self._pipeline, self._proxy = pipeline, Proxy(list(map(str, names)), pipeline.num_outputs)
        self._running: deque[DALIPipelineRunRef] = deque()
        self._lock = threading.RLock()

    @property
    def proxy(self) -> Proxy:
        """The callable for a Dataset. It can be pickled, and takes an input by position if there is only one."""
        return self._proxy

    def produce_data(self, obj: Any) -> Any:
        """`obj` with tensors in place of this server's references, at any depth. A ragged output becomes a list."""
        return collect_runs(self, submit_runs(self, obj))

    def start_thread(self) -> None:
        """Builds the pipeline, which starts its threads. The first batch does this if it has not been done."""
        self._pipeline.build()

    def stop_thread(self) -> None:
        """Waits for the batches that are on their way. The server can be used again."""
        with self._lock:
            while self._running:
                self._finish_oldest()

    def __enter__(self) -> Self:
        self.start_thread()
        return self

    def __exit__(self, exc_type: object, exc_value: object, tb: object) -> None:
        self.stop_thread()

    def _start(self, run: DALIPipelineRunRef) -> None:
        if run.is_submitted:
            return
        self.start_thread()
        core, fed = core_of(self._pipeline), []
        run.is_submitted = True
        try:
            for name, samples in run.inputs.items():
                self._pipeline.feed_input(name, samples)
                fed.append(core.fed_source(name))
        except Exception as error:
            for source in filter(None, fed):  # or the inputs would be out of step from here on
                source.take_back()
            run.outcome = error
            return
        built(self._pipeline).schedule.request(1)
        self._running.append(run)

    def _finish_oldest(self) -> None:
        try:
            outcome: Any = self._pipeline.outputs()
        except Exception as error:
            outcome = error
        self._running.popleft().outcome = outcome

    def _kept(self, promise: _Promise) -> Any:
        run, name = promise.batch.pipe_run_ref, f"output {promise.batch.output_idx}"
        while run.outcome is None:
            self._finish_oldest()
        if isinstance(run.outcome, StopIteration):
            raise InvalidValue("An external source of the pipeline ended before the DataLoader did.")
        if isinstance(run.outcome, Exception):
            raise run.outcome
        batch = run.outcome[promise.batch.output_idx]
        if promise.form is None and len(set(batch.shape())) == 1:
            return as_dense(batch, None, name)
        samples = as_list(batch, None, name)
        return samples[0] if promise.form is DALIOutputSampleRef else (promise.form or list)(samples)


def submit_runs(server: DALIServer, obj: Any) -> Any:
    """Starts the runs that `obj` refers to, and gives what `collect_runs` takes."""

    def submit(value: Any) -> Any:
        if isinstance(value, DALIOutputBatchRef):
            promise = _Promise(value, None)
        elif isinstance(value, DALIOutputSampleRef):
            promise = _Promise(collate([value]), DALIOutputSampleRef)
        elif type(value) in (list, tuple) and is_one_output(value):  # a collate_fn left them apart
            promise = _Promise(collate(value), type(value))
        else:
            return value
        if promise.batch.pipe_run_ref.token != server._proxy.token:
            return value
        server._start(promise.batch.pipe_run_ref)
        return promise

    with server._lock:
        return replaced(obj, submit)


def collect_runs(server: DALIServer, submitted: Any) -> Any:
    with server._lock:
        return replaced(submitted, lambda value: server._kept(value) if isinstance(value, _Promise) else value)


def queue_depth(server: DALIServer) -> int:
    return max(core_of(server._pipeline).options.queue_sizes)

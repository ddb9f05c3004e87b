"""Dynamic code behind a pipeline's interface, for the iterators and programs that expect one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from stoker._data.batch import Batch as Samples
from stoker._engine import checkpoint, resume
from stoker._engine.iteration import Iteration
from stoker._feeds.feed import State
from stoker._graph import constants
from stoker._graph.operator import suggest
from stoker.dynamic import _calls
from stoker.dynamic._base import Data, computed, copied, is_batched, value_of
from stoker.dynamic._batch import Batch, as_batch
from stoker.dynamic._context import EvalContext
from stoker.dynamic._generators import RNG, as_default
from stoker.dynamic._readers import DynamicReader
from stoker.errors import InvalidType, InvalidValue, StokerError
from stoker.external_source import external_source
from stoker.pipeline._core import Core, as_outputs
from stoker.pipeline._definition import make_decorator
from stoker.pipeline._options import Options
from stoker.pipeline._pipeline import Pipeline, built
from stoker.tensors._lists import wrap_batch

StepFunction = Callable[[int], Any]

NEED_A_GRAPH = {
    "on_error": "raise",
    **dict.fromkeys(["max_errors", "memory_limit", "output_dtype", "output_ndim", "output_layout"]),
}
"""Options of `Pipeline`, each with the value that asks for nothing."""


class StepSource:
    """An external source of a `StepPipeline`, which takes the arguments of `fn.external_source`.

    The pipeline asks it for one batch before each step. In the step, calling it gives that batch.
    """

    def __init__(self, source: Any, num_outputs: int | None = None, **arguments: Any) -> None:
        self._nodes = as_outputs(external_source(source, num_outputs, **arguments))
        self._is_lone = num_outputs is None
        self._batches: list[Batch] = []

    def __call__(self) -> Any:
        if not self._batches:
            raise StokerError("This source has no batch. Keep it in a variable that a StepPipeline's step uses.")
        return self._batches[0] if self._is_lone else list(self._batches)


class StepPipeline(Pipeline):
    """A `Pipeline` whose batches come from dynamic code. `run`, `reset`, checkpoints and the iterators work as usual.

    Its definition runs once, makes the readers, sources and generators, and returns the step: a function that takes
    the number of samples and returns the outputs. Those objects must be in variables that the step uses, or in
    attributes of the pipeline. Both functions draw from the pipeline's `seed`.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._pipeline_core: StepCore = StepCore(self._pipeline_core.options)
        if type(self).define_graph is not StepPipeline.define_graph:
            raise InvalidType(f"{type(self).__name__} is a StepPipeline. Write define_step in place of define_graph.")

    def define_step(self) -> StepFunction:
        """A subclass's definition."""
        raise NotImplementedError("Override define_step, or define the pipeline with as_pipeline or define.")

    def define(self, definition: Callable[[], StepFunction]) -> None:
        """Runs the definition now. It can be used as a decorator."""
        self.set_outputs(*self._pipeline_core.define(definition, self))

    def define_graph(self) -> Any:
        """The only graph is that of the sources."""
        return self._pipeline_core.define(self.define_step, self)

    def __next__(self) -> tuple[Batch, ...]:
        """Like `run`, but it gives the batches of dynamic mode."""
        return tuple(map(as_batch, self.run()))

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader called `name`; or, with no name, of every reader."""
        built(self)
        parts = self._pipeline_core.parts.items()
        readers = {part.name or variable: part for variable, part in parts if isinstance(part, DynamicReader)}
        if name is None:
            return {name: reader.get_metadata() for name, reader in readers.items()}
        if name not in readers:
            raise InvalidValue(f"The step has no reader {name!r}, only {list(readers)}.{suggest(name, readers)}")
        return readers[name].get_metadata()


def as_pipeline(fn: Callable[..., StepFunction] | None = None, **pipeline_kwargs: Any) -> Any:
    """Like `pipeline_def`, for a function that returns a step. Calling it gives a `StepPipeline`."""

    def make(definition: Callable[[], StepFunction], **options: Any) -> StepPipeline:
        pipeline = StepPipeline(**options)
        pipeline.define(definition)
        return pipeline

    decorate = make_decorator({"enable_conditionals": False, **pipeline_kwargs}, make)
    return decorate if fn is None else decorate(fn)


def as_constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    layout: str | None = None,
    device: str | None = None,
    *,
    batch_size: int | None = None,
) -> Any:
    """What `types.Constant` is in a pipeline: without `dtype`, 64-bit arrays become 32 bits wide.

    A number alone stays a number, and a tensor or a batch stays itself.
    """
    if isinstance(value, Data):
        return value
    if constants.is_plain_number(value, dtype) and shape is layout is device is None:
        return constants.ScalarConstant(value, dtype)
    others = {"shape": shape, "layout": layout, "device": device, "batch_size": batch_size}
    return _calls.apply("_constant", "ndd.as_constant", **constants.constant_arguments(value, dtype), **others)


def rng_for(seed: int | None) -> RNG | None:
    """The `rng` that stands for an operator's `seed`. None and -1 leave the draws to the default generator."""
    return None if seed is None or seed < 0 else RNG(seed)


class StepCore(Core):
    """The engine prefetches the sources. The step runs on the caller's thread, when its batch is taken."""

    has_graph = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        for name, unused in NEED_A_GRAPH.items():
            if getattr(options, name) != unused:
                raise InvalidValue(f"A StepPipeline has no {name}. Leave it out, or use pipeline_def.")
        self.parts: dict[str, Any] = {}
        self._before_last_step: dict[int, dict[str, str]] = {}  # by batch: an iterator is a step ahead of its caller

    def define(self, definition: Callable[[], StepFunction], pipeline: Pipeline) -> list[Any]:
        """Gives the outputs of the sources' graph."""
        rng = RNG(self.options.seed)
        with as_default(rng), pipeline:
            self._step = definition()
        if not callable(self._step):
            raise InvalidType(f"The definition returned {self._step!r:.60}. Return the step, which is a function.")
        found = {f"self.{name}": value for name, value in vars(pipeline).items()} | _variables_of(self._step)
        found = {name: each.keywords.get("rng") if isinstance(each, partial) else each for name, each in found.items()}
        self._sources = list({each: None for each in found.values() if isinstance(each, StepSource)})
        self.parts = {"": rng} | {name: each for name, each in found.items() if isinstance(each, DynamicReader | RNG)}
        if self.options.saved:
            self._restore(self.options.saved.get("step", {}))
        self._context: EvalContext | None = None
        return [node for source in self._sources for node in source._nodes] or [0]

    def outputs_of(self, iteration: Iteration) -> Sequence[Samples]:
        fed = iter(iteration.result())
        if self.options.enable_checkpointing:
            self._before_last_step = {iteration.start.batches: self._states()}
        # Not before now, since the sources' workers must be forked before CUDA is touched.
        self._context = self._context or EvalContext(
            num_threads=self.options.num_threads, device_id=self.options.device_id
        )
        size = len(iteration.step.positions)
        with self._context, as_default(self.parts[""]):
            for source in self._sources:
                source._batches = [as_batch(wrap_batch(next(fed))) for _ in source._nodes]
            outputs = [_as_batch(output, size) for output in as_outputs(self._step(size))]
        return _apart(outputs)

    def checkpoint_at(self, state: State) -> bytes:
        payload = checkpoint.loads(super().checkpoint_at(state), resume.KIND)
        payload["step"] = self._before_last_step.get(state.batches) or self._states()
        return checkpoint.dumps(resume.KIND, payload).encode()

    def _states(self) -> dict[str, str]:
        return {name: part.get_state() for name, part in self.parts.items()}

    def _restore(self, states: dict[str, str]) -> None:
        if states.keys() != self.parts.keys():
            raise InvalidValue("The checkpoint belongs to a graph, or to another step. Start without it.")
        for name, part in self.parts.items():
            part.set_state(states[name])


def _variables_of(function: Any) -> dict[str, Any]:
    """Those from outside it. `inspect.getclosurevars` fails on one that a branch did not assign."""
    code = function.__code__
    found = {name: function.__globals__[name] for name in code.co_names if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _as_batch(output: Any, size: int) -> Any:
    if not isinstance(output, Data):
        return as_constant(output, device="cpu", batch_size=size)
    return output if is_batched(output) else Batch.broadcast(output, size)


def _apart(outputs: list[Batch]) -> list[Samples]:
    """The caller may write to an output, so each is one block that it shares with no other."""
    batches: list[Samples] = []
    taken: set[object] = set()
    for output in outputs:
        memories = value_of(output).memories
        is_own = computed(output).is_contiguous and taken.isdisjoint(memories) and not value_of(output).exposed
        batches.append(computed(output if is_own else copied(output)))
        taken.update(memories)
    return batches

"""Running one operator on the caller's samples, through each of the APIs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from stoker import dynamic, fn
from stoker._graph.operator import Operator
from stoker._graph.tracing import trace
from stoker.custom._samples import WrongDtype, WrongShape
from stoker.dynamic._stateful import with_state
from stoker.pipeline import Pipeline
from stoker.testing._probes import Probe, probed
from stoker.testing._report import ValidationError

_SEED = 20


class Result(NamedTuple):
    """One output, over all the batches of a run."""

    samples: list[np.ndarray]
    layout: str


@dataclass
class Case:
    declaration: type[Operator]
    inputs: Sequence[list[np.ndarray]]
    layouts: Sequence[str]
    arguments: Mapping[str, Any]
    per_sample: Mapping[str, list[np.ndarray]]
    count: int

    def probe(self, probe: Probe, device: str, **options: Any) -> list[Result]:
        stand_in, spelling = probed(self.declaration, probe), f"fn.{self.declaration.operator_name}"
        return self.pipeline(lambda *nodes, **given: trace(stand_in, nodes, given, spelling), device, **options)

    def pipeline(
        self, apply: Callable[..., Any], device: str, rounds: int = 1, singly: bool = False, threads: int = 3
    ) -> list[Result]:
        """Goes over the samples `rounds` times, as one batch or `singly`. Only one batch is in flight."""
        size = 1 if singly else self.count

        def source(samples: list[np.ndarray], layout: str = "") -> Any:
            batches = [samples[first : first + size] for first in range(0, self.count, size)] * rounds
            return fn.external_source(batches, layout=layout or None)

        with _diagnosing(), closing(Pipeline(size, threads, seed=_SEED, prefetch_queue_depth=1)) as pipe, pipe:
            nodes = map(source, self.inputs, self.layouts)
            varying = {name: source(samples) for name, samples in self.per_sample.items()}
            outputs = apply(*nodes, device=device, **self.arguments, **varying)
            pipe.set_outputs(*(outputs if isinstance(outputs, list) else [outputs]))
            batches = [list(map(_result, pipe.run())) for _ in range(rounds * self.count // size)]
        return [
            Result([s for part in parts for s in part.samples], parts[0].layout) for parts in zip(*batches, strict=True)
        ]

    def dynamic(self, function: Callable[..., Any], device: str) -> list[Result]:
        if hasattr(function, "clone"):  # the caller's state must neither count nor change
            function = with_state(function, self.declaration, self.declaration.initial_state)  # type: ignore[arg-type, attr-defined]
        keywords = {name: value for name, value in self.arguments.items() if name != "seed"}
        if self.declaration.is_random:
            keywords["rng"] = dynamic.random.RNG(_SEED)
        with _diagnosing():
            batches = [
                dynamic.batch(samples, layout=layout or None)
                for samples, layout in zip(self.inputs, self.layouts, strict=True)
            ]
            keywords |= {name: dynamic.batch(samples) for name, samples in self.per_sample.items()}
            outputs = function(*batches, device=device, batch_size=self.count, **keywords)
            return [
                Result([np.array(sample) for sample in output.cpu().tensors], output.layout or "")
                for output in (outputs if isinstance(outputs, tuple) else [outputs])
            ]


def _result(output: Any) -> Result:
    return Result([np.array(sample) for sample in output.as_cpu()], output.layout())


@contextmanager
def _diagnosing() -> Iterator[None]:
    """Finds the fault behind whatever the operator raised."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, ValidationError):
                raise ValidationError(*cause.args) from None
            if isinstance(cause, WrongShape | WrongDtype):
                raise ValidationError("shape" if isinstance(cause, WrongShape) else "dtype", str(error)) from error
            cause = cause.__cause__
        text = str(error)
        if "read-only" in text:
            raise ValidationError("inputs", text) from error
        raise ValidationError("shape" if "could not broadcast input array" in text else "error", text) from error

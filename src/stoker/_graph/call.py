"""What an operator is given to work on one batch."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources, uniform_shapes
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.lane import Lane
from stoker._graph.node import Node
from stoker._text import printable
from stoker.errors import SampleError, SampleFailure

_FAILURES_SHOWN = 5
_REMEDY = 'Mend or remove the file, or pass on_error="replace" or "skip" to the pipeline to carry on past such files.'
_REMEDY_IN_DYNAMIC_MODE = 'Mend or remove the file, or catch the error. Decoders of files also take on_error="blank".'


class Deferred:
    """A batch that is described but not yet computed, so that the next operator can add to the same pass."""

    shapes: np.ndarray
    dtype: DALIDataType
    layout: str
    sources: Sources | None
    holds_ids = False

    def materialize(self, call: Call) -> Batch:
        raise NotImplementedError


class KnownNumbers(Batch):
    """One number for each sample, on the host and already written, so that reading them waits for no queued work."""

    __slots__ = ("numbers",)

    def __init__(self, numbers: np.ndarray, dtype: DALIDataType) -> None:
        addresses = np.empty(len(numbers), np.int64)
        _native.space_evenly(addresses, _native.address_of(numbers), numbers.itemsize)
        super().__init__(addresses, uniform_shapes(numbers.shape), dtype, "", None, (numbers,))
        self.numbers = numbers


@dataclass(slots=True)
class Call:
    node: Node
    lane: Lane
    on_gpu: bool
    positions: np.ndarray  # each sample's place in the source stream: the counter for random draws
    key: int
    ticket: Any
    per_sample: Mapping[str, Batch]
    turn: AbstractContextManager[None] | None = None  # an operator that `takes_turns` calls the user's code inside it
    is_grouped: bool = False  # the samples are those of several batches

    def refuse_group(self) -> None:
        """Call it before a choice that looks at all the samples, and that some batches might make differently."""
        if self.is_grouped:
            raise ValueError("these batches must be computed one by one.")

    @property
    def batch_size(self) -> int:
        return len(self.positions)

    @property
    def keys(self) -> np.ndarray:
        """`key` as an array of one; or, in a stack of random operators, each sample's key."""
        own = self.per_sample.get("seed")
        return own.numbers if isinstance(own, KnownNumbers) else np.array([self.key], np.int64)

    def allocate(self, shapes: np.ndarray, dtype: DALIDataType, layout: str = "") -> Batch:
        return self.lane.allocate(shapes, dtype, layout, "device" if self.on_gpu else "host")

    def table(self, array: np.ndarray) -> int:
        return self.lane.table(array, self.on_gpu)

    def concrete(self, value: Batch | Deferred) -> Batch:
        if not isinstance(value, Deferred):
            return value
        batch = value.materialize(self)
        return batch.replace(holds_ids=True) if value.holds_ids else batch

    def readable(self, batch: Batch) -> Batch:
        """Completes the work that fills a host batch, so that Python can look at its values."""
        self.lane.flush()
        return batch

    def scalars(self, name: str) -> np.ndarray:
        """An argument's value for each sample: shape (N,)."""
        if name not in self.per_sample:
            values = np.empty(len(self.positions), self._argument_type(name))
            values.fill(getattr(self.node.operator, name))
            return values
        batch = self.per_sample[name]
        if isinstance(batch, KnownNumbers):
            return self._converted(name, batch.numbers.copy(), batch)
        return self.vectors(name, 1)[:, 0]

    def vectors(self, name: str, length: int | None = None) -> np.ndarray:
        """An argument's values for each sample: shape (N, length). A lone value is repeated to fill `length`."""
        if name in self.per_sample:
            values = self._per_sample_values(name)
        else:
            constant = np.array(getattr(self.node.operator, name), self._argument_type(name), ndmin=2)
            values = constant.repeat(self.batch_size, axis=0)
        if length is None or values.shape[1] == length:
            return values
        if values.shape[1] == 1:
            return values.repeat(length, axis=1)
        raise ValueError(
            f"'{name}' must have {length} value{'s' * (length != 1)} for each sample, not {values.shape[1]}."
        )

    def fail(self, verb: str, causes: Mapping[int, str], sources: Sources | None) -> SampleError:
        """The error for samples that are bad in themselves."""
        failures = [SampleFailure(i, sources(i) if sources else "", causes[i]) for i in sorted(causes)]
        lines = [
            f"cannot {verb} {describe_sample(f.sample, f.source)}: {printable(f.cause.rstrip('.'))}."
            for f in failures[:_FAILURES_SHOWN]
        ]
        if len(failures) > _FAILURES_SHOWN:
            lines.append(f"{len(failures) - _FAILURES_SHOWN} more samples of this batch failed too.")
        lines.append(_REMEDY_IN_DYNAMIC_MODE if self.node.site.spelling.startswith("ndd") else _REMEDY)
        return SampleError(self.node.locate("\n".join(lines)), failures, self.positions[sorted(causes)].tolist())

    def check_later(self, verb: str, find_causes: Callable[[], Mapping[int, str]], sources: Sources | None) -> None:
        """Asks `find_causes` which samples failed, once the steps queued so far have run."""

        def check() -> None:
            if causes := find_causes():
                raise self.fail(verb, causes, sources)

        self.lane.check_later(check)

    def _argument_type(self, name: str) -> Any:
        return np.float32 if self.node.operator.arguments[name].kind is float else np.int64

    def _per_sample_values(self, name: str) -> np.ndarray:
        batch = self.per_sample[name]
        if isinstance(batch, KnownNumbers):
            return self.scalars(name)[:, None]
        if not self.readable(batch).is_uniform and ((volumes := batch.volumes) != volumes[0]).any():
            raise ValueError(f"'{name}' must have as many values for every sample, but {batch.describe_raggedness()}.")
        count = len(batch.addresses)
        values = np.empty((count, math.prod(batch.shapes[0].tolist()) if count else 1), numpy_dtype(batch.dtype))
        _native.pack_into(batch.addresses, values)
        return self._converted(name, values, batch)

    def _converted(self, name: str, values: np.ndarray, batch: Batch) -> np.ndarray:
        converted = values.astype(self._argument_type(name), copy=False)
        if converted.dtype.kind == "i" and values.dtype.kind not in "iub":
            argument = self.node.operator.arguments[name]
            remedy = argument.advice_for(0.5) if argument.is_flag else " Round it with fn.cast."
            require(converted == values, f"'{name}' must be a whole number", values, batch.sources, remedy)
        return converted


def describe_sample(index: int, source: str) -> str:
    return f"{printable(source)} (sample {index})" if source else f"sample {index}"


def require(
    holds: np.ndarray, rule: str, values: np.ndarray | Sequence[Any], sources: Sources | None = None, remedy: str = ""
) -> None:
    """Raises for the first sample where `holds` (N, ...) is not all true, showing its entry in `values`."""
    if np.count_nonzero(holds) != holds.size:  # several times quicker than all()
        index = int(holds.reshape(len(holds), -1).all(axis=1).argmin())
        found = np.squeeze(values[index]).tolist()
        sample = describe_sample(index, sources(index) if sources else "")
        raise ValueError(f"{rule}, but {sample} has {found}.{remedy}")

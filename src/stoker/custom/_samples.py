"""What every kind of custom operator needs to work sample by sample."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import dali_dtype, numpy_dtype
from stoker._graph.call import Call, describe_sample
from stoker._operators.random.splitmix import splitmix

_PARTS_FOR_EACH_THREAD = 4


class Spec(NamedTuple):
    """A sample without its values. `dtype` is a NumPy type or a DALIDataType.

    With no `layout`, an output has that of the first input if it has as many dimensions, and otherwise none.
    """

    shape: Any
    dtype: Any
    layout: str | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class WrongShape(ValueError):
    """An operator's result is not what it declared."""


class WrongDtype(TypeError):
    """Likewise."""


def specs_of(batch: Batch) -> list[Spec]:
    dtype = numpy_dtype(batch.dtype)
    return [Spec(tuple(shape), dtype, batch.layout) for shape in batch.shapes.tolist()]


def allocate(call: Call, index: int, specs: Sequence[Spec], inputs: Sequence[Batch]) -> Batch:
    """Output `index`, from a spec for each sample. An empty batch gives one spec, for the type and dimensions."""
    first = specs[0]
    dtype = dali_dtype(first.dtype)
    for sample, spec in enumerate(specs):
        if spec.dtype is not first.dtype and dali_dtype(spec.dtype) != dtype:
            raise WrongDtype(
                f"output {index} is {numpy_dtype(dtype)} for sample 0 and {numpy_dtype(dali_dtype(spec.dtype))} for "
                f"sample {sample}. A batch has one type."
            )
        if (spec.ndim, spec.layout) != (first.ndim, first.layout):
            raise WrongShape(
                f"output {index} has shape {first.shape} for sample 0 and {spec.shape} for sample {sample}. The "
                "samples of a batch must share a number of dimensions and a layout."
            )
    shapes = np.array([spec.shape for spec in specs], np.int64)[: call.batch_size]
    layout = first.layout
    if layout is None:
        layout = _inherited_layout(inputs[0], shapes) if inputs and inputs[0].ndim == first.ndim else ""
    return allocate_checked(call, index, shapes, dtype, layout)


def _inherited_layout(source: Batch, shapes: np.ndarray) -> str:
    """The input's, unless the shapes show that the channels have moved to another axis."""
    axis = source.layout.find("C")
    if axis < 0 or len(source) != len(shapes):
        return source.layout
    has_channels = (shapes == source.shapes[:, [axis]]).all(axis=0)
    was_there = (source.shapes == source.shapes[:, [axis]]).all(axis=0)
    return "" if not has_channels[axis] and (has_channels & ~was_there).any() else source.layout


def allocate_checked(call: Call, index: int, shapes: np.ndarray, dtype: Any, layout: str) -> Batch:
    if (shapes < 0).any():
        sample = int((shapes < 0).any(axis=1).argmax())
        raise WrongShape(f"output {index} of sample {sample} has a negative extent: {tuple(shapes[sample].tolist())}.")
    if layout and len(layout) != shapes.shape[1]:
        raise WrongShape(
            f"output {index} has {shapes.shape[1]} dimension(s), which the layout {layout!r} does not fit."
        )
    return call.allocate(shapes, dtype, layout)


def varying_arguments(call: Call) -> dict[str, list[Any]]:
    """The per-sample arguments' values, checked and converted as constants are."""
    values: dict[str, list[Any]] = {}
    for name, batch in call.per_sample.items():
        argument, values[name] = call.node.operator.arguments[name], []
        call.readable(batch)
        for index in range(len(batch)):
            with BlamingSample(index, [batch]):
                sample = read_only(batch.sample(index))
                values[name].append(argument.convert(sample if argument.kind is object else sample.reshape(-1)))
    return values


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def sample_seeds(call: Call) -> np.ndarray:
    """64 bits for each sample."""
    return splitmix(call.positions, call.key)


def in_parallel(call: Call, work: Callable[[range], None]) -> None:
    """Shares the samples among the threads. If several parts fail, the error is that of the earliest."""
    count, threads = call.batch_size, call.lane.resources.num_threads
    parts = min(count, threads * _PARTS_FOR_EACH_THREAD if threads > 1 else 1)
    if count < 2:
        work(range(count))
        return

    def attempt(part: int) -> Exception | None:
        """Every part must have ended before an error lets the batch's memory go."""
        try:
            work(range(count * part // parts, count * (part + 1) // parts))
        except Exception as error:
            return error
        return None

    for error in call.lane.map(attempt, list(range(parts))):
        if error is not None:
            raise error


class BlamingSample:
    """Names the sample in an error. A generator could not do so for StopIteration, which would end the epoch."""

    def __init__(self, index: int, inputs: Sequence[Batch]) -> None:
        self._index, self._inputs = index, inputs

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception):
            return
        index, inputs = self._index, self._inputs
        sample = describe_sample(index, inputs[0].source(index) if inputs and len(inputs[0]) else "")
        plain = next((plain for plain in (ValueError, TypeError, MemoryError) if isinstance(error, plain)), None)
        if plain is None:
            raise RuntimeError(f"{sample}: {type(error).__name__}: {error}") from error
        remedy = ". Inputs are shared with other operators: change a copy." * str(error).endswith("is read-only")
        raise plain(f"{sample}: {error}{remedy}") from error

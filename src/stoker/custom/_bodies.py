"""Runs the bodies of an operator that was declared from a function."""

import ctypes
import inspect
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._graph.call import Call
from stoker._graph.operator import Operator, suggest
from stoker.custom import _cuda
from stoker.custom._arrays import CupyArrays, NumpyArrays
from stoker.custom._samples import (
    BlamingSample,
    Spec,
    WrongDtype,
    WrongShape,
    allocate,
    in_parallel,
    specs_of,
    varying_arguments,
)

SUPPLIED = ("out", "rng", "state")


class Function:
    """One of the user's. It gets the inputs by position, and those of the `known` keywords that it names."""

    def __init__(self, function: Callable[..., Any], known: Collection[str]) -> None:
        self._function = function
        parameters = inspect.signature(function).parameters.values()
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        self.keywords = [p.name for p in parameters if p.name in known]
        if takes_any:
            self.keywords += [name for name in known if name not in (*SUPPLIED, *self.keywords)]
        for p in parameters:
            if p.kind is p.KEYWORD_ONLY and p.default is p.empty and p.name not in known:
                raise TypeError(f"there is no argument '{p.name}' to pass to {function!r}.{suggest(p.name, known)}")

    def __call__(self, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        return self._function(*inputs, **{name: keywords[name] for name in self.keywords})


class Bodies(NamedTuple):
    numpy: Function
    cupy: Function | None
    cuda: str | None
    output: Any
    count: int  # type: ignore[assignment]
    zeroed: bool
    arguments: tuple[str, ...]
    lists: tuple[str, ...]

    def asks_for(self, keyword: str) -> bool:
        return any(body is not None and keyword in body.keywords for body in (self.numpy, self.cupy))


class FunctionOperator(Operator):
    _bodies: ClassVar[Bodies]

    @classmethod
    def canonical_arguments(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        for name in given.keys() & {declared.name for declared in cls.inputs}:
            raise TypeError(
                f"'{name}' is an input, so it goes by position. To make it an argument, put * before it in the "
                f"function: (..., *, {name})."
            )
        return super().canonical_arguments(given)

    @property
    def output_count(self) -> int:
        return self._bodies.count

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        bodies = self._bodies
        work = _Work(call, inputs, bodies, {name: self._constant(name) for name in bodies.arguments})
        if not call.on_gpu:
            call.lane.flush()
            with call.ticket.open(call.turn) if self.is_stateful else nullcontext() as state:
                return work.run(bodies.numpy, NumpyArrays(), state)
        if bodies.cupy is not None:
            return work.run(bodies.cupy, CupyArrays(), None)
        assert bodies.cuda is not None
        outputs = work.declared_outputs()
        _cuda.launch(call, bodies.cuda, inputs, outputs, work.constants, work.varying)
        return outputs

    def _constant(self, name: str) -> Any:
        """A serialized pipeline holds a NumPy type as a DALIDataType, which a body that expects NumPy's cannot use."""
        value, default = getattr(self, name), self.arguments[name].default
        expects_numpy = isinstance(default, np.dtype) or (isinstance(default, type) and issubclass(default, np.generic))
        return numpy_dtype(value) if expects_numpy and isinstance(value, DALIDataType) else value


class _Work:
    """One batch."""

    def __init__(self, call: Call, inputs: Sequence[Batch], bodies: Bodies, constants: dict[str, Any]) -> None:
        self._call, self._inputs, self._bodies = call, inputs, bodies
        self.constants, self.varying = constants, varying_arguments(call)

    def declared_outputs(self) -> list[Batch]:
        call, inputs = self._call, self._inputs
        outputs = [allocate(call, i, specs, inputs) for i, specs in enumerate(zip(*self._declared(), strict=True))]
        for output in outputs if self._bodies.zeroed else ():
            if size := int(output.sample_bytes.sum()):
                _zero(call, output, size)
        return outputs

    def run(self, body: Function, arrays: NumpyArrays | CupyArrays, state: Any) -> list[Batch]:
        call, inputs = self._call, self._inputs
        outputs = [] if self._bodies.output is None else self.declared_outputs()
        results: list[Any] = [None] * call.batch_size

        def compute(indices: range) -> None:
            for index in indices:
                targets = [arrays.view(output, index) for output in outputs]
                keywords = self._arguments(index) | {
                    "state": state,
                    "out": targets[0] if len(targets) == 1 else targets,
                }
                if "rng" in body.keywords:
                    key = np.array([call.key, call.positions[index]], np.uint64)
                    keywords["rng"] = np.random.Generator(np.random.Philox(key=key))
                with BlamingSample(index, inputs):
                    result = body([arrays.view(batch, index, writable=False) for batch in inputs], keywords)
                    if not outputs:  # copied, since the body may fill the same array for the next sample
                        results[index] = [arrays.take(value).copy() for value in self._split(result)]
                    elif result is not None or "out" not in body.keywords:
                        _store(arrays, self._split(result), targets)

        def gather(indices: range) -> None:
            for index in indices:
                for output, result in zip(outputs, results[index], strict=True):
                    arrays.view(output, index)[...] = result

        def share(work: Callable[[range], None]) -> None:
            with arrays.using(call):
                if call.on_gpu or state is not None:
                    work(range(call.batch_size))
                else:
                    in_parallel(call, work)

        share(compute)
        if not outputs:
            found = [[Spec(array.shape, array.dtype) for array in row] for row in results]
            found = found or [[(self._stand_ins() or [Spec((0,), np.float32)])[0]] * self._bodies.count]
            outputs = [allocate(call, i, specs, inputs) for i, specs in enumerate(zip(*found, strict=True))]
            share(gather)
        return outputs

    def _arguments(self, index: int) -> dict[str, Any]:
        arguments = self.constants | {name: values[index] for name, values in self.varying.items() if values}
        for name in self._bodies.lists:
            if arguments[name] is not None:
                arguments[name] = list(arguments[name])
        return arguments

    def _stand_ins(self) -> list[Spec]:
        """The inputs of a batch with no samples."""
        return [Spec((0,) * batch.ndim, numpy_dtype(batch.dtype), batch.layout) for batch in self._inputs]

    def _declared(self) -> list[list[Spec]]:
        """The outputs' specs for each sample. Samples that are alike are asked about once."""
        declare, count = self._bodies.output, self._call.batch_size
        if not isinstance(declare, Function):
            return [self._specs(declare)] * max(count, 1)
        columns = [specs_of(batch) for batch in self._inputs]
        is_varied = not self.varying.keys().isdisjoint(declare.keywords)
        known: dict[object, list[Spec]] = {}
        rows = []
        for index in range(max(count, 1)):
            given = tuple(column[index] for column in columns) if count else tuple(self._stand_ins())
            if is_varied or given not in known:
                with BlamingSample(index, self._inputs):
                    known[given] = self._specs(declare(given, self._arguments(index)))
            rows.append(known[given])
        return rows

    def _specs(self, declared: Any) -> list[Spec]:
        specs = [declared] if isinstance(declared, Spec) else declared
        if not (isinstance(specs, list | tuple) and all(isinstance(spec, Spec) for spec in specs)):
            raise TypeError(f"'output' must give a custom.Spec(shape, dtype), or a list of them, not {declared!r:.60}.")
        if len(specs) != self._bodies.count:
            raise WrongShape(f"num_outputs is {self._bodies.count}, but 'output' gave {len(specs)}. Make them agree.")
        return list(map(_normalized, specs))

    def _split(self, result: Any) -> Sequence[Any]:
        if result is None:
            raise TypeError("the body returned None. Return the result, or fill a parameter called 'out'.")
        count = self._bodies.count
        values = result if isinstance(result, tuple) or (count > 1 and isinstance(result, list)) else (result,)
        if len(values) != count:
            raise WrongShape(f"num_outputs is {count}, but the body returned {len(values)} value(s). Make them agree.")
        return values


def _normalized(spec: Spec) -> Spec:
    try:
        shape = tuple(map(operator.index, spec.shape if np.iterable(spec.shape) else [spec.shape]))
    except TypeError:
        raise WrongShape(f"an output's shape is made of whole numbers, so not {spec.shape!r:.60}.") from None
    if spec.dtype is None:  # NumPy would read it as float64
        raise WrongDtype("an output's dtype cannot be None.")
    return Spec(shape, dali_dtype(spec.dtype), spec.layout)


def _zero(call: Call, output: Batch, size: int) -> None:
    if call.on_gpu:
        call.lane.enqueue(call.lane.stream.zero(int(output.addresses[0]), size))
    else:
        ctypes.memset(int(output.addresses[0]), 0, size)


def _store(arrays: NumpyArrays | CupyArrays, results: Sequence[Any], targets: Sequence[Any]) -> None:
    for index, (result, target) in enumerate(zip(results, targets, strict=True)):
        if result is target:
            continue
        array = arrays.take(result, target.dtype)
        if array.dtype != target.dtype:
            raise WrongDtype(
                f"output {index} is declared as {target.dtype}, but the body returned {array.dtype}. "
                "Convert the result with astype, or mend the declaration."
            )
        if array.shape != target.shape:
            raise WrongShape(
                f"output {index} is declared with shape {target.shape}, but the body returned shape {array.shape}."
            )
        target[...] = array

"""Stand-ins for an operator, which run it in a real pipeline but choose its memory and its timing."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.export import wait_for_every_stream
from stoker._device.lane import Lane
from stoker._device.transfer import contiguous_runs
from stoker._graph.call import Call
from stoker._graph.operator import Operator
from stoker.testing._report import ValidationError

_LEAST_GUARD = 1 << 16
_MOST_GUARD = 1 << 26
_DELAY_NANOSECONDS = 50_000_000

Execute = Callable[..., list[Batch]]
Probe = Callable[[Execute, Call, Sequence[Batch]], list[Batch]]


def probed(declaration: type[Operator], probe: Probe) -> type[Operator]:
    def execute(self: Operator, call: Call, *inputs: Batch) -> list[Batch]:
        def run(call: Call, *inputs: Batch) -> list[Batch]:
            result = declaration.execute(self, call, *inputs)
            outputs = list(map(call.concrete, result if isinstance(result, list | tuple) else [result]))
            if len(outputs) != self.output_count:
                raise ValidationError("shape", f"it declares {self.output_count} output(s), and gave {len(outputs)}.")
            for index, output in enumerate(outputs):
                if len(output) != call.batch_size:
                    detail = f"output {index} has {len(output)} samples, for a batch of {call.batch_size}."
                    raise ValidationError("shape", detail)
            return outputs

        return probe(run, call, inputs)

    members = {"execute": execute, "accepts_deferred": False, "defers_output": False}
    return type(declaration.__name__, (declaration,), members)


def _settle(lane: Lane) -> None:
    """Waits for every stream, so that work on a wrong one still happens in the order of the code."""
    lane.flush()
    if lane.gpu:
        wait_for_every_stream(lane.gpu.number)


def _copy(lane: Lane, target: int, source: int, size: int, on_gpu: bool) -> None:
    if on_gpu and lane.gpu:
        lane.gpu.copy(target, source, size, lane.stream_handle)
        lane.gpu.synchronize(lane.stream_handle)
    else:
        ctypes.memmove(target, source, size)


class _Region:
    """A batch between two guard bands, all filled with one byte."""

    def __init__(self, lane: Lane, like: tuple[np.ndarray, DALIDataType, str], on_gpu: bool, poison: int, guard: int):
        shapes, dtype, layout = np.asarray(like[0], np.int64, order="C"), like[1], like[2]
        offsets, self.size = offsets_of(shapes.prod(axis=1) * numpy_dtype(dtype).itemsize)
        # Wide enough for elements of eight times the declared size, or for as many as the inputs have.
        self._guard = -(-min(max(guard, 8 * self.size, _LEAST_GUARD), _MOST_GUARD) // 256) * 256
        self._lane, self._on_gpu, self._poison = lane, on_gpu, poison
        total = self.size + 2 * self._guard
        whole = lane.allocate(np.array([[total]]), DALIDataType.UINT8, "", "device" if on_gpu else "host")
        self._start, filling = int(whole.addresses[0]), np.full(total, poison, np.uint8)
        _settle(lane)
        _copy(lane, self._start, filling.ctypes.data, total, on_gpu)
        self.batch = Batch(offsets + self._start + self._guard, shapes, dtype, layout, whole.gpu, whole.owners)

    def read(self) -> np.ndarray:
        contents = np.empty(self.size + 2 * self._guard, np.uint8)
        _copy(self._lane, contents.ctypes.data, self._start, len(contents), self._on_gpu)
        return contents

    def overrun(self) -> str | None:
        changed = np.flatnonzero(self.read() != self._poison) - self._guard
        if len(changed) and changed[-1] >= self.size:
            return f"up to {changed[-1] - self.size + 1} bytes past the end of"
        return f"up to {-changed[0]} bytes before the start of" if len(changed) and changed[0] < 0 else None


def _guarded_copy(lane: Lane, batch: Batch, poison: int) -> _Region:
    return _Region(lane, (batch.shapes, batch.dtype, batch.layout), batch.gpu is not None, poison, 0)


@dataclass(slots=True)
class _ProbedCall(Call):
    make: Any = None

    def allocate(self, shapes: np.ndarray, dtype: DALIDataType, layout: str = "") -> Batch:
        return self.make(shapes, dtype, layout)


def _allocating_with(call: Call, make: Callable[..., Batch]) -> Call:
    return _ProbedCall(**{field.name: getattr(call, field.name) for field in fields(call)}, make=make)


def guarding(poison: int) -> Probe:
    """Gives the operator poisoned outputs and copies of its inputs, between guard bands, and then looks at them."""

    def probe(execute: Execute, call: Call, inputs: Sequence[Batch]) -> list[Batch]:
        lane, made = call.lane, []
        guard = 8 * sum(int(batch.sample_bytes.sum()) for batch in inputs)

        def make(*like: Any) -> Batch:
            made.append(_Region(lane, like, call.on_gpu, poison, guard))
            return made[-1].batch

        given = [_guarded_copy(lane, batch, poison) for batch in inputs]
        for region, batch in zip(given, inputs, strict=True):
            region.batch.sources = batch.sources
            for first, size in contiguous_runs(batch):
                _copy(
                    lane, int(region.batch.addresses[first]), int(batch.addresses[first]), size, batch.gpu is not None
                )
        before = [region.read() for region in given]
        outputs = execute(_allocating_with(call, make), *(region.batch for region in given))
        _settle(lane)
        for region in made:
            if where := region.overrun():
                names = [f"output {i}" for i, output in enumerate(outputs) if output.owners == region.batch.owners]
                shape = tuple(region.batch.shapes[-1 if "past" in where else 0].tolist()) if len(region.batch) else ()
                raise ValidationError(
                    "shape",
                    f"it wrote {where} {names[0] if names else 'a buffer'}, which it declared as "
                    f"{numpy_dtype(region.batch.dtype)} {shape}. Check the shape, and the size of the type.",
                )
        for index, (region, contents) in enumerate(zip(given, before, strict=True)):
            if not np.array_equal(region.read(), contents):
                raise ValidationError("inputs", f"it wrote to input {index}, which other operators may share.")
        return outputs

    return probe


def delaying(poison: int) -> Probe:
    """The inputs hold poison when the operator is called. Their values come later, by way of its stream.

    Its outputs are cleared as late, which undoes whatever it wrote too early.
    """

    def probe(execute: Execute, call: Call, inputs: Sequence[Batch]) -> list[Batch]:
        lane = call.lane
        assert lane.gpu is not None
        delay = lane.gpu.kernel("testing/delay.cu", "delay")
        late = [batch if batch.gpu is None else _guarded_copy(lane, batch, poison).batch for batch in inputs]
        _settle(lane)
        lane.enqueue(lane.stream.launch(delay, 1, 1, [_DELAY_NANOSECONDS, 0, 0]))
        for copy, batch in zip(late, inputs, strict=True):
            copy.sources = batch.sources
            for first, size in contiguous_runs(batch) if copy is not batch else ():
                lane.enqueue(lane.stream.copy(int(copy.addresses[first]), int(batch.addresses[first]), size))

        def make(*like: Any) -> Batch:
            batch = call.allocate(*like)
            for first, size in contiguous_runs(batch):
                if size:
                    lane.enqueue(lane.stream.zero(int(batch.addresses[first]), size))
            lane.flush()
            return batch

        lane.flush()
        outputs = execute(_allocating_with(call, make), *late)
        # Work on a wrong stream must end before its memory is freed.
        _settle(lane)
        return outputs

    return probe

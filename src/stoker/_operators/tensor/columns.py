"""Reducing samples along any axes: a run of neighbouring axes at a time, and long runs in chunks. See reduce.h."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import Kernel
from stoker._graph.call import Call
from stoker._graph.remembering import remembered, writable
from stoker._operators.tensor.strided import broadcast

_RUNS_INLINE_BELOW = 1 << 14


class Reduction(IntEnum):
    WHOLE_SUM = 0
    REAL_SUM = 1
    SQUARES = 2
    MIN = 3
    MAX = 4


class Finish(IntEnum):
    NOTHING = 0
    QUOTIENT = 1
    ROOT = 2
    INVERSE_ROOT = 3


class Ending(NamedTuple):
    """What becomes of a total."""

    finish: Finish = Finish.NOTHING
    divisors: np.ndarray | float = 1.0
    epsilon: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class ColumnKernel:
    on_cpu: Callable[[np.ndarray], Any]
    on_gpu: Kernel

    def run(self, call: Call, jobs: np.ndarray, work: np.ndarray) -> None:
        """`work` is from `work_of`."""
        if call.on_gpu:
            self.on_gpu.launch_tiles(call.lane, call.table(jobs), work, self.on_gpu.threads)
        elif _native.total_of(work) < _RUNS_INLINE_BELOW:
            call.lane.submit_small(self.on_cpu(jobs))
        else:
            call.lane.submit(self.on_cpu(jobs))


REDUCE = ColumnKernel(_native.reduce, Kernel("_operators/tensor/reduce.cu", "reduce"))


def runs_of(axes: Sequence[int]) -> list[slice]:
    """Neighbouring axes, together. With no axes, there is one empty run."""
    starts = [axis for axis in sorted(axes) if axis - 1 not in axes]
    stops = [axis + 1 for axis in sorted(axes) if axis + 1 not in axes]
    return list(map(slice, starts, stops)) or [slice(0, 0)]


def collapsed(shapes: np.ndarray, axes: Sequence[int] | slice) -> np.ndarray:
    shapes = shapes.copy()
    shapes[:, axes if isinstance(axes, slice) else list(axes)] = 1
    return shapes


def cut(jobs: np.ndarray, data: Batch, run: slice, on_gpu: bool) -> bool:
    """Fills in a table's Slabs, and says whether any has several chunks.

    Each depends on its own sample alone, so the batch cannot change how it is rounded.
    """
    kind = kernel_type(data.dtype)
    return bool(_native.cut_slabs(jobs, data.addresses, data.shapes, kind, run.start, run.stop, on_gpu) > 1)


def work_of(jobs: np.ndarray, on_gpu: bool) -> np.ndarray:
    """Each job's threads on the GPU, or its elements on the CPU."""
    slabs = jobs["slabs"]
    for_column = slabs["chunks"] * slabs["lanes"] if on_gpu else slabs["length"] + 1
    work: np.ndarray = slabs["outer"] * slabs["inner"] * for_column
    return work


def set_columns(call: Call, columns: np.ndarray, values: Batch, data: Batch, run: slice) -> None:
    """Fills in a table's Columns from float samples that broadcast to the data, and do not vary along the run."""
    varies = values.volumes != 1
    if np.count_nonzero(varies):
        values = broadcast(call, values, collapsed(data.shapes, run))
    call.lane.keep(values.owners)
    columns["values"], columns["step"] = values.addresses, varies


class ReducePass(NamedTuple):
    """One launch of a reduction, whose jobs lack their addresses."""

    jobs: np.ndarray
    work: np.ndarray
    shapes: np.ndarray
    dtype: DALIDataType


@remembered
def _passes(
    call: Call, data: Batch, axes: tuple[int, ...], reduction: Reduction, dtype: DALIDataType, on_gpu: bool
) -> tuple[ReducePass, ...]:
    passes, runs = [], runs_of(axes)
    run = runs.pop()
    while True:
        jobs = np.zeros(len(data), _native.REDUCE_JOB)
        is_split = cut(jobs, data, run, on_gpu)
        is_last = not (is_split or runs)
        shapes = collapsed(data.shapes, run)
        if is_split:
            shapes[:, run.start] = jobs["slabs"]["chunks"]
        data = data.replace(shapes=shapes, dtype=dtype if is_last else partial_type(reduction, data.dtype))
        jobs["output_type"], jobs["reduction"] = kernel_type(data.dtype), reduction
        passes.append(ReducePass(jobs, work_of(jobs, on_gpu), shapes, data.dtype))
        if is_last:
            return tuple(passes)
        run = run if is_split else runs.pop()
        reduction = Reduction.REAL_SUM if reduction == Reduction.SQUARES else reduction


def reduce(
    call: Call,
    data: Batch,
    axes: Sequence[int],
    reduction: Reduction,
    dtype: DALIDataType,
    ending: Ending,
    centres: Batch | None = None,
) -> Batch:
    """The reduced axes stay, with extent 1."""
    call.lane.keep(data.owners)
    passes = _passes(call, data, tuple(axes), reduction, dtype, call.on_gpu)
    for step in passes:
        jobs = writable(step.jobs)
        if step is passes[0] and centres is not None:
            set_columns(call, jobs["centres"], centres, data, runs_of(axes)[-1])
        if step is passes[-1]:
            jobs["finish"], jobs["divisor"], jobs["epsilon"], jobs["scale"] = ending
        jobs["slabs"]["source"] = data.addresses
        data = call.allocate(step.shapes, step.dtype)
        jobs["output"] = data.addresses
        REDUCE.run(call, jobs, step.work)
    return data


@remembered
def counts_along(call: Call, data: Batch, axes: tuple[int, ...]) -> np.ndarray:
    """How many elements each result of a reduction is made of."""
    counts: np.ndarray = data.shapes[:, axes].prod(axis=1)
    return counts


def partial_type(reduction: Reduction, dtype: DALIDataType) -> DALIDataType:
    """The type that holds a part of the result without loss."""
    if reduction == Reduction.WHOLE_SUM:
        return DALIDataType.INT64 if numpy_dtype(dtype).kind == "i" else DALIDataType.UINT64
    return dtype if reduction in (Reduction.MIN, Reduction.MAX) else DALIDataType.FLOAT64

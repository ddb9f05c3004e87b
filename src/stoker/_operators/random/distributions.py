"""fn.random.uniform, normal and coin_flip."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, KnownNumbers, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.checks import chances
from stoker._operators.ragged import ragged_argument

DRAW = ElementKernel(_native.draw, Kernel("_operators/random/draw.cu", "draw"))


class DistributionKind(IntEnum):
    """Distribution in draw.h."""

    UNIFORM = 0
    CHOICE = 1
    NORMAL = 2
    BERNOULLI = 3


def shapes_to_draw(call: Call, shape_like: Sequence[Batch]) -> np.ndarray:
    """The shapes of the input if there is one, else those of the argument `shape`."""
    if "shape" not in call.node.operator.given:
        return shape_like[0].shapes if shape_like else np.empty((call.batch_size, 0), np.int64)
    if shape_like:
        raise ValueError("give either 'shape' or an input to take the shape from, not both.")
    shapes = call.vectors("shape")
    require(shapes >= 0, "'shape' cannot be negative", shapes)
    return shapes


def draw_uniform(call: Call, count: int) -> np.ndarray:
    """What `random.uniform` would draw from [0, 1), at once and on the host: float64 (N, count)."""
    draws, jobs = np.empty((call.batch_size, count)), np.zeros(call.batch_size, _native.DRAW_JOB)
    jobs["output"], jobs["output_type"], jobs["count"] = Batch.from_dense(draws).addresses, DALIDataType.FLOAT64, count
    jobs["key"], jobs["position"], jobs["distribution"], jobs["b"] = (
        call.key,
        call.positions,
        DistributionKind.UNIFORM,
        1,
    )
    _native.draw(jobs).run_here()
    return draws


class Distribution(RandomOperator):
    inputs = (Input("shape_like", "The output takes this batch's shapes.", optional=True, shape_only=True),)
    default_dtype: ClassVar[DALIDataType] = DALIDataType.FLOAT
    keys_may_vary = True

    shape = Arg(int, None, "The shape of each sample. By default, one number.", many=True, per_sample=True)
    dtype = Arg(DALIDataType, None, "The output's type. Draws are rounded and clamped to fit it.")
    _constant_job: Any = None  # what `_describe` gave, if it is the same for every sample

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        dtype = self.default_dtype if self.dtype is None else self.dtype
        if self._constant_job and not (inputs or call.on_gpu or "shape" in self.given):
            numbers = np.empty(len(call.positions), numpy_dtype(dtype))
            _native.draw_one_each(self._constant_job, call.positions, call.keys, numbers)
            call.lane.adopt(known := KnownNumbers(numbers, dtype))
            return known
        shapes = shapes_to_draw(call, inputs)
        jobs = self._describe(call, dtype)
        output = call.allocate(shapes, dtype)
        jobs["count"], jobs["output"] = output.volumes, output.addresses
        jobs["key"], jobs["position"] = call.keys, call.positions
        DRAW.run(call.lane, jobs, call.on_gpu)
        return output

    def _describe(self, call: Call, dtype: DALIDataType) -> np.ndarray:
        if self._constant_job:
            return np.frombuffer(self._constant_job * call.batch_size, _native.DRAW_JOB)
        self.describe_draws(call, jobs := np.zeros(call.batch_size, _native.DRAW_JOB))
        jobs["output_type"] = kernel_type(dtype)
        if self.given <= self.constants.keys() - {"values"}:  # whose table is the batch's own
            self._constant_job = bytearray(jobs[:1].tobytes())
        return jobs

    def describe_draws(self, call: Call, jobs: np.ndarray) -> None:
        raise NotImplementedError


class Uniform(Distribution, name="random.uniform"):
    """Draws evenly from a range, or from a list of values."""

    range = Arg(
        float, (-1.0, 1.0), "The lowest value, and the limit that draws stay below.", many=True, per_sample=True
    )
    values = Arg(float, None, "Values to choose among, instead of a range.", many=True, per_sample=True)

    def check(self) -> None:
        self.exclusive("range", "values")

    def describe_draws(self, call: Call, jobs: np.ndarray) -> None:
        if "values" in self.given:
            return self._describe_choices(call, jobs)
        limits = call.vectors("range")
        if limits.shape[1] != 2:
            raise ValueError(f"'range' must have 2 values, not {limits.shape[1]}.")
        require(
            np.isfinite(limits).all(axis=1) & (limits[:, 0] <= limits[:, 1]),
            "'range' must be finite and rising",
            limits,
        )
        jobs["distribution"], jobs["a"], jobs["b"] = DistributionKind.UNIFORM, limits[:, 0], limits[:, 1]
        return None

    def _describe_choices(self, call: Call, jobs: np.ndarray) -> None:
        choices, offsets, counts = ragged_argument(call, "values")
        require(counts > 0, "'values' must hold at least one value", counts)
        jobs["distribution"], jobs["a"], jobs["choices"] = (
            DistributionKind.CHOICE,
            counts,
            call.table(choices) + 4 * offsets,
        )


class Normal(Distribution, name="random.normal"):
    """Draws from a normal distribution."""

    mean = Arg(float, 0.0, "The distribution's mean.", per_sample=True)
    stddev = Arg(float, 1.0, "Its standard deviation.", per_sample=True)

    def describe_draws(self, call: Call, jobs: np.ndarray) -> None:
        jobs["distribution"], jobs["a"], jobs["b"] = (
            DistributionKind.NORMAL,
            call.scalars("mean"),
            call.scalars("stddev"),
        )
        require(jobs["b"] >= 0, "'stddev' must be zero or more", jobs["b"])


class CoinFlip(Distribution, name="random.coin_flip"):
    """Draws ones and zeros, as int32 by default."""

    default_dtype = DALIDataType.INT32
    probability = Arg(float, 0.5, "The chance of a one.", per_sample=True)

    def describe_draws(self, call: Call, jobs: np.ndarray) -> None:
        jobs["distribution"], jobs["a"] = DistributionKind.BERNOULLI, chances(call, "probability")

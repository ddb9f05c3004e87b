"""fn.random.choice and fn.random.beta, which draw on the CPU only."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.ragged import ragged_argument
from stoker._operators.random.distributions import Distribution, shapes_to_draw

_RUNS_INLINE_BELOW = 8192  # draws


def draw_fractions(call: Call, count: int) -> np.ndarray:
    """Even draws from [0, 1) for planning: float64 (N, count)."""
    fractions = np.empty((call.batch_size, count))
    _native.draw_fractions(fractions, count, call.positions, call.key)
    return fractions


def draw_beta(call: Call, alpha: np.ndarray) -> np.ndarray:
    """A draw from Beta(alpha, alpha) for planning: float64 (N,), independent of `draw_fractions`."""
    draws = Batch.from_dense(np.empty(call.batch_size))
    _native.draw_beta(_beta_jobs(call, draws, alpha, alpha)).run_here()
    return draws.dense()


def _beta_jobs(call: Call, output: Batch, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
    for name, values in (("alpha", alpha), ("beta", beta)):
        require((values > 0) & (values < np.inf), f"'{name}' must be finite and above zero", values)
    jobs = _draw_jobs(call, _native.BETA_JOB, output, output.volumes)
    jobs["alpha"], jobs["beta"] = alpha, beta
    return jobs


def _draw_jobs(call: Call, layout: np.dtype, output: Batch, counts: np.ndarray) -> np.ndarray:
    jobs = np.zeros(call.batch_size, layout)
    jobs["count"], jobs["output"], jobs["output_type"] = counts, output.addresses, kernel_type(output.dtype)
    jobs["key"], jobs["position"] = call.key, call.positions
    return jobs


def _queue(call: Call, step: object, jobs: np.ndarray) -> None:
    (call.lane.submit_small if _native.total_of(jobs["count"]) < _RUNS_INLINE_BELOW else call.lane.submit)(step)


class Beta(RandomOperator, name="random.beta"):
    """Draws from a beta distribution, between 0 and 1."""

    inputs = Distribution.inputs
    devices = ("cpu",)
    shape = Distribution.shape
    dtype = Arg(
        DALIDataType, DALIDataType.FLOAT, "The output's type.", choices=(DALIDataType.FLOAT, DALIDataType.FLOAT64)
    )
    alpha = Arg(float, 1.0, "The first shape parameter, above zero. Raising it moves draws towards 1.", per_sample=True)
    beta = Arg(float, 1.0, "The second, likewise. Raising it moves draws towards 0.", per_sample=True)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        output = call.allocate(shapes_to_draw(call, inputs), self.dtype)
        jobs = _beta_jobs(call, output, call.scalars("alpha"), call.scalars("beta"))
        _queue(call, _native.draw_beta(jobs), jobs)
        return output


class Choice(RandomOperator, name="random.choice"):
    """Draws entries of a list, with replacement. The output has the list's type."""

    inputs = (
        Input("a", "The choices, along the first axis. A whole number n stands for 0, 1, ..., n - 1."),
        *Distribution.inputs,
    )
    devices = ("cpu",)
    shape = Arg(int, None, "The shape of each sample's draws. By default, one draw.", many=True, per_sample=True)
    p = Arg(
        float, None, "Each choice's chance. They must total 1. By default all are equal.", many=True, per_sample=True
    )

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        choices, draws = inputs[0], shapes_to_draw(call, inputs[1:])
        counts = choices.shapes[:, 0] if choices.ndim else self._range_sizes(call, choices)
        require(counts > 0, "there must be at least one choice", counts)
        output = call.allocate(np.concatenate([draws, choices.shapes[:, 1:]], axis=1), choices.dtype)
        jobs = _draw_jobs(call, _native.CHOICE_JOB, output, draws.prod(axis=1) * (output.volumes > 0))
        jobs["choices"] = counts
        if choices.ndim:
            jobs["source"], jobs["choice_bytes"] = choices.addresses, choices.sample_bytes // counts
        if "p" in self.given:
            jobs["cumulative"] = self._cumulative_chances(call, counts)
        _queue(call, _native.draw_choices(jobs), jobs)
        return output

    def _range_sizes(self, call: Call, choices: Batch) -> np.ndarray:
        if choices.dtype > DALIDataType.INT64:
            raise TypeError(f"a lone number must be whole, not {numpy_dtype(choices.dtype)}. Or give a list.")
        return call.readable(choices).dense().astype(np.int64)

    def _cumulative_chances(self, call: Call, counts: np.ndarray) -> np.ndarray:
        """The address of each sample's table."""
        chances, _, lengths = ragged_argument(call, "p")
        require(lengths == counts, "'p' must have a value for each choice", lengths)
        if not ((chances >= 0) & (chances <= 1)).all():
            raise ValueError("the values of 'p' must be between 0 and 1.")
        sizes = lengths if "p" in call.per_sample else lengths[:1]
        # A row for each sample, so that no sample's sums are rounded by its neighbours'.
        sums = np.zeros((len(sizes), int(sizes.max(initial=1))))
        sums[np.arange(sums.shape[1]) < sizes[:, None]] = chances
        sums = sums.cumsum(axis=1)
        require(np.abs(sums[:, -1] - 1) < 1e-3, "the values of 'p' must total 1", sums[:, -1])
        return call.table(sums / sums[:, -1:]) + np.arange(len(sizes)) * sums.strides[0]

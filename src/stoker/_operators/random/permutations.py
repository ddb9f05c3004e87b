"""fn.permute_batch and fn.batch_permutation."""

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.class_ids import KeepsIds
from stoker._operators.random.distributions import draw_uniform

_ATTEMPTS = 32


class PermuteBatch(KeepsIds, name="permute_batch"):
    """Gives the samples in another order, without copying them. They may be repeated or left out."""

    inputs = (Input("input", "Any batch."),)
    indices = Arg(int, REQUIRED, "The sample to put at each place of the batch.", many=True, per_sample=True)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        indices = call.scalars("indices") if "indices" in call.per_sample else np.array(self.indices, np.int64)
        if len(indices) != len(data):
            raise ValueError(f"'indices' must have a value for each of the {len(data)} samples, not {len(indices)}.")
        require((indices >= 0) & (indices < len(data)), f"'indices' must be from 0 to {len(data) - 1}", indices)
        return data.select(indices)


class BatchPermutation(RandomOperator, name="batch_permutation"):
    """Gives each sample the number of a sample of the batch, at random, for `permute_batch`."""

    devices = ("cpu",)
    allow_repetitions = Arg(bool, False, "Draws each number on its own, so that some repeat and others are missing.")
    no_fixed_points = Arg(bool, False, "Gives no sample its own number, unless it is alone in the batch.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        count = call.batch_size
        moves_all, own = self.no_fixed_points and count > 1, np.arange(count)
        if self.allow_repetitions:
            indices = (draw_uniform(call, 1)[:, 0] * (count - moves_all)).astype(np.int64)
            indices += moves_all & (indices >= own)
        elif moves_all:
            indices = _derangement(draw_uniform(call, _ATTEMPTS).argsort(axis=0, kind="stable"))
        else:
            indices = draw_uniform(call, 1)[:, 0].argsort(kind="stable")
        return Batch.from_dense(indices.astype(np.int32))


def _derangement(orders: np.ndarray) -> np.ndarray:
    """The first column that moves every sample. Once in 400,000 batches at most there is none, and a cycle serves."""
    moves_all = (orders != np.arange(len(orders))[:, None]).all(axis=0)
    if moves_all.any():
        return orders[:, moves_all.argmax()]
    return np.roll(orders[:, 0], 1)[orders[:, 0].argsort()]

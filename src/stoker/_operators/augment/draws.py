"""Choosing each sample's augmentations, and looking up what goes with a choice."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator, RandomOperator
from stoker._operators.random.distributions import draw_uniform


class DrawAugmentations(RandomOperator, name="_draw_augmentations"):
    """Gives the `choices` of `_augment`. Each round takes one sub-policy, and each of its stages one variant."""

    devices = ("cpu",)
    augmentations = Arg(object, REQUIRED, "The augmentations' numbers, by sub-policy and stage.")
    chances = Arg(object, REQUIRED, "The chance that each is applied. Otherwise augmentation 0 is.")
    variants = Arg(int, REQUIRED, "How many variants every augmentation has.", minimum=1)
    rounds = Arg(int, 1, "How many sub-policies a sample gets.", minimum=1)

    def execute(self, call: Call) -> Batch:
        options, stages = self.augmentations.shape
        count = 1 + 2 * stages
        draws = draw_uniform(call, self.rounds * count).reshape(call.batch_size, self.rounds, count)
        picked = (draws[..., 0] * options).astype(np.int64)
        applies = draws[..., 1::2] < self.chances.take(picked, axis=0)
        variants = (draws[..., 2::2] * self.variants).astype(np.int64)
        choices = self.augmentations.take(picked, axis=0) * applies * self.variants + variants
        return Batch.from_dense(choices.reshape(call.batch_size, self.rounds * stages))


class Pick(Operator, name="_pick"):
    """Gives each sample its own row of a constant table."""

    inputs = (Input("index", "One whole number for each sample."),)
    devices = ("cpu",)
    table = Arg(object, REQUIRED, "An array, with a row for each index.")
    what = Arg(str, "the index", "What errors call the input.")

    def check(self) -> None:
        self._rows = Batch.from_dense(self.table)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (index,) = inputs
        if numpy_dtype(index.dtype).kind not in "iub":
            raise TypeError(f"{self.what} must be a whole number, not {numpy_dtype(index.dtype)}.")
        require(index.volumes == 1, f"{self.what} must be one number for each sample", index.volumes)
        rows = call.readable(index).replace(shapes=index.shapes[:, :0]).dense().astype(np.int64)
        require((rows >= 0) & (rows < len(self._rows)), f"{self.what} must be from 0 to {len(self._rows) - 1}", rows)
        return self._rows.select(rows)

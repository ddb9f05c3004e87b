"""The operators behind a traced `if`. None of them copies a sample.

A node under the `if` names one side of a `_branch` node. It is given that side's samples, and is skipped if there are
none, so no operator ever sees an empty batch.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, KnownNumbers, require
from stoker._graph.operator import Input, Operator
from stoker._operators.class_ids import JoinsIds, KeepsIds

NO_SAMPLES = Batch(np.empty(0, np.int64), np.empty((0, 0), np.int64), DALIDataType.UINT8)
"""What a skipped node gives."""


@dataclass(slots=True)
class Side:
    """The samples that take one branch."""

    indices: np.ndarray  # in the batch that reached the `if`
    positions: np.ndarray
    sources: Sources | None  # of that whole batch
    holds_ids: ClassVar[bool] = False


def positions_under(side: Side | Batch) -> np.ndarray | None:
    """The positions of the samples that take a branch, or None if there are none."""
    return side.positions if isinstance(side, Side) and len(side.positions) else None


class Branch(Operator, name="_branch"):
    """Gives the `Side` whose condition is not zero, and the other."""

    inputs = (Input("condition", "One number or bool for each sample."),)
    devices = ("cpu",)

    @property
    def output_count(self) -> int:
        return 2

    def execute(self, call: Call, *inputs: Batch) -> list[Side]:
        (condition,) = inputs
        holds = self._values(call, condition) != 0
        (chosen,), (others,) = holds.nonzero(), (~holds).nonzero()
        positions, sources = call.positions, condition.sources
        return [Side(chosen, positions[chosen], sources), Side(others, positions[others], sources)]

    def _values(self, call: Call, condition: Batch) -> np.ndarray:
        if isinstance(condition, KnownNumbers):
            return condition.numbers
        rule = "a condition must be one value for each sample, so its shape must be []"
        require(condition.volumes == 1, rule, condition.shapes[:, None], condition.sources)
        return call.readable(condition).replace(shapes=condition.shapes[:, :0]).dense()


class Repeat(Operator, name="_repeat"):
    """Gives the `Side` of a stack, which takes all the samples several times over."""

    devices = ("cpu",)
    count = Arg(int, REQUIRED, "How many times.")

    def execute(self, call: Call, *inputs: Batch) -> Side:
        indices = np.tile(np.arange(call.batch_size), self.count)
        return Side(indices, call.positions[indices], None)


class Keys(Operator, name="_keys"):
    """Gives each sample of a stack the random key of its copy."""

    inputs = (Input("sides", "That of the stack, and then those of the branches within it.", on_host=True),)
    variadic = True
    devices = ("cpu",)
    keys = Arg(int, REQUIRED, "One for each copy.", many=True)

    def execute(self, call: Call, *inputs: Any) -> Batch:
        stack, *sides = inputs
        keys = np.array(self.keys, np.int64).repeat(len(stack.indices) // len(self.keys))
        for side in sides:
            keys = keys.take(side.indices)
        return KnownNumbers(keys, DALIDataType.INT64)


class Select(KeepsIds, name="_select"):
    """The samples of a batch that take a branch."""

    inputs = (Input("data", "A batch from outside the branch."), Input("side", "The branch.", on_host=True))

    def execute(self, call: Call, *inputs: Any) -> Batch:
        data, side = inputs
        return data.select(side.indices)


class Merge(JoinsIds, name="_merge"):
    """Puts the samples of two branches back in their order."""

    inputs = (
        Input("true_side", "The branch of the samples whose condition holds.", on_host=True),
        Input("false_side", "The other.", on_host=True),
        Input("if_true", "What the first gave."),
        Input("if_false", "What the other gave."),
    )

    def check(self) -> None:
        # Remembered from batch to batch, since a small batch often takes only one branch.
        self._kinds: list[Any] = [None, None]

    def execute(self, call: Call, *inputs: Any) -> Batch:
        true_side, false_side, if_true, if_false = inputs
        self._require_alike(if_true, if_false)
        if not (len(if_true) and len(if_false)):
            return (if_true if len(if_true) else if_false).replace()
        if if_true.holds_ids != if_false.holds_ids:
            call.refuse_group()
        joined = Batch.joined([if_true, if_false])
        order = np.empty(len(joined), np.int64)
        order[np.concatenate([true_side.indices, false_side.indices])] = np.arange(len(order))
        return joined.select(order)

    def _require_alike(self, *batches: Batch) -> None:
        for side, batch in enumerate(batches):
            if len(batch):
                self._kinds[side] = batch.ndim, batch.dtype, batch.layout
        if all(self._kinds) and self._kinds[0] != self._kinds[1]:
            first, second = (
                f"{ndim}-D {numpy_dtype(dtype)} with " + (f"the layout '{layout}'" if layout else "no layout")
                for ndim, dtype, layout in self._kinds
            )
            raise TypeError(
                f"it is {first} where the condition holds, and {second} where it does not. "
                "Cast or reshape in one branch, so that they agree."
            )

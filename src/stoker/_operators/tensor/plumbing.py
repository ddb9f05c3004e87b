"""The operators that tracing inserts by itself."""

from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator


class Move(Operator, name="_move"):
    """Brings a batch to the operator's device."""

    inputs = (Input("data", "Any batch."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (batch,) = inputs
        return batch if call.on_gpu == (batch.gpu is not None) else copy_batch(call.lane, batch, call.on_gpu)


class Constant(Operator, name="_constant"):
    """Repeats a value for every sample."""

    devices = ("cpu",)
    value = Arg(object, REQUIRED, "A number, a list or an array.")

    def check(self) -> None:
        self._sample = Batch.from_samples([constant_array(self.value)])

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        return self._sample.select(np.zeros(call.batch_size, np.int64))


def constant_array(value: Any) -> np.ndarray:
    """A copy of the value. Python's numbers become 32 bits wide, where they fit."""
    array = np.array(value)
    if array.dtype.kind in "OUS":
        raise TypeError(f"expected the output of an operator, a number or an array, not {value!r:.60}.")
    if hasattr(value, "dtype") or array.dtype.kind == "b":
        return array
    narrow = array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    return narrow if array.dtype.kind == "f" or (narrow == array).all() else array

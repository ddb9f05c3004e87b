"""The operator behind `.gpu()` and `.cpu()`."""

from stoker._data.batch import Batch
from stoker._graph.call import Call, Deferred
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.join import copy_scattered


class Move(KeepsIds, name="_move"):
    """Brings a batch to the operator's device."""

    inputs = (Input("data", "Any batch."),)
    accepts_deferred = True
    passes = ("upload",)

    def execute(self, call: Call, *inputs: Batch | Deferred) -> Batch:
        batch = call.concrete(inputs[0])
        return batch if call.on_gpu == (batch.gpu is not None) else copy_scattered(call.lane, batch, call.on_gpu)

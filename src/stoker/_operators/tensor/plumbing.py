"""The operator behind `.gpu()` and `.cpu()`."""

from stoker._data.batch import Batch
from stoker._device.transfer import copy_batch
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator


class Move(Operator, name="_move"):
    """Brings a batch to the operator's device."""

    inputs = (Input("data", "Any batch."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (batch,) = inputs
        return batch if call.on_gpu == (batch.gpu is not None) else copy_batch(call.lane, batch, call.on_gpu)

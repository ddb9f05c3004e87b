"""Checking values that may be on the GPU, without waiting for them."""

from collections.abc import Callable

import numpy as np

from stoker._data.batch import Batch, host_array
from stoker._data.dtypes import numpy_dtype
from stoker._graph.call import Call
from stoker._operators.tensor.join import copy_scattered


def check_values_later(call: Call, batch: Batch, check: Callable[[np.ndarray], object]) -> None:
    """Gives `check` all the values, one sample after another, once the steps queued so far have run.

    The operator's kernel must be safe with any values. A ValueError of `check` is blamed on the call.
    """
    if not (count := int(batch.volumes.sum())):
        return
    if batch.gpu is not None or not batch.is_contiguous:
        batch = copy_scattered(call.lane, batch, to_gpu=False)

    def run() -> None:
        try:
            check(host_array(int(batch.addresses[0]), (count,), numpy_dtype(batch.dtype), batch.owners))
        except ValueError as error:
            raise call.node.site.blame(error) from None

    call.lane.check_later(run)

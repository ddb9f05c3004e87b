"""Reading host batches whose samples differ in length, without a loop over them."""

import numpy as np

from stoker._data.batch import Batch, host_array
from stoker._data.dtypes import numpy_dtype
from stoker._device.transfer import pack_on_host
from stoker._graph.call import Call


def flat_values(call: Call, batch: Batch) -> np.ndarray:
    """The values of all the samples, one sample after another. `batch.volumes` says how many each has."""
    batch = call.readable(batch if batch.is_contiguous else pack_on_host(call.lane, batch))
    address = int(batch.addresses[0]) if len(batch) else 0
    return host_array(address, (int(batch.volumes.sum()),), numpy_dtype(batch.dtype), batch.owners)

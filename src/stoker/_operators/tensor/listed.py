"""Arguments whose length may differ from sample to sample."""

import numpy as np

from stoker._graph.call import Call
from stoker._operators.ragged import flat_values


def listed_argument(call: Call, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The values of all the samples, one sample after another, and how many each has."""
    if name in call.per_sample:
        return flat_values(call, call.per_sample[name]), call.per_sample[name].volumes
    values = call.vectors(name)
    return values.ravel(), np.full(call.batch_size, values.shape[1])

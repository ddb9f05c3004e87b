"""Working on samples and arguments that differ in length, without a loop over them."""

import numpy as np

from stoker._data.batch import Batch, host_array, offsets_of
from stoker._data.dtypes import numpy_dtype
from stoker._device.transfer import pack_on_host
from stoker._graph.call import Call


def flat_values(call: Call, batch: Batch) -> np.ndarray:
    """The values of all the samples, one sample after another. `batch.volumes` says how many each has."""
    batch = call.readable(batch if batch.is_contiguous else pack_on_host(call.lane, batch))
    address = int(batch.addresses[0]) if len(batch) else 0
    return host_array(address, (int(batch.volumes.sum()),), numpy_dtype(batch.dtype), batch.owners)


def ragged_argument(call: Call, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An argument whose length may vary: its values (float32 or int64), and each sample's start and count in them."""
    operator = call.node.operator
    kind = np.float32 if operator.arguments[name].kind is float else np.int64
    if name not in call.per_sample:
        values = np.array(getattr(operator, name), kind)
        return values, np.zeros(call.batch_size, np.int64), np.full(call.batch_size, len(values))
    counts, found = call.per_sample[name].volumes, flat_values(call, call.per_sample[name])
    values = found.astype(kind)
    if kind is np.int64 and (values != found).any():
        raise ValueError(f"'{name}' must hold whole numbers, not {found[values != found][0]}.")
    return values, offsets_of(counts)[0], counts


def listed_argument(call: Call, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The values of all the samples, one sample after another, and how many each has."""
    if name in call.per_sample:
        return flat_values(call, call.per_sample[name]), call.per_sample[name].volumes
    values = call.vectors(name)
    return values.ravel(), np.full(call.batch_size, values.shape[1])


def places_within(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of so many members: each member's group, and its number in it."""
    groups = np.arange(len(counts)).repeat(counts)
    return groups, np.arange(len(groups)) - offsets_of(counts)[0][groups]

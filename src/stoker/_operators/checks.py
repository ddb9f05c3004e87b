"""Checks of inputs and arguments that several families of operators make."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call, require


def require_bytes(batch: Batch, what: str) -> None:
    """`what` completes "the bytes of"."""
    if batch.dtype != DALIDataType.UINT8 or batch.ndim != 1:
        are_labels = batch.dtype == DALIDataType.INT32 and (batch.volumes == 1).all()
        remedy = " If these are a reader's labels, unpack its outputs: files, labels = ..." if are_labels else ""
        raise TypeError(
            f"the input must be the bytes of {what} (one-dimensional uint8), "
            f"not {batch.ndim}-dimensional {batch.dtype}.{remedy}"
        )


def count_given(call: Call, name: str) -> int:
    """The most values that a sample has for an argument, or 0 if the call does not give it."""
    if name in call.per_sample:
        values = call.per_sample[name]
        return int(values.shapes[:, values.layout.startswith("F") :].prod(axis=1).max(initial=0))
    return int(np.size(call.node.operator.constants.get(name, ())))


def is_set(call: Call, name: str) -> bool:
    """Whether the call gives an argument, as anything but a constant zero."""
    return name in call.per_sample or bool(call.node.operator.constants.get(name))


def chances(call: Call, name: str) -> np.ndarray:
    """An argument's value for each sample, which must be a probability."""
    values = call.scalars(name)
    require((values >= 0) & (values <= 1), f"'{name}' must be between 0 and 1", values)
    return values

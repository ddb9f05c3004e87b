"""Checks that the audio operators share."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Deferred, require

MOST_VALUES = 1 << 30
"""The most that one decoded or resampled clip may hold, over all its channels."""


def require_floats(data: Batch | Deferred) -> None:
    if data.dtype != DALIDataType.FLOAT:
        raise TypeError(f"the input must be float32, not {data.dtype}. Convert it with fn.cast first.")


def mono_lengths(data: Batch | Deferred) -> np.ndarray:
    """The length of each clip, which may have any number of other axes of extent 1."""
    shapes = data.shapes
    if shapes.shape[1] == 1:
        return shapes[:, 0]
    rule = "the input must have one channel (decode it with downmix=True), so at most one extent above 1"
    require((shapes > 1).sum(axis=1) <= 1, rule, shapes, data.sources)
    return shapes.prod(axis=1)

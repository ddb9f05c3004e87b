"""Checks that the audio operators share."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Deferred, require

MOST_VALUES = 1 << 30
"""The most that one decoded or resampled clip may hold, over all its channels."""
MOST_CHANNELS = 64
"""With no layout, a longer axis is not taken for channels."""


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


def time_and_inner(shapes: np.ndarray, layout: str) -> tuple[np.ndarray, np.ndarray]:
    """Each clip's extent in time, and how many values lie between one moment and the next."""
    if shapes.shape[1] == 1:
        return shapes[:, 0], np.ones(len(shapes), np.int64)
    if (axis := layout.find("t")) >= 0:
        lengths, inner = shapes[:, axis], shapes[:, axis + 1 :].prod(axis=1)
    else:
        before, last = np.c_[np.ones((len(shapes), 2), np.int64), shapes][:, -2:].T
        has_channels = last <= np.minimum(before, MOST_CHANNELS)
        lengths, inner = np.where(has_channels, before, last), np.where(has_channels, last, 1)
    is_mono = (shapes > 1).sum(axis=1) <= 1  # as a spectrogram, which may apply a filter itself, takes it
    return np.where(is_mono, shapes.prod(axis=1), lengths), np.where(is_mono, 1, inner)

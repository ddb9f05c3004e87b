"""Checking batches of boxes and their labels."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.call import require


def count_boxes(boxes: Batch, coordinates: int = 4) -> np.ndarray:
    """Each sample is a table with a row for each box, or the same numbers in one row. Any empty shape is no boxes."""
    if boxes.dtype != DALIDataType.FLOAT:
        raise TypeError(f"the boxes must be float32, not {boxes.dtype}. Convert them with fn.cast first.")
    volumes = boxes.volumes
    fits = (boxes.shapes[:, -1] == coordinates) | (volumes == 0) if boxes.ndim > 1 else volumes % coordinates == 0
    require(fits, f"the boxes must have the shape (N, {coordinates})", boxes.shapes, boxes.sources)
    return volumes // coordinates


def check_labels(labels: Batch, counts: np.ndarray) -> None:
    if numpy_dtype(labels.dtype).kind not in "iu":
        raise TypeError(f"the labels must be whole numbers, not {labels.dtype}. Convert them with fn.cast first.")
    found = labels.shapes[:, 0] if labels.ndim else labels.volumes
    if (found != counts).any():
        require(found == counts, "there must be a label for each box", _describe_counts(found, counts), labels.sources)


def _describe_counts(labels: np.ndarray, boxes: np.ndarray) -> list[str]:
    return [f"{found} label(s) for {wanted} box(es)" for found, wanted in zip(labels, boxes, strict=True)]

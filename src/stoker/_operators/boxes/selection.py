"""The outputs of operators that keep some of each sample's boxes."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call
from stoker._operators.boxes.inputs import check_labels, count_boxes


@cache
def _columns(layout: str) -> np.ndarray:
    """For each axis: the column of its start, that of its end or size, and whether that is a size."""
    columns = np.zeros((3, 3), np.int32)
    for axis, (start, end, size) in enumerate(zip("xyz"[: len(layout) // 2], "XYZ", "WHD", strict=False)):
        columns[:, axis] = layout.find(start), max(layout.find(end), layout.find(size)), size in layout
    return columns


def check_box_layout(layout: str, lengths: tuple[int, ...]) -> None:
    if len(layout) not in lengths or (_columns(layout) < 0).any():
        raise ValueError(
            f"'bbox_layout' must give each axis a start and an end or size, as 'xyXY' and 'xyWH' do, not '{layout}'."
        )


class BoxSelection:
    """Fills in the `Selection` (selection.h) of each job. Outputs have room for every box, and are cut down after."""

    def __init__(
        self, call: Call, table: np.ndarray, inputs: Sequence[Batch], layout: str, indices: bool = False
    ) -> None:
        """`inputs` are the boxes, and perhaps their labels."""
        boxes = inputs[0]
        counts = count_boxes(boxes, len(layout))
        shapes = np.empty((len(counts), 2), np.int64)
        shapes[:, 0], shapes[:, 1] = counts, len(layout)
        table["ndim"] = len(layout) // 2
        table["start_column"], table["end_column"], table["end_is_size"] = _columns(layout)
        self._table = table
        self._outputs = [call.allocate(shapes, DALIDataType.FLOAT, boxes.layout if boxes.ndim == 2 else "")]
        table["count"], table["boxes"], table["kept_boxes"] = counts, boxes.addresses, self._outputs[0].addresses
        for labels in inputs[1:]:
            check_labels(labels, counts)
            kept = call.allocate(labels.shapes if labels.ndim else counts[:, None], labels.dtype, labels.layout)
            table["labels"], table["kept_labels"] = labels.addresses, kept.addresses
            table["label_bytes"] = labels.sample_bytes // np.maximum(counts, 1) if labels.ndim > 1 else labels.itemsize
            self._outputs.append(kept)
        if indices:
            self._outputs.append(call.allocate(counts[:, None], DALIDataType.INT32))
            table["kept_indices"] = self._outputs[-1].addresses

    def results(self) -> list[Batch]:
        """The boxes, then the labels and indices if wanted. Call it once the jobs have run."""
        for output in self._outputs:
            output.shapes = output.shapes.copy()
            output.shapes[:, 0] = self._table["kept"]
        return self._outputs

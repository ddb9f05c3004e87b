"""fn.box_encoder."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.boxes.inputs import check_labels, count_boxes
from stoker._operators.tensor.gather import convert

FIND_BEST_ANCHORS = Kernel("_operators/boxes/encoder.cu", "find_best_anchors")
ENCODE = ElementKernel(_native.encode_boxes, Kernel("_operators/boxes/encoder.cu", "encode_boxes"))


class BoxEncoder(Operator, name="box_encoder"):
    """Makes SSD's training targets: a box (centre x, centre y, width, height) and an int32 label for each anchor.

    Each box claims the anchor that it overlaps most. Any other anchor takes the box that overlaps it most, if their
    intersection over union is above `criteria`. An anchor with no box has label 0, and stands for itself.
    """

    inputs = (
        Input("boxes", "float32 (N, 4): left, top, right, bottom."),
        Input("labels", "A whole number for each box."),
    )
    anchors = Arg(float, REQUIRED, "Left, top, right and bottom of each anchor, in one flat list.", many=True)
    criteria = Arg(float, 0.5, "The overlap that a match must exceed, from 0 to 1.")
    offset = Arg(
        bool,
        False,
        "Gives each box relative to its anchor: the centre's shift in anchor sizes, and the logarithm of the sizes' "
        "ratio. An anchor with no box then gives zeros.",
    )
    means = Arg(float, (0.0,) * 4, "Subtracted from those four offsets.", many=True)
    stds = Arg(float, (1.0,) * 4, "What the offsets are then divided by.", many=True)
    scale = Arg(float, 1.0, "Multiplies boxes and anchors before the offsets are found.")

    @property
    def output_count(self) -> int:
        return 2

    def check(self) -> None:
        if not self.anchors or len(self.anchors) % 4:
            raise ValueError(f"'anchors' must have 4 values for each anchor, but has {len(self.anchors)} in all.")
        if not 0 <= self.criteria <= 1:
            raise ValueError(f"'criteria' must be between 0 and 1, not {self.criteria}.")
        for name in ("means", "stds"):
            if len(getattr(self, name)) not in (1, 4):
                raise ValueError(f"'{name}' must have 4 values, not {len(getattr(self, name))}.")
        if 0 in self.stds or not self.scale:
            raise ValueError("'stds' and 'scale' cannot be zero.")

    def prepare(self, key: int) -> None:
        corners = np.array(self.anchors, np.float32).reshape(-1, 2, 2)
        if not np.isfinite(corners).all():
            raise ValueError("'anchors' must be finite.")
        self._columns = np.ascontiguousarray(corners.reshape(-1, 4).T)
        centred = np.hstack([(corners[:, 0] + corners[:, 1]) / 2, corners[:, 1] - corners[:, 0]])
        self._unmatched = np.zeros_like(centred) if self.offset else centred

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        boxes, labels = inputs
        counts, anchor_count = count_boxes(boxes), len(self._unmatched)
        check_labels(labels, counts)
        require(labels.volumes == counts, "each label must be one number", labels.shapes, labels.sources)
        if labels.dtype != DALIDataType.INT32:
            labels = convert(call, labels, DALIDataType.INT32)
        shapes = np.full((len(boxes), 2), (anchor_count, 4))
        encoded = [call.allocate(shapes, DALIDataType.FLOAT), call.allocate(shapes[:, :1], DALIDataType.INT32)]

        jobs = np.zeros(len(boxes), _native.ENCODE_JOB)
        jobs["count"], jobs["anchors"] = anchor_count, call.table(self._columns)
        jobs["box_count"], jobs["boxes"], jobs["labels"] = counts, boxes.addresses, labels.addresses
        jobs["encoded_boxes"], jobs["encoded_labels"] = encoded[0].addresses, encoded[1].addresses
        jobs["criteria"], jobs["gives_offsets"] = self.criteria, self.offset
        jobs["scale"], jobs["means"], jobs["stds"] = self.scale, self.means, self.stds
        if not call.on_gpu:
            jobs["unmatched"] = call.table(self._unmatched)
        elif counts.any():
            jobs["best_anchors"] = call.allocate(counts[:, None], DALIDataType.INT32).addresses
            FIND_BEST_ANCHORS.launch_tiles(call.lane, call.table(jobs), counts)
        ENCODE.run(call.lane, jobs, call.on_gpu)
        return encoded

"""fn.segmentation.random_mask_pixel and select_masks."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._graph.arguments import Arg, flag
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input, Operator, RandomOperator
from stoker._operators.tensor.gather import convert

_SELECTION_ERRORS = {  # SelectionError in masks.cpp
    1: "mask {} is selected twice",
    2: "mask {} is selected, but has no polygon. COCO's crowds have none: read with include_iscrowd=False",
    3: "a polygon of mask {} reaches outside the vertices. Read with polygon_masks=True, not masks=True",
}


class RandomMaskPixel(RandomOperator, name="segmentation.random_mask_pixel"):
    """Gives the int64 coordinates of a random pixel: any, or one of the foreground if the mask has some."""

    inputs = (Input("mask", "Samples of any type and number of dimensions."),)
    devices = ("cpu",)
    foreground = flag(0, "Unless zero, only foreground pixels are drawn.")
    threshold = Arg(float, 0.0, "The foreground is what lies above this.", per_sample=True)
    value = Arg(int, None, "The foreground is what equals this, instead.", per_sample=True)

    def check(self) -> None:
        self.exclusive("threshold", "value")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (masks,) = inputs
        jobs = np.zeros(len(masks), _native.MASK_PIXEL_JOB)
        jobs["count"], jobs["mask"], jobs["type"] = masks.volumes, masks.addresses, kernel_type(masks.dtype)
        require(jobs["count"] > 0, "a mask must have a pixel to pick", masks.shapes, masks.sources)
        jobs["key"], jobs["position"] = call.key, call.positions
        jobs["wants_foreground"] = call.scalars("foreground") != 0
        if "value" in self.given:
            jobs["high"] = call.scalars("value")
            jobs["low"] = np.nextafter(jobs["high"], -np.inf)
        else:
            jobs["low"], jobs["high"] = call.scalars("threshold"), np.inf
            require(~np.isnan(jobs["low"]), "'threshold' must be a number", jobs["low"])
        step = _native.pick_mask_pixels(jobs)
        if jobs["wants_foreground"].any():
            call.lane.submit(step)
            call.lane.flush()
        else:
            step.run_here()
        rest, places = jobs["index"], np.empty_like(masks.shapes)
        for axis in reversed(range(masks.ndim)):
            rest, places[:, axis] = np.divmod(rest, masks.shapes[:, axis])
        return Batch.from_dense(places)


class SelectMasks(Operator, name="segmentation.select_masks"):
    """Keeps the polygons of some masks, in the order of `mask_ids`. Gives the new polygons and vertices."""

    inputs = (
        Input("mask_ids", "The masks to keep, each once: for instance, the indices from fn.random_bbox_crop."),
        Input("polygons", "(P, 3): a mask, its first vertex, and the one past its last, as readers.coco gives them."),
        Input("vertices", "(V, any number of coordinates), of any type."),
    )
    devices = ("cpu",)
    reindex_masks = Arg(bool, False, "Renumbers the masks by their places in `mask_ids`.")

    @property
    def output_count(self) -> int:
        return 2

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        ids, polygons, vertices = (
            _as_int32(call, inputs[0], "mask_ids"),
            _as_int32(call, inputs[1], "polygons"),
            inputs[2],
        )
        if (polygons.ndim, vertices.ndim) != (2, 2):
            raise ValueError(
                f"the polygons and vertices must have 2 dimensions, not {polygons.ndim} and {vertices.ndim}."
            )
        rows = polygons.shapes[:, 0]
        require(
            (polygons.shapes[:, 1] == 3) | (rows == 0), "polygons must have 3 columns", polygons.shapes, ids.sources
        )
        jobs = np.zeros(len(ids), _native.SELECT_MASKS_JOB)
        jobs["ids"], jobs["id_count"], jobs["reindexes"] = ids.addresses, ids.volumes, self.reindex_masks
        jobs["polygons"], jobs["polygon_count"] = polygons.addresses, rows
        jobs["vertices"], jobs["vertex_count"] = vertices.addresses, vertices.shapes[:, 0]
        jobs["vertex_bytes"] = vertices.shapes[:, 1] * vertices.itemsize
        step = _native.select_masks(jobs)
        call.lane.flush()
        step.run_here()
        if jobs["error"].any():
            sample = int(jobs["error"].argmax())
            problem = _SELECTION_ERRORS[jobs["error"][sample]].format(jobs["bad_id"][sample])
            raise ValueError(f"in {describe_sample(sample, ids.source(sample))}, {problem}.")

        shapes = np.full((2, len(ids), 2), 3)
        shapes[:, :, 0], shapes[1, :, 1] = jobs["kept_counts"].T, vertices.shapes[:, 1]
        kept = [call.allocate(shapes[0], DALIDataType.INT32), call.allocate(shapes[1], vertices.dtype, vertices.layout)]
        jobs["kept_polygons"], jobs["kept_vertices"] = kept[0].addresses, kept[1].addresses
        call.lane.submit_small(step)
        return kept


def _as_int32(call: Call, batch: Batch, name: str) -> Batch:
    if numpy_dtype(batch.dtype).kind not in "iu":
        raise TypeError(f"'{name}' must hold whole numbers, not {batch.dtype}.")
    return batch if batch.dtype == DALIDataType.INT32 else convert(call, batch, DALIDataType.INT32)

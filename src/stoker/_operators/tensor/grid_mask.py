"""fn.grid_mask."""

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.layouts import find_spatial, labelled
from stoker._operators.tensor.join import widest_unit

GRID_MASK = ElementKernel(_native.grid_mask, Kernel("_operators/tensor/grid_mask.cu", "grid_mask"))


class GridMask(KeepsIds, name="grid_mask"):
    """Zeroes a square in each tile of a grid (Chen et al., "GridMask Data Augmentation")."""

    inputs = (Input("input", "Images or frames, with channels first or last."),)
    tile = Arg(int, 100, "The side of a tile, in pixels.", per_sample=True)
    ratio = Arg(float, 0.5, "The side of a square, as a share of that.", per_sample=True)
    angle = Arg(float, 0.0, "Turns the grid about the top left corner, in radians.", per_sample=True)
    shift_x = Arg(float, 0.0, "Moves the turned grid along its rows, in pixels.", per_sample=True)
    shift_y = Arg(float, 0.0, "The same, along its columns.", per_sample=True)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        axis = find_spatial(labelled(images).layout, images.ndim).layout.index("H")
        tile = call.scalars("tile")
        require(tile > 0, "'tile' must be positive", tile, images.sources)
        values = np.stack([call.scalars(name) for name in ("ratio", "angle", "shift_x", "shift_y")], axis=1)
        require(np.isfinite(values), "'ratio', 'angle', 'shift_x' and 'shift_y' must be finite", values, images.sources)
        angle = values[:, 1].astype(np.float64)
        jobs = np.zeros(len(images), _native.GRID_MASK_JOB)
        grid = {"cosine": np.cos(angle), "sine": np.sin(angle), "shift_x": values[:, 2], "shift_y": values[:, 3]}
        for field, pixels in grid.items():
            jobs[field] = pixels.astype(np.float32) / tile.astype(np.float32)
        output = call.allocate(images.shapes, images.dtype, images.layout)
        pixel = images.shapes[:, axis + 2 :].prod(axis=1) * images.itemsize
        jobs["unit"] = unit = widest_unit(pixel | images.addresses | output.addresses)
        jobs["units"], jobs["count"] = pixel // unit, images.sample_bytes // np.maximum(pixel, 1)
        jobs["source"], jobs["output"], jobs["ratio"] = images.addresses, output.addresses, values[:, 0]
        jobs["height"], jobs["width"] = images.shapes[:, axis], images.shapes[:, axis + 1]
        call.lane.keep(images.owners)
        GRID_MASK.run(call.lane, jobs, call.on_gpu)
        return output

"""fn.clahe."""

import math

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.filters.lab import lab_tables
from stoker._operators.frames import FrameOperator
from stoker._operators.layouts import labelled

_SOURCE = "_operators/filters/clahe.cu"
TO_LAB = ElementKernel(_native.clahe_to_lab, Kernel(_SOURCE, "clahe_to_lab"))
CURVES = Kernel(_SOURCE, "clahe_curves")
BLEND = ElementKernel(_native.clahe_blend, Kernel(_SOURCE, "clahe_blend"))
_LEVELS = 256
_MOST_TILES = 1 << 16


class Clahe(FrameOperator, name="clahe"):
    """Raises local contrast as OpenCV's CLAHE does: equalises each tile's clipped histogram, and blends the tiles."""

    inputs = (Input("input", "uint8 images or sequences with channels last: gray or RGB, or any without `luma_only`."),)
    tiles_x = Arg(int, REQUIRED, "The number of tiles across the image.", minimum=1)
    tiles_y = Arg(int, REQUIRED, "The number of tiles down the image.", minimum=1)
    clip_limit = Arg(float, REQUIRED, "The highest bin, as a multiple of a flat histogram's. 0 or less sets no limit.")
    luma_only = Arg(bool, True, "Equalises an RGB image's lightness (L of L*a*b*), and not each of its channels.")
    bins = hint(int, 256, "as on DALI's CPU, there is a bin for each of the 256 levels")

    def check(self) -> None:
        if self.tiles_x * self.tiles_y > _MOST_TILES:
            raise ValueError(f"there can be at most {_MOST_TILES} tiles, not {self.tiles_x} x {self.tiles_y}.")
        if math.isnan(self.clip_limit):
            raise ValueError("'clip_limit' must be a number, not NaN.")

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        layout = labelled(images, ("HW", "HWC")).layout
        if images.dtype != DALIDataType.UINT8 or layout not in ("HW", "HWC"):
            found = f"'{layout}'" if layout else f"{images.ndim} dimension(s)"
            raise ValueError(f"the images must be UINT8 with the layout 'HWC', not {images.dtype.name} with {found}.")
        channels = images.shapes[:, 2:].prod(axis=1)
        if self.luma_only:
            rule = "with luma_only=True, images must have 1 or 3 channels"
            require((channels == 1) | (channels == 3), rule, channels, images.sources)
        uses_lab = (channels == 3) & self.luma_only
        output = call.allocate(images.shapes, images.dtype, layout)
        jobs = self._tiled_jobs(images.shapes[:, :2])
        jobs["source"], jobs["output"] = images.addresses, output.addresses
        jobs["channels"] = np.where(uses_lab, 1, channels)
        curve_counts = (images.volumes > 0) * jobs["channels"] * self.tiles_y * self.tiles_x
        jobs["curves"] = call.allocate(curve_counts[:, None] * _LEVELS, DALIDataType.UINT8).addresses
        if uses_lab.any():
            jobs["lab"] = uses_lab * call.allocate((uses_lab * images.volumes)[:, None], DALIDataType.UINT8).addresses
            jobs["lab_tables"] = call.table(lab_tables())
            TO_LAB.run(call.lane, jobs[uses_lab], call.on_gpu)
        if call.on_gpu:
            CURVES.launch_tiles(call.lane, call.table(jobs), curve_counts)
        else:
            tile_jobs = jobs.copy()
            tile_jobs["count"] = curve_counts * jobs["tile_height"] * jobs["tile_width"]
            call.lane.submit(_native.clahe_curves(tile_jobs))
        BLEND.run(call.lane, jobs, call.on_gpu)
        return output

    def _tiled_jobs(self, extents: np.ndarray) -> np.ndarray:
        jobs = np.zeros(len(extents), _native.CLAHE_JOB)
        tiles = np.array([self.tiles_y, self.tiles_x])
        # If the tiles do not fit one axis, OpenCV enlarges them along both.
        sizes = extents // tiles + (extents % tiles).any(axis=1, keepdims=True)
        areas = sizes.prod(axis=1)
        require(areas < 2**31, "a tile must have under 2**31 pixels", areas)
        jobs["count"], (jobs["height"], jobs["width"]) = extents.prod(axis=1), extents.T
        (jobs["tiles_y"], jobs["tiles_x"]), (jobs["tile_height"], jobs["tile_width"]) = tiles, sizes.T
        share = float(np.float32(self.clip_limit)) / _LEVELS if 0 < self.clip_limit < _LEVELS else 1
        jobs["limit"] = np.maximum(share * areas, 1)
        return jobs

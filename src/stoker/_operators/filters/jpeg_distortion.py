"""fn.jpeg_compression_distortion."""

from functools import cache
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.frames import FrameOperator
from stoker._operators.layouts import labelled

_SOURCE = "_operators/filters/jpeg_distortion.cu"
QUANTIZE = Kernel(_SOURCE, "quantize_blocks", threads=128)
RESTORE = Kernel(_SOURCE, "restore_pixels")
_UNITS_PER_TILE, _RUNS_PER_TILE = 16, 1024  # as in jpeg_distortion.cu
_SAMPLES_PER_UNIT = 6 * 64  # in 16x16 pixels

# The example tables of the JPEG standard (ITU-T T.81, annex K), which are quality 50.
_LUMA_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
_CHROMA_CORNER = [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]]
_STEPS = np.stack([_LUMA_STEPS, np.pad(_CHROMA_CORNER, (0, 4), constant_values=99)]).ravel()


@cache
def _steps_by_quality() -> np.ndarray:
    qualities = np.arange(1, 101)
    percent = np.where(qualities < 50, 5000 // qualities, 200 - 2 * qualities)
    return ((percent[:, None] * _STEPS + 50) // 100).clip(1, 255).astype(np.int32)


class JpegCompressionDistortion(FrameOperator, name="jpeg_compression_distortion"):
    """Gives the pixels that saving as JPEG and decoding again would, with libjpeg-turbo's defaults (4:2:0 chroma)."""

    inputs = (Input("input", "uint8 RGB images or sequences, with channels last."),)
    quality = Arg(int, 50, "From 1, the worst, to 100. Other values are clamped.", per_sample=True)

    def execute(self, call: Call, *inputs: Any) -> Any:
        (images,) = inputs
        layout = labelled(images, ("HWC", "FHWC")).layout
        if images.dtype != DALIDataType.UINT8 or layout not in ("HWC", "FHWC"):
            found = f"'{layout}'" if layout else f"{images.ndim} dimension(s)"
            raise ValueError(f"the input must be UINT8, as 'HWC' or 'FHWC', not {images.dtype.name} with {found}.")
        require(images.shapes[:, -1] == 3, "the images must have 3 channels", images.shapes[:, -1], images.sources)
        return super().execute(call, images.replace(layout=layout))

    def compute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        extents = images.shapes[:, :2]
        require(extents < 2**30, "the height and width must be under 2**30", extents, images.sources)
        pixels = extents[:, 0] * extents[:, 1]
        output = call.allocate(images.shapes, images.dtype, images.layout)
        jobs = np.zeros(len(images), _native.JPEG_DISTORTION_JOB)
        jobs["source"], jobs["output"], (jobs["height"], jobs["width"]) = images.addresses, output.addresses, extents.T
        qualities = call.scalars("quality").clip(1, 100)
        lowest = qualities.min(initial=100)
        steps = _steps_by_quality()[lowest - 1 : qualities.max(initial=1)]
        jobs["steps"], jobs["count"] = call.table(steps) + steps.strides[0] * (qualities - lowest), pixels
        if not call.on_gpu:
            call.lane.submit(_native.distort_as_jpeg(jobs))
            return output
        require(pixels < 2**32, "on the GPU, an image must have under 2**32 pixels", extents, images.sources)
        units = (extents[:, 0] // -16) * (extents[:, 1] // -16)
        jobs["samples"] = call.allocate(_SAMPLES_PER_UNIT * units[:, None], DALIDataType.UINT8).addresses
        table = call.table(jobs)
        QUANTIZE.launch_tiles(call.lane, table, units, _UNITS_PER_TILE)
        RESTORE.launch_tiles(call.lane, table, extents[:, 0] * -(extents[:, 1] // -4), _RUNS_PER_TILE)
        return output

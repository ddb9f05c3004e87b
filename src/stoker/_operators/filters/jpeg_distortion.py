"""fn.jpeg_compression_distortion."""

from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ELEMENTS_PER_TILE, ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input
from stoker._operators.frames import FrameOperator
from stoker._operators.layouts import labelled

_SOURCE = "_operators/filters/jpeg_distortion.cu"
QUANTIZE = Kernel(_SOURCE, "quantize_blocks")
RESTORE = ElementKernel(_native.distort_as_jpeg, Kernel(_SOURCE, "restore_pixels"))
_BLOCKS_PER_UNIT = 6  # in 16x16 pixels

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


def _steps_for(qualities: np.ndarray) -> np.ndarray:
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
        steps = _steps_for(call.scalars("quality").clip(1, 100))
        output = call.allocate(images.shapes, images.dtype, images.layout)
        jobs = np.zeros(len(images), _native.JPEG_DISTORTION_JOB)
        jobs["source"], jobs["output"], (jobs["height"], jobs["width"]) = images.addresses, output.addresses, extents.T
        jobs["steps"] = call.table(steps) + steps.strides[0] * np.arange(len(images))
        if call.on_gpu:
            jobs["count"] = blocks = _BLOCKS_PER_UNIT * (-(-extents // 16)).prod(axis=1)
            jobs["samples"] = call.allocate(64 * blocks[:, None], DALIDataType.UINT8).addresses
            QUANTIZE.launch_tiles(call.lane, call.table(jobs), blocks, ELEMENTS_PER_TILE)
        jobs["count"] = extents.prod(axis=1)
        RESTORE.run(call.lane, jobs, call.on_gpu)
        return output

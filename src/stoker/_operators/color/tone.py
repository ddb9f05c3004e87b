"""fn.equalize, and the launches that it shares with automatic augmentation."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator

_WORKSPACE_PER_CHANNEL = 256 * 5  # a histogram and a table
_MOST_CHANNELS = 4096
_LAYOUTS = ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW")


class Curve(IntEnum):
    """Curve in tone.h."""

    NONE = 0
    BRIGHTNESS = 1
    POSTERIZE = 2
    SOLARIZE = 3
    SOLARIZE_ADD = 4
    CONTRAST = 5
    AUTO_CONTRAST = 6
    EQUALIZE = 7


@dataclass(frozen=True)
class ToneKernels:
    """Runs jobs that are, or hold, a ToneJob. On the GPU, that is three launches over one table."""

    on_cpu: Any
    source: str

    def run(self, call: Call, jobs: np.ndarray, tones: np.ndarray) -> None:
        """`tones` is the view of the ToneJobs in `jobs`."""
        lane = call.lane
        if not call.on_gpu:
            return lane.submit(self.on_cpu(jobs))
        tiles = -(-tones["count"] // ELEMENTS_PER_TILE)
        offsets, size = offsets_of((tiles > 0) * tones["channels"].astype(np.int64) * _WORKSPACE_PER_CHANNEL)
        if not size:
            return None
        workspace = lane.take(size, "device").address
        tones["workspace"] = offsets + workspace
        first_tiles = np.zeros(len(jobs) + 1, np.int32)
        first_tiles[1:] = tiles.cumsum()
        tables = call.table(jobs), call.table(first_tiles), len(jobs)
        lane.enqueue(lane.stream.zero(workspace, size))
        tile_count = int(first_tiles[-1])
        for name, blocks in (("histograms", tile_count), ("tables", len(jobs)), ("pixels", tile_count)):
            Kernel(self.source, name).launch(lane, *tables, blocks)
        return None


TONE = ToneKernels(_native.tone, "_operators/color/tone.cu")


def require_countable(images: Batch, pixels: np.ndarray, channels: np.ndarray) -> None:
    """Refuses what a histogram of 256 levels in 32 bits cannot describe."""
    if images.dtype != DALIDataType.UINT8:
        raise TypeError(f"the input must be uint8, not {numpy_dtype(images.dtype)}. Convert it with fn.cast first.")
    rule = f"an image must have fewer than 2**31 pixels and at most {_MOST_CHANNELS} channels"
    require((pixels < 1 << 31) & (channels <= _MOST_CHANNELS), rule, images.shapes, images.sources)


class Equalize(Operator, name="equalize"):
    """Spreads the levels of each channel, in each frame, so that their histogram is as flat as it can be."""

    inputs = (Input("images", "uint8 images or frames, with channels first, last or absent."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (images,) = inputs
        layout = images.layout or {2: "HW", 3: "HWC", 4: "FHWC"}.get(images.ndim, "")
        if layout not in _LAYOUTS:
            found = f"the layout '{layout}'" if layout else f"{images.ndim} dimension(s)"
            raise ValueError(f"the input must have one of the layouts {', '.join(_LAYOUTS)}, but has {found}.")
        rows, shapes = layout.index("H"), images.shapes
        pixels, channels = shapes[:, rows] * shapes[:, rows + 1], shapes[:, rows + 2 :].prod(axis=1)
        require_countable(images, pixels, channels)
        output = call.allocate(shapes, images.dtype, layout)

        # A job for each frame, and for each channel that is a plane of its own.
        planes = shapes[:, :rows].prod(axis=1) * (pixels * channels > 0)
        samples = np.repeat(np.arange(len(images)), planes)
        offsets = (np.arange(len(samples)) - offsets_of(planes)[0][samples]) * (pixels * channels)[samples]
        jobs = np.zeros(len(samples), _native.TONE_JOB)
        jobs["count"], jobs["channels"], jobs["curve"] = pixels[samples], channels[samples], Curve.EQUALIZE
        jobs["source"], jobs["output"] = images.addresses[samples] + offsets, output.addresses[samples] + offsets
        TONE.run(call, jobs, jobs)
        return output

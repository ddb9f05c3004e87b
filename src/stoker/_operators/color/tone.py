"""fn.equalize, and the launches that it shares with automatic augmentation."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.kernels import Kernel
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._graph.remembering import remembered, writable
from stoker._operators.geometry.warping import MAX_EXTENT
from stoker._operators.layouts import with_layout
from stoker._operators.ragged import places_within

_WORKSPACE_PER_CHANNEL = 256 * 5  # a histogram and a table
_MOST_CHANNELS = 4096
_PIXELS_PER_TILE = 8192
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


class ToneKernels:
    """Runs jobs that are, or hold, a ToneJob. On the GPU, that is three launches over one table."""

    def __init__(self, on_cpu: Callable[[np.ndarray], Any], source: str) -> None:
        self.on_cpu = on_cpu
        self.on_gpu = [Kernel(source, name) for name in ("histograms", "tables", "pixels")]

    def run(self, call: Call, jobs: np.ndarray, tones: np.ndarray) -> None:
        """`jobs` has a row for each stage, which may read what earlier ones wrote. `tones` views their ToneJobs."""
        lane, (stages, count) = call.lane, jobs.shape
        if not call.on_gpu:
            for stage in jobs:
                lane.submit(self.on_cpu(stage))
            return
        tiles = (tones["count"] + (_PIXELS_PER_TILE - 1)) // _PIXELS_PER_TILE
        offsets, size = offsets_of((np.minimum(tiles, 1) * tones["channels"]).ravel() * _WORKSPACE_PER_CHANNEL)
        if not size:
            return
        workspace = lane.take(size, "device").address
        tones["workspace"] = offsets.reshape(jobs.shape) + workspace
        first_tiles = np.zeros((stages, count + 1), np.int32)
        first_tiles[:, 1:] = tiles.cumsum(axis=1)
        job_table, tile_table = call.table(jobs), call.table(first_tiles)
        lane.enqueue(lane.stream.zero(workspace, size))
        for stage, tile_count in enumerate(first_tiles[:, -1].tolist()):
            tables = job_table + stage * count * jobs.itemsize, tile_table + stage * (count + 1) * first_tiles.itemsize
            for kernel, blocks in zip(self.on_gpu, (tile_count, count, tile_count), strict=True):
                kernel.launch(lane, *tables, count, blocks)


TONE = ToneKernels(_native.tone, "_operators/color/tone.cu")


def require_countable(images: Batch, rows: int) -> None:
    """Refuses what histograms of 256 levels in 32 bits cannot describe. `rows` is the number of the 'H' axis."""
    if images.dtype != DALIDataType.UINT8:
        raise TypeError(f"the input must be uint8, not {numpy_dtype(images.dtype)}. Convert it with fn.cast first.")
    shapes = images.shapes[:, rows:]
    if shapes.max(initial=0) > _MOST_CHANNELS:
        fits = (shapes <= MAX_EXTENT).all(axis=1) & (shapes[:, :2].prod(axis=1) < 1 << 31)
        rule = f"an image must have under 2**31 pixels, at most 2**23 a side, and at most {_MOST_CHANNELS} channels"
        require(fits & (shapes[:, 2:].prod(axis=1) <= _MOST_CHANNELS), rule, shapes, images.sources)


class Equalize(Operator, name="equalize"):
    """Spreads the levels of each channel, in each frame, so that their histogram is as flat as it can be."""

    inputs = (Input("images", "uint8 images or frames, with channels first, last or absent."),)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        images = with_layout(inputs[0], _LAYOUTS)
        jobs, samples, offsets = self._plan(call, images)
        output, jobs = call.allocate(images.shapes, images.dtype, images.layout), writable(jobs)
        jobs["source"], jobs["output"] = images.addresses[samples] + offsets, output.addresses[samples] + offsets
        TONE.run(call, jobs[None], jobs[None])
        return output

    @remembered
    def _plan(self, call: Call, images: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A job for each frame, and for each channel that is a plane of its own; its sample; and its place in that."""
        rows, shapes = images.layout.index("H"), images.shapes
        pixels, channels = shapes[:, rows] * shapes[:, rows + 1], shapes[:, rows + 2 :].prod(axis=1)
        require_countable(images, rows)
        planes = shapes[:, :rows].prod(axis=1) * (pixels * channels > 0)
        samples, numbers = places_within(planes)
        offsets = numbers * (pixels * channels)[samples]
        jobs = np.zeros(len(samples), _native.TONE_JOB)
        jobs["count"], jobs["channels"], jobs["curve"] = pixels[samples], channels[samples], Curve.EQUALIZE
        return jobs, samples, offsets

"""Images that are described but not yet computed: how decode, crop, resize, flip and normalise become one pass."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._device.compiler import Source, variant
from stoker._device.kernels import functions_of
from stoker._graph.call import Call, Deferred

MAX_CHANNELS = 4
WHOLE_IMAGES = np.zeros((1, 4), np.int64)
RENDER_TYPES = frozenset(  # with_render_type in render.h
    (DALIDataType.UINT8, DALIDataType.INT8, DALIDataType.FLOAT16, DALIDataType.BFLOAT16, DALIDataType.FLOAT)
)
_RUNS_INLINE_BELOW = 1 << 14  # pixels


@cache
def _kernels_for(dtype: DALIDataType, all_have_three_channels: bool) -> tuple[tuple[Source, str], ...]:
    """In the order of render_gpu.cpp."""
    channels = 3 if all_have_three_channels else "job.channels"
    render, pick = (
        variant(f"_operators/image/{name}.cu", OUTPUT_TYPE=int(dtype), CHANNELS=channels) for name in ("render", "pick")
    )
    return (render, "render_weights"), (render, "render"), (pick, "pick")


class Normalization(NamedTuple):
    """(value - mean) * scale + shift. The arrays are float32, (N, channels); either extent may be 1."""

    mean: np.ndarray
    scale: np.ndarray
    shift: float


class Stretching(NamedTuple):
    """A resampling to one size, with one filter."""

    height: int
    width: int
    kernel: int
    antialias: bool
    most_shrinkage: int


class PixelSource(Protocol):
    def supply_cpu(self, call: Call, jobs: Any) -> Any:
        """Points the jobs at their pixels, or gives a step that makes and renders them."""

    def supply_gpu(self, call: Call, jobs: Any) -> Iterable[tuple[int, int]]:
        """Points one range of the jobs after another at their pixels, which last until the next range is asked for."""


class StoredPixels:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def supply_cpu(self, call: Call, jobs: Any) -> None:
        jobs.set_sources(self._batch.addresses)
        call.lane.keep(self._batch.owners)

    def supply_gpu(self, call: Call, jobs: Any) -> Iterable[tuple[int, int]]:
        self.supply_cpu(call, jobs)
        return [(0, len(self._batch))]


class ImageView(Deferred):
    """uint8 HWC pixels, then in this order: a window, a resampling, a crop and flips, a normalisation, a layout.

    Each step gives exactly what a separate pass would. One that does not fit the order makes `of` compute the view and
    start a new one. A view has one consumer, so steps change it in place, and it is computed at most once.
    """

    def __init__(self, source: PixelSource, shapes: np.ndarray, sources: Sources | None) -> None:
        self.source, self.sources = source, sources
        self.dtype, self.layout = DALIDataType.UINT8, "HWC"
        self._jobs = _native.ImageJobs(shapes)
        self._shapes: np.ndarray | None = shapes
        self._count = len(shapes)
        self._all_have_three_channels = _native.all_between(shapes[:, 2], 3, 4)
        self._only_cropped = True
        self._normalized = False

    @staticmethod
    def of(
        call: Call, images: Batch | Deferred, *, to_resample: bool = False, to_normalize: bool = False
    ) -> ImageView | Batch:
        """A view that can take the next step, or else the computed batch."""
        if isinstance(images, ImageView) and images._accepts(to_resample, to_normalize):
            return images
        batch = call.concrete(images)
        if batch.dtype != DALIDataType.UINT8 or batch.ndim != 3 or batch.layout != "HWC" or not len(batch):
            return batch
        shapes = batch.shapes
        if _native.all_between(shapes[:, 2], 1, MAX_CHANNELS + 1) and _native.all_between(shapes.ravel(), 0, 1 << 28):
            return ImageView(StoredPixels(batch), shapes, batch.sources)
        return batch

    def _accepts(self, to_resample: bool, to_normalize: bool) -> bool:
        if to_resample:
            return self.dtype == DALIDataType.UINT8 and self._only_cropped
        if to_normalize:
            return not self._normalized and self.dtype != DALIDataType.INT8 and self.layout == "HWC"
        return self.layout == "HWC"

    @property
    def shapes(self) -> np.ndarray:  # type: ignore[override]
        if self._shapes is None:
            self._shapes = np.empty((self._count, 3), np.int64)
            self._jobs.find_shapes(self.layout == "CHW", self._shapes)
        return self._shapes

    def crop(self, anchors: np.ndarray, sizes: np.ndarray) -> ImageView:
        """The windows, int64 (N, 2), must lie inside the images."""
        self._jobs.crop(anchors, sizes)
        self._shapes = None
        return self

    def flip(self, flipped: np.ndarray) -> ImageView:
        self._jobs.flip(flipped)
        self._only_cropped = False
        return self

    def mirror(self, mirrored: np.ndarray) -> ImageView:
        """Swaps left and right where `mirrored`, int64 (N,), is not zero."""
        self._jobs.mirror(mirrored)
        self._only_cropped = False
        return self

    def stretch(self, windows: np.ndarray, stretching: Stretching) -> bool:
        """Resamples a window of each image, and gives True; or changes nothing, where that needs more care.

        `windows` is int64 (N, 4), of top, left, height and width; or WHOLE_IMAGES.
        """
        if not (self._accepts(True, False) and self._jobs.stretch(windows, *stretching)):
            return False
        self._shapes, self._only_cropped = None, False
        return True

    def resample(self, axes: np.ndarray) -> ImageView:
        """`axes` is (N, 2) of _native.AXIS, with the origin, scale, stretch, filter and count set."""
        self._jobs.resample(axes)
        self._shapes, self._only_cropped = None, False
        return self

    def normalize(
        self, normalization: Normalization, dtype: DALIDataType, layout: str, output_channels: np.ndarray, fill: float
    ) -> ImageView:
        """`fill` is the value of a channel added as padding."""
        self._jobs.normalize(*normalization, output_channels, fill)
        self.dtype, self.layout = dtype, layout
        self._shapes, self._only_cropped, self._normalized = None, False, True
        return self

    def channels_first(self) -> ImageView:
        self.layout, self._shapes, self._only_cropped = "CHW", None, False
        return self

    def can_cast(self, dtype: DALIDataType) -> bool:
        """The pass converts once, from float32, so the present type must hold those floats exactly."""
        exact = self.dtype == DALIDataType.FLOAT or (not self._normalized and self.dtype != DALIDataType.INT8)
        return exact and dtype in RENDER_TYPES

    def cast(self, dtype: DALIDataType) -> ImageView:
        self.dtype = dtype
        return self

    def materialize(self, call: Call) -> Batch:
        if call.on_gpu:
            return self._render_on_gpu(call)
        step = self.source.supply_cpu(call, self._jobs)
        output = self._allocate(call)
        if step is None and self._jobs.pixels_touched() < _RUNS_INLINE_BELOW:
            call.lane.submit_small(self._jobs.render())
        else:
            call.lane.submit(step or self._jobs.render())
        return output

    def _render_on_gpu(self, call: Call) -> Batch:
        lane, jobs, output = call.lane, self._jobs, None
        assert lane.gpu is not None
        kernels = functions_of(lane.gpu, _kernels_for(self.dtype, self._all_have_three_channels))
        for part in self.source.supply_gpu(call, jobs):
            # Allocated last, since reused memory may make the stream wait for the training step that last read it.
            if output is None:
                output = self._allocate(call)
            lane.enqueue(jobs.render_on_gpu(lane.stream, kernels, *lane.take_staged(*jobs.gpu_memory(*part)), *part))
        assert output is not None
        return output

    def _allocate(self, call: Call) -> Batch:
        output = call.allocate(self.shapes, self.dtype, self.layout)
        output.sources = self.sources
        self._jobs.set_outputs(output.addresses, int(self.dtype), self.layout == "CHW")
        return output

"""Images that are described but not yet computed: how decode, crop, resize, flip and normalise become one pass."""

from __future__ import annotations

from copy import copy
from typing import Protocol

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, DALIInterpType
from stoker._device.kernels import Kernel
from stoker._graph.call import Call, Deferred
from stoker._operators.tensor.gather import Normalization

MAX_CHANNELS = 4
RENDER_TYPES = frozenset(  # with_render_type in render.h
    (DALIDataType.UINT8, DALIDataType.INT8, DALIDataType.FLOAT16, DALIDataType.BFLOAT16, DALIDataType.FLOAT)
)
_RENDER = Kernel("_operators/image/render.cu", "render")
_RENDER_WEIGHTS = Kernel("_operators/image/render.cu", "render_weights")
_TILE = 32  # kRenderTile
_RUNS_INLINE_BELOW = 1 << 14  # pixels


class PixelSource(Protocol):
    def locate(self, call: Call, jobs: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Points the jobs at their pixels. `corners` (N, 2) is where their axes start in the images.

        On the CPU it may instead give decode jobs and JPEG headers, to be run image by image with the rendering.
        """


class StoredPixels:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def locate(self, call: Call, jobs: np.ndarray, corners: np.ndarray) -> None:
        shapes = self._batch.shapes
        jobs["source"], jobs["pitch"] = self._batch.addresses, shapes[:, 1] * shapes[:, 2]
        jobs["top"], jobs["left"] = -corners[:, 0], -corners[:, 1]
        call.lane.keep(self._batch.owners)


def _render_on_gpu(call: Call, jobs: np.ndarray) -> None:
    lane = call.lane
    scratch = lane.take(_native.place_weight_tables(jobs), "device")
    jobs["weights"] += scratch.address
    rows, columns = jobs["axes"]["count"].T
    table, tiles = call.table(jobs), -(-rows // _TILE) * -(-columns // _TILE)
    _RENDER_WEIGHTS.launch_tiles(lane, table, -(-(rows + columns) // _RENDER_WEIGHTS.threads) * (tiles > 0))
    _RENDER.launch_tiles(lane, table, tiles)


class ImageView(Deferred):
    """uint8 HWC pixels, then in this order: a window, a resampling, a crop and flips, a normalisation, a layout.

    Each method gives a view whose result is exactly what separate passes would give. A step that does not fit the order
    is refused by its `can_` method, and the operator then computes the view and starts a new one.
    """

    def __init__(self, source: PixelSource, shapes: np.ndarray, sources: Sources | None) -> None:
        self.source, self.sources = source, sources
        self.dtype, self.layout = DALIDataType.UINT8, "HWC"
        self._channels = self._output_channels = shapes[:, 2]
        self._corners = self._first = np.zeros((len(shapes), 2), np.int64)
        self._extents = self._counts = shapes[:, :2]
        self._steps: np.ndarray | None = None
        self._filters: np.ndarray | None = None
        self._normalization: Normalization | None = None
        self._fill = 0.0

    @staticmethod
    def of(
        call: Call, images: Batch | Deferred, *, to_resample: bool = False, to_normalize: bool = False
    ) -> ImageView | Batch:
        """A view that can take the next step, or else the computed batch."""
        if isinstance(images, ImageView) and images._accepts(to_resample, to_normalize):
            return images
        batch = call.concrete(images)
        if batch.dtype != DALIDataType.UINT8 or batch.ndim != 3 or batch.layout not in ("", "HWC") or not len(batch):
            return batch
        channels = batch.shapes[:, 2]
        if channels.min() < 1 or channels.max() > MAX_CHANNELS or batch.shapes.max() >> 28:
            return batch
        return ImageView(StoredPixels(batch), batch.shapes, batch.sources)

    def _accepts(self, to_resample: bool, to_normalize: bool) -> bool:
        if to_resample:
            return self.dtype == DALIDataType.UINT8 and self._normalization is self._filters is self._steps is None
        if to_normalize:
            return self._normalization is None and self.dtype != DALIDataType.INT8
        return self.layout == "HWC"

    @property
    def shapes(self) -> np.ndarray:  # type: ignore[override]
        shapes = np.empty((len(self._counts), 3), np.int64)
        planar = self.layout == "CHW"
        shapes[:, 0 if planar else 2] = self._output_channels
        shapes[:, planar : 2 + planar] = self._counts
        return shapes

    def crop(self, anchors: np.ndarray, sizes: np.ndarray) -> ImageView:
        """The windows (N, 2) must lie inside the images."""
        view = copy(self)
        view._first = self._first + (anchors if self._steps is None else anchors * self._steps)
        view._counts = sizes
        return view

    def flip(self, flipped: np.ndarray) -> ImageView:
        view = copy(self)
        steps = 1 if self._steps is None else self._steps
        view._first = self._first + flipped * steps * (self._counts - 1)
        view._steps = np.where(flipped, -steps, steps)
        return view

    def resample(self, axes: np.ndarray) -> ImageView:
        """`axes` is (N, 2) of _native.AXIS, with the origin, scale, stretch, filter and count set."""
        view = copy(self)
        view._corners, view._extents = self._corners + self._first, self._counts
        view._first, view._counts, view._filters = np.zeros_like(self._first), axes["count"].astype(np.int64), axes
        return view

    def normalize(
        self, normalization: Normalization, dtype: DALIDataType, layout: str, output_channels: np.ndarray, fill: float
    ) -> ImageView:
        """`fill` is the value of a channel added as padding."""
        view = copy(self)
        view._normalization, view.dtype, view.layout = normalization, dtype, layout
        view._output_channels, view._fill = output_channels, fill
        return view

    def can_cast(self, dtype: DALIDataType) -> bool:
        """The pass converts once, from float32, so the present type must hold those floats exactly."""
        exact = self.dtype == DALIDataType.FLOAT or (self._normalization is None and self.dtype != DALIDataType.INT8)
        return exact and dtype in RENDER_TYPES

    def cast(self, dtype: DALIDataType) -> ImageView:
        view = copy(self)
        view.dtype = dtype
        return view

    def materialize(self, call: Call) -> Batch:
        jobs = np.zeros(len(self._counts), _native.RENDER_JOB)
        axes = jobs["axes"]
        if self._filters is None:
            axes["scale"], axes["stretch"], axes["filter"] = 1, 1, DALIInterpType.INTERP_NN
        else:
            for field in ("origin", "scale", "stretch", "filter"):
                axes[field] = self._filters[field]
        axes["size"], axes["count"], axes["first"] = self._extents, self._counts, self._first
        axes["step"] = 1 if self._steps is None else self._steps
        jobs["channels"], jobs["output_channels"] = self._channels, self._output_channels
        jobs["output_type"], jobs["planar"], jobs["fill"] = self.dtype, self.layout == "CHW", self._fill
        if self._normalization is None:
            jobs["scale"] = 1
        else:
            mean, scale, jobs["shift"] = self._normalization
            for field, values in (("mean", mean), ("scale", scale)):
                jobs[field][:, : MAX_CHANNELS if values.shape[1] == 1 else values.shape[1]] = values

        decoding = self.source.locate(call, jobs, self._corners)
        # Allocated last, since reused memory may make the stream wait for the training step that last read it.
        output = call.allocate(self.shapes, self.dtype, self.layout)
        jobs["output"], output.sources = output.addresses, self.sources
        if call.on_gpu:
            _render_on_gpu(call, jobs)
        elif decoding:
            call.lane.submit(_native.decode_and_render(jobs, *decoding))
        elif self._extents.prod(axis=1).sum() + self._counts.prod(axis=1).sum() < _RUNS_INLINE_BELOW:
            call.lane.submit_small(_native.render(jobs))
        else:
            call.lane.submit(_native.render(jobs))
        return output

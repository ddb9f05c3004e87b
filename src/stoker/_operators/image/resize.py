"""fn.resize, fn.random_resized_crop and fn.resize_crop_mirror."""

from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIImageType, DALIInterpType
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg, flag, hint
from stoker._graph.call import Call
from stoker._graph.remembering import remembered
from stoker._operators.image.resampling import Resampler
from stoker._operators.image.resize_geometry import ResizeGeometry, ResizeMapping
from stoker._operators.image_view import WHOLE_IMAGES, ImageView
from stoker._operators.windows import LARGEST_EXTENT, CropWindow, RandomWindow


class Resize(Resampler, ResizeGeometry, name="resize"):
    """Resizes images or volumes, or a region of them. Pixels beyond the edge repeat the edge.

    Types other than uint8 are blended in float32, which rounds integers beyond 2**24. INTERP_NN keeps values exact.
    """

    save_attrs = Arg(bool, False, "Adds a second output: each input's spatial extents, as int32.")
    image_type = hint(DALIImageType, None)

    @property
    def output_count(self) -> int:
        return 1 + self.save_attrs

    def check(self) -> None:
        super().check()
        self._stretching = None if self.save_attrs else self.stretching(self.flat_size)

    def execute(self, call: Call, *inputs: Any) -> Any:
        images = self.with_layout(call, inputs[0])
        if self._stretching and not images.holds_ids:
            images = ImageView.of(call, images, to_resample=True)
            if isinstance(images, ImageView) and images.stretch(WHOLE_IMAGES, self._stretching):
                return images
        spatial, extents = self.spatial(images)
        kernel = self.filter_for(call, images)
        resized = self.resample_axes(call, images, spatial, self._axes(call, images, kernel), kernel)
        if not self.save_attrs:
            return resized
        return [resized, copy_batch(call.lane, Batch.from_dense(extents.astype(np.int32)), call.on_gpu)]

    @remembered
    def _axes(self, call: Call, images: Any, kernel: DALIInterpType | None) -> np.ndarray:
        return self.axes_of(call, self.mapping(call, self.spatial(images)[1], images.sources), kernel, images.sources)


class RandomResizedCrop(Resampler, RandomWindow, name="random_resized_crop"):
    """Resizes a window of random area, shape and place. The filter reads real pixels beyond the window's edge."""

    size = Arg(int, REQUIRED, "The output's (height, width).", many=True, minimum=1)

    def check(self) -> None:
        super().check()
        is_flat = len(self.size) in (1, 2) and max(self.size) < LARGEST_EXTENT
        self._stretching = self.stretching((self.size[0], self.size[-1]) if is_flat else None)

    def execute(self, call: Call, *inputs: Any) -> Any:
        images = self.with_layout(call, inputs[0])
        spatial, extents = self.spatial(images)
        if spatial.ndim != 2:
            raise ValueError(f"the input must hold flat images, but its layout is '{spatial.layout}'.")
        windows = self.draw_windows(call, extents)
        if self._stretching and not images.holds_ids:
            images = ImageView.of(call, images, to_resample=True)
            if isinstance(images, ImageView) and images.stretch(windows, self._stretching):
                return images
        anchors, sizes = windows[:, :2], windows[:, 2:]
        return self.resample(
            call, images, spatial, ResizeMapping(call.vectors("size", 2) * (extents > 0), anchors, anchors + sizes)
        )


class ResizeCropMirror(Resampler, ResizeGeometry, CropWindow, name="resize_crop_mirror"):
    """Resizes, crops and flips, computing only the pixels inside the window."""

    mirror = flag(0, "The sum of 1 to flip left and right, 2 top and bottom, and 4 front and back.")

    def asks_for_depth(self, call: Call) -> bool:
        return super().asks_for_depth(call) or self.crops_depth(call)

    def execute(self, call: Call, *inputs: Any) -> Any:
        images = self.with_layout(call, inputs[0])
        spatial, extents = self.spatial(images)
        resized, start, end = self.mapping(call, extents, images.sources)
        anchors, sizes = self.crop_window(call, resized)
        sizes = sizes * (extents > 0)
        scales = (end - start) / np.maximum(resized, 1)
        start, end = ((start + edge * scales).astype(np.float32) for edge in (anchors, anchors + sizes))
        flipped = call.scalars("mirror")[:, None] & np.array([4, 2, 1])[-spatial.ndim :] != 0
        mapping = ResizeMapping(sizes, np.where(flipped, end, start), np.where(flipped, start, end))
        return self.resample(call, images, spatial, mapping)

"""fn.roi_random_crop and fn.random_crop_generator: random windows to give to fn.slice."""

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, RandomOperator
from stoker._operators.layouts import MOST_COLORS, guess_layout
from stoker._operators.random.host_draws import draw_fractions
from stoker._operators.windows import LARGEST_EXTENT, RandomWindow


class RandomCropGenerator(RandomWindow, name="random_crop_generator"):
    """Draws a window of random area and aspect ratio. Gives its int32 anchor (y, x) and shape (height, width)."""

    inputs = (Input("shapes", "Each image's shape: (height, width), with channels last, first or absent."),)
    devices = ("cpu",)

    @property
    def output_count(self) -> int:
        return 2

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        (shapes,) = inputs
        if shapes.ndim != 1 or numpy_dtype(shapes.dtype).kind not in "iu":
            raise TypeError(
                f"the input must be a list of whole numbers, not {shapes.ndim}-dimensional {shapes.dtype}. "
                "Pass images.shape(), not the images."
            )
        lengths = shapes.shapes[:, 0]
        require((lengths == 2) | (lengths == 3), "a shape must have 2 or 3 values", lengths, shapes.sources)
        extents = self._height_and_width(call, call.readable(shapes))
        rule = "a size must be a count of pixels, under 2**28"
        require((extents >= 0) & (extents < LARGEST_EXTENT), rule, extents, shapes.sources)
        return [Batch.from_dense(part.astype(np.int32)) for part in self.random_window(call, extents)]

    def _height_and_width(self, call: Call, shapes: Batch) -> np.ndarray:
        cut = shapes if shapes.is_uniform else shapes.replace(shapes=np.full_like(shapes.shapes, 2))
        table = cut.dense()
        if not shapes.is_uniform or table[:, 2:].max(initial=0) > MOST_COLORS:
            call.refuse_group()
        return table[:, 1:] if guess_layout(table) == "CHW" else table[:, :2]


class RoiRandomCrop(RandomOperator, name="roi_random_crop"):
    """Places a window of a fixed shape at random, so that it covers as much of a region as it can. Gives its anchor.

    Along each axis, the window holds the region if it is the longer, and otherwise lies within it. With an input or
    `in_shape`, the window also stays inside the data. A window with fewer axes than the input is over its height and
    width, and depth if it has three; or else over its first axes.
    """

    inputs = (Input("data", "What will be cropped. Only its shape is used.", optional=True, shape_only=True),)
    devices = ("cpu",)
    crop_shape = Arg(int, REQUIRED, "The window's shape.", many=True, per_sample=True)
    roi_start = Arg(int, REQUIRED, "The region's first coordinates.", many=True, per_sample=True)
    roi_end = Arg(int, None, "The coordinates just past the region.", many=True, per_sample=True)
    roi_shape = Arg(int, None, "The region's shape, instead of `roi_end`.", many=True, per_sample=True)
    in_shape = Arg(int, None, "The data's shape, instead of the input.", many=True, per_sample=True)

    def check(self) -> None:
        self.exclusive("roi_end", "roi_shape")
        if self.given.isdisjoint(("roi_end", "roi_shape")):
            raise ValueError("give the region's extent, with 'roi_end' or 'roi_shape'.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        crop = call.vectors("crop_shape")
        require(crop >= 0, "'crop_shape' cannot be negative", crop)
        start = self._like(crop, call.vectors("roi_start"), "'roi_start'")
        if "roi_end" in self.given:
            end = self._like(crop, call.vectors("roi_end"), "'roi_end'")
        else:
            end = start + self._like(crop, call.vectors("roi_shape"), "'roi_shape'")
        require(end >= start, "the region's shape cannot be negative", end - start)
        low, high = np.minimum(start, end - crop), np.maximum(start, end - crop)
        if inputs and "in_shape" in self.given:
            raise ValueError("give either 'in_shape' or an input to take the shape from, not both.")
        if inputs or "in_shape" in self.given:
            shapes = _cropped_extents(inputs[0], crop.shape[1]) if inputs else call.vectors("in_shape")
            extents = self._like(crop, shapes, "the data's shape")
            sources = inputs[0].sources if inputs else None
            require(crop <= extents, "the data must be at least as large as 'crop_shape'", extents, sources)
            require(start >= 0, "the region must start inside the data", start, sources)
            require(end <= extents, "the region must end inside the data", end, sources)
            low, high = np.maximum(low, 0), np.minimum(high, extents - crop)
        return Batch.from_dense(low + (draw_fractions(call, crop.shape[1]) * (high - low + 1)).astype(np.int64))

    def _like(self, crop: np.ndarray, values: np.ndarray, what: str) -> np.ndarray:
        if values.shape != crop.shape:
            raise ValueError(f"{what} has {values.shape[1]} values, but 'crop_shape' has {crop.shape[1]}.")
        return values


def _cropped_extents(data: Batch, count: int) -> np.ndarray:
    layout, letters = data.layout or guess_layout(data.shapes, has_depth=count == 3), "DHW"[-count:]
    first = layout.index(letters) if 1 < count < data.ndim and letters in layout else 0
    return data.shapes[:, first : first + count]

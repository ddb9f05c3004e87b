"""The arguments that say what size to resize to, and which region to take."""

from typing import NamedTuple

import numpy as np

from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Operator
from stoker._operators.image.windows import LARGEST_EXTENT

_PER_AXIS = ("resize_z", "resize_y", "resize_x")
_KEEPS_ASPECT = {"resize_shorter": "not_smaller", "resize_longer": "not_larger"}


class Mapping(NamedTuple):
    """`sizes` output pixels span the source from `start` to `end`, backwards if it is flipped. All are (N, axes)."""

    sizes: np.ndarray
    start: np.ndarray
    end: np.ndarray


class ResizeGeometry(Operator):
    size = Arg(
        float,
        None,
        "The output's extents. A zero is worked out from the rest; a negative flips.",
        many=True,
        per_sample=True,
    )
    resize_x = Arg(float, 0.0, "The output's width, instead of `size`.", per_sample=True)
    resize_y = Arg(float, 0.0, "The output's height, instead of `size`.", per_sample=True)
    resize_z = Arg(float, 0.0, "A volume's output depth, instead of `size`.", per_sample=True)
    resize_shorter = Arg(float, 0.0, "The length of the shorter side. The aspect ratio is kept.", per_sample=True)
    resize_longer = Arg(float, 0.0, "The length of the longer side. The aspect ratio is kept.", per_sample=True)
    mode = Arg(
        str,
        "default",
        'Missing extents take the average scale ("default") or stay as they are ("stretch"); or the aspect ratio is '
        'kept, and the image fits inside the size ("not_larger") or covers it ("not_smaller").',
        choices=("default", "stretch", "not_larger", "not_smaller"),
    )
    max_size = Arg(float, None, "A limit on the output's extents: one, or one for each axis.", many=True, minimum=0)
    roi_start = Arg(
        float, None, "Where the region to resize starts, in the order of `size`.", many=True, per_sample=True
    )
    roi_end = Arg(float, None, "Where it ends. An end before the start flips that axis.", many=True, per_sample=True)
    roi_relative = Arg(bool, False, "Whether those two are shares of the extents, not pixels.")
    subpixel_scale = Arg(bool, True, "When a size is rounded, adjusts the region so that the scale stays exact.")

    def check(self) -> None:
        super().check()
        self.exclusive("size", _PER_AXIS, *_KEEPS_ASPECT)
        self.exclusive("mode", *_KEEPS_ASPECT)
        if self.given.isdisjoint(("size", *_PER_AXIS, *_KEEPS_ASPECT)):
            raise ValueError(
                "say what size to resize to, with 'size', 'resize_x', 'resize_y', 'resize_shorter' or 'resize_longer'."
            )
        if ("roi_start" in self.given) != ("roi_end" in self.given):
            raise ValueError("'roi_start' and 'roi_end' go together. Give both.")

    def mapping(self, call: Call, extents: np.ndarray) -> Mapping:
        ndim = extents.shape[1]
        wanted, mode = self._wanted(call, ndim)
        start, end = self._region(call, extents)
        spans = end - start
        lengths = np.abs(wanted)
        if mode != "default" or self.max_size is not None or not lengths.all():
            lengths = _complete(
                lengths, np.abs(spans), mode, None if self.max_size is None else call.vectors("max_size", ndim)
            )
        require(lengths < LARGEST_EXTENT, "the output's size must be a count of pixels", lengths)
        sizes = np.maximum((lengths + 0.5).astype(np.int64), extents > 0)
        if (wanted < 0).any():
            start, end = np.where(wanted < 0, end, start), np.where(wanted < 0, start, end)
        if self.subpixel_scale and (sizes != lengths).any():
            growth = np.minimum(sizes / np.maximum(lengths, 1e-9), 10)
            middle, half = (start + end) / 2, (end - start) / 2 * growth
            start, end = middle - half, middle + half
        return Mapping(sizes, start, end)

    def _wanted(self, call: Call, ndim: int) -> tuple[np.ndarray, str]:
        for name, mode in _KEEPS_ASPECT.items():
            if name in self.given:
                return call.vectors(name, ndim).astype(np.float64), mode
        if "size" in self.given:
            return call.vectors("size", ndim).astype(np.float64), self.mode
        if "resize_z" in self.given and ndim == 2 and call.scalars("resize_z").any():
            raise ValueError("'resize_z' is for volumes, and the input holds flat images.")
        return np.stack([call.scalars(name) for name in _PER_AXIS[-ndim:]], axis=1).astype(np.float64), self.mode

    def _region(self, call: Call, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if "roi_start" not in self.given:
            return np.zeros(extents.shape), extents.astype(np.float64)
        unit = extents if self.roi_relative else 1
        start, end = (
            call.vectors(name, extents.shape[1]).astype(np.float64) * unit for name in ("roi_start", "roi_end")
        )
        bounds = np.c_[start, end]
        require(np.abs(bounds) < LARGEST_EXTENT, "'roi_start' and 'roi_end' must be places near the image", bounds)
        # A region with no extent would have no scale.
        thin, half = np.abs(end - start) < 1e-3, np.where(end < start, -5e-4, 5e-4)
        return np.where(thin, start - half, start), np.where(thin, end + half, end)


def _complete(lengths: np.ndarray, spans: np.ndarray, mode: str, limits: np.ndarray | None) -> np.ndarray:
    """Works out the extents that were left at zero, and applies the mode and the limits."""
    given = (lengths != 0) & (spans != 0)
    safe_spans = np.where(spans != 0, spans, 1)
    scales, count = lengths / safe_spans, given.sum(axis=1, keepdims=True)
    if mode in ("default", "stretch"):
        product = np.where(given, scales, 1).prod(axis=1, keepdims=True)
        common = np.where(count == 2, np.sqrt(product), product) if mode == "default" else 1.0
        lengths = np.where(lengths != 0, lengths, spans * common)
        return lengths if limits is None else np.where(limits > 0, np.minimum(lengths, limits), lengths)
    if mode == "not_larger":
        common = np.where(given, scales, np.inf).min(axis=1, keepdims=True)
    else:
        common = np.where(given, scales, 0).max(axis=1, keepdims=True)
    common = np.where(count > 0, common, 1)
    if limits is not None:
        common = np.minimum(common, np.where(limits > 0, limits / safe_spans, np.inf).min(axis=1, keepdims=True))
    return np.where(given & (scales == common), lengths, (spans * common).astype(np.float32))

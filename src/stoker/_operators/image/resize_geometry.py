"""The arguments that say what size to resize to, and which region to take."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._caller import user_frame
from stoker._data.batch import Sources
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Operator
from stoker._operators.windows import LARGEST_EXTENT, warn_of_unused_depth

_PER_AXIS = ("resize_z", "resize_y", "resize_x")
_KEEPS_ASPECT = {"resize_shorter": "not_smaller", "resize_longer": "not_larger"}
ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round": lambda lengths: lengths + 0.5,
    "truncate": np.floor,
    "ceil": np.ceil,
}


class ResizeMapping(NamedTuple):
    """`sizes` output pixels span the source from `start` to `end`, backwards if it is flipped. All are (N, axes)."""

    sizes: np.ndarray
    start: np.ndarray
    end: np.ndarray


class SizeRules(Operator):
    """How the size that was asked for becomes whole extents and a region."""

    mode = Arg(
        str,
        "default",
        'Missing extents take the average scale ("default") or stay as they are ("stretch"); or the aspect ratio is '
        'kept, and the image fits inside the size ("not_larger") or covers it ("not_smaller").',
        choices=("default", "stretch", "not_larger", "not_smaller"),
    )
    max_size = Arg(
        float, None, "A limit on a resized image's extents: one, or one for each axis.", many=True, minimum=0
    )
    roi_start = Arg(
        float, None, "Where the region to resize starts, in the order of `size`.", many=True, per_sample=True
    )
    roi_end = Arg(float, None, "Where it ends. An end before the start flips that axis.", many=True, per_sample=True)
    roi_relative = Arg(bool, False, "Whether those two are shares of the extents, not pixels.")
    subpixel_scale = Arg(bool, True, "When a size is rounded, adjusts the region so that the scale stays exact.")

    def check(self) -> None:
        super().check()
        if ("roi_start" in self.given) != ("roi_end" in self.given):
            raise ValueError("'roi_start' and 'roi_end' go together. Give both.")
        if self.roi_relative and "roi_start" not in self.given:  # not an error, since DALI takes it
            warnings.warn("'roi_relative' has no effect without 'roi_start' and 'roi_end'.", stacklevel=user_frame()[1])

    def limits(self, call: Call, wanted: np.ndarray) -> np.ndarray | None:
        if self.max_size is None:
            return None
        return call.vectors("max_size", wanted.shape[1]) * wanted.any(axis=1, keepdims=True)

    def region(self, call: Call, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whole = extents.astype(np.float32)
        if "roi_start" not in self.given:
            return np.zeros(extents.shape, np.float32), whole
        start, end = (call.vectors(name, extents.shape[1]) for name in ("roi_start", "roi_end"))
        bounds = np.c_[start, end]
        require(np.abs(bounds) < LARGEST_EXTENT, "'roi_start' and 'roi_end' must be places near the image", bounds)
        if self.roi_relative:
            start, end = start * whole, end * whole
        # A region with no extent would have no scale.
        thin, half = np.abs(end - start) < 1e-3, np.where(end < start, -5e-4, 5e-4).astype(np.float32)
        return np.where(thin, start - half, start) * (whole > 0), np.where(thin, end + half, end) * (whole > 0)

    def fit(
        self,
        wanted: np.ndarray,
        mode: str,
        extents: np.ndarray,
        region: tuple[np.ndarray, np.ndarray],
        limits: np.ndarray | None,
        sources: Sources | None,
        rounding: str = "round",
        alignment: np.ndarray | float = 0.5,
    ) -> ResizeMapping:
        """Works in float32, as DALI does: that decides which way a size that ends in a half is rounded."""
        start, end = region
        lengths = np.abs(wanted)
        require(lengths < LARGEST_EXTENT, "the size must be a count of pixels, under 2**28", wanted, sources)
        lengths = _complete(lengths, np.abs(end - start), mode, limits)
        require(
            lengths < LARGEST_EXTENT,
            "the output's size must be under 2**28 pixels a side ('max_size' can limit it)",
            lengths,
            sources,
        )
        lengths = lengths.astype(np.float64)
        sizes = np.maximum(ROUNDINGS[rounding](lengths).astype(np.int64), 1) * (extents > 0)
        if wanted.min(initial=0) < 0:
            start, end = np.where(wanted < 0, end, start), np.where(wanted < 0, start, end)
        if self.subpixel_scale:
            growth = np.minimum(sizes / np.maximum(lengths, 1e-9), 10)
            pivot = start.astype(np.float64) * (1 - alignment) + end.astype(np.float64) * alignment
            start, end = ((pivot + (edge - pivot) * growth).astype(np.float32) for edge in (start, end))
        return ResizeMapping(sizes, start, end)


class ResizeGeometry(SizeRules):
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

    def check(self) -> None:
        super().check()
        self.exclusive("size", _PER_AXIS, *_KEEPS_ASPECT)
        self.exclusive("mode", *_KEEPS_ASPECT)
        if self.given.isdisjoint(("size", *_PER_AXIS, *_KEEPS_ASPECT)):
            raise ValueError(
                "say what size to resize to, with 'size', 'resize_x', 'resize_y', 'resize_shorter' or 'resize_longer'."
            )
        self.flat_size = self._find_flat_size()

    def _find_flat_size(self) -> tuple[int, int] | None:
        """The height and width that all of any flat image is resized to, if the arguments alone settle them."""
        if not self.given.isdisjoint(("mode", "max_size", "roi_start", "resize_z")):
            return None
        size = self.constants.get("size") or [self.constants.get(name, 0.0) for name in _PER_AXIS[1:]]
        if len(size) > 2 or not all(0 < length < LARGEST_EXTENT and length.is_integer() for length in size):
            return None
        return int(size[0]), int(size[-1])

    def mapping(self, call: Call, extents: np.ndarray, sources: Sources | None) -> ResizeMapping:
        ndim = extents.shape[1]
        if self.flat_size and ndim == 2:
            return ResizeMapping(np.array(self.flat_size) * (extents > 0), np.zeros(extents.shape), extents)
        wanted, mode = self._wanted(call, ndim)
        return self.fit(wanted, mode, extents, self.region(call, extents), self.limits(call, wanted), sources)

    def _wanted(self, call: Call, ndim: int) -> tuple[np.ndarray, str]:
        for name, mode in _KEEPS_ASPECT.items():
            if name in self.given:
                return call.scalars(name)[:, None].repeat(ndim, axis=1), mode
        if "size" in self.given:
            return call.vectors("size", ndim), self.mode
        if "resize_z" in self.given and ndim == 2 and call.scalars("resize_z").any():
            warn_of_unused_depth(call, "'resize_z'")
        return np.stack([call.scalars(name) for name in _PER_AXIS[-ndim:]], axis=1), self.mode


def _complete(lengths: np.ndarray, spans: np.ndarray, mode: str, limits: np.ndarray | None) -> np.ndarray:
    """Works out the extents that were left at zero, and applies the mode and the limits."""
    with np.errstate(all="ignore"):
        scales = np.where(lengths * spans > 0, lengths / spans, np.nan)  # NaN where an axis has no say
        if mode in ("default", "stretch"):
            if mode == "default":
                product = np.nanprod(scales, axis=1, keepdims=True)
                known = (scales > 0).sum(axis=1, keepdims=True, dtype=np.float32)
                spans = spans * np.where(
                    known > 2, product ** (1 / known), np.where(known == 2, np.sqrt(product), product)
                )
            lengths = np.where(lengths != 0, lengths, spans)
            return lengths if limits is None else np.where(limits > 0, np.minimum(lengths, limits), lengths)
        common = (np.fmin if mode == "not_larger" else np.fmax).reduce(scales, axis=1, keepdims=True)
        common[np.isnan(common)] = 1
        lengths = np.where(scales == common, lengths, spans * common)
        if limits is None:
            return lengths
        largest = np.where(limits > 0, limits / spans.astype(np.float64), np.inf).min(axis=1, keepdims=True)
        return np.where(largest < common, spans * largest, lengths).astype(np.float32)

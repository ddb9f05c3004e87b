"""Transforms that resample."""

import math
from enum import Enum
from typing import Any

import numpy as np

import stoker.dynamic as ndd
from stoker.experimental.torchvision._arguments import interval, numbers, pair
from stoker.experimental.torchvision._crops import window
from stoker.experimental.torchvision._images import Images
from stoker.experimental.torchvision._transform import Draws, Transform
from stoker.types import DALIInterpType

_ATTEMPTS = 10


class InterpolationMode(Enum):
    """torchvision's own, their values and PIL's numbers are taken too. BOX and HAMMING are refused."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


_PIL_NUMBERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))
_FILTERS = {
    InterpolationMode.NEAREST: DALIInterpType.INTERP_NN,
    InterpolationMode.NEAREST_EXACT: DALIInterpType.INTERP_NN,
    InterpolationMode.BILINEAR: DALIInterpType.INTERP_LINEAR,
    InterpolationMode.BICUBIC: DALIInterpType.INTERP_CUBIC,
    InterpolationMode.LANCZOS: DALIInterpType.INTERP_LANCZOS3,
}


class _Resampling(Transform):
    def __init__(self, interpolation: Any, antialias: bool | None, device: str) -> None:
        super().__init__(device)
        value = getattr(interpolation, "value", interpolation)
        self.interpolation, self.antialias = InterpolationMode(_PIL_NUMBERS.get(value, value)), antialias
        if self.interpolation not in _FILTERS:
            names = ", ".join(mode.name for mode in _FILTERS)
            raise NotImplementedError(f"There is no {self.interpolation.name} filter. Use one of {names}.")

    def _resized(self, images: Images, sizes: Any) -> Images:
        sizes, kind = np.broadcast_to(sizes, images.sizes.shape), _FILTERS[self.interpolation]
        is_nearest, region = kind == DALIInterpType.INTERP_NN, {}
        if self.interpolation is InterpolationMode.NEAREST and not images.is_pil:
            # torch takes the pixel under each output's corner, not its centre. The half avoids ties.
            starts = (0.5 - 0.5 * images.sizes) / sizes
            region = {"roi_start": starts, "roi_end": starts + images.sizes}
        source = images if is_nearest else images.for_filtering()
        data = ndd.resize(
            source.data,
            size=images.per_image(sizes, np.float32),
            interp_type=kind,
            antialias=bool(self.antialias or images.is_pil) and not is_nearest,
            **{name: images.per_image(rows, np.float32) for name, rows in region.items()},
        )
        return source.having(data, sizes=sizes).cast(images.dtype)


class Resize(_Resampling):
    """Resizes to (height, width), or the shorter side to one number.

    Args:
        max_size: A limit on the longer side; or, if `size` is None, its length.
        antialias: Widens the filter when shrinking. It is always on for PIL images.
    """

    def __init__(
        self,
        size: Any,
        interpolation: Any = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(interpolation, antialias, device)
        self.size = None if size is None else numbers("size", size, int, (1, 2), 1)
        self.max_size = None if max_size is None else numbers("max_size", max_size, int, (1,), 1)[0]
        if not self.size and not self.max_size:
            raise ValueError("Resize needs 'size' or 'max_size'.")
        if self.size and self.max_size and (len(self.size) == 2 or self.max_size <= self.size[0]):
            raise ValueError(f"'max_size' needs a 'size' of one smaller number, not {size!r}.")

    def _apply(self, images: Images, draws: Draws) -> Images:
        if self.size and len(self.size) == 2:
            return self._resized(images, self.size)
        old = images.sizes
        shorter, longer = old.min(axis=1, keepdims=True), old.max(axis=1, keepdims=True)
        if not self.size:
            return self._resized(images, np.maximum(self.max_size * old // longer, 1))
        sizes = self.size[0] * old // shorter
        if self.max_size:
            longer = sizes.max(axis=1, keepdims=True)
            sizes = np.where(longer > self.max_size, np.maximum(self.max_size * sizes // longer, 1), sizes)
        return self._resized(images, sizes)


class RandomResizedCrop(_Resampling):
    """Resizes a random window to (height, width), or a square.

    Args:
        scale: The range of the window's share of the area.
        ratio: The range of its width over its height.
    """

    def __init__(
        self,
        size: Any,
        scale: Any = (0.08, 1.0),
        ratio: Any = (3 / 4, 4 / 3),
        interpolation: Any = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
        device: str = "cpu",
    ) -> None:
        super().__init__(interpolation, antialias, device)
        self.size, self.scale, self.ratio = (
            pair("size", size),
            interval("scale", scale, 0),
            interval("ratio", ratio, 1e-9),
        )

    def _apply(self, images: Images, draws: Draws) -> Images:
        whole = images.sizes
        # If no attempt fits, the window is the largest central one of an allowed shape.
        allowed = np.c_[whole[:, 1] / self.ratio[0], whole[:, 0] * self.ratio[1]]
        sizes = allowed.round().clip(1, whole).astype(np.int64)
        starts, pending = (whole - sizes) // 2, np.arange(len(images))
        for _ in range(_ATTEMPTS):
            areas = whole[pending].prod(axis=1) * draws.uniform(len(pending), *self.scale)
            ratios = np.exp(draws.uniform(len(pending), *map(math.log, self.ratio)))
            tried = np.sqrt(np.c_[areas / ratios, areas * ratios]).round()
            fits = ((tried > 0) & (tried <= whole[pending])).all(axis=1)
            done, pending = pending[fits], pending[~fits]
            sizes[done] = tried[fits]
            for axis in range(2):
                starts[done, axis] = draws.up_to(whole[done, axis] - sizes[done, axis])
            if not len(pending):
                break
        return self._resized(window(images, starts, sizes), self.size)

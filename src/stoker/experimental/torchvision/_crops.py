"""Transforms that only move pixels: crops, padding and flips."""

from typing import Any

import numpy as np

import stoker.dynamic as ndd
from stoker.experimental.torchvision._arguments import fill_values, margins, one_of, pair, probability
from stoker.experimental.torchvision._images import Images
from stoker.experimental.torchvision._transform import Draws, Transform

_POLICIES = {"constant": "pad", "edge": "clamp", "reflect": "reflect_101", "symmetric": "reflect_1001"}


def window(images: Images, starts: Any, sizes: Any, fill: Any = 0, mode: str = "constant") -> Images:
    """The windows may reach outside the images."""
    starts, sizes = np.broadcast_to(starts, images.sizes.shape), np.broadcast_to(sizes, images.sizes.shape)
    if (sizes < 1).any():
        raise ValueError(f"No pixels would be left: the result's size would be {sizes.min(axis=0).tolist()}.")
    values = fill_values(fill, images.is_pil)
    if len(values) not in (1, images.channels):
        raise ValueError(f"'fill' has {len(values)} values, and the image has {images.channels} channel(s).")
    data = ndd.slice(
        images.data,
        axis_names="HW",
        start=images.per_image(starts, np.int32),
        shape=images.per_image(sizes, np.int32),
        out_of_bounds_policy=_POLICIES[mode],
        fill_values=values,
    )
    return images.having(data, sizes=sizes)


class CenterCrop(Transform):
    """Cuts (height, width), or a square, from the middle. A smaller image is padded with zeros."""

    def __init__(self, size: Any, device: str = "cpu") -> None:
        super().__init__(device)
        self.size = pair("size", size)

    def _apply(self, images: Images, draws: Draws) -> Images:
        spare = (images.sizes - self.size) / 2
        return window(images, np.where(spare < 0, np.trunc(spare), np.round(spare)), self.size)


class Pad(Transform):
    """Adds margins, or with negative ones cuts them off.

    Args:
        padding: One width for all sides; (left and right, top and bottom); or (left, top, right, bottom).
        fill: With "constant", one value or one for each channel.
        padding_mode: "constant", "edge", "reflect" (the edge pixel once) or "symmetric" (twice).
    """

    def __init__(self, padding: Any, fill: Any = 0, padding_mode: str = "constant", device: str = "cpu") -> None:
        super().__init__(device)
        self.padding, self._margins = padding, margins(padding)
        fill_values(fill, is_pil=False)
        self.fill, self.padding_mode = fill, one_of("padding_mode", padding_mode, list(_POLICIES))

    def _apply(self, images: Images, draws: Draws) -> Images:
        before, after = self._margins
        return window(images, -before, images.sizes + before + after, self.fill, self.padding_mode)


class RandomCrop(Pad):
    """Cuts (height, width), or a square, from a random place, after any padding as by `Pad`.

    With `pad_if_needed`, an image that is still too small gets what it lacks on both sides.
    """

    def __init__(
        self,
        size: Any,
        padding: Any = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        device: str = "cpu",
    ) -> None:
        super().__init__(0 if padding is None else padding, fill, padding_mode, device)
        self.size, self.pad_if_needed = pair("size", size), pad_if_needed

    def _apply(self, images: Images, draws: Draws) -> Images:
        spare = images.sizes + self._margins.sum(axis=0) - self.size
        lacking = np.maximum(-spare, 0)
        if lacking.any() and not self.pad_if_needed:
            found = (spare.min(axis=0) + self.size).tolist()
            raise ValueError(f"A crop of {self.size} does not fit an image of {found}. Pass pad_if_needed=True.")
        starts = -self._margins[0] - lacking
        for axis, limits in enumerate(np.abs(spare).T):
            starts[limits > 0, axis] += draws.up_to(limits[limits > 0])
        return window(images, starts, self.size, self.fill, self.padding_mode)


def flipped(images: Images, chosen: Any, horizontal: bool) -> Images:
    if not np.any(chosen):
        return images
    flags = images.per_image(chosen, np.int32)
    return images.having(
        ndd.flip(images.data, horizontal=flags if horizontal else 0, vertical=0 if horizontal else flags)
    )


class RandomHorizontalFlip(Transform):
    """Swaps left and right, with probability `p`."""

    _is_horizontal = True

    def __init__(self, p: float = 0.5, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        return flipped(images, draws.chosen(len(images), self.p), self._is_horizontal)


class RandomVerticalFlip(RandomHorizontalFlip):
    """Swaps top and bottom, with probability `p`."""

    _is_horizontal = False

"""Images on their way through transforms: taken from PIL or torch, and given back in the same form."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import stoker.dynamic as ndd
from stoker.plugin.pytorch._tensors import torch

PIL_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_OTHER_KINDS = ("BoundingBoxes", "KeyPoints", "Mask", "Video")


@dataclass(frozen=True)
class Images:
    """Shapes and type are tracked here, since asking `data` for them would compute it and split a fused pass."""

    data: Any  # an HWC batch of dynamic mode
    sizes: np.ndarray  # each image's height and width
    channels: int
    dtype: Any  # torch's
    leading: tuple[int, ...] | None  # the dimensions before the channels; None for a tensor of just (H, W)
    is_pil: bool

    @staticmethod
    def of(image: Any) -> Images:
        if is_pil(image):
            if image.mode not in PIL_MODES.values():
                raise ValueError(f"A PIL image of mode {image.mode!r} cannot be transformed. Use image.convert('RGB').")
            pixels = np.atleast_3d(np.asarray(image))[None]
            sizes = np.array([pixels.shape[1:3]])
            return Images(ndd.batch(pixels, layout="HWC"), sizes, pixels.shape[3], torch.uint8, (), True)
        _refuse_other_kinds(image)
        channels, height, width = dimensions(image)
        if not image.numel():
            raise ValueError(f"The tensor has no pixels: its shape is {list(image.shape)}.")
        planes = image.detach().as_subclass(torch.Tensor).reshape(-1, channels, height, width)
        data = ndd.transpose(ndd.as_batch(planes.contiguous(), layout="CHW"), perm=[1, 2, 0])
        leading = tuple(image.shape[:-3]) if image.ndim > 2 else None
        return Images(data, np.tile([height, width], (len(planes), 1)), channels, image.dtype, leading, False)

    def export(self) -> Any:
        if (self.sizes != self.sizes[0]).any():
            raise ValueError("The batch's images now differ in size. End with a Resize or a crop to one size.")
        if self.is_pil:
            return pil_image(self.data.cpu().torch()[0].numpy())
        tensor = ndd.transpose(self.data, perm=[2, 0, 1]).torch()
        if self.leading is None and self.channels == 1:
            return tensor[0, 0]
        return tensor.reshape(*self.leading or (), *tensor.shape[1:])

    def __len__(self) -> int:
        return len(self.sizes)

    def having(self, data: Any, **changes: Any) -> Images:
        if "sizes" in changes:
            changes["sizes"] = np.broadcast_to(changes["sizes"], self.sizes.shape)
        return replace(self, data=data, **changes)

    def on(self, device: str) -> Images:
        return self.having(self.data.gpu()) if device == "gpu" and self.data.device.device_type != "gpu" else self

    def cast(self, dtype: Any) -> Images:
        if dtype == self.dtype:
            return self
        return self.having(ndd.cast(self.data, dtype=getattr(ndd, str(dtype).removeprefix("torch."))), dtype=dtype)

    def for_filtering(self) -> Images:
        return self if self.dtype == torch.uint8 else self.cast(torch.float32)

    def per_image(self, rows: Any, dtype: Any) -> Any:
        """An operator's argument, from a row for each image."""
        rows = np.asarray(rows, dtype)
        return rows[0].tolist() if (rows == rows[0]).all() else ndd.batch(rows)

    def where(self, chosen: np.ndarray, change: Callable[[Images], Images]) -> Images:
        """Changes only the chosen images."""
        if chosen.all() or not chosen.any():
            return change(self) if chosen[0] else self
        places = np.flatnonzero(chosen)
        changed = change(replace(self, data=self.data.select(places), sizes=self.sizes[places], leading=(len(places),)))
        if (changed.channels, changed.dtype, len(changed)) != (self.channels, self.dtype, len(places)):
            raise ValueError("A transform of some of a batch's images must keep their channels and type.")
        samples, sizes = list(self.data.to_device(changed.data.device)), self.sizes.copy()
        for place, sample in zip(places, changed.data, strict=True):
            samples[place] = sample
        sizes[places] = changed.sizes
        return self.having(ndd.as_batch(samples), sizes=sizes)


def is_pil(image: Any) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(image, module.Image)


def _refuse_other_kinds(image: Any) -> None:
    """torchvision has other rules for these tensors, so treating one as an image would silently spoil it."""
    module = sys.modules.get("torchvision.tv_tensors")
    for kind in _OTHER_KINDS:
        if isinstance(image, getattr(module, kind, ())):
            raise TypeError(
                f"A transform takes images, not tv_tensors.{kind}. Use torchvision's own transform for it, or pass "
                "its as_subclass(torch.Tensor) to have it treated as images."
            )


def dimensions(image: Any) -> list[int]:
    """The channels, height and width."""
    if is_pil(image):
        return [len(image.getbands()), image.height, image.width]
    if not isinstance(image, torch.Tensor):
        raise TypeError(f"A transform takes a PIL image or a torch.Tensor, not {type(image).__name__}.")
    if image.ndim < 2:
        raise TypeError(f"An image's shape is [..., C, H, W] or [H, W], not {list(image.shape)}.")
    return [1, *image.shape][-3:]


def pil_image(pixels: np.ndarray, mode: str | None = None) -> Any:
    """From HWC. Floats run from 0 to 1, unless the mode is "F"."""
    from PIL import Image

    height, width, channels = pixels.shape
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).clip(0, 255).astype(np.uint8)
    if channels not in PIL_MODES or (channels > 1 and pixels.dtype != np.uint8):
        raise ValueError(f"PIL has no mode for {channels} channels of {pixels.dtype}.")
    image = Image.fromarray(np.array(pixels[..., 0] if channels == 1 else pixels, order="C"))
    if mode in (None, image.mode):
        return image
    if channels == 1 or Image.getmodebands(mode) != channels:
        raise ValueError(f"The mode {mode!r} does not fit {channels} channel(s) of {pixels.dtype}.")
    return Image.frombytes(mode, (width, height), image.tobytes())

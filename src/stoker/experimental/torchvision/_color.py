"""Transforms of the pixels' values.

The jitter is written as expressions, since `color_twist` and `hsv` define contrast and hue otherwise than torchvision.
"""

from typing import Any

import numpy as np

import stoker.dynamic as ndd
from stoker.experimental.torchvision._arguments import interval, numbers, one_of, pair, probability
from stoker.experimental.torchvision._images import Images, torch
from stoker.experimental.torchvision._transform import Draws, Transform, seeded
from stoker.types import DALIImageType

LEAST_SIGMA = 1e-9


class Grayscale(Transform):
    """Converts to gray, in 1 channel or in 3 equal ones."""

    def __init__(self, num_output_channels: int = 1, device: str = "cpu") -> None:
        super().__init__(device)
        self.num_output_channels = one_of("num_output_channels", num_output_channels, (1, 3))

    def _apply(self, images: Images, draws: Draws) -> Images:
        return _gray(images, self.num_output_channels)


class RandomGrayscale(Transform):
    """Converts to gray with probability `p`, and keeps the number of channels."""

    def __init__(self, p: float = 0.1, device: str = "cpu") -> None:
        super().__init__(device)
        self.p = probability(p)

    def _apply(self, images: Images, draws: Draws) -> Images:
        chosen = draws.chosen(len(images), self.p)
        colors, alpha = _split_alpha(images)
        return _with_alpha(colors.where(chosen, lambda some: _gray(some, some.channels)), alpha)


class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order.

    Each is a (low, high) range, or the most that the factor may differ from 1. Hue's is a share of a turn, around 0,
    and at most 0.5.
    """

    def __init__(
        self, brightness: Any = 0.0, contrast: Any = 0.0, saturation: Any = 0.0, hue: Any = 0.0, device: str = "cpu"
    ) -> None:
        super().__init__(device)
        self.brightness, self.contrast = _spread("brightness", brightness), _spread("contrast", contrast)
        self.saturation, self.hue = _spread("saturation", saturation), _spread("hue", hue)

    def _apply(self, images: Images, draws: Draws) -> Images:
        order, ranges = draws.order(4), (self.brightness, self.contrast, self.saturation, self.hue)
        amounts = [draws.uniform(len(images), *limits) if limits else None for limits in ranges]
        images, alpha = _split_alpha(images)
        if images.dtype != torch.uint8 and not images.dtype.is_floating_point:
            raise TypeError(f"ColorJitter takes uint8 or floats, not {images.dtype}.")
        for step in order:
            if (amount := amounts[step]) is not None:
                operand = ndd.batch(amount.astype(np.float32), device=images.data.device)
                images = (_brightness, _contrast, _saturation, _hue)[step](images, operand)
        return _with_alpha(images, alpha)


class GaussianBlur(Transform):
    """Blurs with a window of odd (width, height), and a `sigma` that is fixed or drawn from (low, high).

    A `seed` of 0 or more gives it a generator of its own.
    """

    def __init__(self, kernel_size: Any, sigma: Any = (0.1, 2.0), device: str = "cpu", seed: int = -1) -> None:
        super().__init__(device)
        self.kernel_size, self.sigma = odd_sizes(kernel_size), interval("sigma", sigma, LEAST_SIGMA)
        self._draws = seeded(seed)

    def _apply(self, images: Images, draws: Draws) -> Images:
        sigmas = (self._draws or draws).uniform(len(images), *self.sigma)
        return blurred(images, self.kernel_size, np.c_[sigmas, sigmas])


class Normalize(Transform):
    """Gives (image - mean) / std, with one value of each or one for each channel. Integers become float32, unscaled."""

    def __init__(self, mean: Any, std: Any, inplace: bool = False, device: str = "cpu") -> None:
        super().__init__(device)
        self.mean, self.std = numbers("mean", mean, float), numbers("std", std, float)
        if 0 in self.std:
            raise ValueError(f"'std' must not hold 0, and is {self.std}.")
        if inplace:
            raise NotImplementedError("No operator changes its input. Leave 'inplace' out, and use the result.")

    def _apply(self, images: Images, draws: Draws) -> Images:
        if images.is_pil:
            raise TypeError("Normalize takes a tensor, not a PIL image. Put PILToTensor() before it.")
        if {len(self.mean), len(self.std)} - {1, images.channels}:
            raise ValueError(f"'mean' and 'std' need 1 value, or 1 for each of the {images.channels} channel(s).")
        mean, std = (np.resize(values, images.channels).tolist() for values in (self.mean, self.std))
        data = ndd.crop_mirror_normalize(images.for_filtering().data, mean=mean, std=std, output_layout="HWC")
        result = images.having(data, dtype=torch.float32)
        return result.cast(images.dtype) if images.dtype.is_floating_point else result


def odd_sizes(kernel_size: Any) -> list[int]:
    sizes = pair("kernel_size", kernel_size)
    if not all(size % 2 for size in sizes):
        raise ValueError(f"'kernel_size' must be odd, not {kernel_size!r}.")
    return sizes


def blurred(images: Images, kernel_size: list[int], sigmas: np.ndarray) -> Images:
    """Both are (x, y), and there is a row of `sigmas` for each image."""
    source, sigma = images.for_filtering(), images.per_image(sigmas[:, ::-1], np.float32)
    return source.having(ndd.gaussian_blur(source.data, window_size=kernel_size[::-1], sigma=sigma)).cast(images.dtype)


def _spread(name: str, value: Any) -> list[float] | None:
    """None where the image would not change."""
    centre, least, most = (0, -0.5, 0.5) if name == "hue" else (1, 0, np.inf)
    if value is None:
        return None
    if len(numbers(name, value, float, (1, 2))) == 1:
        (reach,) = numbers(name, value, float, least=0)
        value = max(centre - reach, least), centre + reach
    limits = interval(name, value, least, most)
    return None if limits == [centre, centre] else limits


def _split_alpha(images: Images) -> tuple[Images, Any]:
    if images.is_pil and images.channels in (2, 4):
        count = images.channels - 1
        return images.having(images.data.slice[:, :, :count], channels=count), images.data.slice[:, :, count:]
    if images.channels not in (1, 3):
        raise ValueError(f"A colour transform takes 1 or 3 channels, not {images.channels}.")
    return images, None


def _with_alpha(images: Images, alpha: Any) -> Images:
    return images if alpha is None else images.having(ndd.cat(images.data, alpha, axis=2), channels=images.channels + 1)


def _planes(images: Images) -> list[Any]:
    return [images.data.slice[:, :, channel : channel + 1] for channel in range(3)]


def _gray(images: Images, channels: int = 1) -> Images:
    images, _ = _split_alpha(images)
    if images.channels == 3 and images.dtype == torch.uint8:
        kinds = {"image_type": DALIImageType.RGB, "output_type": DALIImageType.GRAY}
        images = images.having(ndd.color_space_conversion(images.data, **kinds), channels=1)
    elif images.channels == 3:
        red, green, blue = _planes(images.for_filtering())
        gray = 0.2989 * red + 0.587 * green + 0.114 * blue
        images = images.having(gray, channels=1, dtype=torch.float32).cast(images.dtype)
    return images if channels == 1 else images.having(ndd.cat(*[images.data] * 3, axis=2), channels=3)


def _stored(images: Images, values: Any) -> Images:
    """Bytes are rounded down, as by torchvision and PIL."""
    values = ndd.math.floor(values) if images.dtype == torch.uint8 else ndd.math.clamp(values, 0.0, 1.0)
    return images.having(values, dtype=None).cast(images.dtype)


def _brightness(images: Images, factor: Any) -> Images:
    return _stored(images, images.data * factor)


def _contrast(images: Images, factor: Any) -> Images:
    mean = ndd.reductions.mean(_gray(images.for_filtering()).data, dtype=ndd.float32)
    return _stored(images, images.data * factor + mean * (1 - factor))


def _saturation(images: Images, factor: Any) -> Images:
    return images if images.channels == 1 else _stored(images, images.data * factor + _gray(images).data * (1 - factor))


def _hue(images: Images, turn: Any) -> Images:
    if images.channels == 1:
        return images
    math, (red, green, blue) = ndd.math, _planes(images.cast(torch.float32))
    value = math.max(math.max(red, green), blue)
    chroma = value - math.min(math.min(red, green), blue)
    sixths = (
        (value == red) * (green - blue)
        + ((value != red) & (value == green)) * (2 * chroma + blue - red)
        + ((value != red) & (value != green)) * (4 * chroma + red - green)
    ) / math.max(chroma, 1e-20)
    # Each channel falls from `value` by a trapezium of the hue, a third of a turn after the one before.
    sixths = sixths + 6 * turn
    phase = ndd.cat(sixths + 5, sixths + 3, sixths + 1, axis=2)
    phase = phase - 6 * math.floor(phase / 6)
    return _stored(images, value - chroma * math.clamp(math.min(phase, 4 - phase), 0.0, 1.0))

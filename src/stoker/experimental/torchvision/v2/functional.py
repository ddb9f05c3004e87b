"""The transforms as functions. Each takes a PIL image, or a tensor of [..., C, H, W], and gives the same kind."""

from typing import Any

import numpy as np

from stoker.experimental.torchvision import _arguments, _color, _crops, _images, _resize, _transform
from stoker.experimental.torchvision._images import torch
from stoker.experimental.torchvision._resize import InterpolationMode

__all__ = [
    "center_crop",
    "crop",
    "gaussian_blur",
    "get_dimensions",
    "get_image_size",
    "get_size",
    "horizontal_flip",
    "normalize",
    "pad",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "rgb_to_grayscale",
    "to_grayscale",
    "to_pil_image",
    "to_tensor",
    "vertical_flip",
]


def center_crop(inpt: Any, output_size: Any, device: str = "cpu") -> Any:
    """See `CenterCrop`."""
    return _crops.CenterCrop(output_size, device)(inpt)


def crop(inpt: Any, top: int, left: int, height: int, width: int, device: str = "cpu") -> Any:
    """A window, which has zeros where it lies outside the image."""
    return _cropped(inpt, top, left, height, width, device).export()


def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
    device: str = "cpu",
) -> Any:
    """`crop` and `resize`, in one pass."""
    resizing = _resize.Resize(size, interpolation, None, antialias, device)
    return _transform.run_transform(
        resizing, _cropped(inpt, top, left, height, width, device), _transform.Draws()
    ).export()


def resize(
    inpt: Any,
    size: Any,
    interpolation: Any = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    device: str = "cpu",
) -> Any:
    """See `Resize`."""
    return _resize.Resize(size, interpolation, max_size, antialias, device)(inpt)


def pad(inpt: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant", device: str = "cpu") -> Any:
    """See `Pad`."""
    return _crops.Pad(padding, fill, padding_mode, device)(inpt)


def horizontal_flip(inpt: Any, device: str = "cpu") -> Any:
    """Swaps left and right."""
    return _crops.flipped(_placed(inpt, device), [True], horizontal=True).export()


def vertical_flip(inpt: Any, device: str = "cpu") -> Any:
    """Swaps top and bottom."""
    return _crops.flipped(_placed(inpt, device), [True], horizontal=False).export()


def gaussian_blur(inpt: Any, kernel_size: Any, sigma: Any = None, device: str = "cpu") -> Any:
    """Both are one number or (x, y). A `sigma` of None is 0.15 * kernel_size + 0.35."""
    sizes = _color.odd_sizes(kernel_size)
    sigmas = _arguments.pair(
        "sigma", 0.15 * np.array(sizes) + 0.35 if sigma is None else sigma, float, _color.LEAST_SIGMA
    )
    return _color.blurred(_placed(inpt, device), sizes, np.array([sigmas])).export()


def normalize(input_data: Any, mean: Any, std: Any, inplace: bool = False, device: str = "cpu") -> Any:
    """See `Normalize`."""
    return _color.Normalize(mean, std, inplace, device)(input_data)


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1, device: str = "cpu") -> Any:
    """See `Grayscale`."""
    return _color.Grayscale(num_output_channels, device)(inpt)


to_grayscale = rgb_to_grayscale


def get_dimensions(inpt: Any) -> list[int]:
    """[channels, height, width]."""
    return _images.dimensions(inpt)


def get_size(inpt: Any) -> list[int]:
    """[height, width]."""
    return get_dimensions(inpt)[1:]


def get_image_size(inpt: Any) -> list[int]:
    """[width, height]."""
    return get_size(inpt)[::-1]


def pil_to_tensor(inpt: Any) -> Any:
    """A tensor of [C, H, W] with the PIL image's own values."""
    if not _images.is_pil(inpt):
        raise TypeError(f"A PIL image is needed, not {type(inpt).__name__}.")
    return torch.from_numpy(np.atleast_3d(np.asarray(inpt)).transpose(2, 0, 1).copy())


def to_tensor(inpt: Any) -> Any:
    """Like `pil_to_tensor`, but bytes become floats from 0 to 1."""
    tensor = pil_to_tensor(inpt)
    return tensor / 255 if tensor.dtype == torch.uint8 else tensor.float() if tensor.dtype == torch.bool else tensor


def to_pil_image(inpt: Any, mode: str | None = None, input_layout: str = "CHW") -> Any:
    """One image, in the layout "CHW" or "HWC". Floats run from 0 to 1, and `mode` follows the channels by default."""
    if not isinstance(inpt, torch.Tensor):
        raise TypeError(f"A torch.Tensor is needed, not {type(inpt).__name__}.")
    if inpt.ndim not in (2, 3):
        raise ValueError(f"One image has 2 or 3 dimensions, not the shape {list(inpt.shape)}.")
    if _arguments.one_of("input_layout", input_layout, ("CHW", "HWC")) == "CHW" and inpt.ndim == 3:
        inpt = inpt.permute(1, 2, 0)
    return _images.pil_image(
        np.atleast_3d((inpt.float() if inpt.is_floating_point() else inpt).numpy(force=True)), mode
    )


def _placed(image: Any, device: str) -> _images.Images:
    return _images.Images.of(image).on(_arguments.one_of("device", device, ("cpu", "gpu")))


def _cropped(image: Any, top: int, left: int, height: int, width: int, device: str) -> _images.Images:
    start, size = _arguments.numbers("top, left", (top, left), int), _arguments.pair("height, width", (height, width))
    return _crops.window(_placed(image, device), start, size)

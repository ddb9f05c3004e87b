"""Tells an image's format by its content, and takes it from bytes to the array that was asked for."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from . import pixels
from .avif import Avif, has_avif_brand
from .base import ImageError, ImageFile, ImageHeader, Request, check_block_limit
from .bmp import Bmp
from .gif import Gif
from .jpeg import Jpeg
from .jpeg2000 import Jpeg2000
from .non_images import describe_non_image
from .png import Png
from .pnm import Pnm
from .tiff import Tiff
from .webp import WebP

_SIGNATURES: list[tuple[bytes, type[ImageFile]]] = [
    (rb"\xff\xd8(\xff|\Z)", Jpeg),
    (rb"\x89PNG", Png),
    (rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0", Bmp),
    (rb"GIF8[79]a", Gif),
    (rb"II[*+]\0|MM\0[*+]", Tiff),
    (rb"RIFF....WEBP", WebP),
    (rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", Jpeg2000),
    (rb"P[1-6][\s#]", Pnm),
]


def read_header(data: np.ndarray) -> ImageHeader:
    """Measures the image in `data` (1-D uint8) without decoding it."""
    with _opened(data) as image:
        return image.header


def decode(
    data: np.ndarray, *, color: str, dtype: np.dtype, adjust_orientation: bool, max_pixels: int, max_scans: int
) -> np.ndarray:
    """Decodes the first frame in `data` (1-D uint8) to a new C-contiguous HWC array, scaled to the range of `dtype`.

    `color` is "rgb", "bgr", "gray", or "any" for the channels that `read_header` counts. "indices" gives one
    channel, unscaled: the numbers that a palette or gray PNG stores.
    """
    dtype = np.dtype(dtype)
    if color not in ("rgb", "bgr", "gray", "any", "indices"):
        raise ValueError(f"color must be 'rgb', 'bgr', 'gray', 'any' or 'indices', not {color!r}")
    if not (dtype.kind == "f" or (dtype.kind in "iu" and dtype.itemsize <= 4)):
        raise ValueError(f"dtype must be a float or an integer of up to 32 bits, not {dtype}")

    with _opened(data) as image:
        header = image.header
        check_block_limit("it is", header.height, header.width, header.channels, max_pixels)
        if color == "indices":
            return _decode_indices(image, dtype, header.orientation if adjust_orientation else 1)
        stored, peak = image.decode(Request(color, max_pixels, max_scans))
    stored = np.atleast_3d(stored)
    # Callers size their buffers from the header.
    expected = (header.height, header.width, header.channels if color == "any" else stored.shape[-1])
    if stored.shape != expected:
        raise image.damaged(f"its header gives the shape {expected} and its pixels have {stored.shape}")

    result = pixels.rescale(pixels.select_color(stored, color), peak, dtype)
    if adjust_orientation:
        result = pixels.upright(result, header.orientation)
    result = pixels.pack(result, 3 if color in ("rgb", "bgr") else result.shape[2])
    return result.copy() if np.may_share_memory(result, data) or not result.flags.writeable else result


def _decode_indices(image: ImageFile, dtype: np.dtype, orientation: int) -> np.ndarray:
    if not isinstance(image, Png):
        raise ImageError(f"it is {image.format}, and palette indices are read only from PNG")
    indices = image.decode_indices()
    exact_to = 2 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else np.iinfo(dtype).max
    if (largest := int(indices.max())) > exact_to:
        raise ImageError(f"it holds the value {largest}, which {dtype} cannot; ask for a wider dtype")
    return pixels.upright(np.atleast_3d(indices), orientation).astype(dtype, order="C")


@contextmanager
def _opened(data: np.ndarray) -> Iterator[ImageFile]:
    view = np.ascontiguousarray(data).data.toreadonly()
    reader = _identify(view)
    try:
        yield reader(view)
    except struct.error:
        raise reader.truncated() from None


def _identify(data: memoryview) -> type[ImageFile]:
    for signature, reader in _SIGNATURES:
        if re.match(signature, data, re.DOTALL):
            return reader
    if has_avif_brand(data):
        return Avif
    raise ImageError(describe_non_image(data))

"""Tells an image's format by its content, and takes it from bytes to the array that was asked for."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from . import pixels
from .avif import Avif
from .base import IN_PART_REMEDY, DamageError, ImageError, ImageFile, ImageHeader, Raster, Request, check_block_limit
from .bmp import Bmp
from .gif import Gif
from .heic import Heic
from .heif import has_brand
from .jpeg import Jpeg
from .jpeg2000 import Jpeg2000
from .jpegxl import JpegXl
from .levels import convert_levels, keep_numbers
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
    (rb"\xff\x0a|\0\0\0\x0cJXL ", JpegXl),
    (rb"P[1-6][\s#]", Pnm),
]


def read_header(data: np.ndarray) -> ImageHeader:
    """Measures the image in `data` (1-D uint8) without decoding it."""
    with _opened(data) as image:
        return image.header


def decode(
    data: np.ndarray,
    *,
    color: str,
    dtype: np.dtype,
    adjust_orientation: bool,
    max_pixels: int,
    max_scans: int,
    allow_truncated: bool = False,
) -> np.ndarray:
    """Decodes the first frame in `data` (1-D uint8) to a new C-contiguous HWC array, scaled to the range of `dtype`.

    `color` is "rgb", "bgr", "gray", or "any" for the channels that `read_header` counts. "indices" gives one
    channel, unscaled: the numbers that a palette or gray PNG stores. With `allow_truncated`, a damaged file gives what
    can be read of it.
    """
    dtype = np.dtype(dtype)
    if color not in ("rgb", "bgr", "gray", "any", "indices"):
        raise ValueError(f"color must be 'rgb', 'bgr', 'gray', 'any' or 'indices', not {color!r}")
    if not (dtype.kind == "f" or (dtype.kind in "iu" and dtype.itemsize <= 4)):
        raise ValueError(f"dtype must be a float or an integer of up to 32 bits, not {dtype}")

    with _opened(data) as image:
        header = image.header
        check_block_limit("it is", header.height, header.width, header.channels, max_pixels)
        if color == "indices" and not isinstance(image, Png):
            raise ImageError(f"it is {image.format}, and palette indices are read only from PNG")
        stored, peak = _read_pixels(image, Request(color, max_pixels, max_scans), allow_truncated)
    stored = np.atleast_3d(stored)
    # Callers size their buffers from the header.
    expected = (header.height, header.width, header.channels if color == "any" else stored.shape[-1])
    if stored.shape != expected:
        raise image.damaged(f"its header gives the shape {expected} and its pixels have {stored.shape}")

    if color == "indices":
        result = keep_numbers(stored, dtype)
    else:
        result = convert_levels(pixels.select_color(stored, color), peak, dtype)
    if adjust_orientation:
        result = pixels.upright(result, header.orientation)
    result = pixels.pack(result, 3 if color in ("rgb", "bgr") else result.shape[2])
    return result.copy() if np.may_share_memory(result, data) or not result.flags.writeable else result


def _read_pixels(image: ImageFile, request: Request, allow_truncated: bool) -> Raster:
    try:
        return image.decode(request)
    except (DamageError, struct.error) as error:
        if not image.is_readable_in_part():
            raise
        if not allow_truncated:
            cause = error if isinstance(error, DamageError) else image.truncated()
            raise DamageError(f"{cause}{IN_PART_REMEDY}") from None
    return image.decode_in_part(request)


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
    if has_brand(data, b"avif", b"avis"):
        return Avif
    if has_brand(data, b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"):
        return Heic
    raise ImageError(describe_non_image(data))

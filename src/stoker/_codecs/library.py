"""The one door to imagecodecs: imported on first use, quiet, and raising only ImageError."""

import functools
import logging
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stoker._failures import raise_if_machine_failed, raise_if_out_of_memory
from stoker._imports import import_on_use, importing

from .base import DamageError, ImageFile

# As Pillow, libjxl and libheif put it.
_SAYS_TRUNCATED = re.compile("Truncated File Read|not enough image data|NEED_MORE_INPUT|Unexpected end of file")
_this_thread = threading.local()


@functools.cache
def _imagecodecs() -> Any:
    imagecodecs = import_on_use("imagecodecs")
    # It logs remarks about sound files, such as every interlaced PNG. Its other users still get theirs.
    logging.getLogger("imagecodecs").addFilter(lambda _: not getattr(_this_thread, "decoding", False))
    return imagecodecs


@functools.cache
def find_codec(name: str) -> Any:
    with importing():  # it imports each on first use
        return getattr(_imagecodecs(), name)


@functools.cache
def keeps_tiff_jpeg_channels() -> bool:
    """Newer releases give a JPEG-compressed TIFF with its own channels, inks included, even when asked for RGBA."""
    probe = find_codec("tiff_encode")(np.zeros((16, 16), np.uint8), compression=7)
    return bool(find_codec("tiff_decode")(probe, asrgb=True).ndim == 2)


@contextmanager
def library_errors(image: ImageFile) -> Iterator[None]:
    """Blames `image` for what a decoding library raises. Running out of memory is not a file's fault."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise_if_machine_failed(getattr(error, "errno", None))  # it may load a part of itself only now
        raise_if_out_of_memory(error)
        if _SAYS_TRUNCATED.search(str(error)) or isinstance(error.__cause__, struct.error | IndexError):
            raise image.truncated() from None
        detail = " ".join(str(error).split()) or type(error).__name__
        raise DamageError(f"the {image.format} data is damaged or of an unsupported kind ({detail})") from error


def run_codec(image: ImageFile, name: str, data: bytes | bytearray | memoryview, **options: Any) -> np.ndarray:
    """Calls the imagecodecs function `name` on behalf of `image`."""
    codec = find_codec(name)
    _this_thread.decoding = True
    try:
        with library_errors(image):
            return codec(data, **options)
    finally:
        _this_thread.decoding = False

"""The one door to Pillow: imported on first use, and raising only ImageError.

Its size limit and LOAD_TRUNCATED_IMAGES are globals that belong to the user's own code, so `Image.open` and `load`,
which obey them, are avoided where they would change a result.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stoker._imports import import_on_use

from .base import ImageFile


@contextmanager
def pillow_errors(image: ImageFile) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        says_cut = str(error) in ("Truncated File Read", "not enough image data")
        if says_cut or isinstance(error.__cause__, struct.error | IndexError):
            raise image.truncated() from None
        raise image.refused_by_library(error) from error


def open_with_pillow(image: ImageFile, plugin: str, data: bytes | memoryview) -> Any:
    """Reads the header of `data` with the named plugin, such as "Gif"."""
    reader = getattr(import_on_use(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with pillow_errors(image):
        return reader(io.BytesIO(data))


def new_image(mode: str, size: tuple[int, int], fill: int = 0) -> Any:
    return import_on_use("PIL.Image").new(mode, size, fill)

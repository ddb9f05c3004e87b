"""The one door to Pillow: imported on first use, and raising only ImageError.

Its size limit and LOAD_TRUNCATED_IMAGES are globals that belong to the user's own code, so `Image.open` and `load`,
which obey them, are avoided where they would change a result.
"""

import functools
import io
from typing import Any

import numpy as np

from stoker._imports import import_on_use

from .base import ImageFile
from .library import library_errors


def open_with_pillow(image: ImageFile, plugin: str, data: bytes | memoryview) -> Any:
    """Reads the header of `data` with the named plugin, such as "Gif"."""
    reader = getattr(import_on_use(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    with library_errors(image):
        return reader(io.BytesIO(data))


def new_image(mode: str, size: tuple[int, int], fill: int = 0) -> Any:
    return import_on_use("PIL.Image").new(mode, size, fill)


def lab_to_rgb(lab: np.ndarray) -> np.ndarray:
    """Converts HWC bytes, of which a and b are signed, to sRGB."""
    image = import_on_use("PIL.Image").frombytes("LAB", lab.shape[1::-1], lab.tobytes())
    return np.asarray(_lab_transform().apply(image))


@functools.cache
def _lab_transform() -> Any:
    """What `Image.convert` would build for each image."""
    cms = import_on_use("PIL.ImageCms")
    profiles = cms.createProfile("LAB"), cms.createProfile("sRGB")
    return cms.buildTransform(*profiles, "LAB", "RGB", flags=cms.Flags.NOCACHE)  # so that threads can share it

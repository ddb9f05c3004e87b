"""What the format readers share: the error, the header, the size limits and their interface."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

# The pixel limit budgets for RGBA; an image with more channels gets proportionally fewer pixels.
_CHANNELS_PER_PIXEL = 4
_LIMIT_REMEDY = "if the file is sound, raise STOKER_MAX_IMAGE_PIXELS"
IN_PART_REMEDY = "; pass allow_truncated=True to the decoder to take the part that can be read"


class ImageError(Exception):
    """An image cannot be decoded. The message is the cause, as a clause to follow the file's name."""


class DamageError(ImageError):
    """The data is cut short or broken, so that part of the picture may yet be read."""


@dataclass(frozen=True)
class ImageHeader:
    """An image's size as stored, the channels that it has with no conversion, and its EXIF orientation (1 to 8)."""

    format: str
    height: int
    width: int
    channels: int
    orientation: int


class Request(NamedTuple):
    """What the caller is after. A reader may use `color` to save work, and need not."""

    color: str
    max_pixels: int
    max_scans: int


class Raster(NamedTuple):
    """HW or HWC pixels (gray or RGB, then any further channels) and the value that stands for full intensity.

    That is None for values with no such scale, as measurements and ids have.
    """

    pixels: np.ndarray
    peak: int | None


class ImageFile(ABC):
    """One encoded image. Construction reads the header; a `struct.error` from any method means truncation."""

    format: ClassVar[str]

    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.header = self._read_header()

    @abstractmethod
    def _read_header(self) -> ImageHeader: ...

    @abstractmethod
    def decode(self, request: Request) -> Raster:
        """Decodes the first frame as stored. The caller has checked the header's size against the limit."""

    def is_readable_in_part(self) -> bool:
        """Whether `decode_in_part` is worth a try, once `decode` has found damage."""
        return False

    def decode_in_part(self, request: Request) -> Raster:
        """Gives what can be read, and fills the rest as Pillow does."""
        raise NotImplementedError

    @classmethod
    def truncated(cls) -> DamageError:
        return DamageError(f"the {cls.format} data is truncated")

    @classmethod
    def damaged(cls, detail: str) -> DamageError:
        return DamageError(f"the {cls.format} data is damaged ({detail})")

    @classmethod
    def unsupported(cls, feature: str) -> ImageError:
        return ImageError(f"{cls.format} with {feature} is not supported; convert the file to plain PNG or JPEG")

    def _describe(self, height: int, width: int, channels: int, orientation: int = 1) -> ImageHeader:
        if min(height, width, channels) <= 0:
            raise self.damaged(f"its header gives {width}x{height} pixels of {channels} channels")
        return ImageHeader(self.format, height, width, channels, orientation)


def check_pixel_limit(height: int, width: int, max_pixels: int) -> None:
    """Raises ImageError if an image of this size has more than `max_pixels` pixels."""
    check_block_limit("it is", height, width, 1, max_pixels)


def check_block_limit(subject: str, height: int, width: int, channels: int, max_pixels: int) -> None:
    """Applies the pixel limit to anything that a decoder allocates whole: an image, a tile or a frame."""
    pixels = int(height) * int(width)
    if pixels > max_pixels:
        size = f"{width}x{height} = {pixels:,} pixels"
    elif pixels * channels > max_pixels * _CHANNELS_PER_PIXEL:
        size = f"{width}x{height} pixels of {channels} channels, where {_CHANNELS_PER_PIXEL} channels count as a pixel"
    else:
        return
    raise ImageError(f"{subject} {size}, over the limit of {max_pixels:,} pixels; {_LIMIT_REMEDY}")

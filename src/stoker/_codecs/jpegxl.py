"""JPEG XL, in a container or as a bare codestream. Of an animation, the first frame."""

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request, check_block_limit
from .boxes import walk_boxes
from .jpegxl_header import ALPHA, BLACK, read_jpegxl_header
from .library import run_codec
from .pixels import as_stored, unpremultiply

_START = b"\xff\x0a"
_CODESTREAM_STARTS = {b"jxlc": 0, b"jxlp": 4}  # a part starts with its number


class JpegXl(ImageFile):
    format = "JPEG XL"

    def _read_header(self) -> ImageHeader:
        stream: bytes | memoryview = self.data
        if self.data[:2] != _START:
            parts = (box for box in walk_boxes(self.data) if box.kind in _CODESTREAM_STARTS)
            stream = b"".join(box.body[_CODESTREAM_STARTS[box.kind] :] for box in parts)
        self._info = info = read_jpegxl_header(stream[len(_START) :])
        # imagecodecs gives alpha and no other extra channel, except for gray without alpha, where it gives them all.
        self._has_planes = info.is_gray and bool(info.extra_channels) and ALPHA not in info.extra_channels
        channels = (1 if info.is_gray else 3) + (ALPHA in info.extra_channels)
        return self._describe(info.height, info.width, channels, info.orientation)

    def decode(self, request: Request) -> Raster:
        info = self._info
        if BLACK in info.extra_channels:
            raise self.unsupported("CMYK")
        check_block_limit("it is", info.height, info.width, 3 + len(info.extra_channels), request.max_pixels)
        pixels = run_codec(self, "jpegxl_decode", self.data, index=0, numthreads=1)
        pixels = np.atleast_3d(pixels[0] if self._has_planes else pixels)
        peak = 1 if pixels.dtype.kind == "f" else 2**info.bits - 1
        if info.is_xyb and info.has_profile:  # libjxl cannot convert to a profile, and gives linear light instead
            colors = pixels[..., : 1 if info.is_gray else 3]
            colors[...] = _srgb_curve(colors / np.float32(peak)) * peak + (0 if pixels.dtype.kind == "f" else 0.5)
        if info.is_premultiplied:
            pixels = unpremultiply(pixels, pixels.shape[2] - 1, peak)
        # libjxl dithers after it turns, so its usual pixels come only from letting it turn them.
        return Raster(as_stored(pixels, info.orientation), peak)


def _srgb_curve(light: np.ndarray) -> np.ndarray:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)

"""PNG. Of an animated one, the default image."""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from .base import ImageError, ImageFile, ImageHeader, Raster, Request
from .exif import exif_orientation
from .library import run_codec

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHANNELS_BY_COLOR_TYPE = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_CHUNK_OVERHEAD = 12
_GRAY, _PALETTE = 0, 3


class Png(ImageFile):
    format = "PNG"

    def _read_header(self) -> ImageHeader:
        signature, first_chunk, width, height, color_type = struct.unpack_from(">8s4x4sIIxB", self.data)
        if signature != _SIGNATURE:
            raise self.damaged("its signature was altered, as by a transfer in text mode")
        if first_chunk == b"CgBI":
            raise self.unsupported("Apple's CgBI coding")
        if first_chunk != b"IHDR" or color_type not in _CHANNELS_BY_COLOR_TYPE:
            raise self.damaged("it has no valid IHDR chunk")
        self._chunks = list(self._walk())
        exif = next((self.data[start + 8 : end - 4] for kind, start, end in self._chunks if kind == b"eXIf"), None)
        return self._describe(height, width, _CHANNELS_BY_COLOR_TYPE[color_type], exif_orientation(exif) if exif else 1)

    def _walk(self) -> Iterator[tuple[bytes, int, int]]:
        start, kind = len(_SIGNATURE), b""
        while kind != b"IEND" and start + 8 <= len(self.data):
            length, kind = struct.unpack_from(">I4s", self.data, start)
            if not kind.isalpha():
                return
            yield kind, start, start + length + _CHUNK_OVERHEAD
            start += length + _CHUNK_OVERHEAD

    def decode(self, request: Request) -> Raster:
        # libpng sees only what makes pixels: it would turn tRNS into alpha, and inflate text and profiles.
        pixels = self._decode_chunks(self._find(b"IHDR", b"PLTE", b"IDAT"))
        return Raster(pixels, 256**pixels.itemsize - 1)

    def decode_indices(self) -> np.ndarray:
        """The numbers that a palette or gray image stores, as HW."""
        fields, depth, color_type, methods, checksum = struct.unpack_from(">12x12sBB3sI", self.data)
        if zlib.crc32(self.data[12:29]) != checksum:
            raise self.damaged("its IHDR chunk fails its checksum")
        if color_type not in (_GRAY, _PALETTE):
            raise ImageError("it stores colours or alpha, not palette indices; save it as a palette or gray PNG")
        # Indices are laid out as gray levels are, so libpng is told that they are.
        header = fields + bytes([depth, _GRAY]) + methods
        levels = self._decode_chunks([struct.pack(">I17sI", 13, header, zlib.crc32(header)), *self._find(b"IDAT")])
        return levels >> (8 - depth) if depth < 8 else levels  # libpng repeats the bits to fill a byte

    def _find(self, *kinds: bytes) -> list[bytes | memoryview]:
        return [self.data[start:end] for kind, start, end in self._chunks if kind in kinds]

    def _decode_chunks(self, chunks: list[bytes | memoryview]) -> np.ndarray:
        try:
            return run_codec(self, "png_decode", b"".join([_SIGNATURE, *chunks, b"\0\0\0\0IEND\xaeB`\x82"]))
        except ImageError:
            if b"IEND" not in bytes(self.data[-1024:]):
                raise self.truncated() from None
            raise

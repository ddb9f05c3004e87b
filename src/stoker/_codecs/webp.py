"""WebP: a still image, or the first frame of an animation."""

import struct

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request
from .library import run_codec
from .orientation import find_orientation

_ALPHA_FLAG, _EXIF_AND_XMP_FLAGS = 0x10, 0x0C


class WebP(ImageFile):
    format = "WebP"

    def _read_header(self) -> ImageHeader:
        self._size = struct.unpack_from("<I", self.data, 4)[0] + 8
        self._chunks: dict[bytes, memoryview] = {}
        position, self._first_frame_end = 12, 0
        while position + 8 <= min(self._size, len(self.data)):
            kind, length = struct.unpack_from("<4sI", self.data, position)
            self._chunks.setdefault(kind, self.data[position + 8 : position + 8 + length])
            position += 8 + length + length % 2
            if kind == b"ANMF":
                self._first_frame_end = self._first_frame_end or position

        (first_chunk,) = struct.unpack_from("4s", self.data, 12)
        if first_chunk == b"VP8X":
            flags, *size = struct.unpack_from("B3x3s3s", self.data, 20)
            width, height = (int.from_bytes(side, "little") + 1 for side in size)
            has_alpha = flags & _ALPHA_FLAG
        elif first_chunk == b"VP8L":
            (bits,) = struct.unpack_from("<I", self.data, 21)
            width, height, has_alpha = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, bits >> 28 & 1
        elif first_chunk == b"VP8 ":
            width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", self.data, 26))
            has_alpha = False
        else:
            raise self.damaged("it does not start with an image chunk")
        orientation = find_orientation(self._chunks.get(b"EXIF", b""), self._chunks.get(b"XMP ", b""))
        return self._describe(height, width, 4 if has_alpha else 3, orientation)

    def decode(self, request: Request) -> Raster:
        data = self.data[: self._size] if self._size <= len(self.data) else self._first_frame_alone()
        with_alpha = request.color == "any" and self.header.channels == 4
        frame = run_codec(self, "webp_decode", data, index=0, hasalpha=with_alpha)
        canvas_size = (self.header.height, self.header.width)
        if frame.shape[:2] == canvas_size or b"ANMF" not in self._chunks:
            return Raster(frame, 255)

        left, top = (2 * int.from_bytes(half, "little") for half in struct.unpack_from("3s3s", self._chunks[b"ANMF"]))
        canvas = np.zeros((*canvas_size, frame.shape[2]), np.uint8)
        window = canvas[top : top + frame.shape[0], left : left + frame.shape[1]]
        if window.shape != frame.shape:
            raise self.damaged("its first frame lies outside its canvas")
        window[...] = frame
        return Raster(canvas, 255)

    def _first_frame_alone(self) -> bytes:
        """A cut animation needs no more, unless its metadata, which comes last, may have turned it."""
        if not 0 < self._first_frame_end <= len(self.data) or self.data[20] & _EXIF_AND_XMP_FLAGS:
            raise self.truncated()
        return struct.pack("<4sI", b"RIFF", self._first_frame_end - 8) + self.data[8 : self._first_frame_end]

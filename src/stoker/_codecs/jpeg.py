"""JPEG of every coding that libjpeg-turbo reads: 8- and 12-bit DCT, and lossless of 2 to 16 bits."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from .base import DamageError, ImageError, ImageFile, ImageHeader, Raster, Request
from .library import run_codec
from .orientation import find_orientation
from .pixels import inks_to_rgb

_SOI, _EOI, _SOS, _DNL, _APP0, _APP1, _APP14 = 0xD8, 0xD9, 0xDA, 0xDC, 0xE0, 0xE1, 0xEE
_SEQUENTIAL, _PROGRESSIVE, _LOSSLESS = (0xC0, 0xC1, 0xC9), (0xC2, 0xCA), (0xC3,)
_ARITHMETIC = (0xC9, 0xCA)
_UNSUPPORTED_FRAMES = {
    0xCB: "lossless arithmetic coding",
    0xF7: "JPEG-LS coding",
    **dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF, 0xDE), "hierarchical coding"),
}
# Any marker but those that stand alone inside a scan.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]")
_END = b"\xff\xd9"
# Arbitrary scan data, with every restart marker in case the decoder is waiting for one.
_NOISE = b"".join(bytes(range(0xA7, 0x27, -3)) + bytes([0xFF, 0xD0 + restart]) for restart in range(8))
_ZERO_FILL = bytes(512)
_EXIF, _XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"


class _MarkerSegment(NamedTuple):
    marker: int
    start: int
    body: memoryview


class Jpeg(ImageFile):
    format = "JPEG"

    def _segments(self) -> Iterator[_MarkerSegment]:
        """Stops after the end marker, or where the data runs out."""
        position = 2
        while found := _MARKER.search(self.data, position):
            marker, position = found[0][1], found.end()
            if marker == _EOI:
                yield _MarkerSegment(marker, found.start(), self.data[:0])
                return
            if marker == _SOI:
                raise self.damaged("a second image starts before the first has ended")
            (length,) = struct.unpack_from(">H", self.data, position)
            if position + length > len(self.data):
                raise self.truncated()
            yield _MarkerSegment(marker, found.start(), self.data[position + 2 : position + length])
            position += max(length, 2)

    def _read_header(self) -> ImageHeader:
        frame = None
        exif: list[memoryview] = []
        xmp = self.data[:0]
        self._has_jfif = False
        self._adobe_transform: int | None = None
        segments = self._segments()
        for segment in segments:
            marker, _, body = segment
            if marker in _UNSUPPORTED_FRAMES:
                raise self.unsupported(_UNSUPPORTED_FRAMES[marker])
            if marker in _SEQUENTIAL + _PROGRESSIVE + _LOSSLESS:
                frame = frame or segment
            elif marker == _APP0 and body[:5] == b"JFIF\0":
                self._has_jfif = True
            elif marker == _APP1 and body[: len(_EXIF)] == _EXIF:
                exif.append(body[len(_EXIF) :])
            elif marker == _APP1 and body[: len(_XMP)] == _XMP:
                xmp = body
            elif marker == _APP14 and body[:5] == b"Adobe" and len(body) >= 12:
                self._adobe_transform = body[11]
            elif marker == _EOI:
                raise self.damaged("it ends before any pixels")
            elif marker == _SOS:
                break
        else:
            raise self.truncated()
        if frame is None or len(frame.body) < 6 or len(frame.body) != 6 + 3 * frame.body[5]:
            raise self.damaged("it has no valid frame header")

        self._frame = frame
        self._bits, height, width, components = struct.unpack_from(">BHHB", frame.body)
        if self._bits not in (range(2, 17) if frame.marker in _LOSSLESS else (8, 12)):
            raise self.unsupported(f"{self._bits} bits per sample")
        if components > 4:
            raise self.unsupported(f"{components} components")
        if height == 0:  # it follows the first scan
            after_scan = next((segment for segment in segments if segment.marker in (_DNL, _EOI)), None)
            if after_scan is None:
                raise self.truncated()
            height = int.from_bytes(after_scan.body[:2])
        return self._describe(height, width, components, find_orientation(b"".join(exif), xmp))

    @property
    def peculiarity(self) -> str:
        """What sets it apart from sequential 8-bit JPEG of one or three components, if anything."""
        found = {
            "lossless": self._frame.marker in _LOSSLESS,
            f"{self._bits}-bit": self._bits != 8,
            "arithmetic": self._frame.marker in _ARITHMETIC,
            "progressive": self._frame.marker in _PROGRESSIVE,
            "CMYK": self._frame.body[5] == 4,
        }
        return next((name for name, holds in found.items() if holds), "")

    def decode(self, request: Request) -> Raster:
        scans, end = self._read_scans(request.max_scans)
        data = self._with_height()
        peak = 2**self._bits - 1
        # An arithmetic decoder may rightly read beyond its data, so only the end marker shows that it had it all.
        is_arithmetic = self._frame.marker in _ARITHMETIC
        if end is None:
            if is_arithmetic or not self._cover_the_image(scans):
                raise self.truncated()
            data = _without_filling(bytes(data))
            pixels = self._run_libjpeg(data + _END, request.color)
            self._check_complete(data, pixels, request.color)
        else:
            pixels = self._run_libjpeg(data[: end + 2], request.color)
            if not set(self._frame.body[6::3]) <= {component for scan in scans for component in scan[1:-3:2]}:
                raise self.truncated()
            # libjpeg paints what a scan lacks mid-gray, unless an earlier scan has painted it.
            if not is_arithmetic and (len(scans) > 1 or np.all(abs(pixels[-1, -1] - peak / 2) < 1)):
                self._check_complete(bytes(data[:end]).rstrip(b"\xff"), pixels, request.color)
        return self._convert(pixels, request)

    def is_readable_in_part(self) -> bool:
        return True

    def decode_in_part(self, request: Request) -> Raster:
        sound_to = 2
        with suppress(DamageError, struct.error):
            for marker, start, body in self._segments():
                sound_to = start if marker == _EOI else start + 4 + len(body)
        # libjpeg would give nothing for half a segment between scans.
        end = found.start() if (found := _MARKER.search(self.data, sound_to)) else len(self.data)
        return self._convert(self._run_libjpeg(bytes(self._with_height()[:end]) + _END, request.color), request)

    def _convert(self, pixels: np.ndarray, request: Request) -> Raster:
        peak = 2**self._bits - 1
        if self.header.channels == 4:
            # Files with an Adobe marker store 255 for no ink.
            inks = pixels if self._adobe_transform is None else peak - pixels
            pixels = inks if request.color == "any" else inks_to_rgb(peak - inks, peak)
            if request.color == "gray":
                pixels = _truncated_luma(pixels)
        elif self.header.channels == 3 and self._frame.marker in _LOSSLESS and self._is_marked_ycbcr():
            pixels = pixels[..., 0] if request.color == "gray" else _ycbcr_to_rgb(pixels, peak)
        return Raster(pixels, peak)

    def _read_scans(self, max_scans: int) -> tuple[list[memoryview], int | None]:
        """The scan headers, and the position of the end marker if there is one."""
        scans: list[memoryview] = []
        limit = max_scans if self._frame.marker in _PROGRESSIVE else max(max_scans, self.header.channels)
        for marker, start, body in self._segments():
            if marker == _EOI:
                return scans, start
            if marker == _SOS:
                if not body or len(body) != 4 + 2 * body[0]:
                    raise self.damaged("it has an invalid scan header")
                scans.append(body)
                if len(scans) > limit:
                    raise ImageError(
                        f"it has more than the limit of {max_scans} JPEG scans; "
                        "if the file is sound, raise DALI_MAX_JPEG_SCANS"
                    )
        return scans, None

    def _with_height(self) -> bytes | memoryview:
        """libjpeg needs the height in the frame header."""
        if any(self._frame.body[1:3]):
            return self.data
        position = self._frame.start + 5
        return b"".join([self.data[:position], self.header.height.to_bytes(2), self.data[position + 2 :]])

    def _cover_the_image(self, scans: list[memoryview]) -> bool:
        """Whether the scans hold the last bit of every coefficient of every component."""
        missing = {component: set(range(64)) for component in self._frame.body[6::3]}
        for scan in scans:
            first, last, approximation = scan[-3:] if self._frame.marker in _PROGRESSIVE else (0, 63, 0)
            if approximation & 0x0F == 0:
                for component in scan[1:-3:2]:
                    missing.get(component, set()).difference_update(range(first, last + 1))
        return not any(missing.values())

    def _check_complete(self, data: bytes, pixels: np.ndarray, color: str) -> None:
        """imagecodecs hides libjpeg's warnings, but only a scan that is cut short depends on what follows it."""
        if not np.array_equal(pixels, self._run_libjpeg(data + _NOISE + _END, color)):
            raise self.truncated()

    def _is_marked_ycbcr(self) -> bool:
        return self._has_jfif or self._adobe_transform == 1

    def _run_libjpeg(self, data: bytes | memoryview, color: str) -> np.ndarray:
        stored = wanted = None
        if self.header.channels == 4:
            wanted = "CMYK"
        elif self.header.channels == 3 and self._frame.marker in _LOSSLESS:
            stored = wanted = "RGB"  # that is, as stored: libjpeg converts no colours in lossless mode
        elif self.header.channels == 3:
            wanted = "GRAYSCALE" if color == "gray" else "RGB"
        return run_codec(self, "jpeg8_decode", data, colorspace=stored, outcolorspace=wanted)


def _without_filling(data: bytes) -> bytes:
    """Drops half an end marker, or the zeros that an interrupted download leaves, which would decode as pixels."""
    if data.endswith(_ZERO_FILL):
        return data.rstrip(b"\0") + b"\0"
    return data.rstrip(b"\xff")


def _truncated_luma(rgb: np.ndarray) -> np.ndarray:
    """DALI's gray for four-component files."""
    red, green, blue = np.moveaxis(rgb.astype(np.float32), 2, 0)
    return (0.299 * red + 0.587 * green + 0.114 * blue).astype(rgb.dtype)


def _ycbcr_to_rgb(pixels: np.ndarray, peak: int) -> np.ndarray:
    luma = pixels[..., 0].astype(np.float32)
    blue, red = (pixels[..., channel] - np.float32((peak + 1) / 2) for channel in (1, 2))
    rgb = np.dstack([luma + 1.402 * red, luma - 0.344136 * blue - 0.714136 * red, luma + 1.772 * blue])
    return np.clip(rgb + 0.5, 0, peak).astype(pixels.dtype)

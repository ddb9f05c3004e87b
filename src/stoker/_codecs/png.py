"""PNG. Of an animated one, the default image."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .base import ImageError, ImageFile, ImageHeader, Raster, Request
from .library import library_errors, run_codec
from .orientation import find_orientation
from .pillow import open_with_pillow

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHANNELS_BY_COLOR_TYPE = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_CHUNK_OVERHEAD = 12
_GRAY, _PALETTE = 0, 3
_END = b"\0\0\0\0IEND\xaeB`\x82"
_EXIF, _RAW_EXIF, _XMP = b"exif", b"Raw profile type exif", b"XML:com.adobe.xmp"  # keywords of text chunks
_LONGEST_KEYWORD, _LONGEST_TEXT = 79, 1 << 22


class Png(ImageFile):
    format = "PNG"

    def _read_header(self) -> ImageHeader:
        signature, first_chunk, width, height, self._depth, color_type = struct.unpack_from(">8s4x4sIIBB", self.data)
        if signature != _SIGNATURE:
            raise self.damaged("its signature was altered, as by a transfer in text mode")
        if first_chunk == b"CgBI":
            raise self.unsupported("Apple's CgBI coding")
        if first_chunk != b"IHDR" or color_type not in _CHANNELS_BY_COLOR_TYPE:
            raise self.damaged("it has no valid IHDR chunk")
        self._chunks = list(self._walk())
        return self._describe(height, width, _CHANNELS_BY_COLOR_TYPE[color_type], self._orientation())

    def _orientation(self) -> int:
        texts: dict[bytes, tuple[bytes, memoryview]] = {}
        for kind, start, end in self._chunks:
            if kind == b"eXIf":
                texts[_EXIF] = kind, self.data[start + 8 : end - 4]
            elif kind in (b"tEXt", b"zTXt", b"iTXt"):
                body = self.data[start + 8 : end - 4]
                keyword = bytes(body[: _LONGEST_KEYWORD + 1]).partition(b"\0")[0]
                texts[keyword] = kind, body[len(keyword) + 1 :]
        exif, raw_exif, xmp = (_unpack_text(*texts[key]) if key in texts else b"" for key in (_EXIF, _RAW_EXIF, _XMP))
        if raw_exif and not exif:
            with suppress(ValueError):  # ImageMagick's form: three lines of heading, then hexadecimal
                exif = bytes.fromhex(raw_exif.split(b"\n", 3)[-1].replace(b"\n", b"").decode())
        return find_orientation(exif, xmp)

    def _walk(self) -> Iterator[tuple[bytes, int, int]]:
        start, kind = len(_SIGNATURE), b""
        while kind != b"IEND" and start + 8 <= len(self.data):
            length, kind = struct.unpack_from(">I4s", self.data, start)
            if not kind.isalpha():
                return
            yield kind, start, start + length + _CHUNK_OVERHEAD
            start += length + _CHUNK_OVERHEAD

    def decode(self, request: Request) -> Raster:
        if request.color == "indices":
            # Indices are laid out as gray levels are, so libpng is told that they are.
            levels = self._decode_chunks([self._header_as(_GRAY), *self._find(b"IDAT")])
            return Raster(levels >> max(8 - self._depth, 0), None)  # libpng repeats the bits to fill a byte
        # libpng sees only what makes pixels: it would turn tRNS into alpha, and inflate text and profiles.
        pixels = self._decode_chunks(self._find(b"IHDR", b"PLTE", b"IDAT"))
        return Raster(pixels, 256**pixels.itemsize - 1)

    def is_readable_in_part(self) -> bool:
        return bool(self._find(b"IDAT"))

    def decode_in_part(self, request: Request) -> Raster:
        as_indices = request.color == "indices"
        start = (
            [self._header_as(_PALETTE if self._depth <= 8 else _GRAY)] if as_indices else self._find(b"IHDR", b"PLTE")
        )
        opened = open_with_pillow(self, "Png", b"".join([_SIGNATURE, *start, *self._find(b"IDAT")]))
        with library_errors(self):
            with suppress(OSError, SyntaxError):
                opened.load()
            opened.tile = []  # so that it keeps the rows that it has
            if as_indices or opened.mode.startswith("I"):
                return Raster(np.asarray(opened), None if as_indices else 65535)
            return Raster(np.asarray(opened.convert(("L", "LA", "RGB", "RGBA")[self.header.channels - 1])), 255)

    def _header_as(self, new_type: int) -> bytes:
        """The IHDR chunk of a palette or gray image, with another colour type."""
        fields, color_type, methods, checksum = struct.unpack_from(">12x13sB3sI", self.data)
        if zlib.crc32(self.data[12:29]) != checksum:
            raise self.damaged("its IHDR chunk fails its checksum")
        if color_type not in (_GRAY, _PALETTE):
            raise ImageError("it stores colours or alpha, not palette indices; save it as a palette or gray PNG")
        header = fields + bytes([new_type]) + methods
        return struct.pack(">I17sI", 13, header, zlib.crc32(header))

    def _find(self, *kinds: bytes) -> list[bytes | memoryview]:
        return [self.data[start:end] for kind, start, end in self._chunks if kind in kinds]

    def _decode_chunks(self, chunks: list[bytes | memoryview]) -> np.ndarray:
        try:
            return run_codec(self, "png_decode", b"".join([_SIGNATURE, *chunks, _END]))
        except ImageError:
            if b"IEND" not in bytes(self.data[-1024:]):
                raise self.truncated() from None
            raise


def _unpack_text(kind: bytes, rest: memoryview) -> bytes:
    """The content of a chunk, given what follows its keyword. Empty if it is damaged."""
    text, is_compressed = bytes(rest), False
    if kind == b"zTXt":
        text, is_compressed = text[1:], True
    elif kind == b"iTXt":  # two flags, a language and a translated keyword come first
        text, is_compressed = text[2:].split(b"\0", 2)[-1], text[:1] != b"\0"
    try:
        return zlib.decompressobj().decompress(text, _LONGEST_TEXT) if is_compressed else text
    except zlib.error:
        return b""

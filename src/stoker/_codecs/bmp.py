"""Windows and OS/2 bitmaps, through Pillow."""

import struct
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request
from .library import library_errors
from .pillow import new_image, open_with_pillow
from .pixels import look_up

_FILE_HEADER_SIZE, _CORE_HEADER_SIZE = 14, 12
_PLAIN, _RLE8, _RLE4 = 0, 1, 2
_INDEX_LAYOUTS = {1: "P;1", 4: "P;4", 8: "P"}
_END_OF_ROW, _END_OF_IMAGE, _JUMP = 0, 1, 2


class Bmp(ImageFile):
    format = "BMP"

    def _read_header(self) -> ImageHeader:
        opened = open_with_pillow(self, "Bmp", self.data)
        (header_size,) = struct.unpack_from("<I", self.data, _FILE_HEADER_SIZE)
        (bits,) = struct.unpack_from("<H", self.data, 24 if header_size == _CORE_HEADER_SIZE else 28)
        _, _, start, (self._layout, *self._arguments) = opened.tile[0]
        self._mode, self._coding, self._body = opened.mode, opened.info["compression"], self.data[start:]
        if bits in _INDEX_LAYOUTS:
            # Pillow drops a palette of plain grays, and then takes the pixels for 1 or 8 bits whatever they have.
            self._mode, self._layout = "P", _INDEX_LAYOUTS[bits]
            self._palette = _read_palette(opened, start - _FILE_HEADER_SIZE - header_size)
        elif self._coding in (_RLE8, _RLE4):
            raise self.unsupported(f"run-length coding at {bits} bits per pixel")
        elif bits == 32 and self._coding == _PLAIN:
            self._mode, self._layout = "RGBA", "BGRA"
        channels = self._palette.shape[1] if self._mode == "P" else len(self._mode)
        return self._describe(opened.height, opened.width, channels)

    def decode(self, request: Request) -> Raster:
        return self._draw(library_errors(self))

    def is_readable_in_part(self) -> bool:
        return self._coding not in (_RLE8, _RLE4)

    def decode_in_part(self, request: Request) -> Raster:
        return self._draw(suppress(ValueError))

    def _draw(self, error_handling: AbstractContextManager[None]) -> Raster:
        if self._coding in (_RLE8, _RLE4):
            pixels = self._expand_runs()[:: self._arguments[-1]]
        else:
            canvas = new_image(self._mode, (self.header.width, self.header.height))
            with error_handling:
                canvas.frombytes(self._body, "raw", self._layout, *self._arguments)
            pixels = np.asarray(canvas)
        return Raster(look_up(self._palette, pixels) if self._mode == "P" else pixels, 255)

    def _expand_runs(self) -> np.ndarray:
        """Pillow refuses runs that end early, and its version 12.0 misreads jumps."""
        height, width = self.header.height, self.header.width
        indices = bytearray(height * width)
        per_byte = 2 if self._coding == _RLE4 else 1
        expansions = [bytes(divmod(byte, 16) if per_byte == 2 else [byte]) for byte in range(256)]
        position = x = y = 0
        while y < height and (y, x) < (height - 1, width):
            count, code = struct.unpack_from("BB", self._body, position)
            position += 2
            if count:
                run = expansions[code] * count
            elif code == _END_OF_IMAGE:
                break
            elif code == _END_OF_ROW:
                x, y = 0, y + 1
                continue
            elif code == _JUMP:
                right, down = struct.unpack_from("BB", self._body, position)
                position, x, y = position + 2, x + right, y + down
                continue
            else:
                count, size = code, -(-code // per_byte)
                (literal,) = struct.unpack_from(f"{size}s", self._body, position)
                run = literal if per_byte == 1 else b"".join(expansions[byte] for byte in literal)
                position += size + size % 2
            run = run[: max(0, min(count, width - x))]
            indices[y * width + x : y * width + x + len(run)] = run
            x += count
        return np.frombuffer(indices, np.uint8).reshape(height, width)


def _read_palette(opened: Any, room: int) -> np.ndarray:
    """As (entries, channels), with one channel if all are gray."""
    if opened.mode != "P":
        return np.array([0, 255] if opened.mode == "1" else range(256), np.uint8)[:, None]
    layout, table = opened.palette.getdata()
    entries = max(0, min(len(table), room)) // len(layout)  # it may be shorter than the header says
    colors = np.ndarray((entries, len(layout)), np.uint8, table)[:, 2::-1]
    return colors[:, :1] if (colors == colors[:, :1]).all() else colors

"""Windows and OS/2 bitmaps. imagecodecs' reader lacks run-length coding and the alpha of plain 32-bit files."""

import struct

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request
from .pixels import look_up, rescale

_FILE_HEADER_SIZE, _CORE_HEADER_SIZE, _INFO_HEADER_SIZE = 14, 12, 40
_PLAIN, _RLE8, _RLE4, _BIT_FIELDS, _ALPHA_BIT_FIELDS = 0, 1, 2, 3, 6
_DEPTHS = {_PLAIN: (1, 2, 4, 8, 16, 24, 32), _RLE8: (8,), _RLE4: (4,), _BIT_FIELDS: (16, 24, 32)}
_DEPTHS[_ALPHA_BIT_FIELDS] = _DEPTHS[_BIT_FIELDS]
_PLAIN_MASKS = {16: (0x7C00, 0x3E0, 0x1F), 24: (0xFF0000, 0xFF00, 0xFF), 32: (0xFF0000, 0xFF00, 0xFF, 0xFF000000)}
_END_OF_ROW, _END_OF_IMAGE, _JUMP = 0, 1, 2


class Bmp(ImageFile):
    format = "BMP"

    def _read_header(self) -> ImageHeader:
        pixels_start, header_size = struct.unpack_from("<II", self.data, 10)
        is_core = header_size == _CORE_HEADER_SIZE
        width, height, self._bits = struct.unpack_from("<HH2xH" if is_core else "<ii2xH", self.data, 18)
        self._coding, colors = _PLAIN, 0
        if header_size >= _INFO_HEADER_SIZE:
            self._coding, colors = struct.unpack_from("<I12xI", self.data, 30)
        if self._bits not in _DEPTHS.get(self._coding, ()):
            raise self.unsupported(f"compression {self._coding} at {self._bits} bits per pixel")
        self._is_top_down = height < 0

        headers_end = _FILE_HEADER_SIZE + header_size
        if self._bits <= 8:
            entry_size = 3 if is_core else 4
            colors = min(colors or 256, 2**self._bits)
            if pixels_start > headers_end:
                colors = min(colors, (pixels_start - headers_end) // entry_size)
            (table,) = struct.unpack_from(f"{colors * entry_size}s", self.data, headers_end)
            headers_end += len(table)
            palette = np.frombuffer(table, np.uint8).reshape(colors, entry_size)[:, 2::-1]
            channels = 1 if (palette == palette[:, :1]).all() else 3
            self._palette = palette[:, :channels]
        else:
            self._masks = self._read_masks(header_size)
            channels = len(self._masks)
        self._body = self.data[max(pixels_start, headers_end) :]
        return self._describe(abs(height), width, channels)

    def _read_masks(self, header_size: int) -> tuple[int, ...]:
        if self._coding == _PLAIN:
            return _PLAIN_MASKS[self._bits]
        count = 4 if header_size >= 56 or self._coding == _ALPHA_BIT_FIELDS else 3
        masks = struct.unpack_from(f"<{count}I", self.data, _FILE_HEADER_SIZE + _INFO_HEADER_SIZE)
        if not any(masks):
            return _PLAIN_MASKS[self._bits]
        if not all(masks[:3]) or max(masks) >> self._bits:
            raise self.damaged("its colour masks do not fit its pixels")
        return masks if masks[-1] else masks[:3]

    def decode(self, request: Request) -> Raster:
        if self._coding in (_RLE8, _RLE4):
            pixels = look_up(self._palette, self._expand_runs())
        elif self._bits <= 8:
            pixels = look_up(self._palette, _split_bytes(self._rows(), self._bits)[:, : self.header.width])
        else:
            packed = self._rows().reshape(self.header.height, self.header.width, -1)
            pixels = np.stack([_extract_field(packed, mask) for mask in self._masks], axis=-1)
        return Raster(pixels if self._is_top_down else pixels[::-1], 255)

    def _rows(self) -> np.ndarray:
        row_size = (self.header.width * self._bits + 7) // 8
        stride = (row_size + 3) // 4 * 4
        if len(self._body) < stride * (self.header.height - 1) + row_size:
            raise self.truncated()
        return np.ndarray((self.header.height, row_size), np.uint8, self._body, strides=(stride, 1))

    def _expand_runs(self) -> np.ndarray:
        height, width = self.header.height, self.header.width
        indices = bytearray(height * width)
        per_byte = 8 // self._bits
        expansions = [bytes(row) for row in _split_bytes(np.arange(256, dtype=np.uint8)[:, None], self._bits)]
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


def _split_bytes(rows: np.ndarray, bits: int) -> np.ndarray:
    if bits == 8:
        return rows
    shifts = np.arange(8 - bits, -1, -bits, dtype=np.uint8)
    return (rows[..., None] >> shifts & (2**bits - 1)).reshape(len(rows), -1)


def _extract_field(packed: np.ndarray, mask: int) -> np.ndarray:
    """One channel, scaled to 8 bits, of little-endian pixels whose bytes lie along the last axis."""
    shift = (mask & -mask).bit_length() - 1
    peak = mask >> shift
    if peak == 255 and shift % 8 == 0:
        return packed[..., shift // 8]
    words = np.zeros(packed.shape[:2], np.uint32)
    for byte in range(packed.shape[2]):
        words |= packed[..., byte].astype(np.uint32) << 8 * byte
    return rescale(words >> shift & peak, peak, np.dtype(np.uint8))

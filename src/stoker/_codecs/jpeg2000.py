"""JPEG 2000, in a JP2 container or as a bare codestream."""

import struct

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request, check_block_limit
from .boxes import find_box
from .library import run_codec
from .pixels import inks_to_rgb

_START = b"\xff\x4f\xff\x51"
_START_OF_TILE, _END = 0xFF90, 0xFFD9
_SMALLEST_TILE_BYTES = 14
_CMYK_COLOR_SPACE = b"\0\0\0\x0c"
# OpenJPEG allocates over a kilobyte of state for each component of each tile, however small the tile.
_TILE_STATE_SIDE = 16


class Jpeg2000(ImageFile):
    format = "JPEG 2000"

    def _read_header(self) -> ImageHeader:
        is_bare = self.data[:4] == _START
        self._stream = self.data if is_bare else find_box(self.data, b"jp2c")
        container_header = self.data[:0] if is_bare else find_box(self.data, b"jp2h")
        start, right, bottom, left, top, tile_width, tile_height, tile_left, tile_top, self._components, depth = (
            struct.unpack_from(">4s4x8IHB", self._stream)
        )
        if start != _START or not tile_width or not tile_height:
            raise self.damaged("it has no valid SIZ marker")
        self._tiles_across = -((tile_left - right) // tile_width)
        self._tiles_down = -((tile_top - bottom) // tile_height)
        self._whole_tiles_end = 0  # in the codestream
        channels = self._components
        if palette := find_box(container_header, b"pclr"):
            channels, depth = struct.unpack_from("2xBB", palette)
        self._bits = (depth & 0x7F) + 1
        self._is_cmyk = channels == 4 and find_box(container_header, b"colr")[3:] == _CMYK_COLOR_SPACE
        return self._describe(bottom - top, right - left, channels)

    def _check_complete(self) -> None:
        """OpenJPEG leaves tiles that are missing from the end black."""
        position = 2
        while (marker := struct.unpack_from(">H", self._stream, position)[0]) != _END:
            if marker < 0xFF00:
                raise self.damaged(f"there is no marker at byte {position} of its codestream")
            if marker != _START_OF_TILE:
                position += 2 + struct.unpack_from(">H", self._stream, position + 2)[0]
            elif length := struct.unpack_from(">I", self._stream, position + 6)[0]:
                position += length
                if position <= len(self._stream):
                    self._whole_tiles_end = position
            elif _END.to_bytes(2) in bytes(self._stream[position + 12 :]):  # the last part may omit its length
                break
            else:
                raise self.truncated()
        if self._tiles_across * self._tiles_down * _SMALLEST_TILE_BYTES > len(self._stream):
            raise self.damaged("its header gives more tiles than the file can hold")

    def decode(self, request: Request) -> Raster:
        self._check_complete()
        return self._run_openjpeg(self.data, request)

    def is_readable_in_part(self) -> bool:
        return self._whole_tiles_end > 0 and self._stream[-2:] != _END.to_bytes(2)

    def decode_in_part(self, request: Request) -> Raster:
        lost = len(self._stream) - self._whole_tiles_end
        return self._run_openjpeg(bytes(self.data[: len(self.data) - lost]) + _END.to_bytes(2), request)

    def _run_openjpeg(self, data: bytes | memoryview, request: Request) -> Raster:
        header, limit = self.header, request.max_pixels
        check_block_limit("it is", header.height, header.width, self._components, limit)
        if self._tiles_across * self._tiles_down > 1:
            height, width = self._tiles_down * _TILE_STATE_SIDE, self._tiles_across * _TILE_STATE_SIDE
            check_block_limit("its many tiles cost as much as", height, width, self._components, limit)
        if self._bits > 31:
            raise self.unsupported(f"{self._bits} bits per sample")

        pixels = run_codec(self, "jpeg2k_decode", data, planar=False, numthreads=1)
        peak = 2**self._bits - 1
        if peak >= 256**pixels.itemsize:
            raise self.damaged("its headers disagree about the bits per sample")
        if pixels.dtype.kind == "i":  # centred on zero
            pixels = (pixels.astype(np.int64) + 2 ** (self._bits - 1)).astype(f"u{pixels.itemsize}")
        if self._is_cmyk and request.color != "any" and pixels.shape[2:] == (4,):
            pixels = inks_to_rgb(peak - pixels, peak)
        return Raster(pixels, peak)

"""GIF through Pillow: the first frame, as RGB. As in a palette PNG, the transparent colour is like any other."""

import struct
from contextlib import AbstractContextManager, suppress

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request
from .library import library_errors
from .pillow import new_image, open_with_pillow

_EXTENSION, _FRAME, _END = b"!", b",", b";"


class Gif(ImageFile):
    format = "GIF"

    def _read_header(self) -> ImageHeader:
        """Pillow may allocate a frame as it opens the file, before its size could be checked."""
        screen_width, screen_height, flags = struct.unpack_from("<HHB", self.data, 6)
        position = 13 + (3 * (2 << (flags & 7)) if flags & 0x80 else 0)
        while (introducer := struct.unpack_from("c", self.data, position)[0]) != _FRAME:
            if introducer == _END:
                raise self.damaged("it has no frame")
            if introducer == _EXTENSION:
                position += 2
                while size := struct.unpack_from("B", self.data, position)[0]:
                    position += size + 1
            position += 1  # some writers pad between blocks
        left, top, width, height = struct.unpack_from("<4H", self.data, position + 1)
        if not width or not height:
            raise self.damaged("its first frame is empty")
        return self._describe(max(screen_height, top + height), max(screen_width, left + width), 3)

    def decode(self, request: Request) -> Raster:
        return self._draw(library_errors(self))

    def is_readable_in_part(self) -> bool:
        return True

    def decode_in_part(self, request: Request) -> Raster:
        return self._draw(suppress(ValueError))

    def _draw(self, error_handling: AbstractContextManager[None]) -> Raster:
        opened = open_with_pillow(self, "Gif", self.data)
        if opened.size != (self.header.width, self.header.height):
            raise self.damaged("its blocks do not follow one another")
        codec, (left, top, right, bottom), start, arguments = opened.tile[0]
        backdrop = opened.info.get("transparency", 0)
        frame = new_image("P", (right - left, bottom - top), backdrop)
        with error_handling:
            frame.frombytes(self.data[start:], codec, arguments)
        screen = new_image("P", opened.size, backdrop)
        screen.paste(frame, (left, top))
        screen.putpalette(np.arange(256, dtype=np.uint8).repeat(3).tobytes() if opened.mode == "L" else opened.palette)
        return Raster(np.asarray(screen.convert("RGB")), 255)

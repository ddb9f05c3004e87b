"""GIF: the first frame, as RGB. As in a palette PNG, the transparent colour is a colour like any other."""

import struct

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request
from .library import run_codec
from .pixels import look_up

_EXTENSION, _FRAME = b"!", b","
_GRAPHIC_CONTROL = 0xF9
_DESCRIPTOR_SIZE = 10


class Gif(ImageFile):
    format = "GIF"

    def _read_header(self) -> ImageHeader:
        screen_width, screen_height, flags = struct.unpack_from("<HHB", self.data, 6)
        self._global_palette = self.data[13 : 13 + _palette_size(flags)]
        self._backdrop = 0
        position = 13 + _palette_size(flags)
        while (introducer := struct.unpack_from("c", self.data, position)[0]) != _FRAME:
            if introducer == b";":
                raise self.damaged("it has no frame")
            if introducer == _EXTENSION:
                label, control_flags, transparent = struct.unpack_from("xBxBxxB", self.data, position)
                if label == _GRAPHIC_CONTROL and control_flags & 1:
                    self._backdrop = transparent
                position = self._block_end(position)
            else:
                position += 1  # some writers pad between blocks
        self._frame_start = position
        left, top, width, height = struct.unpack_from("<4H", self.data, position + 1)
        return self._describe(max(screen_height, top + height), max(screen_width, left + width), 3)

    def _block_end(self, start: int) -> int:
        data = self.data
        try:
            if data[start : start + 1] == _FRAME:
                position = start + _DESCRIPTOR_SIZE + _palette_size(data[start + 9]) + 1
            else:
                position = start + 2
            while size := data[position]:
                position += size + 1
        except IndexError:
            raise self.truncated() from None
        return position + 1

    def decode(self, request: Request) -> Raster:
        start = self._frame_start
        position = end = self._block_end(start)
        while self.data[position : position + 1] in (_EXTENSION, _FRAME):
            position = self._block_end(position)  # notices truncation in later frames

        # giflib decodes every frame that it is given, so it gets a file of just this one.
        left, top, width, height, flags = struct.unpack_from("<4HB", self.data, start + 1)
        screen = struct.pack("<6sHH3xc4x", b"GIF89a", width, height, _FRAME)
        frame = run_codec(self, "gif_decode", b"".join([screen, self.data[start + 5 : end], b";"]), asrgb=False)
        indices = np.full((self.header.height, self.header.width), self._backdrop, np.uint8)
        indices[top : top + height, left : left + width] = frame.reshape(height, width)

        colors = self.data[start + _DESCRIPTOR_SIZE :][: _palette_size(flags)] or self._global_palette
        palette = np.frombuffer(colors, np.uint8) if colors else np.arange(256, dtype=np.uint8).repeat(3)
        return Raster(look_up(palette.reshape(-1, 3), indices), 255)


def _palette_size(flags: int) -> int:
    return 3 * (2 << (flags & 7)) if flags & 0x80 else 0

"""PBM, PGM and PPM, as text (P1 to P3) or binary (P4 to P6).

Pillow cuts colour to 8 bits, and takes 400 times as long over deeper files (benchmarks/pillow_formats.py).
"""

import re

import numpy as np

from .base import ImageFile, ImageHeader, Raster, Request

_GAP = rb"(?:\s|#[^\r\n]*+)"
_FIELD = re.compile(_GAP + rb"++(\d{1,10})(?=[\s#])")
_CUT_FIELD = re.compile(_GAP + rb"*+\d*\Z")
_HEADER_END = re.compile(rb"(?:#[^\r\n]*+)?\s")
_COMMENT = re.compile(rb"#[^\r\n]*")
_NOT_A_NUMBER = re.compile(rb"[^\s\d]")
_WHITESPACE = b" \t\n\r\v\f"


class Pnm(ImageFile):
    format = "PNM"

    def _read_header(self) -> ImageHeader:
        self._variant = self.data[1] - ord("0")
        is_bitmap = self._variant in (1, 4)
        fields, position = [], 2
        for _ in range(2 if is_bitmap else 3):
            field = _FIELD.match(self.data, position)
            if field is None:
                is_cut = _CUT_FIELD.match(self.data, position)
                raise self.truncated() if is_cut else self.damaged("its header is not a list of numbers")
            fields.append(int(field[1]))
            position = field.end()
        end = _HEADER_END.match(self.data, position)
        self._body = self.data[end.end() if end else len(self.data) :]
        self._peak = 1 if is_bitmap else fields[2]
        if not 0 < self._peak <= 65535:
            raise self.damaged(f"its maximum value is {self._peak}, outside 1 to 65535")
        return self._describe(fields[1], fields[0], 3 if self._variant in (3, 6) else 1)

    def decode(self, request: Request) -> Raster:
        return self._read_rows(self.header.height)

    def is_readable_in_part(self) -> bool:
        return self._variant > 3 and len(self._body) < self._row_bytes() * self.header.height

    def decode_in_part(self, request: Request) -> Raster:
        rows = len(self._body) // self._row_bytes()
        return Raster(
            np.pad(self._read_rows(rows).pixels, ((0, self.header.height - rows), (0, 0), (0, 0))), self._peak
        )

    def _row_bytes(self) -> int:
        count = self.header.width * self.header.channels
        return (count + 7) // 8 if self._variant == 4 else count * (1 if self._peak <= 255 else 2)

    def _read_rows(self, height: int) -> Raster:
        width, channels = self.header.width, self.header.channels
        count = height * width * channels
        dtype = np.dtype(np.uint8 if self._peak <= 255 else np.uint16)
        if self._variant == 4:
            rows = self._binary(dtype, height * self._row_bytes()).reshape(height, self._row_bytes())
            values = np.unpackbits(rows, axis=1, count=width)
        elif self._variant > 4:
            values = self._binary(dtype.newbyteorder(">"), count)
        else:
            values = self._text(count)
        if values.max(initial=0) > self._peak:
            raise self.damaged(f"it has values above its maximum of {self._peak}")
        pixels = values.astype(dtype, copy=False).reshape(height, width, channels)
        return Raster(1 - pixels if self._variant in (1, 4) else pixels, self._peak)

    def _binary(self, dtype: np.dtype, count: int) -> np.ndarray:
        if len(self._body) < count * dtype.itemsize:
            raise self.truncated()
        return np.frombuffer(self._body, dtype, count)

    def _text(self, count: int) -> np.ndarray:
        text = _COMMENT.sub(b" ", self._body)
        numbers = _NOT_A_NUMBER.split(text, maxsplit=1)[0].strip()  # another image may follow
        values: np.ndarray
        if self._variant == 1:
            values = np.frombuffer(numbers.translate(None, _WHITESPACE), np.uint8) - ord("0")
        else:
            values = np.fromstring(numbers, np.float64, sep=" ") if numbers else np.empty(0)
        if len(values) < count:
            raise self.truncated() if numbers == text.strip() else self.damaged("its pixels are not all numbers")
        return values[:count]

"""The first directory of a TIFF structure, which is also how EXIF is stored."""

import struct
from typing import NamedTuple

import numpy as np

ORIENTATION = 274
_INTEGER_TYPES = {1: "u1", 3: "u2", 4: "u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4", 16: "u8", 17: "i8"}
_MAX_ENTRIES = 4096  # as libtiff


class _Entry(NamedTuple):
    dtype: np.dtype
    length: int
    offset: int


class Directory:
    """Integer tags by number. Reading beyond the data raises `struct.error`."""

    def __init__(self, data: memoryview | bytearray) -> None:
        self._data = data
        self._entries: dict[int, _Entry] = {}
        order = "<" if data[:2] == b"II" else ">"
        is_big = struct.unpack_from(order + "H", data, 2)[0] == 43
        word, counter, word_size = ("Q", "Q", 8) if is_big else ("I", "H", 4)
        (start,) = struct.unpack_from(order + word, data, word_size)
        (count,) = struct.unpack_from(order + counter, data, min(start, len(data)))
        layout = struct.Struct(f"{order}HH{word}{word}")
        position = start + struct.calcsize(counter)
        self.is_complete = position + count * layout.size <= len(data)
        for _ in range(min(count, _MAX_ENTRIES, (len(data) - position) // layout.size)):
            tag, kind, length, offset = layout.unpack_from(data, position)
            position += layout.size
            if kind in _INTEGER_TYPES and length:
                dtype = np.dtype(order + _INTEGER_TYPES[kind])
                is_inline = length * dtype.itemsize <= word_size
                self._entries.setdefault(tag, _Entry(dtype, length, position - word_size if is_inline else offset))

    def values(self, tag: int) -> np.ndarray:
        """A view of the tag's values in the data; empty if the tag is absent."""
        if tag not in self._entries:
            return np.empty(0, np.uint32)
        dtype, length, offset = self._entries[tag]
        if offset + length * dtype.itemsize > len(self._data):
            raise struct.error(f"tag {tag} lies beyond the data")
        return np.frombuffer(self._data, dtype, length, offset)

    def value(self, tag: int, default: int) -> int:
        return int(self.values(tag)[0]) if tag in self._entries else default

"""The nested boxes of ISO media files, which hold AVIF and JP2 images."""

import struct
from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    kind: bytes
    start: int
    body: memoryview
    is_complete: bool


def walk_boxes(data: memoryview) -> Iterator[Box]:
    position = 0
    while position + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, position)
        header_size = 8
        if size == 1:
            size, header_size = int.from_bytes(data[position + 8 : position + 16]), 16
        elif size == 0:
            size = len(data) - position
        if size < header_size:
            return
        yield Box(kind, position, data[position + header_size : position + size], position + size <= len(data))
        position += size


def find_box(data: memoryview, *path: bytes) -> memoryview:
    """The body of the first box along `path`; empty if there is none."""
    for kind in path:
        data = next((box.body for box in walk_boxes(data) if box.kind == kind), data[:0])
    return data

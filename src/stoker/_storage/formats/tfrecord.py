"""TFRecord files: each record is a length, its checksum, the payload, and its checksum."""

from array import array
from typing import BinaryIO

import numpy as np

from stoker import _native
from stoker._storage.formats import indices
from stoker._storage.formats.container import Container, Index, Warn, read_at

_HEADER_BYTES, _FRAME_BYTES = 12, 16


def is_plain(head: bytes) -> bool:
    return bool(_native.tfrecord_length(head) >= 0)


def scan(container: Container, file: BinaryIO) -> Index:
    bounds, offset = array("q", [0]), 0
    while offset < container.size:
        header = read_at(file, offset, _HEADER_BYTES)
        if (length := _native.tfrecord_length(header)) < 0:
            if not offset:
                raise container.error(0, "this is not a TFRecord file, or its first header is damaged")
            if len(header) == _HEADER_BYTES:
                raise container.error(offset, "a record's length has a wrong CRC, so no later record can be found")
        offset += _FRAME_BYTES + max(length, 0)
        bounds.append(offset)
    return indices.ranges(bounds[:-1], np.diff(bounds))


def load(container: Container, index_path: str | None, warn: Warn, allow_partial: bool = False) -> Index:
    if index_path is not None:
        listed = indices.ranges(*indices.read_pairs(index_path, "a record's offset and size").T)
        if _fits(container, listed):
            return listed
    found = indices.scanned(container, "tfrecord", scan)
    is_cut = indices.warn_if_cut(container, found, warn)
    if index_path is None:
        return found
    indices.confirm(container, index_path, indices.entries(listed), indices.entries(found), is_cut, warn, allow_partial)
    return listed


def _fits(container: Container, index: Index) -> bool:
    """Whether the records tile the file, and the outer ones are there. The rest are checked when they are read."""
    order = index["offsets"].argsort()
    offsets, sizes = index["offsets"][order], index["sizes"][order]
    if not np.array_equal(np.r_[offsets, container.size], np.r_[0, offsets + sizes]):
        return False
    if not len(offsets):
        return True
    with container.open() as file:
        headers = container.head, read_at(file, int(offsets[-1]), _HEADER_BYTES)
    lengths = [_native.tfrecord_length(header) for header in headers]
    return min(lengths) >= 0 and lengths == (sizes[[0, -1]] - _FRAME_BYTES).tolist()


def index_text(index: Index) -> bytes:
    return indices.write_pairs(index["offsets"], index["sizes"], " ")

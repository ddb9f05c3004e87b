"""MXNet's RecordIO files: each part of a record is a magic number, a length with two flags, and padded bytes."""

from array import array
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from stoker._storage.formats import indices
from stoker._storage.formats.container import Container, Index, Warn, read_at

_MAGIC = (0xCED7230A).to_bytes(4, "little")
_HEADER_BYTES = 8
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)


def is_plain(head: bytes) -> bool:
    return head.startswith(_MAGIC)


def _record_end(container: Container, file: BinaryIO, offset: int) -> int:
    """It lies past the end of the file if the record is cut short."""
    expected = (_WHOLE, _FIRST)
    while True:
        header = read_at(file, offset, _HEADER_BYTES)
        if offset and len(header) < _HEADER_BYTES:
            return offset + _HEADER_BYTES
        part, length = divmod(int.from_bytes(header[4:], "little"), 1 << 29)
        if not is_plain(header) or part not in expected:
            problem = "a record's header is damaged" if offset else "this is not a RecordIO file"
            raise container.error(offset, problem)
        offset += _HEADER_BYTES + length + -length % 4
        if part in (_WHOLE, _LAST):
            return offset
        expected = (_MIDDLE, _LAST)


def scan(container: Container, file: BinaryIO) -> Index:
    bounds = array("q", [0])
    while bounds[-1] < container.size:
        bounds.append(_record_end(container, file, bounds[-1]))
    return indices.ranges(bounds[:-1], np.diff(bounds))


def read_offsets(index_path: str, containers: Sequence[Container]) -> list[np.ndarray]:
    """Each file's offsets, from an index whose offsets run on from one file into the next."""
    offsets = np.sort(indices.read_pairs(index_path, "a record's key and offset")[:, 1])
    starts = np.cumsum([0, *(container.size for container in containers[:-1])])
    return [
        part - start for part, start in zip(np.split(offsets, offsets.searchsorted(starts[1:])), starts, strict=True)
    ]


def load(container: Container, listed: tuple[str, np.ndarray] | None, warn: Warn, allow_partial: bool = False) -> Index:
    """`listed` is an index's path, and the offsets that it gives for this file."""
    if listed is not None:
        index_path, offsets = listed
        index = indices.ranges(offsets, np.diff(offsets, append=container.size))
        if _fits(container, index):
            return index
    found = indices.scanned(container, "recordio", scan)
    is_cut = indices.warn_if_cut(container, found, warn)
    if listed is None:
        return found
    sizes = dict(indices.entries(found))
    index = indices.ranges(offsets, [sizes.get(offset, _HEADER_BYTES) for offset in offsets.tolist()])
    indices.confirm(container, index_path, indices.entries(index), indices.entries(found), is_cut, warn, allow_partial)
    return index


def _fits(container: Container, index: Index) -> bool:
    """Whether the outer records are where the index says. The rest are checked when they are read."""
    offsets, sizes = index["offsets"], index["sizes"]
    if not len(offsets) or offsets[0] or sizes.min() <= 0:
        return False
    outer = indices.entries({"offsets": offsets[[0, -1]], "sizes": sizes[[0, -1]]})
    with container.open() as file:
        try:
            return all(_record_end(container, file, offset) == offset + size for offset, size in outer)
        except ValueError:
            return False


def index_text(index: Index) -> bytes:
    return indices.write_pairs(np.arange(len(index["offsets"])), index["offsets"], "\t")

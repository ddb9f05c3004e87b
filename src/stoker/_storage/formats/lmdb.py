"""Finds the values in an LMDB file, in the order of their keys, by walking its tree.

LMDB's own library maps the file: it cannot read object storage or pinned memory, and a cut file kills the process.
This reads what 64-bit little-endian builds of LMDB 0.9 and 1.0 write.
"""

import os
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker import _storage
from stoker._storage.formats import indices
from stoker._storage.formats.container import Container, Index, read_at

_MAGIC = 0xBEEFC0DE
_PAGE_HEADER_BYTES = {1: 16, 3: 24}  # by data version
# The magic number, the version, the page size; the main tree's flags, depth, entries and root; the transaction.
_META = struct.Struct("<II16xI44x4xHH24xQQ8xQ")
_BRANCH, _LEAF = 1, 2
_ON_OWN_PAGES = 1
_HAS_DUPLICATES = 4
_NODE_HEADER_BYTES = 8
_DEEPEST = 32
_BYTES_AT_ONCE = 1 << 21


class _Meta(NamedTuple):
    header_bytes: int
    page_size: int
    flags: int
    depth: int
    entries: int
    root: int
    transaction: int


def data_file(path: str) -> str:
    """A database is a folder that holds data.mdb, or that file under any name."""
    is_file = path.endswith(".mdb") if _storage.is_remote(path) else not os.path.isdir(path)
    return path if is_file else os.path.join(path, "data.mdb")


def _parse_meta(page: bytes) -> _Meta | None:
    for version, header_bytes in _PAGE_HEADER_BYTES.items():
        if len(page) >= header_bytes + _META.size:
            magic, found, *rest = _META.unpack_from(page, header_bytes)
            if (magic, found) == (_MAGIC, version) and 256 <= rest[0] <= 1 << 16 and rest[0].bit_count() == 1:
                return _Meta(header_bytes, *rest)
    return None


def is_plain(head: bytes) -> bool:
    return _parse_meta(head) is not None


def load(container: Container) -> Index:
    return indices.scanned(container, "lmdb", scan)


def scan(container: Container, file: BinaryIO) -> Index:
    """Beside the values' ranges, "keys" holds the keys end to end, and "key_sizes" their lengths."""
    first = _parse_meta(container.head)
    second = first and _parse_meta(read_at(file, first.page_size, 256))
    if first is None or second is None:
        raise container.error(0, "this is not a database of 64-bit LMDB 0.9 or 1.0, or its header is damaged")
    meta = max(first, second, key=lambda meta: meta.transaction)
    if meta.flags & _HAS_DUPLICATES:
        raise container.error(0, "the database has several values for a key, which is not supported")
    if not meta.entries:
        return indices.ranges([], []) | {"keys": np.empty(0, np.uint8), "key_sizes": np.empty(0, np.int64)}
    if meta.depth > _DEEPEST:
        raise container.error(0, f"the database's header is damaged: its tree has {meta.depth} levels, over {_DEEPEST}")
    if not meta.depth or meta.root >> 48:
        raise container.error(0, "the database's header is damaged")
    pages, step = np.array([meta.root], np.int64), _BYTES_AT_ONCE // meta.page_size
    for level in range(1, meta.depth + 1):
        if len(np.unique(pages)) < len(pages):
            raise container.error(0, "the database's tree is damaged: it reaches a page twice")
        groups = (pages[start : start + step] for start in range(0, len(pages), step))
        if level < meta.depth:
            pages = np.concatenate([_Nodes(container, file, meta, group, _BRANCH).children() for group in groups])
        else:
            parts = [_Nodes(container, file, meta, group, _LEAF).values() for group in groups]
    index = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if len(index["sizes"]) != meta.entries:
        raise container.error(0, f"the database should have {meta.entries} entries, but has {len(index['sizes'])}")
    return index


class _Nodes:
    """All the nodes of some pages. Each starts with four 16-bit words: a size in two, flags, and the key's size."""

    def __init__(self, container: Container, file: BinaryIO, meta: _Meta, pages: np.ndarray, kind: int) -> None:
        self._container, self._meta, size = container, meta, meta.page_size
        if (is_lost := pages >= container.size // size).any():
            offset = int(pages[is_lost][0]) * size
            raise container.error(
                offset, f"this page is missing: the file is cut short at {container.size}, or damaged"
            )
        data = b"".join([read_at(file, page * size, size) for page in pages.tolist()])
        self._bytes, self._words = np.frombuffer(data, np.uint8), np.frombuffer(data, "<u2")
        table = self._words.reshape(len(pages), -1)
        header_words = meta.header_bytes // 2
        base = meta.header_bytes if meta.header_bytes > 16 else 0  # 1.0 counts places from the header's end
        counts = (table[:, header_words - 2].astype(np.int64) + base - meta.header_bytes) // 2
        is_sound = (table[:, header_words - 3] & 0x6F == kind) & (table.view("<i8")[:, 0] == pages)
        self._require(is_sound & (counts > 0) & (counts <= size // _NODE_HEADER_BYTES), pages)

        rows = np.repeat(np.arange(len(pages)), counts)
        self._pages = pages[rows]
        self._places = table[rows, header_words + _places_within(counts)].astype(np.int64) + base
        self._require((self._places % 2 == 0) & (self._places <= size - _NODE_HEADER_BYTES), self._pages)
        self._starts = rows * size + self._places

    def _require(self, holds: np.ndarray, pages: np.ndarray) -> None:
        if not holds.all():
            raise self._container.error(int(pages[holds.argmin()]) * self._meta.page_size, "this page is damaged")

    def _number(self, starts: np.ndarray, width: int) -> np.ndarray:
        """Little-endian numbers of `width` bytes."""
        return self._bytes[starts[:, None] + np.arange(width)].astype(np.int64) @ (1 << 8 * np.arange(width))

    def children(self) -> np.ndarray:
        return self._number(self._starts, 6)

    def values(self) -> Index:
        meta, sizes = self._meta, self._number(self._starts, 4)
        flags, key_sizes = (self._words[self._starts // 2 + word].astype(np.int64) for word in (2, 3))
        if (flags > _ON_OWN_PAGES).any():
            offset = int(self._pages[flags.argmax()]) * meta.page_size
            raise self._container.error(
                offset, "this page holds named databases, which are not supported, or is damaged"
            )
        is_apart = flags == _ON_OWN_PAGES
        to_value = _NODE_HEADER_BYTES + key_sizes + (key_sizes % 2 if meta.header_bytes > 16 else 0)
        node_sizes = to_value + np.where(is_apart, 8, sizes)
        self._require(self._places + node_sizes <= meta.page_size, self._pages)
        self._require(np.array([node_sizes.sum() <= len(self._bytes)]), self._pages)  # or else nodes overlap
        offsets = self._pages * meta.page_size + self._places + to_value
        offsets[is_apart] = self._number((self._starts + to_value)[is_apart], 5) * meta.page_size + meta.header_bytes
        keys = self._bytes[np.repeat(self._starts + _NODE_HEADER_BYTES, key_sizes) + _places_within(key_sizes)]
        return indices.ranges(offsets, sizes) | {"keys": keys, "key_sizes": key_sizes}


def _places_within(lengths: np.ndarray) -> np.ndarray:
    """0, 1, 2, 0, 1 for the lengths 3 and 2."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)

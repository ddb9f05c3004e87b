"""A file that holds many records, made ready for reading at any offset."""

import os
import stat
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from stoker import _storage
from stoker._storage.cache_folder import Lease
from stoker._storage.files import open_stored
from stoker._storage.formats import compression
from stoker._storage.paths import missing_path_remedy

Index = dict[str, np.ndarray]
"""Columns that describe a container's records. All have int64 "offsets" and "sizes", of the records in the file."""

Warn = Callable[[str], None]

_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Container:
    name: str  # as the user gave it
    path: str  # absolute. For a compressed file, that of its expanded copy
    info: _storage.FileInfo
    head: bytes
    lease: Lease | None = None  # keeps an expanded copy from being removed

    @property
    def size(self) -> int:
        return self.info.size

    @property
    def identity(self) -> str:
        """Changes when the file does."""
        return f"{self.info.stamp} {zlib.crc32(self.head):08x}"

    def open(self) -> BinaryIO:
        return open_stored(self.path, self.info)

    def error(self, offset: int, problem: str) -> ValueError:
        return ValueError(f"{self.name!r}, offset {offset}: {problem}. Replace the file, or leave it out.")


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def describe(name: str) -> _storage.FileInfo:
    """Refuses what is not a regular file, in the user's terms."""
    try:
        if not _storage.is_remote(name) and not stat.S_ISREG(mode := os.stat(name).st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
            raise ValueError(f"{name!r} is {kind}. Give the path of each file.")
        return _storage.stat(name)
    except (FileNotFoundError, NotADirectoryError):
        remedy = "Check the path." if _storage.is_remote(name) else missing_path_remedy(name)
        if not set(name).isdisjoint("*?{"):
            remedy = "Patterns are not expanded: give a list of paths."
        raise FileNotFoundError(f"{name!r} does not exist. {remedy}") from None


def open_container(name: str, is_plain: Callable[[bytes], bool], warn: Warn) -> Container:
    """`is_plain` knows the format by its first bytes, which by chance may also be a compressor's magic number."""
    container = _with_head(name, _storage.anchored(name), describe(name))
    for _ in range(1 + _storage.is_remote(name)):  # a compressed file may have been compressed again in upload
        if not is_plain(container.head) and (method := compression.identify(container.head)):
            with container.open() as source:
                path, lease = compression.expanded_copy(source, container.path, container.identity, method, warn)
            container = _with_head(name, path, _storage.stat(path), lease)
    return container


def _with_head(name: str, path: str, info: _storage.FileInfo, lease: Lease | None = None) -> Container:
    with open_stored(path, info) as file:
        return Container(name, path, info, file.read(_HEAD_BYTES), lease)


def pack_names(names: list[bytes]) -> np.ndarray:
    """A column of names, in the form of a PathTable's blob."""
    return np.frombuffer(b"\0".join([*names, b""]), np.uint8)


def unpack_names(column: np.ndarray) -> list[bytes]:
    return column.tobytes().split(b"\0")[:-1]

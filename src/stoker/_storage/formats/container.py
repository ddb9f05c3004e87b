"""A file that holds many records, made ready for reading at any offset."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from stoker import _storage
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
    size: int
    stamp: str
    head: bytes

    def open(self) -> BinaryIO:
        return _storage.open_binary(self.path)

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
    size, stamp = describe(name)
    path = name if _storage.is_remote(name) else os.path.join(os.getcwd(), name)
    head = _read_head(path)
    if not is_plain(head) and (method := compression.identify(head)):
        path = compression.expanded_copy(path, stamp, method, warn)
        size, head = os.path.getsize(path), _read_head(path)
    return Container(name, path, size, stamp, head)


def _read_head(path: str) -> bytes:
    with _storage.open_binary(path) as file:
        return file.read(_HEAD_BYTES)


def pack_names(names: list[bytes]) -> np.ndarray:
    """A column of names, in the form of a PathTable's blob."""
    return np.frombuffer(b"\0".join([*names, b""]), np.uint8)


def unpack_names(column: np.ndarray) -> list[bytes]:
    return column.tobytes().split(b"\0")[:-1]

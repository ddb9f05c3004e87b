"""Opens and describes one file, wherever it is kept."""

import io
import os
from contextlib import suppress
from typing import NamedTuple

from stoker._storage.remote import objects
from stoker._storage.urls import is_remote


class FileInfo(NamedTuple):
    size: int
    stamp: str  # changes when the file does


def stat(path: str | os.PathLike[str]) -> FileInfo:
    """Raises FileNotFoundError, or another OSError, as `os.stat` does."""
    if is_remote(path):
        size, version = objects.stat(os.fsdecode(path))
        return FileInfo(size, f"{size}-{version}")
    status = os.stat(path)
    return FileInfo(status.st_size, f"{status.st_size}-{status.st_mtime_ns}")


def open_binary(path: str | os.PathLike[str]) -> io.BufferedReader:
    """A seekable, buffered file. Raises FileNotFoundError, or another OSError, as `open` does."""
    if is_remote(path):
        return io.BufferedReader(objects.RemoteFile(os.fsdecode(path)))
    return open(path, "rb")


class FileFinder:
    """Says which files exist. In a bucket it lists each folder once, instead of asking about each name."""

    def __init__(self) -> None:
        self._folders: dict[str, frozenset[str] | None] = {}

    def exists(self, path: str) -> bool:
        if not is_remote(path):
            return os.path.lexists(path) and not os.path.isdir(path)
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            try:
                self._folders[folder] = frozenset(objects.list_under(folder + "/", deep=False)[0])
            except (PermissionError, FileNotFoundError):  # some buckets may be read but not listed
                self._folders[folder] = None
        if (names := self._folders[folder]) is not None:
            return name in names
        with suppress(PermissionError, FileNotFoundError, IsADirectoryError):
            return bool(stat(path))
        return False

"""Opens and describes one file, wherever it is kept."""

import gzip
import io
import os
from contextlib import suppress
from typing import Any

from stoker._storage.file_info import FileInfo
from stoker._storage.remote import objects
from stoker._storage.remote.retries import Refused
from stoker._storage.urls import is_remote


def stat(path: str | os.PathLike[str]) -> FileInfo:
    """Raises FileNotFoundError, or another OSError, as `os.stat` does."""
    if is_remote(path):
        return objects.stat(os.fsdecode(path))
    status = os.stat(path)
    # Copying tools keep the time of modification. They cannot set the time of change.
    return FileInfo(status.st_size, f"{status.st_mtime_ns}-{status.st_ctime_ns}")


def is_readable(path: str) -> bool:
    if not is_remote(path):
        return os.access(path, os.R_OK)
    with suppress(FileNotFoundError, IsADirectoryError):
        return bool(stat(path))
    return False


def open_binary(path: str | os.PathLike[str], info: FileInfo | None = None) -> io.BufferedReader:
    """A seekable, buffered file. Raises FileNotFoundError, or another OSError, as `open` does.

    An object must stay as `info` describes it, or else as it was when it was opened.
    """
    info = info or (stat(path) if is_remote(path) else None)
    file = open_stored(path, info)
    unpacked: Any = gzip.GzipFile(fileobj=file) if info and info.is_gzip_encoded else None
    return io.BufferedReader(unpacked) if unpacked else file


def open_stored(path: str | os.PathLike[str], info: FileInfo | None) -> io.BufferedReader:
    """Like `open_binary`, but an object that was compressed in upload stays so."""
    if info and is_remote(path):
        return io.BufferedReader(objects.RemoteFile(os.fsdecode(path), info))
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
            except Refused:  # some buckets may be read but not listed
                self._folders[folder] = None
        if (names := self._folders[folder]) is not None:
            return name in names
        with suppress(Refused):
            return is_readable(path)
        return False

"""Opens and describes one file, wherever it is kept."""

import os
from typing import BinaryIO, NamedTuple

SCHEMES = ("s3://", "gs://")


class FileInfo(NamedTuple):
    size: int
    stamp: str  # changes when the file does


def is_remote(path: str | os.PathLike[str]) -> bool:
    return os.fsdecode(path).startswith(SCHEMES)


def stat(path: str | os.PathLike[str]) -> FileInfo:
    """Raises FileNotFoundError, or another OSError, as `os.stat` does."""
    status = os.stat(path)
    return FileInfo(status.st_size, f"{status.st_size}-{status.st_mtime_ns}")


def open_binary(path: str | os.PathLike[str]) -> BinaryIO:
    """A seekable, buffered file. Raises FileNotFoundError, or another OSError, as `open` does."""
    return open(path, "rb")

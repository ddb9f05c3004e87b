"""One object, or one folder of them, as the file functions see it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stoker._failures import StorageFailure
from stoker._storage.file_info import FileInfo
from stoker._storage.remote import locate
from stoker._storage.remote.wanted import Wanted

_FIRST_BLOCK, _LARGEST_BLOCK = 1 << 16, 1 << 23


@contextmanager
def naming(url: str) -> Iterator[None]:
    """Adds the path to an error, which keeps its kind."""
    try:
        yield
    except StorageFailure as error:
        raise type(error)(f"cannot read {url!r}: {str(error).rstrip('.')}.") from None
    except OSError as error:
        named = type(error)(f"cannot read {url!r}: {(error.strerror or str(error)).rstrip('.')}.")
        named.errno = error.errno
        raise named from None


def stat(url: str) -> FileInfo:
    service, bucket, key = locate(url)
    with naming(url):
        return service.stat(bucket, key)


def list_under(url: str, deep: bool) -> tuple[list[str], list[str]]:
    """The names of a folder's objects and subfolders; or, if `deep`, the paths of all the objects beneath it."""
    service, bucket, prefix = locate(url if url.endswith("/") else url + "/")
    names, folders = [], set()
    with naming(url):
        for page in service.pages(bucket, prefix, "" if deep else "/"):
            for key in (*page.keys, *page.prefixes):
                name = key[len(prefix) :]
                if not deep and "/" in name:
                    folders.add(name.partition("/")[0])
                elif name and not name.endswith("/"):  # those only mark folders
                    names.append(name)
    return names, sorted(folders)


class RemoteFile(io.RawIOBase):
    """Fetches a block at a time. Blocks grow while reading goes forward, and shrink again after a jump."""

    def __init__(self, url: str, info: FileInfo) -> None:
        self.name, self._info = url, info
        self._service, self._bucket, self._key = locate(url)
        self._position, self._block_bytes = 0, _FIRST_BLOCK
        self._block, self._block_start = b"", 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._info.size)[whence]
        if position < 0:
            raise OSError(f"cannot seek to before the start of {self.name!r}.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        if self._position == 0 and len(self._block) < self._info.size:
            self._fetch(self._info.size)  # in one piece, since only that has a checksum
        return b"".join(iter(lambda: self._next(self._info.size), b""))

    def _next(self, most: int) -> memoryview:
        start, end = self._block_start, self._block_start + len(self._block)
        if self._position < self._info.size and not start <= self._position < end:
            goes_on = self._block and 0 <= self._position - end <= max(self._block_bytes, 1 << 20)
            self._block_bytes = min(4 * self._block_bytes, _LARGEST_BLOCK) if goes_on else _FIRST_BLOCK
            self._fetch(max(most, self._block_bytes))
        data = memoryview(self._block)[self._position - self._block_start :][:most]
        self._position += len(data)
        return data

    def _fetch(self, size: int) -> None:
        start = self._position
        end = min(start + size, self._info.size)
        with naming(self.name):
            block = self._service.read(self._bucket, Wanted(self._key, (start, end), self._info.version))
            if len(block) != end - start:
                raise StorageFailure("it is shorter than when it was opened. Keep a data set as it is during a run")
        self._block, self._block_start = block, start

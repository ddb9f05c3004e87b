"""A compressed stream cannot be read at an offset, so it is expanded once, into the cache folder."""

import fcntl
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from stoker import _settings, _storage
from stoker._storage.formats.cache import cache_name

_CHUNK_BYTES = 1 << 20
_MAGIC_NUMBERS = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"PK\x03\x04": "ZIP",
}


def identify(head: bytes) -> str | None:
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0:
        return "zlib"
    return next((method for magic, method in _MAGIC_NUMBERS.items() if head.startswith(magic)), None)


def expanded_copy(path: str, stamp: str, method: str, warn: Callable[[str], None]) -> str:
    if method in ("Zstandard", "ZIP"):
        raise ValueError(f"{path!r} is compressed with {method}. Unpack it first, or use gzip, zlib, bzip2 or xz.")
    folder = _settings.cache_dir().absolute() / "expanded" / cache_name(path)
    copy = folder / cache_name(stamp)
    if copy.exists():
        return str(copy)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise _no_room(path, error) from None
    try:
        _wait_for_other_ranks(lock)
        if not copy.exists():
            warn(f"compressed files are expanded into {str(folder.parent)!r}, once. STOKER_CACHE_DIR moves that.")
            _expand(path, method, copy)
    finally:
        os.close(lock)
    return str(copy)


def _wait_for_other_ranks(lock: int) -> None:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
    except OSError:  # some network file systems have no locks: each rank then does the work
        return


def _expand(path: str, method: str, copy: Path) -> None:
    for outdated in copy.parent.glob("[0-9a-f]*"):
        if outdated != copy:
            outdated.unlink(missing_ok=True)
    try:
        descriptor, partial = tempfile.mkstemp(prefix="partial-", dir=copy.parent)
    except OSError as error:
        raise _no_room(path, error) from None
    try:
        with open(descriptor, "wb") as target, _storage.open_binary(path) as source:
            for chunk in _chunks(source, path, method):
                try:
                    target.write(chunk)
                    target.flush()
                except OSError as error:
                    raise _no_room(path, error) from None
            os.fsync(descriptor)
        os.replace(partial, copy)
    finally:
        Path(partial).unlink(missing_ok=True)


def _no_room(path: str, error: OSError) -> ValueError:
    return ValueError(
        f"{path!r} is compressed, and cannot be expanded into {str(_settings.cache_dir())!r}: {error.strerror}. "
        "Set STOKER_CACHE_DIR to a folder with room for it, or decompress the file."
    )


def _chunks(source: BinaryIO, path: str, method: str) -> Iterator[bytes]:
    """One stream after another, as parallel compressors write them. Zeros may pad them."""
    import bz2
    import lzma

    start: Any = {"bzip2": bz2.BZ2Decompressor, "xz": lzma.LZMADecompressor}.get(method)
    stream, pending = None, b""
    while True:
        if not pending and getattr(stream, "needs_input", True) and not (pending := source.read(_CHUNK_BYTES)):
            break
        if stream is None:
            if not (pending := pending.lstrip(b"\0")):
                continue
            stream = start() if start else zlib.decompressobj(zlib.MAX_WBITS + 32)  # either header
        try:
            chunk = stream.decompress(pending, _CHUNK_BYTES)
        except (zlib.error, lzma.LZMAError, OSError) as error:
            raise ValueError(
                f"{path!r}: its {method} stream is damaged before offset {source.tell()} ({error}). Replace the file."
            ) from None
        yield chunk
        pending = stream.unused_data if stream.eof else getattr(stream, "unconsumed_tail", b"")
        stream = None if stream.eof else stream
    if stream is not None:
        raise ValueError(f"{path!r}: its {method} stream is cut short at offset {source.tell()}. Replace the file.")

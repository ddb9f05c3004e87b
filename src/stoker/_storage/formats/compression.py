"""A compressed stream cannot be read at an offset, so it is expanded once, into the cache folder."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from stoker import _settings
from stoker._failures import raise_if_machine_failed
from stoker._storage import cache_folder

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


def expanded_copy(
    source: BinaryIO, path: str, identity: str, method: str, warn: Callable[[str], None]
) -> tuple[str, cache_folder.Lease]:
    """`source` is the open file at `path`. The copy stays for as long as the lease is kept."""
    if method in ("Zstandard", "ZIP"):
        raise ValueError(f"{path!r} is compressed with {method}. Unpack it first, or use gzip, zlib, bzip2 or xz.")
    folder = str(_settings.cache_dir().absolute())

    def write(target: BinaryIO) -> None:
        warn(f"compressed files are expanded into {folder!r}, once. STOKER_CACHE_DIR moves that.")
        target.writelines(_chunks(source, path, method))

    try:
        return cache_folder.keep_file(f"{path} {identity}", write)
    except OSError as error:
        raise_if_machine_failed(error.errno, path)
        raise ValueError(
            f"{path!r} is compressed, and cannot be expanded into {folder!r}: {error.strerror or error}. "
            "Set STOKER_CACHE_DIR to a folder with room for it, or decompress the file."
        ) from None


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

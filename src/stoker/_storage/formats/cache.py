"""Keeps the index that a scan gave, until its file changes.

An entry is a SHA-256 digest of the rest, a line of JSON, and then the columns' bytes. One that is damaged, stale or of
another version is made again.
"""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from stoker._files import replace_file
from stoker._storage import cache_folder

VERSION = 1  # of the layout, and of what every format's columns mean
_DIGEST_BYTES = 32


def dumps(columns: dict[str, np.ndarray], identity: str) -> bytes:
    layout = [[name, column.dtype.str, len(column)] for name, column in columns.items()]
    header = json.dumps({"version": VERSION, "identity": identity, "columns": layout})
    body = b"".join([header.encode(), b"\n", *(column.tobytes() for column in columns.values())])
    return hashlib.sha256(body).digest() + body


def loads(entry: bytes, identity: str) -> dict[str, np.ndarray] | None:
    if hashlib.sha256(memoryview(entry)[_DIGEST_BYTES:]).digest() != entry[:_DIGEST_BYTES]:
        return None
    offset = entry.index(b"\n", _DIGEST_BYTES) + 1
    header = json.loads(entry[_DIGEST_BYTES:offset])
    if header["version"] != VERSION or header["identity"] != identity:
        return None
    columns = {}
    for name, dtype, length in header["columns"]:
        columns[name] = np.frombuffer(entry, dtype, length, offset).copy()
        offset += columns[name].nbytes
    return columns


def cached(key: str, identity: str, scan: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """`key` says which file and format, and `identity` changes when the file does."""
    entry = cache_folder.entry_path("indices", key)
    if (columns := _stored(entry, identity)) is not None:
        return columns
    with cache_folder.locked(entry):
        if (columns := _stored(entry, identity)) is not None:  # another rank has just scanned it
            return columns
        data = dumps(columns := scan(), identity)
        with suppress(OSError):  # a read-only home costs only start-up time
            entry.parent.mkdir(parents=True, exist_ok=True)
            replace_file(entry, data)
    cache_folder.note_written(entry.parents[1], len(data))
    return columns


def _stored(entry: Path, identity: str) -> dict[str, np.ndarray] | None:
    columns = None
    with suppress(OSError):
        columns = loads(entry.read_bytes(), identity)
        os.utime(entry)  # its age counts from its last use
    return columns

"""What the formats share: scanning through the cache, and reading and checking DALI's index files."""

import codecs
import re
import zlib
from collections.abc import Callable, Sequence
from typing import BinaryIO

import numpy as np

from stoker import _storage
from stoker._storage.formats import cache
from stoker._storage.formats.container import Container, Index, Warn, describe

Scan = Callable[[Container, BinaryIO], Index]

REMEDY = "Write it again with `stoker index`, or give no index."
_NOT_TWO_NUMBERS = re.compile(rb"^(?![ \t]*+(?:\d{1,18}[ \t]++\d{1,18}[ \t]*+)?$).*", re.MULTILINE)


def scanned(container: Container, kind: str, scan: Scan) -> Index:
    def scan_file() -> Index:
        with container.open() as file:
            return scan(container, file)

    identity = f"{container.stamp} {zlib.crc32(container.head):08x}"
    return cache.cached(f"{kind} {container.path}", identity, scan_file)


def ranges(offsets: Sequence[int] | np.ndarray, sizes: Sequence[int] | np.ndarray) -> Index:
    return {"offsets": np.array(offsets, np.int64), "sizes": np.array(sizes, np.int64)}


def warn_if_cut(container: Container, index: Index, warn: Warn) -> bool:
    """A scan keeps the record in which the file ends, so that reading it fails as any bad sample does."""
    is_cut = bool(len(index["sizes"]) and index["offsets"][-1] + index["sizes"][-1] > container.size)
    if is_cut:
        warn(f"{container.name!r} is cut short, in the record at offset {index['offsets'][-1]}. Any later are lost.")
    return is_cut


def read_text(path: str) -> bytes:
    """Without a byte-order mark, and with LF for every line end."""
    describe(path)
    with _storage.open_binary(path) as file:
        text = file.read(4096)
        is_wide = text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_wide or 0 not in text:  # or else it may be the data itself, and huge
            text += file.read()
    if is_wide:
        text = text.decode("utf-16", "replace").encode()
    if 0 in text:
        raise ValueError(
            f"the index {path!r} is not text. Check that the data's and the index's paths are not swapped."
        )
    return text.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def bad_line(path: str, number: int, line: bytes, expected: str) -> ValueError:
    found = line[:60].decode(errors="replace")
    return ValueError(f"the index {path!r}, line {number}: expected {expected}, but found {found!r}. {REMEDY}")


def read_pairs(path: str, expected: str) -> np.ndarray:
    """An index with two numbers on each line, as an (N, 2) array."""
    text = read_text(path)
    if bad := _NOT_TWO_NUMBERS.search(text):
        raise bad_line(path, text.count(b"\n", 0, bad.start()) + 1, bad[0], expected)
    return np.fromstring(text.strip(), np.int64, sep=" ").reshape(-1, 2)


def write_pairs(first: np.ndarray, second: np.ndarray, separator: str) -> bytes:
    return "".join(f"{a}{separator}{b}\n" for a, b in zip(first.tolist(), second.tolist(), strict=True)).encode()


def confirm(container: Container, path: str, listed: list[tuple], found: list[tuple], is_cut: bool, warn: Warn) -> None:
    """Compares a doubtful index with a scan. Each entry starts with its offset and size.

    An index may list only some records, or some that a cut file has lost. Any other difference makes it stale.
    """
    if found and not listed:
        raise ValueError(f"the index {path!r} lists none of the records in {container.name!r}. {REMEDY}")
    known = set(found)
    for entry in listed:
        if entry not in known and not (is_cut and entry[0] + entry[1] > container.size):
            problem = (
                f"it lists a record at offset {entry[0]} that the file does not have"
                if entry[0] < container.size
                else f"it lists a record at offset {entry[0]}, but the file ends at {container.size}"
            )
            raise ValueError(f"the index {path!r} is stale, or is not that of {container.name!r}: {problem}. {REMEDY}")
    if not is_cut and (unlisted := len(known.difference(listed))):
        warn(
            f"the index {path!r} leaves out {unlisted} of the {len(known)} records in {container.name!r}, so it may be "
            f"stale. {REMEDY}"
        )


def entries(index: Index, *more: list[bytes]) -> list[tuple]:
    return list(zip(index["offsets"].tolist(), index["sizes"].tolist(), *more, strict=True))

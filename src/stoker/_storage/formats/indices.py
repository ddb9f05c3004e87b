"""What the formats share: scanning through the cache, and reading and checking DALI's index files."""

import re
from collections.abc import Callable, Sequence
from typing import BinaryIO

import numpy as np

from stoker._storage.formats import cache
from stoker._storage.formats.container import Container, Index, Warn, describe
from stoker._storage.text import NotText, as_bytes, read_text

Scan = Callable[[Container, BinaryIO], Index]

REMEDY = "Write it again with `stoker index`, or give no index."
_NOT_TWO_NUMBERS = re.compile(rb"^(?![ \t]*+(?:\d{1,18}[ \t]++\d{1,18}[ \t]*+)?$).*", re.MULTILINE)


def scanned(container: Container, kind: str, scan: Scan) -> Index:
    def scan_file() -> Index:
        with container.open() as file:
            return scan(container, file)

    return cache.cached(f"{kind} {container.path}", container.identity, scan_file)


def ranges(offsets: Sequence[int] | np.ndarray, sizes: Sequence[int] | np.ndarray) -> Index:
    return {"offsets": np.array(offsets, np.int64), "sizes": np.array(sizes, np.int64)}


def warn_if_cut(container: Container, index: Index, warn: Warn) -> bool:
    """A scan keeps the record in which the file ends, so that reading it fails as any bad sample does."""
    is_cut = bool(len(index["sizes"]) and index["offsets"][-1] + index["sizes"][-1] > container.size)
    if is_cut:
        warn(f"{container.name!r} is cut short, in the record at offset {index['offsets'][-1]}. Any later are lost.")
    return is_cut


def read_lines(path: str) -> bytes:
    """An index's text as UTF-8, with LF for every line end."""
    describe(path)
    try:
        return as_bytes(read_text(path))
    except NotText as error:
        raise ValueError(
            f"the index {path!r}: {error}. Check that the data's and the index's paths are not swapped."
        ) from None


def bad_line(path: str, number: int, line: bytes, expected: str) -> ValueError:
    found = line[:60].decode(errors="replace")
    return ValueError(f"the index {path!r}, line {number}: expected {expected}, but found {found!r}. {REMEDY}")


def read_pairs(path: str, expected: str) -> np.ndarray:
    """An index with two numbers on each line, as an (N, 2) array."""
    text = read_lines(path)
    if bad := _NOT_TWO_NUMBERS.search(text):
        raise bad_line(path, text.count(b"\n", 0, bad.start()) + 1, bad[0], expected)
    return np.fromstring(text.strip(), np.int64, sep=" ").reshape(-1, 2)


def write_pairs(first: np.ndarray, second: np.ndarray, separator: str) -> bytes:
    return "".join(f"{a}{separator}{b}\n" for a, b in zip(first.tolist(), second.tolist(), strict=True)).encode()


def confirm(
    container: Container,
    path: str,
    listed: list[tuple],
    found: list[tuple],
    is_cut: bool,
    warn: Warn,
    allow_partial: bool,
) -> None:
    """Compares a doubtful index with a scan. Each entry starts with its offset and size.

    An index may list records that a cut file has lost: reading them fails. It may also list a choice of the records.
    But one that has all up to some point, and none after, looks just like an index of the file before it grew.
    """
    if found and not listed:
        raise ValueError(f"the index {path!r} lists none of the records in {container.name!r}. {REMEDY}")
    known, lost = set(found), {entry for entry in listed if is_cut and entry[0] + entry[1] > container.size}
    for entry in listed:
        if entry not in known and entry not in lost:
            raise stale(
                container,
                path,
                f"it lists a record at offset {entry[0]} that the file does not have"
                if entry[0] < container.size
                else f"it lists a record at offset {entry[0]}, but the file ends at {container.size}",
            )
    unlisted = known.difference(listed)
    if allow_partial or lost or not (is_cut or unlisted):
        return
    if is_cut:
        problem = f"{container.name!r} is cut short, and the index {path!r} lists only what is left. Replace the file."
    elif min(unlisted) > max(listed):
        problem = (
            f"the index {path!r} leaves out the last {len(unlisted)} of the {len(known)} records in "
            f"{container.name!r}, so it may be stale. {REMEDY}"
        )
    else:
        warn(
            f"the index {path!r} leaves out {len(unlisted)} of the {len(known)} records in {container.name!r}, and is "
            "taken as a subset. Pass allow_partial_index=True if it is one, and otherwise give no index."
        )
        return
    raise ValueError(f"{problem} To read only the records that it lists, pass allow_partial_index=True.")


def stale(container: Container, path: str, problem: str) -> ValueError:
    return ValueError(f"the index {path!r} is stale, or is not that of {container.name!r}: {problem}. {REMEDY}")


def entries(index: Index, *more: list[bytes]) -> list[tuple]:
    return list(zip(index["offsets"].tolist(), index["sizes"].tolist(), *more, strict=True))

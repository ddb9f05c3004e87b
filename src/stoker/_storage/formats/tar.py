"""Lists a tar archive's files: v7, ustar, GNU and PAX.

`tarfile` takes ten times as long, and ends without a word at a damaged header.
"""

from array import array
from typing import BinaryIO

import numpy as np

from stoker import _native
from stoker._storage.formats import indices
from stoker._storage.formats.container import Container, Index, Warn, pack_names, read_at

BLOCK = 512
COMPLETE, UNMARKED, CUT, TRAILING_BYTES = range(4)  # how an archive ends

_MOST_METADATA_BYTES = 1 << 24
_REGULAR, _WITHOUT_DATA = b"\x0007", b"123456"
_HARD_LINK, _LONG_NAME, _LONG_TARGET, _SPARSE = b"1LKS"
_PAX = b"xX"
_DAMAGED_EXTENSION = "an extended tar header is damaged"


def is_plain(head: bytes) -> bool:
    return bool(_native.tar_member_size(head) >= 0)


def padded(size: int) -> int:
    return size + -size % BLOCK


def name_in(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    has_prefix = header[345] and header[257:263] == b"ustar\0"
    return header[345:500].partition(b"\0")[0] + b"/" + name if has_prefix else name


def scan(container: Container, file: BinaryIO) -> Index:
    """The "names" and data of regular files and of hard links to them; "ending" is how and where the archive ends."""
    names: list[bytes] = []
    offsets, sizes = array("q"), array("q")
    places: dict[bytes, int] = {}
    extended: dict[bytes, bytes] = {}  # what the headers before a member said about it
    offset, ending = 0, UNMARKED
    while offset < container.size or not offset:
        header = read_at(file, offset, BLOCK)
        if (size := _native.tar_member_size(header)) < 0:
            after_zeros = _skip_zeros(file, offset)
            if after_zeros > offset and offset and not extended:
                # Another archive may follow, as `cat` joins them.
                is_marker = after_zeros - offset >= 2 * BLOCK or after_zeros >= container.size
                offset, ending = after_zeros, COMPLETE if is_marker else UNMARKED
                continue
            if not offset and (after_zeros < container.size or not container.size):
                raise container.error(0, "this is not a tar archive, or its first header is damaged")
            if offset and ending != COMPLETE and len(header) == BLOCK:
                raise container.error(offset, "a tar header is damaged, so no later member can be found")
            ending = COMPLETE if not offset else TRAILING_BYTES if ending == COMPLETE else CUT
            break
        kind, start, ending = header[156], offset + BLOCK, UNMARKED
        if kind in _PAX or kind in (_LONG_NAME, _LONG_TARGET):
            if start + size <= container.size:
                extended |= _read_extension(container, file, offset, kind, size)
        else:
            name, size = extended.get(b"path") or name_in(header), int(extended.get(b"size") or size)
            if kind == _SPARSE or b"sparse" in extended:
                raise container.error(offset, f"{name!r} is stored as a sparse file. Pack it without --sparse")
            if kind in _REGULAR and not name.endswith(b"/"):
                places[name] = len(names)
                names.append(name)
                offsets.append(start)
                sizes.append(size)
            elif kind == _HARD_LINK:
                target = extended.get(b"linkpath") or header[157:257].partition(b"\0")[0]
                if target not in places:
                    raise container.error(offset, f"{name!r} is a link to {target!r}, which is not in the archive")
                names.append(name)
                offsets.append(offsets[places[target]])
                sizes.append(sizes[places[target]])
            size, extended = 0 if kind in _WITHOUT_DATA else size, {}
        if start + padded(size) > container.size:
            ending = CUT
            break
        offset = start + padded(size)
    ending = CUT if extended else ending
    return indices.ranges(offsets, sizes) | {"names": pack_names(names), "ending": np.array([ending, offset], np.int64)}


def check_ending(container: Container, index: Index, warn: Warn) -> None:
    """Refuses an archive that may have lost members, unless it ends within one: reading that one fails."""
    ending, offset = index["ending"].tolist()
    if ending == UNMARKED:
        raise ValueError(
            f"{container.name!r} has no end marker, so it is cut short at offset {offset}, or its writer was not "
            "closed. Replace it or, if you know that it is whole, append the marker: 1024 zero bytes."
        )
    if ending == CUT:
        warn(f"{container.name!r} is cut short, in the member at offset {offset}. Any later are lost.")
    if ending == TRAILING_BYTES:
        with container.open() as file:
            file.seek(offset)
            if any(map(is_plain, iter(lambda: file.read(BLOCK), b""))):
                raise container.error(offset, "the archive is damaged here, and more members follow")
        warn(f"{container.name!r} goes on after its end marker. What follows offset {offset} is no tar member.")


def _skip_zeros(file: BinaryIO, offset: int) -> int:
    """The offset of the next block that is not all zeros, or of the file's end."""
    file.seek(offset)
    while chunk := file.read(128 * BLOCK):
        if rest := chunk.lstrip(b"\0"):
            return offset + (len(chunk) - len(rest)) // BLOCK * BLOCK
        offset += len(chunk)
    return offset


def _read_extension(container: Container, file: BinaryIO, offset: int, kind: int, size: int) -> dict[bytes, bytes]:
    if size > _MOST_METADATA_BYTES:
        raise container.error(offset, f"{_DAMAGED_EXTENSION}: it claims {size:,} bytes, and the limit is 16 MiB")
    data = read_at(file, offset + BLOCK, size)
    if kind not in _PAX:
        return {b"path" if kind == _LONG_NAME else b"linkpath": data.partition(b"\0")[0]}
    fields, start = {}, 0
    while start < len(data) and data[start]:  # each is "LENGTH KEY=VALUE\n"
        digits = data[start : start + 12].partition(b" ")[0]
        record = data[start + len(digits) + 1 : start + int(digits)] if digits.isdigit() else b""
        key, _, value = record[:-1].partition(b"=")
        if not record.endswith(b"\n"):
            raise container.error(offset, _DAMAGED_EXTENSION)
        fields[b"sparse" if key.startswith(b"GNU.sparse.") else key] = value
        start += int(digits)
    stated = fields.get(b"size") or b"0"
    if not stated.isdigit() or len(stated) > 18 or 0 in fields.get(b"path", b""):
        raise container.error(offset, _DAMAGED_EXTENSION)
    return fields

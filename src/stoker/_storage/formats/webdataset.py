"""WebDataset archives: tar files in which the members that share a name, up to its first dot, make one sample.

An index has a row for each such component. Beside its range, it has its "names", its sample's number in "samples", and
in "kinds" the place of its extension among "extensions". "cut" holds the number of a sample that is cut short, if any.
"""

import os
import re
import warnings
from typing import BinaryIO

import numpy as np

from stoker import _native
from stoker._storage.formats import indices, tar
from stoker._storage.formats.container import Container, Index, Warn, pack_names, read_at, unpack_names

is_plain = tar.is_plain

_MOST_PADDING = 22 * tar.BLOCK  # the end marker, and the rest of a record of 20 blocks
_COMPONENTS = "an extension, an offset and a size for each component, and from v1.2 on its name"
# Names that describe the archive: the webdataset library's __meta__ members, and what people pack beside samples.
_METADATA = re.compile(
    rb"(?:\./)?__[^/]*__(?:[./].*)?|(?:.*/)?(?:(?i:readme)|LICEN[SC]E|NOTICE|COPYING|CHANGELOG)\.(?i:md|txt|rst|html)",
    re.DOTALL,
)
_METADATA_WORDS = (b"__", b"readme.", b"license.", b"licence.", b"notice.", b"copying.", b"changelog.")


def split_name(name: bytes) -> tuple[bytes, bytes]:
    """The sample's key, and the extension."""
    dot = name.find(b".", name.rfind(b"/") + 1)
    return (name, b"") if dot < 0 else (name[:dot], name[dot + 1 :])


def scan(container: Container, file: BinaryIO) -> Index:
    members = tar.scan(container, file)
    names = unpack_names(members["names"])
    visible = [row for row, name in enumerate(names) if not name.startswith(b".", name.rfind(b"/") + 1)]
    names = [names[row] for row in visible]
    keys, extensions = zip(*map(split_name, names), strict=True) if names else ((), ())
    starts = [row for row, key in enumerate(keys) if not row or key != keys[row - 1]]
    index = indices.ranges(members["offsets"][visible], members["sizes"][visible])
    index |= _group(names, list(extensions), starts, [keys[row] for row in starts])
    if members["ending"][0] == tar.CUT:
        if not names:
            raise container.error(int(members["ending"][1]), "the archive is cut short before its first sample")
        index["cut"] = index["samples"][-1:]
    return index | {"ending": members["ending"]}


def _group(names: list[bytes], extensions: list[bytes], starts: list[int], keys: list[bytes]) -> Index:
    """Each run of rows has a key, unless it is empty. It joins an earlier run of that key, if it adds to it."""
    bounds = [*starts, len(names)]
    samples = list(range(len(starts)))
    if len(set(keys)) < len(keys):
        latest: dict[bytes, tuple[int, set[bytes]]] = {}
        count = 0
        for run, key in enumerate(keys):
            own = extensions[bounds[run] : bounds[run + 1]]
            if not key or key not in latest or not latest[key][1].isdisjoint(own):
                latest[key], count = (count, set()), count + 1
            samples[run] = latest[key][0]
            latest[key][1].update(own)
    kinds = {extension: kind for kind, extension in enumerate(dict.fromkeys(extensions))}
    return {
        "names": pack_names(names),
        "samples": np.repeat(np.array(samples, np.int64), np.diff(bounds)),
        "kinds": np.array([kinds[extension] for extension in extensions], np.int32),
        "extensions": pack_names(list(kinds)),
        "cut": np.empty(0, np.int64),
    }


def extensions_of(index: Index) -> list[bytes]:
    known = unpack_names(index["extensions"])
    return [known[kind] for kind in index["kinds"].tolist()]


def is_metadata(index: Index) -> np.ndarray:
    """For each row, whether it could be no sample's component: it has no extension, or it describes the archive."""
    known = unpack_names(index["extensions"])
    found: np.ndarray = np.array([not extension for extension in known], bool)[index["kinds"]]
    lowered = index["names"].tobytes().lower()
    if any(word in lowered for word in _METADATA_WORDS):
        found |= np.array([bool(_METADATA.fullmatch(name)) for name in unpack_names(index["names"])])
    return found


def load(container: Container, index_path: str | None, warn: Warn, allow_partial: bool = False) -> Index:
    """If "unconfirmed" is among its columns, it was not compared with a scan. Check the names as they are read."""
    if index_path is not None:
        listed = read_index(index_path)
        if _fits(container, listed):
            return listed | {"unconfirmed": np.empty(0)} if listed["names"].any() else listed
    found = indices.scanned(container, "webdataset", scan)
    tar.check_ending(container, found, warn)
    if index_path is None:
        return found
    _confirm(container, index_path, listed, found, warn, allow_partial)
    return listed


def confirm_index(container: Container, index_path: str) -> None:
    """For when a header's name is not the listed one. Only a scan knows the names of links, and long ones."""
    found = indices.scanned(container, "webdataset", scan)
    _confirm(container, index_path, read_index(index_path), found, warnings.warn, allow_partial=True)


def _confirm(
    container: Container, index_path: str, listed: Index, found: Index, warn: Warn, allow_partial: bool
) -> None:
    listed_rows, found_rows = (indices.entries(index, extensions_of(index)) for index in (listed, found))
    # An index is no less complete for leaving out a README.
    optional = {row for row, skip in zip(found_rows, is_metadata(found).tolist(), strict=True) if skip}
    optional.difference_update(listed_rows)
    is_cut = found["ending"][0] == tar.CUT
    needed = [row for row in found_rows if row not in optional]
    indices.confirm(container, index_path, listed_rows, needed, is_cut, warn, allow_partial)
    names_at: dict[int, set[bytes]] = {}
    for offset, _, name in indices.entries(found, unpack_names(found["names"])):
        names_at.setdefault(offset, set()).add(name)
    for offset, _, name in indices.entries(listed, unpack_names(listed["names"])):
        names = names_at.get(offset, {name})
        if name and name not in names and _spellings(name).isdisjoint(map(_bare, names)):
            problem = f"it lists {os.fsdecode(name)!r} at offset {offset}, where {os.fsdecode(min(names))!r} is"
            raise indices.stale(container, index_path, problem)


def _bare(name: bytes) -> bytes:
    return name.strip().removeprefix(b"./")


def _spellings(listed_name: bytes) -> set[bytes]:
    """wds2idx has its names from `tar --list`, which escapes backslashes and what it cannot print."""
    spellings = {_bare(listed_name)}
    if re.fullmatch(rb"(?:[^\\]|\\[\\abfnrtv]|\\[0-3][0-7]{2})*+", listed_name):
        spellings.add(_bare(listed_name).decode("unicode_escape").encode("latin-1"))
    return spellings


def _fits(container: Container, index: Index) -> bool:
    """Whether the outer members are where the index says. The rest are checked when they are read."""
    offsets, sizes, names = index["offsets"], index["sizes"], unpack_names(index["names"])
    # wds2idx gives wrong offsets for GNU's long names.
    if not names or offsets.min() < tar.BLOCK or max(map(len, names)) >= 100:
        return False
    last = int(offsets.argmax())
    end = int(offsets[last]) + tar.padded(int(sizes[last]))
    if not 0 < container.size - end <= _MOST_PADDING:
        return False
    extensions = unpack_names(index["extensions"])
    with container.open() as file:
        for row in (int(offsets.argmin()), last):
            header = read_at(file, int(offsets[row]) - tar.BLOCK, tar.BLOCK)
            if _native.tar_member_size(header) != sizes[row]:
                return False
            if split_name(tar.name_in(header))[1] != extensions[index["kinds"][row]]:
                return False
            if names[row] and not _native.tar_header_has_name(header, names[row]):
                return False
        return not read_at(file, end, _MOST_PADDING).strip(b"\0")


def read_index(path: str) -> Index:
    header, *lines = indices.read_lines(path).split(b"\n")
    version, count = [*header.split(), b"", b""][:2]
    if version not in (b"v1.1", b"v1.2") or not _is_number(count):
        raise indices.bad_line(path, 1, header, "v1.1 or v1.2, and the number of samples")
    words: list[bytes] = []  # four for each component
    starts = []
    for number, line in enumerate(lines, 2):
        if line and not line.isspace():
            starts.append(len(words) // 4)
            if not (components := _split_line(line, has_names=version == b"v1.2")):
                raise indices.bad_line(path, number, line, _COMPONENTS)
            words += components
    if len(starts) != int(count):
        raise ValueError(f"the index {path!r} lists {len(starts)} samples, but says {int(count)}. {indices.REMEDY}")
    names = words[3::4]
    # For a name with no dot, wds2idx writes the name itself as the extension.
    extensions = [b"" if word == name else word for word, name in zip(words[::4], names, strict=True)]
    index = indices.ranges(list(map(int, words[1::4])), list(map(int, words[2::4])))
    return index | _group(names, extensions, starts, [split_name(names[row])[0] for row in starts])


def _is_number(word: bytes) -> bool:
    return word.isdigit() and len(word) <= 18


def _split_line(line: bytes, has_names: bool) -> list[bytes]:
    """The extension, offset, size and name of each component, or nothing. Names and extensions may hold spaces."""
    words, width = line.split(), 4 if has_names else 3
    if len(words) % width == 0 and all(map(_is_number, words[1::width] + words[2::width])):
        if not has_names:
            return [word for at in range(0, len(words), 3) for word in (*words[at : at + 3], b"")]
        if len(words) == 4 or all(map(bytes.endswith, words[3::4], words[::4])):
            return words
    if not has_names:
        return []
    words, components, start = line.rstrip().split(b" "), [], 0
    while start < len(words):
        places = range(start + 1, len(words) - 2)
        if (at := next((i for i in places if _is_number(words[i]) and _is_number(words[i + 1])), None)) is None:
            return []
        # The name ends as the extension does, and spans at least as many words.
        ending = words[at - 1] if at - start > 1 else b"." + words[start]
        ends = (
            i for i in range(at + 1 + at - start, len(words)) if words[i].endswith(ending) or words[i] == words[start]
        )
        if (last := next(ends, None)) is None:
            return []
        components += [b" ".join(words[start:at]), words[at], words[at + 1], b" ".join(words[at + 2 : last + 1])]
        start = last + 1
    return components


def index_text(index: Index) -> bytes:
    lines: list[list[bytes]] = [[] for _ in range(index["samples"].max(initial=-1) + 1)]
    rows = indices.entries(index, extensions_of(index), unpack_names(index["names"]))
    for sample, (offset, size, extension, name) in zip(index["samples"].tolist(), rows, strict=True):
        if b"\n" in name or b"\r" in name:
            raise ValueError(f"an index cannot hold the name {os.fsdecode(name)!r}. Read the archive without one.")
        lines[sample].append(b"%b %d %d %b" % (extension or name, offset, size, name))
    return b"".join([b"v1.2 %d\n" % len(lines), *(b" ".join(line) + b"\n" for line in lines)])

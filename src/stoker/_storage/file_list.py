"""Reads a list of `name label` lines. Blocks of plain lines are parsed as arrays, others line by line."""

import codecs
import os
import re
from collections.abc import Iterator

import numpy as np

from stoker._storage.files import open_binary
from stoker._storage.list_lines import LineParser
from stoker._storage.paths import PathTable, checked_root, missing_path_remedy

_BLOCK_BYTES = 1 << 20
_NEWLINE, _SPACE, _TAB, _ZERO = b"\n \t0"
_MAX_PLAIN_DIGITS = 9  # always fits int32

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_WIDE_ENCODINGS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_UNUSUAL_ENDS = np.isin(np.arange(256), list(b" \t\"',;|#\x1a"))
_INVISIBLE_OR_CURLY = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d\u202f\u3000\ufeff]")


def read_file_list(list_path: str, root: str | None) -> tuple[PathTable, np.ndarray]:
    """The paths and int32 labels in a list file. Paths are relative to `root`, or else to the list's folder."""
    list_path = os.fsdecode(list_path)
    text = read_list_text(list_path)
    root = checked_root(root) if root else os.path.dirname(list_path)
    parser = LineParser(list_path, root)
    names, labels, line_number = bytearray(), [], 1
    for block in _blocks(text):
        parsed = _parse_plain(block) if block.count(b"\n") > 1 else None
        block_names, block_labels = parsed or parser.parse(block, line_number)
        names += block_names
        labels.append(block_labels)
        line_number += block.count(b"\n")
    if not names:
        raise ValueError(f"file_list {list_path!r} lists no files. Write one 'name label' per line, as in 'cat.jpg 0'.")
    return PathTable(names, root), np.concatenate(labels)


def read_name_list(list_path: str, root: str | None) -> PathTable:
    """The paths in a list file that has one on each line, and no labels."""
    lines = [name for line in read_list_text(list_path).split(b"\n") if (name := line.strip())]
    if not lines:
        raise ValueError(f"file_list {list_path!r} lists no files. Write one name per line.")
    return PathTable(b"\0".join([*lines, b""]), checked_root(root) if root else os.path.dirname(list_path))


def read_list_text(list_path: str) -> bytes:
    """The file without a byte-order mark, wide encodings turned to UTF-8, and every line ended by LF."""
    try:
        with open_binary(list_path) as file:
            text = file.read()
    except FileNotFoundError:
        raise FileNotFoundError(f"file_list {list_path!r} does not exist. {missing_path_remedy(list_path)}") from None
    except IsADirectoryError:
        raise ValueError(f"file_list {list_path!r} is a folder. Pass it as file_root instead.") from None

    for marks, encoding in _WIDE_ENCODINGS:
        if text.startswith(marks):
            try:
                text = text.decode(encoding).encode()
            except UnicodeDecodeError as error:
                line = text[: error.start].decode(encoding).count("\n") + 1
                raise ValueError(
                    f"file_list {list_path!r}, line {line}: its {encoding.upper()} text is damaged or cut short. "
                    "Save it again, as UTF-8."
                ) from None
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (nul := text.find(0)) >= 0:
        line = text.count(b"\n", 0, nul) + 1
        raise ValueError(
            f"file_list {list_path!r}, line {line}: found a NUL byte, so this is not plain text (a workbook, an "
            "archive, or UTF-16 without a byte-order mark?). Save it as UTF-8 text with one 'name label' per line."
        )
    return text if text.endswith(b"\n") else text + b"\n"


def _blocks(text: bytes) -> Iterator[bytes]:
    """Runs of whole lines. The first and last lines, where headers and totals lie, come alone for a closer look."""
    last_line = text.rfind(b"\n", 0, -1) + 1
    start, stop = 0, text.find(b"\n") + 1
    while start < last_line:
        yield text[start:stop]
        start, stop = stop, text.find(b"\n", stop + _BLOCK_BYTES, last_line) + 1 or last_line
    yield text[last_line:]


def _parse_plain(block: bytes) -> tuple[bytes, np.ndarray] | None:
    """NUL-ended names and their labels, or None unless every line is blank or `name`, blanks, digits."""
    if b"\\" in block or not _is_plain_text(block):
        return None
    chars = np.frombuffer(block, np.uint8).copy()
    newlines = np.flatnonzero(chars == _NEWLINE)
    starts = np.concatenate([[0], newlines[:-1] + 1])
    # Walking left stops at the line before, or for the first line wraps round to the block's final newline.
    ends = _back_over_blanks(chars, newlines)
    starts, ends = starts[ends > starts], ends[ends > starts]

    labels = np.zeros(len(ends), np.int32)
    label_starts = ends.copy()
    for place in range(_MAX_PLAIN_DIGITS):
        digits = chars[label_starts - 1] - _ZERO
        is_digit = digits < 10
        if not is_digit.any():
            break
        labels += (digits * is_digit).astype(np.int32) * 10**place
        label_starts -= is_digit
    name_ends = _back_over_blanks(chars, label_starts)
    if not ((starts < name_ends) & (name_ends < label_starts) & (label_starts < ends)).all():
        return None
    last_chars = chars[name_ends - 1]
    if _UNUSUAL_ENDS[chars[starts]].any() or _UNUSUAL_ENDS[last_chars].any():
        return None

    chars[name_ends] = 0
    edges = np.concatenate([[0], np.stack([starts, name_ends + 1], axis=1).ravel(), [len(chars)]])
    in_name = np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
    names = chars[in_name].tobytes()
    may_have_more_columns = b"\t" in names or (b" " in names and (last_chars - _ZERO < 10).any())
    return None if may_have_more_columns else (names, labels)


def _is_plain_text(block: bytes) -> bool:
    try:
        return block.isascii() or not _INVISIBLE_OR_CURLY.search(block.decode())
    except UnicodeDecodeError:
        return False


def _back_over_blanks(chars: np.ndarray, positions: np.ndarray) -> np.ndarray:
    positions = positions.copy()
    moving = np.arange(len(positions))
    while len(moving):
        before = chars[positions[moving] - 1]
        moving = moving[(before == _SPACE) | (before == _TAB)]
        positions[moving] -= 1
    return positions

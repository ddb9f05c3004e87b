"""Reads a list of files and their labels. Blocks of plain lines are parsed as arrays, others line by line."""

import os
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from stoker._storage.files import FileFinder
from stoker._storage.list_lines import LineParser
from stoker._storage.list_table import find_header, parse_table
from stoker._storage.paths import PathTable, checked_root, missing_path_remedy
from stoker._storage.text import NotText, as_bytes, read_text
from stoker._storage.urls import join

_BLOCK_BYTES = 1 << 20
_NEWLINE, _SPACE, _TAB, _ZERO = b"\n \t0"
_MAX_PLAIN_DIGITS = 9  # always fits int32

_UNUSUAL_ENDS = np.isin(np.arange(256), list(b" \t\"',;|#\x1a"))
_INVISIBLE_OR_CURLY = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d\u202f\u3000\ufeff]")


def read_file_list(list_path: str, root: str | None) -> tuple[PathTable, np.ndarray]:
    """The paths and int32 labels in a list file. Paths are relative to `root`, or else to the list's folder."""
    return read_labelled_list(list_path, root, with_bounds=False)[:2]


def read_labelled_list(list_path: str, root: str | None, with_bounds: bool) -> tuple[PathTable, np.ndarray, np.ndarray]:
    """The paths, the labels and, if asked for, each one's start and end: float64, and NaN where a line gives none."""
    list_path = os.fsdecode(list_path)
    text = _read_list_text(list_path)
    root = checked_root(root) if root else os.path.dirname(list_path)
    parser = LineParser(list_path, with_bounds)
    names: bytes | bytearray
    if header := find_header(text, parser):
        names, labels = parse_table(text, header, parser)
    elif with_bounds:
        names, labels = parser.parse(text, 1)
    else:
        encoded = as_bytes(text)
        del text  # a list may have many millions of lines
        names, labels = _parse_lines(encoded, parser)
    if not names:
        raise ValueError(f"file_list {list_path!r} lists no files. Write one on each line, as in {parser.example}.")
    _refuse_slips(parser, root)
    return PathTable(names, root), labels, np.array(parser.bounds, np.float64)


def read_name_list(list_path: str, root: str | None) -> PathTable:
    """The paths in a list file that has one on each line, and no labels."""
    lines = [name for line in as_bytes(_read_list_text(list_path)).split(b"\n") if (name := line.strip())]
    if not lines:
        raise ValueError(f"file_list {list_path!r} lists no files. Write one name per line.")
    return PathTable(b"\0".join([*lines, b""]), checked_root(root) if root else os.path.dirname(list_path))


def _read_list_text(list_path: str) -> str:
    """Its last line is ended too."""
    try:
        text = read_text(list_path)
    except FileNotFoundError:
        raise FileNotFoundError(f"file_list {list_path!r} does not exist. {missing_path_remedy(list_path)}") from None
    except IsADirectoryError:
        raise ValueError(f"file_list {list_path!r} is a folder. Pass it as file_root instead.") from None
    except NotText as error:
        raise ValueError(f"file_list {list_path!r}, {error}. Save it as UTF-8 text or CSV.") from None
    return text if text.endswith("\n") else text + "\n"


def _refuse_slips(parser: LineParser, root: str) -> None:
    """Where doubtful names are missing, the list is at fault. As bad samples, they could be skipped unseen."""
    finder = FileFinder()
    for doubts in parser.doubts.values():
        if not any(finder.exists(join(root, os.fsdecode(as_bytes(name)))) for name, _ in doubts):
            raise ValueError(doubts[0][1])


def _parse_lines(text: bytes, parser: LineParser) -> tuple[bytearray, np.ndarray]:
    names, labels, line_number = bytearray(), [], 1
    for block in _blocks(text):
        parsed = _parse_plain(block) if block.count(b"\n") > 1 else None
        block_names, block_labels = parsed or parser.parse(block.decode(errors="surrogateescape"), line_number)
        names += block_names
        labels.append(block_labels)
        line_number += block.count(b"\n")
    return names, np.concatenate(labels)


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
        return block.isascii() or (
            not _INVISIBLE_OR_CURLY.search(text := block.decode()) and unicodedata.is_normalized("NFC", text)
        )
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

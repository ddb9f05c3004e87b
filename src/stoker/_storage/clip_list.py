"""Reads a list of `name label [start [end]]` lines, as the video readers take."""

import csv
import math
import os
import re
from typing import NamedTuple

import numpy as np

from stoker._storage.file_list import read_list_text
from stoker._storage.list_lines import DELIMITERS, INT32, INVISIBLE, SUMMARY, LineParser, unquoted, whole_number
from stoker._storage.paths import PathTable, checked_root

_BOUND = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
# Only these columns, in this order: a last one called "duration" must not pass for an end.
_HEADER = re.compile(
    r"sep=.?|\W*(?:(?:file|video|clip|path|name|id)s?[\W_]*)+(?:(?:label|class|target|category|id)[\W_]*)+"
    r"(?:(?:start|begin)(?:[\W_]*(?:time|frame))?\W*(?:(?:end|stop)(?:[\W_]*(?:time|frame))?\W*)?)?",
    re.IGNORECASE,
)
# A file's suffix and then numbers: the rest of the line has been taken for part of the name.
_NAME_THEN_NUMBERS = re.compile(r"\.[A-Za-z]\w*[\"']?[\s,;|][-+0-9.\s,;|]+$")
_EXAMPLE = "as in 'walk.mp4 0' or 'walk.mp4 0 1.5 4'"


class ClipList(NamedTuple):
    paths: PathTable
    labels: np.ndarray  # int32
    bounds: np.ndarray  # float64 (N, 2): NaN where a line gives none


def read_clip_list(list_path: str, root: str | None) -> ClipList:
    """Paths are relative to `root`, or else to the list's folder."""
    text = read_list_text(list_path)
    root = checked_root(root) if root else os.path.dirname(list_path)
    parser = _ClipParser(list_path, root)
    names, labels = parser.parse(text, 1)
    if not names:
        raise ValueError(f"file_list {list_path!r} lists no files. Write one on each line, {_EXAMPLE}.")
    return ClipList(PathTable(names, root), labels, np.array(parser.bounds, np.float64))


class _ClipParser(LineParser):
    def __init__(self, list_path: str, root: str) -> None:
        super().__init__(list_path, root)
        self.bounds: list[list[float]] = []

    def _is_entry(self) -> bool:
        return not _HEADER.fullmatch(self._line) and super()._is_entry()

    def _readings(self) -> list[tuple[str, str]]:
        return [(name, label) for name, label, *_ in self._splits()]

    def _splits(self) -> list[list[str]]:
        """The ways to split the line into a name and up to three numbers, likeliest first."""
        line, splits = self._line, []
        for delimiter in DELIMITERS:
            if delimiter in line and len(line) < csv.field_size_limit():
                row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                fields = [field.strip(INVISIBLE) for field in row]
                given = [place for place, field in enumerate(fields) if field]
                splits.append(fields[given[0] : given[-1] + 1] if given else [])
        splits += [line.rsplit(None, numbers) for numbers in (3, 2, 1)]
        splits = [list(map(unquoted, fields)) for fields in splits if 2 <= len(fields) <= 4]
        return [
            fields
            for place, fields in enumerate(splits)
            if fields[0]
            and fields not in splits[:place]
            and whole_number(fields[1]) is not None
            and all(map(_BOUND.fullmatch, fields[2:]))
        ]

    def _entry(self) -> tuple[str, int]:
        splits = self._splits()
        if not splits:
            self._refuse(
                f"expected a file's name, a whole number as its label, and perhaps a start and an end, {_EXAMPLE}. "
                "Write decimals with a point. If the line is a title or a note, remove it or begin it with '# '."
            )
        existing = next((fields for fields in splits if self._exists(fields[0].replace("\\", "/"))), None)
        name, text, *bounds = existing or splits[0]
        if not existing and SUMMARY.fullmatch(name):
            self._refuse(f"there is no file {name!r}; this looks like a spreadsheet's summary row. Remove it.")
        if not existing and _NAME_THEN_NUMBERS.search(name):
            self._refuse(f"there is no file {name!r}. Keep to four columns, and write decimals with a point.")
        if (label := whole_number(text)) is None or label not in INT32:
            self._refuse("the label does not fit in 32 bits. Number the classes from 0.")
        self.bounds.append([*map(float, bounds), math.nan, math.nan][:2])
        return self._as_stored(name), label

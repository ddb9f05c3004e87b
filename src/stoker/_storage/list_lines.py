"""The lines of a file list as people type them and spreadsheets save them.

Where a line can be read in two ways, the reading that names an existing file wins. A missing file is
otherwise no error here: it is reported when it is read, and costs only its own batch.
"""

import csv
import re
from typing import NoReturn

import numpy as np

from stoker._storage.files import FileFinder
from stoker._storage.urls import join

INVISIBLE = " \t\f\v\x1a\u00a0\u200b\u202f\u3000\ufeff"
DELIMITERS = "\t,;|"
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")
INT32 = range(-(2**31), 2**31)

# A column of floats is saved as "3.0" or "3.000e+00". Plain "3.000" is left out: it may mean three thousand.
_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(?:\.00?|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})?")
SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|count|average|mean):?", re.IGNORECASE)
_BLANK_SEPARATED = re.compile(r"(.*\S)\s+(\S+)", re.DOTALL)
_NAME_THEN_NUMBERS = re.compile(r".*\.[A-Za-z]\w*[\"']?(?:[\s,;|]+[-+0-9.]+)+")
_HEADER = re.compile(
    r"sep=.?|\W*(?:(?:file|image|img|path|name|id|audio|sample)s?[\W_]*)+"
    r"(?:(?:label|class|target|category)(?:e?s)?[\W_]*)+(?:id|idx|index)?\W*",
    re.IGNORECASE,
)


class LineParser:
    def __init__(self, list_path: str, root: str) -> None:
        self._list_path = list_path
        self._root = root
        self._finder = FileFinder()
        self._line_number = 0
        self._line = ""

    def parse(self, block: bytes, first_line_number: int) -> tuple[bytes, np.ndarray]:
        """The NUL-ended names and the labels in a run of whole lines."""
        names, labels = bytearray(), []
        for self._line_number, raw in enumerate(block.split(b"\n"), first_line_number):
            self._line = raw.decode(errors="surrogateescape").strip(INVISIBLE)
            if self._is_entry():
                name, label = self._entry()
                names += name.encode(errors="surrogateescape") + b"\0"
                labels.append(label)
        return bytes(names), np.array(labels, np.int32)

    def _is_entry(self) -> bool:
        line = self._line
        if not line.strip(INVISIBLE + DELIMITERS + '"') or _HEADER.fullmatch(line):
            return False
        if line[0] != "#":
            return True
        # A name may begin with "#", so only what is plainly a comment or a disabled entry is dropped.
        return any(
            self._exists(name) or not (name[1:2] in " \t#" or self._exists(name[1:]))
            for name, label in self._readings()
            if _NUMBER.fullmatch(label)
        )

    def _entry(self) -> tuple[str, int]:
        readings = self._readings()
        numbered = [(name, label) for name, text in readings if (label := whole_number(text)) is not None]
        if len(readings) > 1 and (existing := [name for name, _ in readings if self._exists(name)]):
            numbered = [(name, label) for name, label in numbered if name in existing]
        if not numbered:
            self._refuse_without_label(readings)
        name, label = numbered[0]
        if SUMMARY.fullmatch(name) and not self._exists(name):
            self._refuse(f"there is no file {name!r}; this looks like a spreadsheet's summary row. Remove it.")
        if label not in INT32:
            self._refuse("the label does not fit in 32 bits. Number the classes from 0.")
        if ("\t" in name or _NAME_THEN_NUMBERS.fullmatch(name)) and not self._exists(name):
            self._refuse(
                f"there is no file {name!r}, so the line seems to have more than two columns. "
                "Keep only the name and one label, written without separators."
            )
        return self._as_stored(name), label

    def _readings(self) -> list[tuple[str, str]]:
        """The ways to split the line in two, likeliest first."""
        line, readings = self._line, []
        for delimiter in DELIMITERS:
            if delimiter in line and len(line) < csv.field_size_limit():
                fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                fields = [field for padded in fields if (field := padded.strip(INVISIBLE))]
                if len(fields) == 2:
                    readings.append((unquoted(fields[0]), unquoted(fields[1])))
        if match := _BLANK_SEPARATED.fullmatch(line):
            readings += [(unquoted(match[1]), unquoted(match[2])), (match[1], match[2])]
        return list(dict.fromkeys(reading for reading in readings if reading[0]))

    def _as_stored(self, name: str) -> str:
        """Undoes Windows' backslashes and code page, unless a file is really named so."""
        raw = name.encode(errors="surrogateescape")
        is_utf8 = raw.decode(errors="replace") == name
        if (is_utf8 and "\\" not in name) or self._exists(name):
            return name
        name = name.replace("\\", "/")
        if is_utf8 or self._exists(name):
            return name
        western = raw.decode("cp1252", errors="replace").replace("\\", "/")
        if not self._exists(western):
            self._refuse("the name is not UTF-8, and there is no such file. Save the list as UTF-8.")
        return western

    def _exists(self, name: str) -> bool:
        return self._finder.exists(join(self._root, name))

    def _refuse_without_label(self, readings: list[tuple[str, str]]) -> NoReturn:
        for name, label in readings:
            if _NUMBER.fullmatch(name):
                self._refuse("the number comes first. Put the file's name first and its label last.")
            if self._exists(name):
                self._refuse(f"the label {label!r} is not a plain whole number. Number the classes 0, 1, 2 and so on.")
        if self._exists(unquoted(self._line)):
            self._refuse("the label is missing. Add one, as in 'cat.jpg 0', or pass the names as files=[...].")
        self._refuse(
            "expected two columns, a file's name and a whole number, as in 'cat.jpg 0'. "
            "Correct the line or, if it is a title or a note, remove it or begin it with '# '."
        )

    def _refuse(self, problem: str) -> NoReturn:
        shown = self._line if len(self._line) <= 200 else self._line[:200] + "..."
        raise ValueError(f"file_list {self._list_path!r}, line {self._line_number} ({shown!r}): {problem}")


def whole_number(text: str) -> int | None:
    number = float(text) if _NUMBER.fullmatch(text) else None
    return int(number) if number is not None and number.is_integer() else None


def unquoted(field: str) -> str:
    return field[1:-1] if len(field) > 1 and field[0] + field[-1] in _QUOTES else field

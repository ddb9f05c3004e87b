"""The lines of a file list as people type them: a name, a label and, for videos, a start and an end.

The text alone decides what a line means. A name that may be a slip, such as "Total", is noted among `doubts`.
"""

import csv
import math
import re
import unicodedata
from typing import NoReturn

import numpy as np

from stoker._storage.text import NOT_UTF8, as_bytes

INVISIBLE = " \t\f\v\x1a\u00a0\u200b\u202f\u3000\ufeff"
DELIMITERS = "\t,;|"
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")
_INT32 = range(-(2**31), 2**31)
_DOUBTS_OF_A_KIND = 16

# A column of floats is saved as "3.0" or "3.000e+00". Plain "3.000" is left out: it may mean three thousand.
_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(?:\.00?|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})?")
_BOUND = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|count|average|mean):?", re.IGNORECASE)
_SUFFIX_THEN_NUMBERS = re.compile(r"\.[A-Za-z]\w*+[\"']?[\s,;|][-+0-9.\s,;|]++$")
_SUFFIX_THEN_CELL = re.compile(r"\.[A-Za-z]\w*+[,;|][^./]*+$")
_COMMA_IN_NUMBER = re.compile(r"\.[A-Za-z]\w*+\W?\s++[0-9]++,[0-9,]++$")
_NAME_AND_LABEL = (
    r"\W*+(?:(?:file|image|img|path|name|id|audio|sample|video|clip)s?[\W_]*+)+"
    r"(?:(?:label|class|target|category)(?:e?s)?[\W_]*+)+(?:id|idx|index)?\W*+"
)
_START_AND_END = r"(?:(?:start|begin)(?:[\W_]*(?:time|frame))?\W*(?:(?:end|stop)(?:[\W_]*(?:time|frame))?\W*)?)?"


class LineParser:
    def __init__(self, list_path: str, with_bounds: bool = False) -> None:
        self.with_bounds = with_bounds
        self.bounds: list[list[float]] = []  # a start and an end for each entry, NaN where there is none
        self.doubts: dict[str, list[tuple[str, str]]] = {}  # for each kind, some names and the error for each
        self.usual_header = re.compile(rf"sep=.?|{_NAME_AND_LABEL}{_START_AND_END * with_bounds}", re.IGNORECASE)
        self.example = "'walk.mp4 0' or 'walk.mp4 0 1.5 4'" if with_bounds else "'cat.jpg 0'"
        self._list_path = list_path
        self._line_number, self._line = 0, ""

    def parse(self, block: str, first_line_number: int) -> tuple[bytes, np.ndarray]:
        """The NUL-ended names and the labels in a run of whole lines."""
        entries = []
        for number, line in enumerate(block.split("\n"), first_line_number):
            line = line.strip(INVISIBLE)
            if not holds_nothing(line) and not self.usual_header.fullmatch(line):
                self.go_to(number, line)
                if fields := self._split(line):
                    entries.append(self.entry(*fields))
                elif line[0] != "#":
                    self._refuse_unsplit(line)
        return packed(entries)

    def go_to(self, line_number: int, line: str) -> None:
        """Says which line any complaint is about."""
        self._line_number, self._line = line_number, line

    def entry(self, name: str, label_text: str, *bounds: str) -> tuple[str, int]:
        """A bound may be empty."""
        if (label := whole_number(label_text)) is None:
            self.refuse(f"the label {label_text!r} is not a plain whole number. Number the classes 0, 1, 2 and so on.")
        if label not in _INT32:
            self.refuse("the label does not fit in 32 bits. Number the classes from 0.")
        if self.with_bounds:
            if not all(_BOUND.fullmatch(bound) for bound in bounds if bound):
                self.refuse("a start and an end must be numbers. Write decimals with a point.")
            self.bounds.append([float(bound) if bound else math.nan for bound in (*bounds, "", "")[:2]])
        name = name.replace("\\", "/")
        if doubt := _doubt_about(name, "four" if self.with_bounds else "two"):
            noted = self.doubts.setdefault(doubt, [])
            if len(noted) < _DOUBTS_OF_A_KIND:
                noted.append((name, self._describe(f"there is no file {name!r}, {doubt}")))
        return name, label

    def refuse(self, problem: str) -> NoReturn:
        raise ValueError(self._describe(problem))

    def _describe(self, problem: str) -> str:
        shown = self._line if len(self._line) <= 200 else self._line[:200] + "..."
        return f"file_list {self._list_path!r}, line {self._line_number} ({shown!r}): {problem}"

    def _split(self, line: str) -> list[str]:
        """A name and its numbers, or nothing. A delimiter counts before blanks do, and more numbers before fewer."""
        most = 4 if self.with_bounds else 2
        splits = [self._cells(line, delimiter) for delimiter in _delimiters_in(line)]
        splits += [line.rsplit(None, numbers) for numbers in range(most - 1, 0, -1)]
        for fields in splits:
            if 2 <= len(fields) <= most:
                name, label, *bounds = fields = list(map(unquoted, fields))
                if name and whole_number(label) is not None and all(map(_BOUND.fullmatch, bounds)):
                    return fields
        return []

    def _cells(self, line: str, delimiter: str) -> list[str]:
        cells = split_cells(line, delimiter)
        given = [place for place, cell in enumerate(cells) if cell]
        # An empty start must not give its place to the end.
        return cells[given[0] : given[-1] + 1] if self.with_bounds and given else [cells[place] for place in given]

    def _refuse_unsplit(self, line: str) -> NoReturn:
        cells = self._cells(line, marks[0]) if (marks := _delimiters_in(line)) else line.rsplit(None, 1)
        if len(cells) == 2 and _NUMBER.fullmatch(cells[0].partition(" ")[0]):
            self.refuse(
                "the number comes first. Put the file's name first and its label next, or begin the list with a header "
                "that names its columns, such as 'label,path'."
            )
        if re.search(r"\.[A-Za-z]\w*+\W?$", line):
            self.refuse(f"the label is missing. Add one, as in {self.example}.")
        if len(cells) == 2 and "." in cells[0] and not self.with_bounds:
            self.entry(*cells)
        expected = "two to four columns, with a point for decimals" if self.with_bounds else "two columns"
        self.refuse(
            f"expected {expected}: a file's name and a whole number, as in {self.example}. Other columns need a "
            "header that names them, such as 'path,label,split'. If the line is a title or a note, remove it or "
            "begin it with '# '."
        )


def holds_nothing(line: str) -> bool:
    """Whether a stripped line is blank, empty cells or a comment."""
    return not line.strip(INVISIBLE + DELIMITERS + '"') or (line[0] == "#" and line[1:2] in " \t#")


def split_cells(line: str, delimiter: str) -> list[str]:
    has_quotes = '"' in line and len(line) < csv.field_size_limit()
    cells = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if has_quotes else line.split(delimiter)
    )
    return [cell.strip(INVISIBLE) for cell in cells]


def packed(entries: list[tuple[str, int]]) -> tuple[bytes, np.ndarray]:
    names = as_bytes("".join([f"{name}\0" for name, _ in entries]))
    return names, np.array([label for _, label in entries], np.int32)


def _delimiters_in(line: str) -> list[str]:
    return [mark for mark in DELIMITERS if mark in line and not (mark == "," and _COMMA_IN_NUMBER.search(line))]


def _doubt_about(name: str, most_columns: str) -> str:
    if not name.isascii():
        if NOT_UTF8.search(name):
            return "and the name is not UTF-8, so its letters are not known. Save the list as UTF-8."
        if not unicodedata.is_normalized("NFC", name):
            return "and its accents are separate characters, as macOS writes them. Convert the list to Unicode NFC."
    if name[0] == "#":
        return "so this may be a comment. Begin a comment with '# '."
    if _SUMMARY.fullmatch(name):
        return "and this looks like a spreadsheet's summary row. Remove it."
    if _SUFFIX_THEN_CELL.search(name):
        return "so what follows the name is not a plain whole number. Number the classes 0, 1, 2 and so on."
    if "\t" in name or _SUFFIX_THEN_NUMBERS.search(name):
        return (
            f"so the line seems to have more than {most_columns} columns. Write numbers without commas, or begin the "
            "list with a header that names its columns, such as 'path,label,width'."
        )
    return ""


def whole_number(text: str) -> int | None:
    number = float(text) if _NUMBER.fullmatch(text) else None
    return int(number) if number is not None and number.is_integer() else None


def unquoted(field: str) -> str:
    return field[1:-1] if len(field) > 1 and field[0] + field[-1] in _QUOTES else field

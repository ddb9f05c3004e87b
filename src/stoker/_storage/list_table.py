"""A file list that is a table: its header says which column holds the paths, and which the labels."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stoker._storage.list_lines import (
    DELIMITERS,
    INVISIBLE,
    LineParser,
    holds_nothing,
    packed,
    split_cells,
    unquoted,
    whole_number,
)

# Titles in lower case and without separators. Of each role's patterns, the first that a column matches decides.
_MEDIA = "(?:image|img|photo|picture|audio|sound|wav|video|clip|sample)"
_CLASS = "(?:label|class|target|category)"
_UNIT = "(?:time|frame|s|secs?|seconds)?"
_TITLES = {
    "path": (
        "(?:file)?paths?",
        f"(?:{_MEDIA}|rel|relative|full|abs|absolute)(?:file)?paths?",
        f"{_MEDIA}?(?:files?|filenames?|fname)",
        f"{_MEDIA}(?:s|names?)?",
        "names?|ur[il]",
        f"(?:{_MEDIA}|file)?ids?",
    ),
    "label": ("labels?", f"{_CLASS}(?:e?s|id|idx|index|num|number|label)?", "cls"),
    "start": (f"{_UNIT}(?:start|begin|from|onset){_UNIT}|t0",),
    "end": (f"{_UNIT}(?:end|stop|to){_UNIT}|t1",),
}
_LINE = re.compile(r".*\n")
_CLASS_NAME = re.compile(r"(?!(?:nan|n/?a|null|none)$)[^\W\d]", re.IGNORECASE)


class Header(NamedTuple):
    line: str
    line_number: int
    end: int  # where the rows begin in the text
    delimiter: str  # a space stands for any blanks
    titles: list[str]


def find_header(text: str, parser: LineParser) -> Header | None:
    """None if there is none, or if it only says what a list without one has: a name, and then a label."""
    lines = (
        (number, match)
        for number, match in enumerate(_LINE.finditer(text), 1)
        if not holds_nothing(line := match[0][:-1].strip(INVISIBLE)) and not re.match("sep=|#[^,;]", line)
    )
    if (first := next(lines, None)) is None:
        return None
    number, line = first[0], first[1][0][:-1]
    for delimiter in [*(mark for mark in DELIMITERS if mark in line), " "]:
        cells = line.split() if delimiter == " " else split_cells(line, delimiter)
        titles = list(map(_as_title, cells))
        known = sum(bool(_columns(titles, role)) for role in ("path", "label"))
        has_number = any(whole_number(unquoted(cell)) is not None for cell in cells)
        if len(cells) < 2 or not known or (has_number and (known < 2 or delimiter == " ")):
            continue
        if delimiter == " " and line.startswith(" ") and (row := next(lines, None)) and row[1][0].startswith("0 "):
            titles.insert(0, "")  # pandas' index
        has_index = len(titles) > 2 and titles[0] in ("", "id")
        is_usual = parser.usual_header.fullmatch(line.strip(INVISIBLE))
        if is_usual and not has_index and (delimiter == " " or sum(map(bool, titles)) == 2):
            return None
        return Header(line, number, first[1].end(), delimiter, titles)
    return None


def parse_table(text: str, header: Header, parser: LineParser) -> tuple[bytes, np.ndarray]:
    """The NUL-ended names and the labels."""
    entries, places, width = [], None, len(header.titles)
    for cells in _rows(text, header, parser):
        if any(cell.strip(INVISIBLE) for cell in cells[width:]):
            parser.refuse(f"the header has {width} columns, and this line has more. Put names in double quotes.")
        cells += [""] * (width - len(cells))
        places = places or _choose_columns(header, cells, parser)
        name, label, *bounds = ["" if place is None else unquoted(cells[place].strip(INVISIBLE)) for place in places]
        if not label.isdigit() and list(map(_as_title, cells)) == header.titles:
            continue  # lists were joined, each with its header
        if not name:
            parser.refuse("the file's name is missing. Add it, or remove the line.")
        entries.append(parser.entry(name, label, *bounds))
    return packed(entries)


def _as_title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


def _columns(titles: list[str], role: str, among: list[int] | None = None) -> list[int]:
    places = range(len(titles)) if among is None else among
    matches = ([place for place in places if re.fullmatch(pattern, titles[place])] for pattern in _TITLES[role])
    return next(filter(None, matches), [])


def _choose_columns(header: Header, first_row: list[str], parser: LineParser) -> list[int | None]:
    """The places of the path and the label and, for videos, of the start and the end."""
    titles = header.titles
    # A table may have both the classes' names and their numbers.
    unnamed = [place for place in range(len(titles)) if not _CLASS_NAME.match(first_row[place].strip(INVISIBLE))]
    found = {role: _columns(titles, role) for role in list(_TITLES)[: 4 if parser.with_bounds else 2]}
    found["label"] = _columns(titles, "label", unnamed) or found["label"]
    if not found["path"] and len(others := [place for place, title in enumerate(titles) if title]) == 2:
        found["path"] = [place for place in others if place not in found["label"]]
    for role, places in found.items():
        if len(places) > 1 or (not places and role in ("path", "label")):
            parser.go_to(header.line_number, header.line)
            problem = f"{len(places)} columns may hold the {role}s" if places else f"no column is known as the {role}s"
            parser.refuse(f"{problem}. Give the right one the title {role!r} or, if this line is a note, remove it.")
    if found.get("start") and not found["end"] and any(title.startswith(("dur", "len")) for title in titles):
        parser.go_to(header.line_number, header.line)
        parser.refuse("a clip's duration is not read. Give a column with the title 'end' in its place.")
    return [places[0] if places else None for places in found.values()]


def _rows(text: str, header: Header, parser: LineParser) -> Iterator[list[str]]:
    """The cells of each row that holds any. The parser is told of its line."""
    lines = text[header.end :].split("\n")
    if header.delimiter == " ":
        path_place = [*_columns(header.titles, "path"), 0][0]
        for number, line in enumerate(lines, header.line_number + 1):
            if not holds_nothing(line := line.strip(INVISIBLE)):
                parser.go_to(number, line)
                # The name takes what the other columns leave, since it may hold spaces.
                *before, rest = line.split(None, path_place)
                yield before + rest.rsplit(None, len(header.titles) - path_place - 1)
        return
    start = 0  # the line on which the next row begins. A quoted cell may run over several
    trimmed = (
        "\n" if place == start and line.startswith("# ") else line.rstrip(INVISIBLE) + "\n"
        for place, line in enumerate(lines)
    )
    # A strict reader refuses a quote that is never closed, which would swallow the later rows.
    reader = csv.reader(trimmed, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if not holds_nothing(lines[start].strip(INVISIBLE)):
                parser.go_to(header.line_number + 1 + start, lines[start])
                yield cells
            start = reader.line_num
    except csv.Error as error:
        parser.go_to(header.line_number + 1 + start, lines[start])
        parser.refuse(f"its quotes do not pair up ({error}). Put a cell in double quotes, and double any within it.")

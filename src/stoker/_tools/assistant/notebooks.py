"""A Jupyter notebook as one Python module, and back.

Each code cell follows a line `__stoker_cell_N__`. What is not Python (a magic, a shell command, `name?`, a `%%bash`
cell) is replaced by `__stoker_magic_N__`. Edits must keep both kinds of placeholder.
"""

import ast
import bisect
import json
import re
import textwrap
import warnings
from typing import Any

_CELL = re.compile(r"^__stoker_cell_(\d+)__\n", re.MULTILINE)
_MAGIC = re.compile(r"__stoker_magic_(\d+)__")
_FILLER = "# __stoker_magic_goes_on__"  # keeps the line numbers after a magic of several lines
_PYTHON_CELL_MAGIC = re.compile(r"%%(time|timeit|capture|prun|debug)\b")
_ESCAPED_LINE = re.compile(r"(\s*(?:[\w.,()\[\] *]+=\s*(?=[%!]))?)([%!?].*|[\w.*\[\]]+\?\??\s*)")
_BARE_MAGIC = re.compile(r"(\s*)((?:pip|conda|ls|cd|cat|mkdir|rm|cp|mv|env|run|matplotlib|load_ext) +[^=(\s].*)")


def is_placeholder(name: str) -> bool:
    return name.startswith(("__stoker_cell_", "__stoker_magic_"))


class Notebook:
    def __init__(self, text: str) -> None:
        """Raises ValueError with the reason."""
        self._text = text
        self.hidden: list[str] = []
        """What each magic placeholder stands for."""
        self._cells = {
            number: self._hide_magics(_joined(cell))
            for number, cell in enumerate(_cells_of(text), 1)
            if cell.get("cell_type") == "code"
        }
        self.code = "".join(f"__stoker_cell_{number}__\n{code}\n" for number, code in self._cells.items())
        self._starts = [1]
        for code in self._cells.values():
            self._starts.append(self._starts[-1] + code.count("\n") + 2)

    def locate(self, line: int) -> tuple[int | None, int]:
        """The cell, counting those of every kind, and the line in it."""
        if not self._cells:
            return None, line
        at = min(bisect.bisect_right(self._starts, line), len(self._cells)) - 1
        return list(self._cells)[at], max(line - self._starts[at], 1)

    def with_code(self, code: str) -> str:
        """The notebook's JSON, with only the sources of the edited cells written anew."""
        before, *parts = _CELL.split(code)
        if list(map(int, parts[::2])) != list(self._cells) or _MAGIC.findall(code) != _MAGIC.findall(self.code):
            raise ValueError("the edit would lose or move a cell or a magic command.")
        edited = dict(zip(self._cells, parts[1::2], strict=True))
        first = next(iter(edited), None)
        expected, text, position = _cells_of(self._text), self._text, 0
        for number, cell in enumerate(expected, 1):
            start, position = _find_source(text, position, cell.get("source"))
            new = (before * (number == first) + edited.get(number, "")).removesuffix("\n")
            if number in edited and new != self._cells[number]:
                new = _MAGIC.sub(lambda match: self.hidden[int(match[1])], new.replace(f"\n{_FILLER}", ""))
                new = new.replace("\n", "\r\n") if "\r\n" in "".join(cell["source"]) else new
                cell["source"] = new if isinstance(cell["source"], str) else re.findall(r"[^\n]*\n|[^\n]+", new)
                written = _dump_like(text[start:position], cell["source"], self._text.isascii())
                text, position = text[:start] + written + text[position:], start + len(written)
        if json.dumps(_cells_of(text)) != json.dumps(expected):
            raise ValueError("its JSON is laid out in a way that cannot be edited safely.")
        return text

    def _hide_magics(self, code: str) -> str:
        first = code.lstrip()
        if first.startswith("%%") and not _PYTHON_CELL_MAGIC.match(first):
            return self._hide(code)
        if code != textwrap.dedent(code) and _syntax_error_line(code) and not _syntax_error_line(textwrap.dedent(code)):
            return self._hide(code)  # IPython runs a cell that is indented as a whole
        # Only the parser can tell a magic from a line of a string, or from `% b` inside brackets.
        lines = code.split("\n")
        while (number := _syntax_error_line("\n".join(lines))) and number <= len(lines):
            match = _ESCAPED_LINE.fullmatch(lines[number - 1]) or _BARE_MAGIC.fullmatch(lines[number - 1])
            if not match:
                break
            stop = number
            while lines[stop - 1].endswith("\\") and stop < len(lines):
                stop += 1
            placeholder = self._hide("\n".join([match[2], *lines[number:stop]]))
            lines[number - 1 : stop] = [match[1] + placeholder, *[_FILLER] * (stop - number)]
        return "\n".join(lines)

    def _hide(self, text: str) -> str:
        self.hidden.append(text)
        return f"__stoker_magic_{len(self.hidden) - 1}__"


def _cells_of(text: str) -> list[dict[str, Any]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not a notebook, as its JSON is damaged: {error}.") from None
    cells = document.get("cells") if isinstance(document, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise ValueError("it is not a notebook of format 4, as it has no list of cells. Save it again with Jupyter.")
    language = document
    for key in ("metadata", "kernelspec", "language"):
        language = language.get(key) if isinstance(language, dict) else None
    return [] if isinstance(language, str) and "python" not in language.lower() else cells


def _joined(cell: dict[str, Any]) -> str:
    source = cell.get("source", "")
    if not isinstance(source, str | list) or not all(isinstance(line, str) for line in source):
        raise ValueError("it is not a notebook, as the source of a cell is not text.")
    return "".join(source).replace("\r\n", "\n").replace("\r", "\n")


def _syntax_error_line(code: str) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        return error.lineno
    except (ValueError, RecursionError, MemoryError):
        pass  # reported when the whole module is parsed
    return None


def _find_source(text: str, position: int, source: object) -> tuple[int, int]:
    for key in re.compile(r'"source"\s*:\s*').finditer(text, position):
        value, stop = json.JSONDecoder().raw_decode(text, key.end())
        if value == source:
            return key.end(), stop
    return position, position


def _dump_like(old: str, source: str | list[str], only_ascii: bool) -> str:
    spaces = re.fullmatch(r"\[(\s+)\S.*?(\s*)\]", old, re.DOTALL)
    if not spaces or not source:
        return json.dumps(source, ensure_ascii=only_ascii)
    lines = f",{spaces[1]}".join(json.dumps(line, ensure_ascii=only_ascii) for line in source)
    return f"[{spaces[1]}{lines}{spaces[2]}]"

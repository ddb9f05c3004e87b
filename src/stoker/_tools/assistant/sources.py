"""Reading a user's Python file or notebook, and writing it back with nothing changed but the edits.

Tools see `Source.code` and `Source.module`: plain Python with "\\n" line ends, whatever the file is like.
"""

from __future__ import annotations

import ast
import codecs
import difflib
import io
import os
import stat
import tokenize
import warnings
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from stoker._engine.checkpoint import write_atomically
from stoker._text import printable
from stoker._tools.assistant.notebooks import Notebook

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class Place(NamedTuple):
    """Where something is, as an editor shows it. All count from 1, and a notebook's lines start anew in each cell."""

    line: int
    column: int = 1
    cell: int | None = None

    def __str__(self) -> str:
        return f"{f'cell {self.cell}:' if self.cell else ''}{self.line}:{self.column}"


class SourceError(ValueError):
    def __init__(self, path: Path, reason: str, place: Place | None = None) -> None:
        super().__init__(f"{printable(str(path))}{f':{place}' if place else ''}: {reason}")
        self.path, self.reason, self.place = path, reason, place


def read_source(path: str | os.PathLike[str]) -> Source:
    """Raises SourceError if the file cannot be read, decoded or parsed."""
    path = Path(path)
    try:
        if path.is_dir():
            raise SourceError(path, "it is a folder, not a file.")
        return Source(path, path.read_bytes())
    except OSError as error:
        raise SourceError(path, f"cannot read it: {error.strerror}.") from None


class Source:
    """A notebook's code cells make one module: see notebooks.py for the placeholders that edits must leave in."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        if data.startswith(_WIDE_MARKS) or b"\0" in data:
            raise SourceError(path, "it is UTF-16, UTF-32 or binary, which Python cannot run. Save it as UTF-8.")
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._raw_lines = data.removeprefix(self._bom).splitlines(keepends=True)
        self.encoding = "utf-8" if path.suffix.lower() == ".ipynb" else self._declared_encoding()
        text = self._decode()
        try:
            self.notebook = Notebook(text) if path.suffix.lower() == ".ipynb" else None
        except ValueError as error:
            raise SourceError(path, str(error)) from None
        self.text = self.notebook.code if self.notebook else text.replace("\r\n", "\n").replace("\r", "\n")
        """Almost always equal to `code`, and had without the cost of libcst."""
        self._check_syntax(self.text)

    @cached_property
    def module(self) -> cst.Module:
        try:
            return cst.parse_module(self.text)
        except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
            place = self.place(getattr(error, "raw_line", 1))
            raise SourceError(self.path, "libcst cannot parse this syntax. Try a newer libcst.", place) from None

    @cached_property
    def code(self) -> str:
        """What libcst's positions refer to. It drops a few odd spaces, which `encode` puts back."""
        return self.module.code

    def place(self, line: int, column: int = 0) -> Place:
        """Takes a position in `code`, as libcst gives it."""
        if self.notebook:
            cell, line = self.notebook.locate(line)
            return Place(line, column + 1, cell)
        return Place(line, column + 1)

    def encode(self, code: str) -> bytes:
        """The file's bytes once `code` replaces its own. Lines that did not change keep their bytes."""
        if code == self.code:
            return self.data
        try:
            self._check_syntax(code)
        except SourceError as error:
            raise SourceError(self.path, f"left unchanged, as the new code has a {error.reason}") from None
        try:
            if self.notebook:
                return self._bom + self.notebook.with_code(code).encode()
            return self._bom + b"".join(self._merge_lines(code))
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise SourceError(self.path, f"left unchanged, as {self.encoding} cannot hold {letters!r}.") from None
        except ValueError as error:
            raise SourceError(self.path, f"left unchanged, as {error}") from None

    def write(self, code: str, path: str | os.PathLike[str] | None = None) -> None:
        """Saves `code` in this file's format, over the file itself unless `path` is given."""
        data = self.encode(code)
        if path is None and not self._is_as_read():
            raise SourceError(self.path, "left unchanged, as something else has changed it meanwhile. Try again.")
        write_bytes(Path(path or self.path), data, like=self.path)

    def _is_as_read(self) -> bool:
        try:
            return self.path.is_file() and self.path.read_bytes() == self.data
        except OSError:
            return False

    def _declared_encoding(self) -> str:
        head = [line.rstrip(b"\r\n").decode("ascii", "ignore").encode() + b"\n" for line in self._raw_lines[:2]]
        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(self._bom + b"".join(head)).readline)
        except SyntaxError as error:
            reason = "it has a UTF-8 byte order mark but declares another encoding" if self._bom else error.msg
            raise SourceError(self.path, f"{reason}. Correct its '# coding:' line.") from None
        except (LookupError, UnicodeError):  # newer Pythons try the encoding here
            raise SourceError(self.path, "what it declares is not a text encoding. Correct its first lines.") from None
        return encoding.removesuffix("-sig")

    def _decode(self) -> str:
        data = b"".join(self._raw_lines)
        try:
            return data.decode(self.encoding)
        except UnicodeDecodeError as error:
            place = Place(len(data[: error.start + 1].splitlines()))
            remedy = "Save it as UTF-8, or declare its encoding in a first line such as '# coding: latin-1'."
            raise SourceError(self.path, f"it is not valid {self.encoding}. {remedy}", place) from None
        except (LookupError, UnicodeError):
            raise SourceError(self.path, f"{self.encoding} is not a text encoding. Correct its first lines.") from None

    def _check_syntax(self, code: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(code)
        except (RecursionError, MemoryError):
            raise SourceError(self.path, "its expressions are nested too deeply to read.") from None
        except (SyntaxError, UnicodeError) as error:
            message = getattr(error, "msg", str(error))
            if "too many" in message or not _is_newer_syntax(code):
                place = self.place(getattr(error, "lineno", 1) or 1, max((getattr(error, "offset", 1) or 1) - 1, 0))
                raise SourceError(self.path, f"syntax error: {message}.", place) from None

    def _merge_lines(self, code: str) -> list[bytes]:
        old, new = (io.StringIO(text, newline="\n").readlines() for text in (self.code, code))
        if len(old) != len(self._raw_lines):
            raise ValueError("libcst does not keep all of its lines.")
        ends = Counter(line[len(line.rstrip(b"\r\n")) :] for line in self._raw_lines)
        del ends[b""]
        usual = ends.most_common(1)[0][0] if ends else b"\n"
        lines = [line.encode(self.encoding).replace(b"\n", usual) for line in new]
        for kind, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if stop - start == new_stop - new_start:
                for at, raw in enumerate(self._raw_lines[start:stop], new_start):
                    own_end = raw[len(raw.rstrip(b"\r\n")) :] or usual
                    lines[at] = raw if kind == "equal" else new[at].encode(self.encoding).replace(b"\n", own_end)
        return lines


def _is_newer_syntax(code: str) -> bool:
    """libcst knows later versions of Python than the one that is running."""
    try:
        cst.parse_module(code)
    except (cst.ParserSyntaxError, cst.CSTValidationError, UnicodeError, RecursionError):
        return False
    return True


def write_bytes(path: Path, data: bytes, like: Path) -> None:
    """Writes all or nothing, through links. A file keeps its permissions, and a new one gets those of `like`."""
    target = Path(os.path.realpath(path))
    try:
        status = (target if target.exists() else like).stat()
        if target.exists() and not stat.S_ISREG(status.st_mode):
            raise SourceError(path, "cannot write it: it is not an ordinary file.")
        if target.exists() and not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise SourceError(path, "cannot write it: it is read-only.")
        write_atomically(target, data)
        with suppress(OSError):
            target.chmod(stat.S_IMODE(status.st_mode))
            os.chown(target, status.st_uid, status.st_gid)
    except OSError as error:
        raise SourceError(path, f"cannot write it: {error.strerror}.") from None

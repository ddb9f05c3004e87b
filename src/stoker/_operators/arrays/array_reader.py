"""What the readers of one array file for each sample share."""

import re
from pathlib import Path
from typing import ClassVar

import numpy as np

from stoker import _storage
from stoker._data.batch import Sources
from stoker._graph.arguments import Arg
from stoker._graph.node import warn
from stoker._operators.readers.contents import Contents
from stoker._operators.readers.reader import Reader


class ArrayReader(Reader):
    devices = ("cpu", "gpu")

    file_root = Arg(Path, None, "The folder to list; or, with `file_list` or `files`, where their paths start.")
    file_list = Arg(Path, None, "A text file with a path on each line. They start at its folder, or at `file_root`.")
    files = Arg(Path, None, "The paths to read.", many=True)
    file_filter: Arg
    suffixes: ClassVar[bytes]  # a pattern for those that are listed when no 'file_filter' is given
    _lists_more = False  # than the default 'file_filter' would, if it were given

    def check(self) -> None:
        super().check()
        self.exclusive("files", "file_list")
        if not (self.file_root or self.file_list or self.files is not None):
            raise ValueError("say where the files are, with 'file_root', 'file_list' or 'files'.")
        if self.file_filter != self.arguments["file_filter"].default and (self.file_list or self.files):
            warn(
                self.operator_name, "'file_filter' has no effect with 'file_list' or 'files': every path given is read."
            )

    def open(self) -> int:
        if self.files is not None:
            self.paths = _storage.from_paths(self.files, self.file_root)
        elif self.file_list:
            self.paths = _storage.read_name_list(self.file_list, self.file_root)
        elif "file_filter" in self.given:
            self.paths = _storage.find_files(self.file_root, self.file_filter)
        else:
            self.paths = self._find_by_suffix()
        self.contents = Contents(self.paths, bypass_cache=getattr(self, "use_o_direct", False))
        return len(self.paths)

    def _find_by_suffix(self) -> _storage.PathTable:
        found = _storage.find_files(self.file_root, "*")
        names = list(filter(re.compile(self.suffixes, re.IGNORECASE).search, found.blob.tobytes().split(b"\0")))
        known = set(names)  # a.fits.gz beside a.fits is a copy of it
        names = [name for name in names if name.lower()[-3:] not in (b".gz", b".fz") or name[:-3] not in known]
        if not names:
            return _storage.find_files(self.file_root, self.file_filter)  # raises, and explains
        usual = self.file_filter.removeprefix("*").encode()
        self._lists_more = not all(name.endswith(usual) for name in names)
        return _storage.PathTable(b"\0".join([*names, b""]), found.root)

    def listing_remedy(self) -> str:
        if not self._lists_more:
            return ""
        return f"Other forms of the suffix are listed too. To leave them out, pass file_filter={self.file_filter!r}."

    def sources(self, indices: np.ndarray) -> Sources:
        return self.paths.names_of(indices)

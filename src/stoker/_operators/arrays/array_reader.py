"""What the readers of one array file for each sample share."""

from pathlib import Path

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
        else:
            self.paths = _storage.find_files(self.file_root, self.file_filter)
        self.contents = Contents(self.paths, bypass_cache=getattr(self, "use_o_direct", False))
        return len(self.paths)

    def sources(self, indices: np.ndarray) -> Sources:
        return self.paths.names_of(indices)

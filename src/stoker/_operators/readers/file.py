"""fn.readers.file and fn.io.file.read."""

from pathlib import Path

import numpy as np

from stoker import _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.node import warn
from stoker._graph.operator import Input, Operator
from stoker._operators.readers import labels, relisting
from stoker._operators.readers.contents import BufferHints, Contents
from stoker._operators.readers.reader import Reader
from stoker._storage.suffixes import DECODED_SUFFIXES, FIRST_SUFFIXES


class File(Reader, name="readers.file"):
    """Gives the bytes of each file, and its label, which for a class number is one int32.

    The files come from one of three places. With `file_root` alone, each folder in it is a class, numbered in sorted
    order, and holds every matching file beneath it; a flat folder's files have label 0. Hidden names and __MACOSX are
    passed over. `file_list` names a text file with a path and a label on each line, or a table whose header names
    those columns. `files` gives the paths themselves.
    """

    file_root = Arg(Path, None, "The folder to list; or, with `file_list` or `files`, where their paths start.")
    file_list = Arg(
        Path, None, "A text file of paths and labels. Paths start at its folder unless `file_root` is given."
    )
    files = Arg(Path, None, "The paths to read.", many=True)
    labels = Arg(
        object, None, "For each of `files`, a number or an array of any shape and type. By default, its place."
    )
    file_filters = Arg(
        str, None, "Glob patterns for the names to list. By default, those of the main kind of media.", many=True
    )
    dir_filters = Arg(str, None, "Glob patterns for the class folders to list.", many=True)
    case_sensitive_filter = Arg(bool, False, "Whether those patterns tell upper case from lower.")

    @property
    def output_count(self) -> int:
        return 2

    def check(self) -> None:
        super().check()
        self.exclusive("files", "file_list")
        if not (self.file_root or self.file_list or self.files is not None):
            raise ValueError("say where the files are, with 'file_root', 'file_list' or 'files'.")
        if self.files is not None and not self.files:
            raise ValueError("'files' is empty. Give at least one path.")
        if self.labels is not None:
            if self.files is None:
                raise ValueError("'labels' goes with 'files'. Folders and file lists have labels of their own.")
            self.labels = self.constants["labels"] = labels.as_table(self.labels)
            if (count := len(self.labels)) != len(self.files):
                raise ValueError(f"there are {count} 'labels' for {len(self.files)} 'files'. Give one for each.")
        filters = [name for name in ("file_filters", "dir_filters", "case_sensitive_filter") if getattr(self, name)]
        if filters and (self.file_list or self.files):
            message = f"'{filters[0]}' has no effect with 'file_list' or 'files': every path given is read."
            warn("fn.readers.file", message)

    def open(self) -> int:
        if self.files is not None:
            self.paths = _storage.from_paths(self.files, self.file_root or None)
            self._labels = np.arange(len(self.files), dtype=np.int32) if self.labels is None else self.labels
        elif self.file_list:
            self.paths, self._labels = _storage.read_file_list(self.file_list, self.file_root or None)
        else:
            self.paths, self._labels = _storage.list_directory(
                self.file_root,
                file_filters=self.file_filters,
                dir_filters=self.dir_filters,
                case_sensitive=self.case_sensitive_filter,
                videos_as_sounds=True,
            )
        self._contents = Contents(self.paths)
        return len(self.paths)

    def listing_remedy(self) -> str:
        if self.files is not None or self.file_list:
            return ""
        left_out = [] if self.file_filters else relisting.left_out(self.file_root, self.paths, FIRST_SUFFIXES)
        return relisting.remedy(relisting.folder_changes(self, self.paths, DECODED_SUFFIXES - FIRST_SUFFIXES, left_out))

    def fingerprint(self) -> str:
        return f"{self.paths.fingerprint()}-{labels.digest(self._labels)}"

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        contents = self._contents.read(call, indices, self.paths.names_of(indices))
        found = labels.fetch(call, self._labels, indices)
        found.sources = contents.sources
        return [contents, found]


class Read(Operator, name="io.file.read"):
    """Gives the bytes of the file that each sample names."""

    reads_files = True
    inputs = (Input("filepaths", "Paths, each as a one-dimensional uint8 or int8 array of its encoded text."),)
    devices = ("cpu",)
    use_o_direct = Arg(bool, False, "Reads past the system's cache, on file systems that allow it.")
    dont_use_mmap = hint(bool, False, "files are never mapped")

    def prepare(self, key: int) -> None:
        self._hints = BufferHints()

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        paths = call.readable(inputs[0])
        if paths.dtype not in (DALIDataType.UINT8, DALIDataType.INT8) or paths.ndim != 1:
            raise TypeError(
                f"a path must be a one-dimensional uint8 or int8 array, not {paths.ndim}-dimensional {paths.dtype}. "
                "Make one with np.frombuffer(os.fsencode(path), np.uint8)."
            )
        # Paths that were padded to one length end in NULs.
        names = [paths.sample(i).tobytes().rstrip(b"\0") for i in range(len(paths))]
        require(np.array([b"\0" not in name for name in names]), "a path cannot contain a NUL", list(map(repr, names)))
        table = _storage.PathTable(b"\0".join([*names, b""]), "")
        contents = Contents(table, bypass_cache=self.use_o_direct, hints=self._hints)
        return contents.read(call, np.arange(len(names)), table.name)

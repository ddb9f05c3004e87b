"""The base class of readers whose files each hold many records."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from stoker import _storage
from stoker._data.batch import Sources
from stoker._device.early_upload import Head
from stoker._device.threads import PythonThreads
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._operators.readers.contents import BufferHints, Contents
from stoker._operators.readers.pieces import Records, new_pieces
from stoker._operators.readers.reader import Reader
from stoker._storage.cache_folder import Busy, without_waiting
from stoker._storage.formats.container import Container, Index, Warn, open_container

T = TypeVar("T")
ParseRecords = Callable[[np.ndarray, np.ndarray], Sequence[Any]]
"""Gives the native steps that fill a table of pieces from one of reads. They run in the same call as the reads."""

_REMOTE_FILES_AT_ONCE = 16
_MOST_WARNINGS = 8


class _RecordHints(BufferHints):
    def start_uploading(self, head: Head | None) -> None:
        super().start_uploading(None)  # a decoder's head start needs files, and these are still records


class ContainerReader(Reader):
    """A subclass's `open` calls `open_files`, finds an index for each, and gives them to `set_records`."""

    clash_with_shuffle_after_epoch = ("stick_to_shard",)
    leaves_gaps = True

    def check_paths(self, name: str, index_name: str | None = None) -> None:
        paths, index_paths = getattr(self, name), index_name and getattr(self, index_name)
        if not paths:
            raise ValueError(f"'{name}' is empty. Give at least one path; if they come from a glob, check its pattern.")
        if index_paths and len(index_paths) != len(paths):
            raise ValueError(
                f"'{index_name}' has {len(index_paths)} path(s) and '{name}' has {len(paths)}. "
                "Give an index for each file, or none."
            )

    def for_each_file(self, function: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
        """Calls `function` with an item of each column, and a function that warns."""
        notes: list[str] = []
        rows = list(zip(*columns, [notes.append] * len(columns[0]), strict=False))

        def unless_busy(row: tuple[Any, ...]) -> list[T]:
            """Ranks share the work: each passes over the files that another is busy with, and comes back to them."""
            with suppress(Busy), without_waiting():
                return [function(*row)]
            return []

        threads = PythonThreads("indexing", _REMOTE_FILES_AT_ONCE)
        try:
            found = threads.map(unless_busy, rows) if self._is_remote else list(map(unless_busy, rows))
        finally:
            threads.cancel()
        results = [result[0] if result else function(*row) for result, row in zip(found, rows, strict=True)]
        notes = list(dict.fromkeys(notes))
        if len(notes) > _MOST_WARNINGS:
            notes[_MOST_WARNINGS:] = [f"{len(notes) - _MOST_WARNINGS} more files have such problems."]
        for note in notes:
            self.warn(note)
        return results

    def open_files(self, names: Sequence[str], is_plain: Callable[[bytes], bool]) -> list[Container]:
        def open_one(name: str, warn: Warn) -> Container:
            return open_container(name, is_plain, warn)

        self._is_remote, self._warned = any(map(_storage.is_remote, names)), set[str]()
        containers = self.for_each_file(open_one, names)
        self.names = list(names)
        self._heads = hashlib.sha256(b"".join(container.head for container in containers)).digest()
        table = _storage.from_paths([container.path for container in containers], None)
        versions = [container.info.version for container in containers]
        self.contents = Contents(table, hints=_RecordHints(), versions=versions)
        self._leases = {container.lease for container in containers}
        return containers

    def set_records(self, indices: Sequence[Index]) -> int:
        """Numbers the rows of all the indices in one series, and gives their count."""
        self._ends = np.cumsum([len(index["offsets"]) for index in indices])
        self.offsets, self.sizes = (np.concatenate([index[name] for index in indices]) for name in ("offsets", "sizes"))
        if not len(self.offsets):
            others = f" or the {len(self.names) - 1} other file(s)" * (len(self.names) > 1)
            raise ValueError(f"there are no samples in {self.names[0]!r}{others}. Check the paths.")
        return len(self.offsets)

    def fingerprint(self) -> str:
        """From the files' first bytes and their records' places, so that files may be moved or renamed."""
        digest = hashlib.sha256(self._heads)
        for column in (self._ends, self.offsets, self.sizes):
            digest.update(column.astype("<i8", copy=False).data)
        return digest.hexdigest()[:16]

    def files_of(self, rows: Any) -> Any:
        return self._ends.searchsorted(rows, side="right")

    def describe_record(self, row: int) -> str:
        return f"{self.names[self.files_of(row)]} at index {self.offsets[row]}"

    def read_records(
        self, call: Call, rows: np.ndarray, payload: str, parse: ParseRecords | None = None, header: int = 0
    ) -> Records:
        """Each record is read with `header` bytes that come before it."""
        offsets, sizes, pieces = self.offsets[rows], self.sizes[rows], new_pieces(len(rows))
        files, sources = self.files_of(rows), self.sources_of(rows)
        raw = self.contents.read(
            call, files, sources, offsets - header, sizes + header, lambda reads: parse(reads, pieces) if parse else ()
        )
        if not parse:
            pieces["data"], pieces["size"] = raw.addresses, raw.shapes[:, 0]
        return Records(call, raw, pieces, offsets, payload)

    def sources_of(self, rows: np.ndarray) -> Sources:
        return lambda sample: self.describe_record(int(rows[sample]))

    def warn_once(self, call: Call, topic: str, message: str) -> None:
        """For what shows only when records are read. Lanes race on it, harmlessly."""
        if topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(call.node.locate(message), stacklevel=1)


class IndexedReader(ContainerReader):
    """For a format that may come with index files."""

    allow_partial_index = Arg(
        bool, False, "Takes an index that ends before its file does as a subset. Otherwise it counts as stale."
    )

    def load_indices(
        self, load: Callable[..., Index], containers: Sequence[Container], listed: Sequence[Any] | None
    ) -> list[Index]:
        """`load` is a format's, and `listed` has what that takes of each file's index."""
        load = partial(load, allow_partial=self.allow_partial_index)
        return self.for_each_file(load, containers, listed or [None] * len(containers))

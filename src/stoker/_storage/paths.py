"""A table of file paths that holds no Python object per path."""

import hashlib
import os
from collections.abc import Callable, Sequence

import numpy as np

from stoker._storage.urls import is_remote, join, split

_SCAN_BYTES = 1 << 22


class PathTable:
    """Paths in the form that native code opens them.

    `blob` holds the file-system encoded paths, each followed by a NUL, and `starts` where each begins.
    A path is relative to `root` unless it is absolute or in a bucket, or `root` is empty.
    """

    def __init__(self, names: bytes | bytearray, root: str) -> None:
        self.blob: np.ndarray = np.frombuffer(names, np.uint8)
        self.root = root
        self.has_remote = is_remote(root) or any(
            names.startswith(scheme) or b"\0" + scheme in names for scheme in (b"s3://", b"gs://")
        )
        # In pieces, because a mask over the whole blob would double its memory.
        after_nuls = [
            np.flatnonzero(self.blob[at : at + _SCAN_BYTES] == 0) + (at + 1) for at in range(0, len(names), _SCAN_BYTES)
        ]
        self._bounds = np.concatenate([np.zeros(1, np.int64), *after_nuls])
        self.starts: np.ndarray = self._bounds[:-1]

    def __len__(self) -> int:
        return len(self.starts)

    def name(self, i: int) -> str:
        """The path as it was listed."""
        i = range(len(self))[i]
        return os.fsdecode(self.blob[self._bounds[i] : self._bounds[i + 1] - 1].tobytes())

    def names_of(self, indices: np.ndarray) -> Callable[[int], str]:
        """Names the samples of a batch that was read from these paths."""
        return lambda sample: self.name(int(indices[sample]))

    def path(self, i: int) -> str:
        """The path joined with the root."""
        return join(self.root, self.name(i))

    def fingerprint(self) -> str:
        """A digest of the names and their order. It leaves out the folder they share, so a data set may move."""
        names = b"\0" + self.blob.tobytes()
        shared = names[: names.rfind(b"/", 0, self._bounds[1] if len(self) else 0) + 1]
        while shared and names.count(shared) < len(self):
            shared = shared[: shared.rfind(b"/", 0, -1) + 1]
        return hashlib.sha256(names.replace(shared or b"\0", b"\0")).hexdigest()[:16]


def checked_root(root: str | os.PathLike[str]) -> str:
    """`root` as a string, once it is known to be a folder. The empty string is the working directory."""
    root = os.fsdecode(root)
    if is_remote(root):
        split(root)  # a bucket has no folders to look for
        return root
    if not root or os.path.isdir(root):
        return root
    if os.path.exists(root):
        raise ValueError(
            f"file_root {root!r} is a file, not a folder. Pass the folder that holds the samples, "
            "or pass a list of names and labels as file_list."
        )
    raise FileNotFoundError(f"file_root {root!r} does not exist. {missing_path_remedy(root)}")


def missing_path_remedy(path: str) -> str:
    if path.startswith("~"):
        return "'~' is not expanded: use os.path.expanduser."
    if path.startswith(("s3:/", "gs:/")) and not is_remote(path):
        return f"For a bucket, write {path[:3]}// in a str: pathlib.Path drops the second slash."
    if os.path.isabs(path) or is_remote(path):
        return "Check the path."
    return f"Check the path; it is relative to the working directory, {os.getcwd()!r}."


def from_paths(paths: Sequence[str | os.PathLike], root: str | None) -> PathTable:
    """A table of the given paths, in their order. Whether they exist shows when they are read."""
    if isinstance(paths, str | bytes | os.PathLike):
        paths = [paths]
    if len(paths) == 0:
        raise ValueError("files is empty. Pass at least one path; if the list comes from a glob, check its pattern.")
    names = bytearray()
    for i, path in enumerate(paths):
        try:
            name = os.fsencode(path)
        except (TypeError, UnicodeEncodeError):
            name = b""
        if not name or 0 in name:
            raise ValueError(f"files[{i}] is {path!r}, which is not a path. Pass a file's name as a str or a Path.")
        names += name + b"\0"
    if root and not os.path.exists(root) and all(map(os.path.isabs, paths)):
        root = None  # no path starts there, so programs leave a placeholder
    return PathTable(names, checked_root(root or ""))

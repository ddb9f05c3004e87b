"""Lists a folder of samples and labels each by the class folder that it lies under."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from stoker._storage.globs import compile_globs
from stoker._storage.paths import PathTable, checked_root
from stoker._storage.remote.errands import Errands
from stoker._storage.remote.objects import list_under
from stoker._storage.urls import is_remote

_DALI_SUFFIXES = "jpg jpeg png bmp tif tiff pnm ppm pgm pbm jp2 webp flac ogg wav"
_MORE_SUFFIXES = "gif avif apng dib j2c j2k jfi jfif jif jpc jpe jpf jpx mpo pjpeg"
DEFAULT_FILE_FILTERS = tuple(f"*.{suffix}" for suffix in f"{_DALI_SUFFIXES} {_MORE_SUFFIXES}".split())
IMAGE_FILE_FILTERS = tuple(pattern for pattern in DEFAULT_FILE_FILTERS if pattern not in ("*.flac", "*.ogg", "*.wav"))

# Left by archivers, file servers and operating systems. Taken for a class, one would shift the labels.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


class NothingFound(FileNotFoundError):
    others = ""  # the files that were passed over, as in "2 .mp4, 1 .txt"


def list_directory(
    root: str, *, file_filters: Sequence[str] | None, dir_filters: Sequence[str] | None, case_sensitive: bool
) -> tuple[PathTable, np.ndarray]:
    """The samples under `root` and their int32 labels, both folders and files in the order of their bytes.

    Every top-level folder that passes `dir_filters` takes a label, even an empty one. If none holds a
    sample and `dir_filters` asks for none, the samples in `root` itself are read, with label 0.
    """
    root = checked_root(root)
    file_filters = DEFAULT_FILE_FILTERS if file_filters is None else _as_patterns(file_filters)
    class_filters = ["*"] if dir_filters is None else _as_patterns(dir_filters)
    walker = _walker(root, compile_globs("file_filters", file_filters, case_sensitive))
    is_class = compile_globs("dir_filters", class_filters, case_sensitive)

    loose, folders, dangling = walker.scan("")
    for link in filter(is_class, dangling if folders else ()):
        raise FileNotFoundError(
            f"{os.path.join(root, link)!r} is a broken link. If it is a class folder, reading without it would "
            "shift the labels. Repair it, remove it, or leave it out with dir_filters."
        )

    names, counts = bytearray(), []
    for blob in walker.blobs_under(sorted(filter(is_class, folders), key=os.fsencode)):
        names += blob
        counts.append(blob.count(0))

    if names and loose:
        warnings.warn(
            f"Skipping {len(loose)} file(s) that lie in {root!r} beside its class folders, such as {min(loose)!r}, "
            "since they have no label. To read them, move them into a class folder or name them in a file_list.",
            stacklevel=2,
        )
    elif loose and dir_filters is None:
        names, counts = bytearray(_sorted_blob(loose)), [len(loose)]
    if not names:
        error = NothingFound(_nothing_found(root, file_filters, dir_filters, len(counts), walker.passed_over))
        error.others = _commonest(walker.passed_over)
        raise error
    return PathTable(names, root), np.repeat(np.arange(len(counts), dtype=np.int32), counts)


def find_files(root: str, file_filter: str) -> PathTable:
    """The matching files in `root` itself, then those beneath each of its folders, all in the order of their bytes."""
    root = checked_root(root)
    walker = _walker(root, compile_globs("file_filter", [file_filter], case_sensitive=True))
    loose, folders, _ = walker.scan("")
    names = b"".join([_sorted_blob(loose), *walker.blobs_under(sorted(folders, key=os.fsencode))])
    if not names:
        raise FileNotFoundError(
            f"no files found in {root!r}: looked there and in its {len(folders)} folder(s) for {file_filter}, apart "
            "from hidden files. Check file_root and file_filter."
        )
    return PathTable(names, root)


def _walker(root: str, is_sample: Callable[[str], object]) -> "_Walker":
    return (_BucketWalker if is_remote(root) else _Walker)(root, is_sample)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


class _Walker:
    def __init__(self, root: str, is_sample: Callable[[str], object]) -> None:
        self._root = root or "."
        self._is_sample = is_sample
        self.passed_over: Counter[str] = Counter()  # by suffix

    def scan(self, folder: str) -> tuple[list[str], list[str], list[str]]:
        """One folder's samples, subfolders and other broken links, relative to the root."""
        samples, folders, dangling = [], [], []
        prefix = folder and folder + "/"
        try:
            entries = os.scandir(os.path.join(self._root, folder))
        except PermissionError as error:
            raise PermissionError(
                f"cannot list {error.filename!r}. Make it readable, or leave it out with dir_filters."
            ) from None
        with entries:
            for entry in entries:
                name = entry.name
                if _is_hidden(name):
                    continue
                broken = entry.is_symlink() and not os.path.exists(entry.path)
                if not broken and entry.is_dir():
                    folders.append(prefix + name)
                elif self._is_sample(name) and (broken or entry.is_file()):
                    samples.append(prefix + name)  # Reading a broken link reports it.
                elif broken:
                    dangling.append(prefix + name)
                else:
                    self.passed_over[os.path.splitext(name)[1]] += 1
        return samples, folders, dangling

    def blobs_under(self, folders: list[str]) -> Iterable[bytes]:
        """For each folder, the sorted, NUL-ended paths of the samples beneath it."""
        return (_sorted_blob(self._samples_under(folder)) for folder in folders)

    def _samples_under(self, class_folder: str) -> list[str]:
        found: list[str] = []
        pending = [(class_folder, [self._real_path(""), self._real_path(class_folder)])]
        while pending:
            folder, route = pending.pop()
            samples, subfolders, _ = self.scan(folder)
            found += samples
            for subfolder in subfolders:
                target = self._real_path(subfolder)
                leads_back = any(visited.startswith(target) for visited in route)
                if not leads_back:
                    pending.append((subfolder, [*route, target]))
        return found

    def _real_path(self, folder: str) -> str:
        """Ends in a slash, so that a prefix is an ancestor."""
        return os.path.join(os.path.realpath(os.path.join(self._root, folder)), "")


class _BucketWalker(_Walker):
    """Lists each class folder whole, and all of them at once."""

    def scan(self, folder: str) -> tuple[list[str], list[str], list[str]]:
        names, folders = list_under(os.path.join(self._root, folder), deep=False)
        if "" in folders:
            warnings.warn(
                f"Skipping the keys that start with {os.path.join(self._root, '') + '/'!r}, whose folder has no name. "
                "To read them, give that as file_root.",
                stacklevel=3,
            )
        return self._samples(names), [name for name in folders if name and not _is_hidden(name)], []

    def blobs_under(self, folders: list[str]) -> Iterable[bytes]:
        return Errands(lambda folder: _sorted_blob(self._samples_under(folder)), folders).wait()

    def _samples_under(self, class_folder: str) -> list[str]:
        paths, _ = list_under(os.path.join(self._root, class_folder), deep=True)
        return [f"{class_folder}/{path}" for path in self._samples(paths)]

    def _samples(self, paths: list[str]) -> list[str]:
        samples = []
        for path in paths:
            parts = path.split("/")
            if any(map(_is_hidden, parts)):
                continue
            if self._is_sample(parts[-1]):
                samples.append(path)
            else:
                self.passed_over[os.path.splitext(path)[1]] += 1
        return samples


def _as_patterns(filters: Sequence[str]) -> Sequence[str]:
    return [filters] if isinstance(filters, str) else filters


def _sorted_blob(names: list[str]) -> bytes:
    return b"\0".join([*sorted(map(os.fsencode, names)), b""])


def _nothing_found(
    root: str, file_filters: Sequence[str], dir_filters: Sequence[str] | None, classes: int, passed_over: Counter[str]
) -> str:
    if dir_filters is None:
        where = f"there and in its {classes} folder(s)"
    else:
        where = f"in the {classes} folder(s) that match dir_filters={dir_filters!r}"
    message = f"no files found in {root!r}: looked {where} for {', '.join(file_filters)}, apart from hidden files."
    if not passed_over:
        return f"{message} Check file_root and the filters."
    seen, suffix = _commonest(passed_over), passed_over.most_common(1)[0][0]
    return f"{message} It has other files ({seen}); to read those, pass for example file_filters={['*' + suffix]!r}."


def _commonest(suffixes: Counter[str]) -> str:
    return ", ".join(f"{count} {suffix or 'without a suffix'}" for suffix, count in suffixes.most_common(3))

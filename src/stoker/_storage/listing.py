"""Lists a folder of samples and labels each by the class folder that it lies under."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from stoker._storage.globs import compile_globs
from stoker._storage.media_kinds import other_kinds, with_suffixes
from stoker._storage.paths import PathTable, checked_root
from stoker._storage.remote.objects import list_under
from stoker._storage.remote.threads import NetworkCalls
from stoker._storage.suffixes import (
    DECODED_SUFFIXES,
    IMAGE_SUFFIXES,
    SOUND_SUFFIXES,
    VIDEO_WITH_SOUND_SUFFIXES,
    patterns_for,
)
from stoker._storage.urls import is_remote

IMAGE_FILE_FILTERS = patterns_for(IMAGE_SUFFIXES)
DEFAULT_FILE_FILTERS = IMAGE_FILE_FILTERS + patterns_for(SOUND_SUFFIXES)
_VIDEO_FILE_FILTERS = patterns_for(VIDEO_WITH_SOUND_SUFFIXES)

# Left by archivers, file servers and operating systems. Taken for a class, one would shift the labels.
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_MOST_PREVIEWS = 5


class NothingFound(FileNotFoundError):
    others = ""  # the files that were passed over, as in "2 .mp4, 1 .txt"


class _Found(NamedTuple):
    loose: bytes  # the NUL-ended names of the samples in the root itself
    in_folders: bytearray
    counts: dict[str, int]  # for each class folder, in order
    passed_over: Counter[str]


def list_directory(
    root: str,
    *,
    file_filters: Sequence[str] | None,
    dir_filters: Sequence[str] | None,
    case_sensitive: bool,
    videos_as_sounds: bool = False,
) -> tuple[PathTable, np.ndarray]:
    """The samples under `root` and their int32 labels, both folders and files in the order of their bytes.

    Every top-level folder that passes `dir_filters` takes a label, even an empty one. Without `dir_filters`, a root
    whose own files are the samples is one class, with label 0. The default filters take the main kind of media:
    images, sound or, with `videos_as_sounds`, video.
    """
    root = checked_root(root)
    patterns = DEFAULT_FILE_FILTERS if file_filters is None else _as_patterns(file_filters)
    if videos_as_sounds and file_filters is None:
        patterns = (*patterns, *_VIDEO_FILE_FILTERS)
    found = _find(root, patterns, dir_filters, case_sensitive)
    if file_filters is None:
        found = _of_main_kind(root, found, with_loose=dir_filters is None)
    names, counts = found.in_folders, list(found.counts.values())
    if found.loose and dir_filters is None and _is_flat(root, found):
        names = bytearray(found.loose) + names
        counts = [names.count(0)]
    if not names:
        error = NothingFound(_nothing_found(root, patterns, dir_filters, len(counts), found.passed_over))
        error.others = _commonest(found.passed_over)
        raise error
    return PathTable(names, root), np.repeat(np.arange(len(counts), dtype=np.int32), counts)


def _find(root: str, file_filters: Sequence[str], dir_filters: Sequence[str] | None, case_sensitive: bool) -> _Found:
    walker = _walker(root, compile_globs("file_filters", file_filters, case_sensitive))
    is_class = compile_globs("dir_filters", ["*"] if dir_filters is None else _as_patterns(dir_filters), case_sensitive)
    loose, folders, dangling = walker.scan("")
    for link in filter(is_class, dangling if folders else ()):
        raise FileNotFoundError(
            f"{os.path.join(root, link)!r} is a broken link. If it is a class folder, reading without it would "
            "shift the labels. Repair it, remove it, or leave it out with dir_filters."
        )
    if dir_filters is None:
        walker.check_nameless_folder()
    classes, names, counts = sorted(filter(is_class, folders), key=os.fsencode), bytearray(), {}
    for folder, blob in zip(classes, walker.blobs_under(classes), strict=True):
        names += blob
        counts[folder] = blob.count(0)
    return _Found(_sorted_blob(loose), names, counts, walker.passed_over)


def _of_main_kind(root: str, found: _Found, with_loose: bool) -> _Found:
    if not (others := other_kinds(found.loose * with_loose + found.in_folders)):
        return found
    warnings.warn(
        f"Skipping the files in {root!r} that are not of its main kind of media "
        f"({_commonest(Counter({f'.{suffix}': count for suffix, count in others.items()}))}). "
        "To choose the files yourself, pass file_filters.",
        stacklevel=3,
    )
    unwanted = with_suffixes(others)
    names = unwanted.sub(b"", found.in_folders)
    lost = Counter(os.fsdecode(path.partition(b"/")[0]) for path in unwanted.findall(bytes(found.in_folders)))
    counts = {folder: count - lost[folder] for folder, count in found.counts.items()}
    return _Found(unwanted.sub(b"", found.loose), bytearray(names), counts, found.passed_over)


def _is_flat(root: str, found: _Found) -> bool:
    """Whether the root's own files are the samples, and not previews of those in its class folders."""
    loose, labelled = found.loose.count(0), sum(found.counts.values())
    filled = [folder for folder, count in found.counts.items() if count]
    if len(filled) <= 1 and (2 * labelled <= loose or labelled == 1):
        return True
    example = os.fsdecode(found.loose[: found.loose.index(0)])
    half_a_class = labelled // (2 * len(filled))
    if loose > max(1, min(_MOST_PREVIEWS, half_a_class)) and _may_be_samples(found):
        raise ValueError(
            f"{root!r} has {loose} files of its own, such as {example!r}, beside {labelled} in {len(filled)} "
            f"folder(s), such as {filled[0]!r}. If the folders are classes, those files have no label. "
            "Move them into a class folder, or pass dir_filters='*' to read only the folders. To read only those "
            "files, move the folders away or name the files in a file_list."
        )
    warnings.warn(
        f"Skipping {loose} file(s) that lie in {root!r} beside its class folders, such as {example!r}, "
        "since they have no label. To read them, move them into a class folder or name them in a file_list.",
        stacklevel=3,
    )
    return False


def _may_be_samples(found: _Found) -> bool:
    """Wide filters also match the notes that lie beside class folders, which are like none of the samples."""
    suffixes = {os.path.splitext(name)[1] for name in found.loose.split(b"\0")[:-1]} - {b""}
    if any(os.fsdecode(suffix[1:]).lower() in DECODED_SUFFIXES for suffix in suffixes):
        return True
    return found.loose.count(0) > _MOST_PREVIEWS or any(suffix + b"\0" in found.in_folders for suffix in suffixes)


def find_files(root: str, file_filter: str) -> PathTable:
    """The matching files in `root` itself, then those beneath each of its folders, all in the order of their bytes."""
    root = checked_root(root)
    walker = _walker(root, compile_globs("file_filter", [file_filter], case_sensitive=True))
    loose, folders, _ = walker.scan("")
    walker.check_nameless_folder()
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

    def check_nameless_folder(self) -> None:
        """Call after scanning the root. Only a bucket can have such a folder."""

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
        self._has_nameless_folder = "" in folders
        return self._samples(names), [name for name in folders if name and not _is_hidden(name)], []

    def check_nameless_folder(self) -> None:
        prefix = os.path.join(self._root, "") + "/"
        samples = self._samples(list_under(prefix, deep=True)[0]) if self._has_nameless_folder else []
        if len(samples) > 1:
            raise ValueError(
                f"{len(samples)} files lie in a folder that has no name, such as {prefix + samples[0]!r}. Rename "
                f"them, read them alone with file_root={prefix!r}, or leave them out with dir_filters='*'."
            )
        if samples:  # like a lone file beside class folders
            warnings.warn(f"Skipping {prefix + samples[0]!r}, whose folder has no name.", stacklevel=4)

    def blobs_under(self, folders: list[str]) -> Iterable[bytes]:
        return NetworkCalls(lambda folder: _sorted_blob(self._samples_under(folder)), folders).wait()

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
    wanted = ", ".join(file_filters[:12]) + f" and {len(file_filters) - 12} more" * (len(file_filters) > 12)
    message = f"no files found in {root!r}: looked {where} for {wanted}, apart from hidden files."
    if not passed_over:
        return f"{message} Check file_root and the filters."
    seen, suffix = _commonest(passed_over), passed_over.most_common(1)[0][0]
    return f"{message} It has other files ({seen}); to read those, pass for example file_filters={['*' + suffix]!r}."


def _commonest(suffixes: Counter[str]) -> str:
    return ", ".join(f"{count} {suffix or 'without a suffix'}" for suffix, count in suffixes.most_common(3))

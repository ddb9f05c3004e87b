"""Words a reader's `listing_remedy`. A change maps the argument that undoes a default to what that default does."""

from collections.abc import Collection

from stoker._operators.readers.reader import Reader
from stoker._storage.paths import PathTable
from stoker._storage.suffixes import patterns_for


def folder_changes(reader: Reader, paths: PathTable, added_suffixes: Collection[str]) -> dict[str, str]:
    """How a listing of `file_root` takes in more than that of a stored state may have."""
    changes, names = {}, list(map(paths.name, range(len(paths))))
    suffixes = set(map(_suffix, names))
    if "file_filters" not in reader.given and (added := suffixes.intersection(added_suffixes)):
        if added == suffixes:  # it had no files, so it left no state
            return {}
        changes[f"file_filters={list(patterns_for(sorted(suffixes - added)))}"] = f".{min(added)} files are listed"
        names = [name for name in names if _suffix(name) not in added]
    if len({"/" in name for name in names}) > 1:
        changes["dir_filters='*'"] = "the files beside a sub-folder are read"
    return changes


def remedy(changes: dict[str, str]) -> str:
    if not changes:
        return ""
    return (
        f"By default, {' and '.join(changes.values())}. "
        f"If an earlier stoker saved it, pass {', '.join(changes)} to resume."
    )


def _suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()

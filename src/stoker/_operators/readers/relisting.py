"""Words a reader's `listing_remedy`. A change maps the argument that undoes a default to what that default does."""

from collections.abc import Collection, Sequence

from stoker._operators.readers.reader import Reader
from stoker._storage.listing import find_files
from stoker._storage.paths import PathTable
from stoker._storage.suffixes import patterns_for


def left_out(root: str, paths: PathTable, suffixes: Collection[str]) -> list[str]:
    """The files under `root` whose suffix is among these, and not in the listing."""
    missing = set(suffixes).difference(_suffix(paths.name(index)) for index in range(len(paths)))
    try:
        everything = find_files(root, "*")
    except (OSError, ValueError):  # in a folder that dir_filters leaves out
        return []
    return [name for name in map(everything.name, range(len(everything))) if _suffix(name) in missing]


def folder_changes(
    reader: Reader, paths: PathTable, added_suffixes: Collection[str], dropped: Sequence[str] = ()
) -> dict[str, str]:
    """How a listing of `file_root` may differ from that of a stored state."""
    changes, names = {}, [*map(paths.name, range(len(paths))), *dropped]
    suffixes = set(map(_suffix, names))
    added = suffixes.intersection(added_suffixes)
    if "file_filters" not in reader.given and (added or dropped):
        if added == suffixes:  # it had no files, so it left no state
            return {}
        change = f".{min(added)} files are listed" if added else f".{_suffix(dropped[0])} files are left out here"
        changes[f"file_filters={list(patterns_for(sorted(suffixes - added)))}"] = change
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

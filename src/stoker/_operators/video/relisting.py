"""Words a video reader's `listing_remedy`. A change maps an argument to the default behaviour that it undoes."""

from collections.abc import Collection

from stoker._operators.readers.reader import Reader
from stoker._storage.paths import PathTable
from stoker._storage.suffixes import patterns_for


def folder_changes(reader: Reader, paths: PathTable, added_suffixes: Collection[str]) -> dict[str, str]:
    """How a listing of `file_root` takes in more than that of a stored state may have."""
    changes, names = {}, list(map(paths.name, range(len(paths))))
    suffixes = {name.rpartition(".")[2].lower() for name in names}
    if "file_filters" not in reader.given and (added := suffixes.intersection(added_suffixes)):
        changes[f"file_filters={list(patterns_for(sorted(suffixes - added)))}"] = f".{min(added)} files are listed"
    if len({"/" in name for name in names}) > 1:
        changes['dir_filters="*"'] = "the files beside a sub-folder are read"
    return changes


def short_video_change(argument: str, example: str) -> dict[str, str]:
    return {argument: f"videos that are too short for a clip, such as {example!r}, are read"}


def remedy(changes: dict[str, str]) -> str:
    if not changes:
        return ""
    return (
        f"By default, {' and '.join(changes.values())}. "
        f"If an earlier stoker saved it, pass {', '.join(changes)} to resume."
    )

"""Notices that a whole data set has gone. A lost mount often looks like that: every file is merely missing."""

import os
from collections.abc import Sequence

import numpy as np

from stoker._failures import StorageFailure
from stoker._storage.files import is_readable
from stoker._storage.paths import PathTable
from stoker._storage.urls import join

_MOST_TRIED = 64
_TOO_MANY_FOR_CHANCE = 16


def spread_over(table: PathTable, root: str) -> list[str]:
    """Some paths from all over the table."""
    places = np.linspace(0, len(table) - 1, min(len(table), _MOST_TRIED)).astype(int)
    return [join(root, table.name(place)) for place in places.tolist()]


def raise_if_all_gone(paths: Sequence[str], were_there: bool) -> None:
    """Call it after a read has failed. `were_there` says that some of `paths` have been read before."""
    paths = list(dict.fromkeys(paths))
    if any(map(is_readable, paths)):
        return
    folder = os.path.dirname(os.path.commonprefix(paths))  # noqa: RUF071 - commonpath spoils a URL
    is_empty = len(paths) > 1 and not any(files for _, _, files in os.walk(folder))
    if were_there or is_empty or len(paths) >= _TOO_MANY_FOR_CHANCE:
        raise StorageFailure(
            f"cannot read {paths[0]!r}, or any other file that was tried in {folder!r}: they are missing or forbidden. "
            "Check that the data set is there, that its disk is mounted and that this user may read it."
        )

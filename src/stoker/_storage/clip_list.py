"""Reads a list of `name label [start [end]]` lines, as the video readers take."""

from typing import NamedTuple

import numpy as np

from stoker._storage.file_list import read_labelled_list
from stoker._storage.paths import PathTable


class ClipList(NamedTuple):
    paths: PathTable
    labels: np.ndarray  # int32
    bounds: np.ndarray  # float64 (N, 2): NaN where a line gives none


def read_clip_list(list_path: str, root: str | None) -> ClipList:
    """Paths are relative to `root`, or else to the list's folder."""
    return ClipList(*read_labelled_list(list_path, root, with_bounds=True))

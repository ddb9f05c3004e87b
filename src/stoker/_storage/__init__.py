"""Finds the files of a data set: by walking a folder, from a list file, or from paths given in code."""

from stoker._storage.file_list import read_file_list
from stoker._storage.listing import DEFAULT_FILE_FILTERS, list_directory
from stoker._storage.paths import PathTable, from_paths

__all__ = ["DEFAULT_FILE_FILTERS", "PathTable", "from_paths", "list_directory", "read_file_list"]

"""Finds and opens the files of a data set, on a local disk or in object storage."""

from stoker._storage.file_list import read_file_list
from stoker._storage.files import FileInfo, is_remote, open_binary, stat
from stoker._storage.listing import DEFAULT_FILE_FILTERS, list_directory
from stoker._storage.paths import PathTable, from_paths

__all__ = [
    "DEFAULT_FILE_FILTERS",
    "FileInfo",
    "PathTable",
    "from_paths",
    "is_remote",
    "list_directory",
    "open_binary",
    "read_file_list",
    "stat",
]

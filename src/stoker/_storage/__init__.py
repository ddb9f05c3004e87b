"""Finds and opens the files of a data set, on a local disk or in object storage."""

from stoker._storage.file_info import FileInfo
from stoker._storage.file_list import read_file_list, read_name_list
from stoker._storage.files import open_binary, stat
from stoker._storage.listing import DEFAULT_FILE_FILTERS, IMAGE_FILE_FILTERS, find_files, list_directory
from stoker._storage.paths import PathTable, from_paths
from stoker._storage.urls import anchored, is_remote, join

__all__ = [
    "DEFAULT_FILE_FILTERS",
    "IMAGE_FILE_FILTERS",
    "FileInfo",
    "PathTable",
    "anchored",
    "find_files",
    "from_paths",
    "is_remote",
    "join",
    "list_directory",
    "open_binary",
    "read_file_list",
    "read_name_list",
    "stat",
]

"""Loads custom operators from files. See docs/custom-operators.md."""

from stoker.plugin_manager import _loading

__all__ = ["load_directory", "load_library"]


def load_library(library_path: _loading.AnyPath, global_symbols: bool = False) -> None:
    """Declares the operators of a Python file, or of a shared library that was built against stoker_plugin.h.

    Loading a file again does nothing, unless it is Python and has changed. `global_symbols` lets libraries that are
    loaded later use this one's symbols.
    """
    _loading.LoadLibrary(library_path, global_symbols)


def load_directory(plugin_dir_path: _loading.AnyPath, global_symbols: bool = False) -> None:
    """Loads the plugins under a folder, at any depth: native ones, and Python files that import `stoker.custom`."""
    _loading.LoadDirectory(plugin_dir_path, global_symbols)

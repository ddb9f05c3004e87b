"""Where older programs find the function."""

from stoker.plugin.numba._function import numba_function

__all__ = ["numba_function"]

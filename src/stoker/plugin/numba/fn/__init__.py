"""The operators that need Numba."""

from stoker.plugin.numba._function import numba_function
from stoker.plugin.numba.fn import experimental

__all__ = ["experimental", "numba_function"]

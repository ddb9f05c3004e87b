"""Where older programs find the class."""

from stoker.plugin.numba import NumbaFunction

__all__ = ["NumbaFunction"]

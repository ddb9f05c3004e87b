"""Where older programs find the class."""

from stoker.plugin.numba._class import NumbaFunction

__all__ = ["NumbaFunction"]

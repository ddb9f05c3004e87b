"""An operator whose body Numba compiles."""

from stoker.plugin.numba import experimental, fn
from stoker.plugin.numba._class import NumbaFunction

__all__ = ["NumbaFunction", "experimental", "fn"]

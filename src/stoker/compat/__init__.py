"""Running programs that import `nvidia.dali`."""

import os as _os
import sys as _sys

from stoker.compat import _finder
from stoker.errors import StokerError as _StokerError

__all__ = ["install"]

_STARTUP = _os.path.join(_os.path.dirname(_os.path.abspath(__file__)), "_startup")


def install() -> None:
    """Makes `nvidia.dali` and its submodules other names for stoker's, here and in the Python processes started later.

    Call it before anything imports DALI. Calling it again does nothing.
    """
    loaded = _sys.modules.get("nvidia.dali")
    if loaded is not None and loaded is not _sys.modules["stoker"]:
        raise _StokerError(
            "NVIDIA DALI has already been imported, so stoker cannot take its name. Call stoker.compat.install() "
            "before the first import of nvidia.dali, or start the program with `stoker run`."
        )
    _finder.activate()
    inherited = _os.environ.get("PYTHONPATH")
    others = [entry for entry in inherited.split(_os.pathsep) if entry != _STARTUP] if inherited else []
    _os.environ["PYTHONPATH"] = _os.pathsep.join([_STARTUP, *others])

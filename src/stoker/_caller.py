"""Finds the user's code on the stack, however deep in stoker the call is."""

import os
import sys
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


def user_frame() -> tuple[FrameType, int]:
    """The innermost frame outside stoker, and the `stacklevel` with which the caller's warnings point at it."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return frame, level

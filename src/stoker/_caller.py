"""Finds the user's code on the stack, however deep in stoker the call is."""

import contextlib
import os
import sys
from types import FrameType

_NOT_THE_USERS = os.path.dirname(__file__) + os.sep, contextlib.__file__  # which calls stoker's context managers


def user_frame(level: int = 1) -> tuple[FrameType, int]:
    """The innermost frame outside stoker, and the `stacklevel` with which the caller's warnings point at it.

    The search starts at `level`, for a caller that knows the frames before it to be stoker's.
    """
    frame = sys._getframe(level)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame, level = frame.f_back, level + 1
    return frame, level

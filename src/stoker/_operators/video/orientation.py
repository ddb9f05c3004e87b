"""Which way up a video is shown, from its display matrix."""

import math
from typing import Any

import numpy as np

# A turn is a sum of these flags, as in planes.h.
REVERSES_COLUMNS, REVERSES_ROWS, TRANSPOSES = 1, 2, 4
OBLIQUE = -1  # the angle is no multiple of 90 degrees
_LARGEST_TILT = math.tan(math.radians(1))  # which FFmpeg takes for none


def turn_of(frame: Any) -> int:
    """PyAV shows the container's matrix, like the codec's own, only on a decoded frame."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0
    # The stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if a * d == b * c:  # some writers leave it as zeros
        return 0
    if transposes := abs(b) > abs(a):
        a, b, c, d = b, a, d, c
    if abs(b) > abs(a) * _LARGEST_TILT or abs(c) > abs(d) * _LARGEST_TILT:
        return OBLIQUE
    return (a < 0) * REVERSES_COLUMNS + (d < 0) * REVERSES_ROWS + transposes * TRANSPOSES

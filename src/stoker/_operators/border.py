"""What lies beyond the edge of a sample."""

from enum import IntEnum


class Border(IntEnum):
    """As in filters/stencil.h."""

    REFLECT_101 = 0
    REFLECT_1001 = 1
    WRAP = 2
    CLAMP = 3
    CONSTANT = 4

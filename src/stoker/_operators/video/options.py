"""The arguments that say how every video operator takes a file."""

from stoker._graph.arguments import Arg
from stoker._graph.operator import Operator
from stoker._operators.video.index import Reading


def adjust_orientation() -> Arg:
    return Arg(bool, True, "Turns and mirrors frames as the video's display matrix says, so phone video is upright.")


def allow_truncated() -> Arg:
    return Arg(bool, False, "Takes a file that is cut short as the whole frames before the cut, not as a bad sample.")


def reading(operator: Operator) -> Reading:
    return Reading(*(getattr(operator, name) for name in Reading._fields))

"""What stands in for frames past the end of a video."""

from collections.abc import Sequence

import numpy as np

from stoker._graph.arguments import Arg

LONGEST_PADDING = 1 << 16  # frames
_MODES = ("none", "constant", "edge", "repeat", "reflect_1001", "symmetric", "reflect_101", "reflect")


def pad_mode(default: str) -> Arg:
    return Arg(
        str,
        None,
        'What follows the frames ABC: nothing ("none"), `fill_value` ("constant"), CCC ("edge" or "repeat"), '
        'CBA ("symmetric" or "reflect_1001"), or BAB ("reflect" or "reflect_101"). '
        f"By default, {default}.",
        choices=_MODES,
    )


def fill_value() -> Arg:
    return Arg(int, (0,), 'The colour of "constant" padding: one value, or one for each channel.', many=True)


def check_fill(values: Sequence[int]) -> None:
    if len(values) not in (1, 3) or not all(0 <= value <= 255 for value in values):
        raise ValueError(f"'fill_value' must be one or three numbers from 0 to 255, not {list(values)}.")


def short_video_change(argument: str, example: str) -> dict[str, str]:
    """For a reader's `listing_remedy`."""
    return {argument: f"videos that are too short for a clip, such as {example!r}, are read"}


def padded(frames: np.ndarray, first: int, end: int, mode: str) -> np.ndarray:
    """Brings frames at or past `end` into [first, end), or makes them -1, or drops them."""
    if mode == "none":
        return frames[frames < end]
    if mode == "constant":
        return np.where(frames < end, frames, -1)
    if mode in ("edge", "repeat"):
        return np.minimum(frames, end - 1)
    repeats_edge = mode in ("symmetric", "reflect_1001")
    period = max(2 * (end - first - 1 + repeats_edge), 1)
    phase = (frames - first) % period
    return first + np.minimum(phase, period - repeats_edge - phase)

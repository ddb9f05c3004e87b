"""Which packet holds each frame of a video, when it is shown, and where decoding can start."""

import json
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from stoker._operators.video import cuts, orientation
from stoker._operators.video.container import Traits, VideoError

VERSION = 2  # of the columns, which are cached on disk
Columns = dict[str, np.ndarray]


class Reading(NamedTuple):
    """What an operator's arguments say about how to take a file."""

    adjust_orientation: bool = True
    allow_truncated: bool = False


class FrameIndex:
    """Frames are numbered in the order shown, and packets in the order stored."""

    def __init__(self, columns: Columns, reading: Reading) -> None:
        self.traits = Traits(*json.loads(columns["traits"].tobytes()))
        self.height, self.width = self.traits.height, self.traits.width  # as stored
        self.turn = int(columns["turn"][0]) if reading.adjust_orientation else 0
        self.shown_extents = (self.height, self.width)[:: -1 if self.turn & orientation.TRANSPOSES else 1]
        self.has_true_keys = bool(columns["has_true_keys"][0])
        # For each packet:
        self.offsets, self.sizes = columns["offsets"], columns["sizes"]
        self.spoilt = frozenset(columns["spoilt"].tolist())  # those of which the container has lost a part
        # For each frame:
        self.packets, self.times = columns["packets"], columns["times"]  # seconds from the first frame
        self.duration = float(columns["duration"][0])
        # For each place where decoding can start:
        self.key_packets, self.key_frames = columns["key_packets"], columns["key_frames"]
        self.key_timestamps = columns["key_timestamps"]
        self._frames: np.ndarray | None = None
        self._horizons: np.ndarray | None = None
        self.refusal = ""  # why none of its frames may be given
        if self.turn == orientation.OBLIQUE:
            self.refusal = (
                "its display matrix turns it by an angle that is no multiple of 90 degrees. "
                "Pass adjust_orientation=False for the frames as they are stored"
            )
        if len(columns["cut"]):
            whole_frames, size, promised = columns["cut"].tolist()
            self._take_cut(whole_frames, size, promised, reading.allow_truncated)

    def _take_cut(self, whole_frames: int, size: int, promised: int, is_allowed: bool) -> None:
        if is_allowed and whole_frames:
            self.duration = float(np.r_[self.times, self.duration][whole_frames])
            self.times = self.times[:whole_frames]
            return
        problem = cuts.describe(size, promised)
        if not whole_frames:
            raise VideoError(f"{problem}. None of its frames is whole")
        self.refusal = f"{problem}. Pass allow_truncated=True for the {whole_frames} frame(s) before the cut"
        if promised > size:  # it is one bad sample. Any other refusal leaves a reader's clips in their places, to fail
            raise VideoError(self.refusal)

    def __len__(self) -> int:
        return len(self.times)

    def check(self) -> None:
        if self.refusal:
            raise VideoError(self.refusal)

    @property
    def frames(self) -> np.ndarray:
        """Each packet's frame, or -1 if it shows none."""
        if self._frames is None:
            self._frames = frames_of(self.packets, len(self.sizes))
        return self._frames

    @property
    def horizons(self) -> np.ndarray:
        """For each packet, the latest frame of any packet so far."""
        if self._horizons is None:
            self._horizons = np.maximum.accumulate(self.frames)
        return self._horizons

    def keys_of(self, frames: np.ndarray) -> np.ndarray:
        """An open GOP stores some frames after the next key frame, so this goes by the order shown."""
        return self.key_frames.searchsorted(frames, "right") - 1


class Video(NamedTuple):
    key: object  # equal for the same bytes
    open_file: Callable[[], BinaryIO]
    frames: FrameIndex


def frames_of(packets: np.ndarray, count: int) -> np.ndarray:
    frames = np.full(count, -1, np.int32)
    frames[packets] = np.arange(len(packets))
    return frames

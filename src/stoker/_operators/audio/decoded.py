"""What the audio decoders are asked for, what they give, and how they refuse a file."""

from typing import NamedTuple

import numpy as np

from stoker._operators.audio.signals import MOST_VALUES

ENDLESS = 1 << 62
BLOCK_VALUES = 1 << 18
MIXED_RECORDINGS = "it joins recordings with different rates or channels; split it, or encode it again"


class BadAudio(Exception):
    """The fault is the file's."""


class UnknownAudio(BadAudio):
    """A library could not open the file, though another may."""


class AudioRequest(NamedTuple):
    prefers_integers: bool = False
    allow_truncated: bool = False
    start: float = 0  # in seconds
    duration: float = np.inf

    def frames(self, rate: int) -> tuple[int, int]:
        """The first that is wanted, and how many."""
        return int(min(self.start * rate, ENDLESS)), int(min(self.duration * rate, ENDLESS))

    def note_cut(self, evidence: str | None) -> None:
        if evidence and not self.allow_truncated:
            raise BadAudio(cut_short(evidence))


class Decoded(NamedTuple):
    samples: np.ndarray  # (frames, channels), float32 or int32
    rate: int


def cut_short(evidence: str) -> str:
    return f"it is cut short: {evidence}; fetch it again, or pass allow_truncated=True to decode the part that is there"


def too_long(values: float) -> str:
    return f"it would take {values:,.0f} values, and a clip may hold {MOST_VALUES:,}; split it into shorter files"


def check_length(values: int) -> None:
    if values > MOST_VALUES:
        raise BadAudio(too_long(values))

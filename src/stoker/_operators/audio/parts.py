"""Finds the recordings in an MP3, OGG or FLAC file, since libsndfile would stop early without a word.

It reads only the first of several that are joined end to end. And where an MP3 file does not state its length, it reads
only as much as it guesses from the first frame's bit rate.
"""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from stoker._operators.audio.decoded import BadAudio

_OGG_START = re.compile(rb"OggS\0\x02\0{8}")
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_MP3_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb])")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_MPEG_1 = 3
_RATES = {_MPEG_1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LAYER_2_KILOBITS = (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384)
_LOW_RATE_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MOST_TRIMMED = 2 * 4095 + 529  # an encoder's delay and padding, and the decoder's delay
_FRAMES_AS_PROOF = 3  # other bytes can look like one header, but hardly like a chain of them
_MOST_LEADING_BYTES = 4096  # padding, or part of a frame. More would hide a lost beginning


class Part(NamedTuple):
    """A file that libsndfile reads to its end."""

    data: bytes
    lead_in: int = 0  # samples that are not the recording's
    least: int = 0  # samples that the rest gives, unless it is damaged
    cut: str | None = None  # how it shows that it was cut short


def ogg_parts(data: bytes) -> list[Part]:
    """Streams that start on neighbouring pages are interleaved, and stay together."""
    found = [match.start() for match in _OGG_START.finditer(data)]
    starts = [start for before, start in pairwise(found) if data.find(b"OggS", before + 4, start) >= 0]
    return _split_at(data, starts)


def flac_parts(data: bytes) -> list[Part]:
    return _split_at(data, [match.start() for match in _FLAC_START.finditer(data)][1:])


def _split_at(data: bytes, starts: list[int]) -> list[Part]:
    return [Part(data[start:end]) for start, end in pairwise([0, *starts, len(data)])]


def _samples_in_frame(version: int) -> int:
    return 1152 if version == _MPEG_1 else 576


def _frame_sizes(version: int, choice: int) -> dict[bytes, int]:
    """Of Layer III frames at one sampling rate, by their first three bytes."""
    return {
        bytes([0xFF, 0xE2 | version << 3 | flags >> 2, level << 4 | choice << 2 | flags & 3]): (
            _samples_in_frame(version) * kilobits * 125 // _RATES[version][choice] + (flags >> 1 & 1)
        )
        for level, kilobits in enumerate(_KILOBITS if version == _MPEG_1 else _LOW_RATE_KILOBITS, 1)
        for flags in range(8)  # the checksum, padding and private bits
    }


@cache
def _sizes_by_header() -> dict[bytes, dict[bytes, int]]:
    tables = [_frame_sizes(version, choice) for version in _RATES for choice in range(3)]
    return {header: table for table in tables for header in table}


def _sizes_like(data: bytes, offset: int) -> dict[bytes, int]:
    """Those of the frames that may follow the one at `offset`."""
    return _sizes_by_header().get(data[offset : offset + 3], {})


def _size_at(data: bytes, offset: int) -> int:
    return _sizes_like(data, offset)[data[offset : offset + 3]]


def layer_2_frame_size(data: bytes, offset: int) -> int:
    """0 if the header does not say."""
    version, level, choice = data[offset + 1] >> 3 & 3, data[offset + 2] >> 4, data[offset + 2] >> 2 & 3
    if level in (0, 15) or choice == 3:
        return 0
    kilobits = (_LAYER_2_KILOBITS if version == _MPEG_1 else _LOW_RATE_KILOBITS)[level - 1]
    return 144_000 * kilobits // _RATES[version][choice] + (data[offset + 2] >> 1 & 1)


def mp3_parts(data: bytes) -> list[Part]:
    parts: list[Part] = []
    end = 0
    while (start := _next_frame(data, end)) is not None:
        stated = _stated_frames(data, start)
        if parts and stated is None and start > end and not data.startswith(_TAGS, end):
            raise BadAudio(f"it is damaged: the bytes from {end:,} to {start:,} are not MP3 frames")
        first = start if stated is None else start + _size_at(data, start)
        end, count, is_mid_frame = _walk(data, first, stated)
        cut = _find_cut(data, start, end, count, is_mid_frame)
        if stated and count <= stated:
            least = count * _samples_in_frame(data[start + 1] >> 3 & 3) - _MOST_TRIMMED
            parts.append(Part(data[start:end], 0, least, cut))
        elif count:
            parts.append(_measured(data[first:end], count)._replace(cut=cut))
    if not parts and _sizes_like(data, first := after_id3(data, 0)):  # too few frames to be proof
        return [Part(data, cut=_find_cut(data, first, *_walk(data, first, None)))]
    return parts or [Part(data)]


def _find_cut(data: bytes, start: int, end: int, count: int, is_mid_frame: bool) -> str | None:
    frames, size = _xing_fields(data, start) or (0, 0)
    if data.startswith(b"VBRI", start + 36):  # which was counted, since the decoder takes it for a frame of sound
        size, frames = (int.from_bytes(data[place : place + 4]) for place in (start + 46, start + 50))
        count -= 1
    # Some encoders count the frame that holds the number, which the stated size tells from a lost frame.
    if frames > count + (size <= end - start and not is_mid_frame):
        return f"it holds {count:,} of the {frames:,} frames that its header claims"
    return "it ends in the middle of a frame" if is_mid_frame and (not frames or count != frames) else None


def _walk(data: bytes, offset: int, stated: int | None) -> tuple[int, int, bool]:
    """Where a row of frames ends, how many of them are whole, and whether part of another follows."""
    count, sizes = 0, _sizes_like(data, offset)
    while (size := sizes.get(data[offset : offset + 3])) and not (count == stated and _stated_frames(data, offset)):
        if offset + size > len(data):
            return len(data), count, True
        offset, count = offset + size, count + 1
    return offset, count, len(data) - offset in (1, 2) and data[offset] == 0xFF


def mp3_start(data: bytes) -> int | None:
    """Where the first frame is, if that is near the start."""
    start = _next_frame(data, 0)
    return start if start is not None and start - after_id3(data, 0) <= _MOST_LEADING_BYTES else None


def after_id3(data: bytes, offset: int) -> int:
    while data.startswith(b"ID3", offset):
        offset += 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[offset + 9 : offset + 5 : -1]))
    return min(offset, len(data))


def _next_frame(data: bytes, offset: int) -> int | None:
    for match in _MP3_SYNC.finditer(data, after_id3(data, offset)):
        place = match.start()
        sizes = _sizes_like(data, place)
        for _ in range(_FRAMES_AS_PROOF):
            if not (size := sizes.get(data[place : place + 3])):
                break
            place += size
        else:
            return match.start()
    return None


def _xing_fields(data: bytes, offset: int) -> tuple[int, int] | None:
    """The frames and the bytes that a Xing header claims, if this frame is one: 0 where it does not say."""
    is_mpeg_1, is_mono = data[offset + 1] >> 3 & 3 == _MPEG_1, data[offset + 3 : offset + 4] >= b"\xc0"
    tag = offset + 4 + ((17 if is_mono else 32) if is_mpeg_1 else (9 if is_mono else 17))
    if not data.startswith((b"Xing", b"Info"), tag):
        return None
    flags, first, second = (int.from_bytes(data[place : place + 4]) for place in (tag + 4, tag + 8, tag + 12))
    return first * (flags & 1), (second if flags & 1 else first) * (flags >> 1 & 1)


def _stated_frames(data: bytes, offset: int) -> int | None:
    fields = _xing_fields(data, offset)
    return fields[0] if fields else None


def _measured(frames: bytes, count: int) -> Part:
    """With a silent frame of the lowest bit rate in front, the guess is never too short."""
    header = bytes([0xFF, frames[1] | 1, 0x10 | frames[2] & 0x0C, frames[3]])
    samples = _samples_in_frame(frames[1] >> 3 & 3)
    return Part(header.ljust(_size_at(header, 0), b"\0") + frames, samples, count * samples)

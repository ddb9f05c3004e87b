"""Finds the recordings in an MP3, OGG or FLAC file, since libsndfile would stop early without a word.

It reads only the first of several that are joined end to end. And where an MP3 file does not state its length, it reads
only as much as it guesses from the first frame's bit rate.
"""

import re
import struct
from functools import cache
from itertools import pairwise
from typing import NamedTuple

_OGG_START = re.compile(rb"OggS\0\x02\0{8}")
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_MP3_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb])")
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_MPEG_1 = 3
_RATES = {_MPEG_1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LOW_RATE_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MOST_TRIMMED = 2 * 4095 + 529  # an encoder's delay and padding, and the decoder's delay
_FRAMES_AS_PROOF = 3  # other bytes can look like one header, but hardly like a chain of them
_MOST_LEADING_BYTES = 4096  # padding, or part of a frame. More would hide a lost beginning


class BadAudio(Exception):
    """The fault is the file's."""


class Part(NamedTuple):
    """A file that libsndfile reads to its end."""

    data: bytes
    lead_in: int = 0  # samples that are not the recording's
    least: int = 0  # samples that the rest gives, unless it is damaged


def ogg_parts(data: bytes) -> list[Part]:
    """Streams that start on neighbouring pages are interleaved, and stay together."""
    found = [match.start() for match in _OGG_START.finditer(data)]
    starts = [start for before, start in pairwise(found) if data.find(b"OggS", before + 4, start) >= 0]
    return _split_at(data, starts)


def flac_parts(data: bytes) -> list[Part]:
    return _split_at(data, [match.start() for match in _FLAC_START.finditer(data)][1:])


def _split_at(data: bytes, starts: list[int]) -> list[Part]:
    return [Part(data[start:end]) for start, end in pairwise([0, *starts, len(data)])]


def with_rf64_sizes(data: bytes) -> bytes:
    """Fills in the sizes that a program leaves at zero when it writes to a pipe."""
    if (start := data.find(b"data\xff\xff\xff\xff")) < 0:
        return data
    return data[:20] + struct.pack("<2Q", len(data) - 8, len(data) - start - 8) + data[36:]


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


def mp3_parts(data: bytes) -> list[Part]:
    parts: list[Part] = []
    end = 0
    while (start := _next_frame(data, end)) is not None:
        stated = _stated_frames(data, start)
        if parts and stated is None and start > end and not data.startswith(_TAGS, end):
            raise BadAudio(f"it is damaged: the bytes from {end:,} to {start:,} are not MP3 frames")
        first = start if stated is None else start + _size_at(data, start)
        end, count = _walk(data, first, stated)
        if stated and count <= stated:
            parts.append(Part(data[start:end], 0, count * _samples_in_frame(data[start + 1] >> 3 & 3) - _MOST_TRIMMED))
        elif count:
            parts.append(_measured(data[first:end], count))
    return parts or [Part(data)]


def _walk(data: bytes, offset: int, stated: int | None) -> tuple[int, int]:
    """Where a row of frames ends, and how many of them are whole."""
    count, sizes = 0, _sizes_like(data, offset)
    while (size := sizes.get(data[offset : offset + 3])) and not (count == stated and _stated_frames(data, offset)):
        if offset + size > len(data):
            return len(data), count
        offset, count = offset + size, count + 1
    return offset, count


def mp3_start(data: bytes) -> int | None:
    """Where the first frame is, if that is near the start."""
    start = _next_frame(data, 0)
    return start if start is not None and start - _after_id3(data, 0) <= _MOST_LEADING_BYTES else None


def _after_id3(data: bytes, offset: int) -> int:
    while data.startswith(b"ID3", offset):
        offset += 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[offset + 9 : offset + 5 : -1]))
    return min(offset, len(data))


def _next_frame(data: bytes, offset: int) -> int | None:
    for match in _MP3_SYNC.finditer(data, _after_id3(data, offset)):
        place = match.start()
        sizes = _sizes_like(data, place)
        for _ in range(_FRAMES_AS_PROOF):
            if not (size := sizes.get(data[place : place + 3])):
                break
            place += size
        else:
            return match.start()
    return None


def _stated_frames(data: bytes, offset: int) -> int | None:
    """How many frames follow, if this one is a Xing header: 0 if it does not say."""
    is_mpeg_1, is_mono = data[offset + 1] >> 3 & 3 == _MPEG_1, data[offset + 3 : offset + 4] >= b"\xc0"
    tag = offset + 4 + ((17 if is_mono else 32) if is_mpeg_1 else (9 if is_mono else 17))
    if not data.startswith((b"Xing", b"Info"), tag):
        return None
    return int.from_bytes(data[tag + 8 : tag + 12]) * (int.from_bytes(data[tag + 4 : tag + 8]) & 1)


def _measured(frames: bytes, count: int) -> Part:
    """With a silent frame of the lowest bit rate in front, the guess is never too short."""
    header = bytes([0xFF, frames[1] | 1, 0x10 | frames[2] & 0x0C, frames[3]])
    samples = _samples_in_frame(frames[1] >> 3 & 3)
    return Part(header.ljust(_size_at(header, 0), b"\0") + frames, samples, count * samples)

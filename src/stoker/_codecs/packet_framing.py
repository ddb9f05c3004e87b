"""Tells whether a container of video and sound ends within a packet of any stream, or before its stated end.

Bytes that are no packet end a walk without a verdict, since padding and tags may follow a whole file.
"""

import re
import struct
from collections.abc import Callable
from typing import BinaryIO

_HEADER_BYTES = 32
_KLV_KEY = b"\x06\x0e\x2b\x34"
_PACK = b"\0\0\1\xba"
_LARGEST_PACK = 1 << 17
_SEGMENT_AND_CLUSTER = (b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75")
_IN_A_CLUSTER = (b"\xa3", b"\xa0", b"\xe7")  # blocks, and its time
TS_PACKET, TS_SYNC = 188, 0x47


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)


def _overruns(file: BinaryIO, place: int, length_of: Callable[[bytes], int]) -> bool:
    """`length_of` takes a unit's first bytes, and gives the distance to the next, or 0 if they begin none."""
    size = file.seek(0, 2)
    while place < size and (length := length_of(_read(file, place, _HEADER_BYTES))):
        place += length
    return place > size


def flv_is_cut(file: BinaryIO) -> bool:
    def length_of(header: bytes) -> int:
        """Each tag follows the length of the one before."""
        return 15 + int.from_bytes(header[5:8]) if header[4:5] in (b"\x08", b"\x09", b"\x12") else 0

    head, size = _read(file, 0, 1024), file.seek(0, 2)
    stated = re.search(rb"\x00\x08filesize\x00(.{8})", head, re.DOTALL)
    if stated and (promised := struct.unpack(">d", stated[1])[0]) >= size:
        return bool(promised > size + 4)  # the last tag's length is not needed
    return _overruns(file, int.from_bytes(head[5:9]), length_of)


def live_matroska_is_cut(file: BinaryIO) -> bool:
    def length_of(header: bytes) -> int:
        field = 9 - header[0].bit_length()
        name, width = header[:field], 9 - int.from_bytes(header[field : field + 1]).bit_length()
        holds_packets = name in _IN_A_CLUSTER or any(known.startswith(name) for known in _SEGMENT_AND_CLUSTER)
        if field + width > len(header):
            return field + width if holds_packets else 0
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(header[field : field + width]) & unknown
        if field > 4 or width > 8 or not (holds_packets or file.tell() - len(header) + field + width + length <= size):
            return 0
        return field + width + (0 if length == unknown or name == _SEGMENT_AND_CLUSTER[0] else length)

    size = file.seek(0, 2)
    return _overruns(file, 0, length_of)


def mxf_is_cut(file: BinaryIO) -> bool:
    def value_start(header: bytes) -> int:
        return 17 + (header[16] & 0x7F if header[16:17] >= b"\x80" else 0)

    def length_of(header: bytes) -> int:
        start = value_start(header)
        length = int.from_bytes(header[17:start] if start > 17 else header[16:17])
        return start + length if _KLV_KEY.startswith(header[:4]) else 0

    head = _read(file, 0, 1024)
    first = max(head.find(_KLV_KEY), 0)
    field = first + value_start(head[first:]) + 24
    if footer := int.from_bytes(head[field : field + 8]):
        return first + footer >= file.seek(0, 2)
    return _overruns(file, first, length_of)


def mp4_is_cut(file: BinaryIO) -> bool:
    def length_of(header: bytes) -> int:
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:16]) if length == 1 else length
        fits = file.tell() - len(header) + length <= size
        return length if length >= 8 and (fits or header[4:8] in (b"moof", b"mdat")) else 0

    size = file.seek(0, 2)
    return _overruns(file, 0, length_of)


def piped_avi_is_cut(file: BinaryIO) -> bool:
    def length_of(header: bytes) -> int:
        if header.startswith((b"RIFF", b"LIST")):
            return 12
        length = int.from_bytes(header[4:8], "little")
        return 8 + length + length % 2 if re.match(rb"[\w ]{4}", header) and not header.startswith(b"TAG") else 0

    return _read(file, 4, 4) == b"\xff" * 4 and _overruns(file, 0, length_of)


def program_stream_is_cut(file: BinaryIO) -> bool:
    def length_of(header: bytes) -> int:
        if header.startswith(_PACK):
            is_mpeg_2 = header[4:5] >= b"\x40"
            return 14 + (int.from_bytes(header[13:14]) & 7) if is_mpeg_2 else 12
        return 6 + int.from_bytes(header[4:6]) if header.startswith(_PACK[:3]) and header[:4] > _PACK else 0

    start = max(file.seek(0, 2) - _LARGEST_PACK, 0)
    last = _read(file, start, _LARGEST_PACK).rfind(_PACK)
    return last >= 0 and _overruns(file, start + last, length_of)


def ts_spacing(head: bytes) -> int:
    """Camcorders put four bytes before each transport packet. 0 if the file does not start with one."""
    return next((n for n in (TS_PACKET, TS_PACKET + 4) if set(head[n - TS_PACKET :: n]) == {TS_SYNC}), 0)


def transport_stream_is_cut(file: BinaryIO) -> bool:
    if not (spacing := ts_spacing(_read(file, 0, 1024))):
        return False
    count, rest = divmod(file.seek(0, 2), spacing)
    first, lead = max(count - 1024, 0), spacing - TS_PACKET
    tail = _read(file, first * spacing, 1025 * spacing)
    if rest and (rest <= lead or tail[lead - rest] == TS_SYNC):
        return True
    lacking: dict[int, int] = {}  # for each stream, the bytes that its last packet states and does not have
    for start in range(lead, len(tail) - rest, spacing):
        sync, high, low, control, skipped = tail[start : start + 5]
        if sync != TS_SYNC or not control & 0x10:
            continue
        stream, payload = (
            (high & 0x1F) << 8 | low,
            tail[start + (5 + skipped if control & 0x20 else 4) : start + TS_PACKET],
        )
        if high & 0x40:
            lacking[stream] = 6 + int.from_bytes(payload[4:6]) if payload.startswith(_PACK[:3]) else 0
        lacking[stream] = lacking.get(stream, 0) - len(payload)
    return any(missing > 0 for missing in lacking.values())

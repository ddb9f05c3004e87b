"""Tells whether a video is cut short. FFmpeg takes a cut for the end, and decodes what is left of the last frame."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np

from stoker._codecs import packet_framing
from stoker._codecs.packet_framing import TS_PACKET, ts_spacing
from stoker._operators.video.container import EBML, VideoContainer, open_demuxer, pyav

_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
# Their demuxers drop a packet that the file has only part of, or mark it.
_KNOW_LENGTHS = ("mov", "matroska", "avi", "flv", "ivf", "mxf", "ogg", "yuv4mpegpipe", "rm")
# Their decoders may read on past the end of a packet without a word, but ignore what follows a whole frame.
_READ_ON = ("h264", "hevc")
_FILLER = bytes(range(1, 255))
_MAY_GIVE_NO_FRAME = ("h264", "mpeg4")  # for a second field, or a placeholder
_LONGEST_LEAD = 16  # packets after a key frame that may still refer to the frames before it
_FRAMING_CHECKS = {
    "flv": packet_framing.flv_is_cut,
    "matroska": packet_framing.live_matroska_is_cut,
    "mxf": packet_framing.mxf_is_cut,
    "mov": packet_framing.mp4_is_cut,
    "avi": packet_framing.piped_avi_is_cut,
    "mpeg": packet_framing.program_stream_is_cut,
    "mpegts": packet_framing.transport_stream_is_cut,
}
_NUT_INDEX = bytes.fromhex("4e58dd672f23e64e")
_LARGEST_OGG_PAGE = 65307


def describe(size: int, promised: int) -> str:
    sign = f"its header promises {promised} bytes, and it has {size}" if promised > size else "its end is missing"
    return f"it is cut short: {sign}"


def whole_frames(container: VideoContainer, packets: np.ndarray, whole_packets: int, times: np.ndarray | None) -> int:
    """How many frames are shown before the first that a cut has spoilt or taken."""
    spoilt = np.flatnonzero(packets >= whole_packets)
    count = int(spoilt[0]) if len(spoilt) else len(packets)
    # A lost frame may belong before any of the last few. Then it has left a gap in the times.
    certain = min(max(len(packets) - container.traits.reorder_depth, 1), count)
    if times is None or certain == count:
        return certain
    intervals = np.diff(times)
    gaps = np.flatnonzero(
        intervals[certain - 1 : count - 1] > 1.5 * min(np.median(intervals), container.frame_interval)
    )
    return certain + int(gaps[0]) if len(gaps) else count


def promised_bytes(container: VideoContainer) -> int:
    """The least size that the header gives the file, or 0."""
    head = container.head
    if container.format == "mov" and len(entries := container.stream.index_entries):
        return int(entries[-1].pos + entries[-1].size)
    if container.format == "avi" and (length := int.from_bytes(head[4:8], "little")) != 0xFFFFFFFF:
        return length
    return _end_of_segment(head) if head.startswith(EBML) else 0


def _end_of_segment(head: bytes) -> int:
    """0 if a Matroska file does not say, as a live recording does not."""
    start = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= start < len(head) - 8:
        return 0
    length = 9 - head[start].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(head[start : start + length], "big") & unknown
    return 0 if size == unknown or length > 8 else start + length + size


def ends_unevenly(container: VideoContainer, last: Any) -> bool:
    """Whether the file stops within one of its format's own units, whether or not that has spoilt the last packet."""
    head, size = container.head, container.size
    if container.format == "matroska" and _end_of_segment(head):
        return False
    if is_cut := _FRAMING_CHECKS.get(container.format):
        return is_cut(container.file)
    if container.format == "nut":
        return _nut_is_cut(container)
    if container.format == "asf" and 0 <= (start := head.find(_ASF_FILE_PROPERTIES)) < len(head) - 88:
        is_broadcast = head[start + 88] & 1
        return not is_broadcast and int.from_bytes(head[start + 40 : start + 48], "little") > size
    if container.format == "ogg":
        page = container.tail(_LARGEST_OGG_PAGE).rpartition(b"OggS\0")[2]
        return len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])
    return container.format == "yuv4mpegpipe" and size > last.pos + last.size + len(b"FRAME\n")


def _nut_is_cut(container: VideoContainer) -> bool:
    """Most end with an index. In any other, a packet that is cut grows when more bytes follow it."""
    index_bytes = int.from_bytes(container.tail(12)[:8])
    if index_bytes < container.size and container.read(container.size - index_bytes, 8) == _NUT_INDEX:
        return False
    return _bytes_in_packets(container, 0) != _bytes_in_packets(container, 64)


class _Lengthened:
    """A NUT file, followed by bytes that cannot begin a frame."""

    def __init__(self, container: VideoContainer, extra: int) -> None:
        self._container, self._end, self._place = container, container.size + extra, 0

    def read(self, count: int) -> bytes:
        count = min(count, self._end - self._place)
        data = self._container.read(self._place, count).ljust(count, b"N")
        self._place += count
        return data


def _bytes_in_packets(container: VideoContainer, extra: int) -> int:
    total = 0
    with suppress(pyav().FFmpegError), open_demuxer(_Lengthened(container, extra), {}, with_trial=False) as demuxer:
        for packet in demuxer.demux():
            total += packet.size
    return total


def is_partial(
    container: VideoContainer, open_file: Callable[[], BinaryIO], last: Any, number: int, keys: np.ndarray
) -> bool:
    """Whether the last packet is only part of a frame. `number` is its own, and `keys` are where decoding can start."""
    if container.format in _KNOW_LENGTHS:
        return bool(last.is_corrupt)
    if container.format == "dv":
        return bool(container.size % last.size)
    if container.format == "gif":
        return _gif_breaks_off(bytes(last))
    if _is_surely_whole(container, last):
        return False
    if container.codec == "mjpeg":
        return bytes(last).rfind(b"\xff\xd9") <= bytes(last).rfind(b"\xff\xda")  # no end follows the last scan
    key = int(keys[(keys == number) | (keys < number - _LONGEST_LEAD)].max(initial=0))
    plain = _last_frames(container, open_file, key, number, b"")
    if plain is None or (number not in plain and container.codec not in _MAY_GIVE_NO_FRAME):
        return True
    return container.codec in _READ_ON and plain != _last_frames(container, open_file, key, number, _FILLER)


def _gif_breaks_off(data: bytes) -> bool:
    """Walks the blocks of a frame. The trailer, which some writers leave out, is not needed."""

    def after_palette(flags_at: int, end: int) -> int:
        return end + (6 << (data[flags_at] & 7) if data[flags_at] & 0x80 else 0)

    try:
        place = after_palette(10, 13) if data.startswith(b"GIF") else 0
        while place < len(data) and data[place] in b"!,":
            place = place + 2 if data[place] == ord("!") else after_palette(place + 9, place + 10) + 1
            while data[place]:
                place += data[place] + 1
            place += 1
    except IndexError:
        return True
    return False


def _is_surely_whole(container: VideoContainer, last: Any) -> bool:
    """Spares nearly all whole files the decoding of their last frames."""
    if container.format == "nut":
        return bool(last.pos + last.size < container.size)
    if container.format == "asf":
        return not ends_unevenly(container, last)
    return container.format == "mpegts" and _ends_with_stuffing(container)


def _ends_with_stuffing(container: VideoContainer) -> bool:
    """A transport packet is filled up only where a frame ends."""
    spacing = ts_spacing(container.head)
    if not spacing or container.size % spacing:
        return False
    tail = container.tail(1024 * spacing)
    for start in range(len(tail) - TS_PACKET, -1, -spacing):
        _, high, low, control, length, flags = tail[start : start + 6]
        if (high & 0x1F) << 8 | low == container.stream.id and control & 0x10:
            has_clock = flags & 0x10
            return bool(control & 0x20) and (length == 0 or not flags or length > (7 if has_clock else 1))
    return False


def _last_frames(
    scanned: VideoContainer, open_file: Callable[[], BinaryIO], key: int, last: int, filler: bytes
) -> dict[int, int] | None:
    """Checksums of the last two packets' frames, with `filler` after them, or None if the decoder finds fault."""
    container, frames = VideoContainer(open_file, scanned.traits), []
    decoder = container.decoder
    decoder.options = {**decoder.options, "skip_loop_filter": "all"}
    try:
        for number, packet in islice(enumerate(container.packets()), key, None):
            sent = pyav().Packet(bytes(packet) + filler) if number == last else packet
            sent.pts = sent.dts = number
            try:
                frames += [frame for frame in decoder.decode(sent) if frame.pts in (last - 1, last)]
            except pyav().FFmpegError:
                if number == last:
                    raise
        frames += [frame for frame in decoder.decode(None) if frame.pts in (last - 1, last)]
        if frames and max(frames, key=lambda frame: frame.pts).is_corrupt:
            return None
        return {frame.pts: zlib.crc32(frame.to_ndarray(format="rgb24", threads=1).tobytes()) for frame in frames}
    except pyav().FFmpegError:
        return None
    finally:
        container.close()

"""Which packet holds each frame of a video, when it is shown, and where decoding can start."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from stoker._operators.video.container import Container, Traits, VideoError, blaming_file, pyav

VERSION = 1  # of the columns, which are cached on disk
Columns = dict[str, np.ndarray]

_NO_TIME = -(2**63)
_HAVE_DISPLAY_TIMES = ("mov", "matroska", "mpegts", "flv", "nut", "ivf")
_VP8_IS_SHOWN = 0x10


class FrameIndex:
    """Frames are numbered in the order shown, and packets in the order stored."""

    def __init__(self, columns: Columns) -> None:
        self.traits = Traits(*json.loads(columns["traits"].tobytes()))
        self.height, self.width = self.traits.height, self.traits.width
        # For each packet:
        self.offsets, self.sizes = columns["offsets"], columns["sizes"]
        # For each frame:
        self.packets, self.times = columns["packets"], columns["times"]  # seconds from the first frame
        self.duration = float(columns["duration"][0])
        # For each place where decoding can start:
        self.key_packets, self.key_frames = columns["key_packets"], columns["key_frames"]
        self.key_timestamps = columns["key_timestamps"]
        self._frames: np.ndarray | None = None
        self._horizons: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.packets)

    @property
    def frames(self) -> np.ndarray:
        """Each packet's frame, or -1 if it shows none."""
        if self._frames is None:
            self._frames = _frames_of(self.packets, len(self.sizes))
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


def scan(open_file: Callable[[], BinaryIO]) -> Columns:
    """Reads every packet, but decodes only if the timestamps cannot be relied on for the order of the frames."""
    container = Container(open_file)
    try:
        container.check_is_whole()
        with blaming_file("it is damaged"):
            return _scan(container, open_file)
    finally:
        container.close()


def _scan(container: Container, open_file: Callable[[], BinaryIO]) -> Columns:
    is_vp8 = container.codec == "vp8"
    rows = [
        (
            -1 if packet.pos is None else packet.pos,
            packet.size,
            _NO_TIME if packet.pts is None else packet.pts,
            _NO_TIME if packet.dts is None else packet.dts,
            packet.is_keyframe,
            not packet.is_discard and not (is_vp8 and not memoryview(packet)[0] & _VP8_IS_SHOWN),
        )
        for packet in container.packets()
    ]
    offsets, sizes, pts, dts, is_key, is_shown = np.array(rows, np.int64).reshape(-1, 6).T
    if not is_shown.any():
        raise VideoError("it has no frames")
    if container.format == "jpeg_pipe" and len(rows) == 1:
        raise VideoError("it is a JPEG image, not a video")
    stamps = dts if container.format == "avi" or (pts == _NO_TIME).any() else pts
    shown, keys = np.flatnonzero(is_shown), np.flatnonzero(is_key)
    if _order_is_known(container, stamps, shown, keys):
        packets = shown[stamps[shown].argsort(kind="stable")]
        key_frames = stamps[packets].searchsorted(stamps[keys])
    else:
        packets = _order_by_decoding(open_file, len(rows))
        key_frames = _frames_of(packets, len(rows))[keys]
        keys, key_frames = np.r_[0, keys[key_frames > 0]], np.r_[0, key_frames[key_frames > 0]]
    in_order = key_frames == np.maximum.accumulate(key_frames)
    keys, key_frames = keys[in_order], key_frames[in_order]
    times, duration = _times(container.stream, stamps[packets])
    return {
        "traits": np.frombuffer(json.dumps(container.traits).encode(), np.uint8),
        "offsets": offsets.astype("<i8"),
        "sizes": sizes.astype("<i4"),
        "packets": packets.astype("<i4"),
        "times": times.astype("<f8"),
        "duration": np.array([duration], "<f8"),
        "key_packets": keys.astype("<i4"),
        "key_frames": key_frames.astype("<i4"),
        "key_timestamps": np.where(stamps == _NO_TIME, 0, stamps)[keys].astype("<i8"),
    }


def _order_is_known(container: Container, stamps: np.ndarray, shown: np.ndarray, keys: np.ndarray) -> bool:
    times = stamps[shown]
    if 0 not in keys[:1] or (stamps == _NO_TIME).any() or times.min() < stamps[0]:
        return False
    is_as_stored = bool((times[1:] > times[:-1]).all())
    if not container.decoder.has_b_frames:
        # MPEG-4 has placeholder packets, for which its decoder gives no frame.
        return is_as_stored and (container.codec != "mpeg4" or container.format != "avi")
    if container.format not in _HAVE_DISPLAY_TIMES or is_as_stored:
        return False
    # No frame is stored before a key frame and shown after it. Such times are left where trimmed videos were joined.
    if (np.maximum.accumulate(stamps)[keys] > stamps[keys]).any():
        return False
    # Timestamps that start again, as in recordings joined end to end, move frames further than any codec does.
    order = times.argsort()
    return len(np.unique(times)) == len(times) and bool((np.arange(len(order)) - order).min() > -64)


def _order_by_decoding(open_file: Callable[[], BinaryIO], count: int) -> np.ndarray:
    container, packets = Container(open_file), []
    try:
        for number, packet in enumerate(container.packets()):
            packet.pts = packet.dts = number
            try:
                packets += [frame.pts for frame in container.decoder.decode(packet)]
            except pyav().FFmpegError:
                if packets:  # a recording may begin in the middle of a GOP
                    raise
        packets += [frame.pts for frame in container.decoder.decode(None)]
    finally:
        container.close()
    packets = [packet for packet in dict.fromkeys(packets) if packet is not None and 0 <= packet < count]
    if not packets:
        raise VideoError("none of its frames can be decoded")
    return np.array(packets, np.int64)


def _frames_of(packets: np.ndarray, count: int) -> np.ndarray:
    frames = np.full(count, -1, np.int32)
    frames[packets] = np.arange(len(packets))
    return frames


def _times(stream: Any, stamps: np.ndarray) -> tuple[np.ndarray, float]:
    """Each frame's time, and the time at which the last ends."""
    interval = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    # A clock that starts again is of no use. One that only gives neighbours the same time, as screen recorders do, is.
    never_falls = stamps[0] < stamps[-1] and (stamps[1:] >= stamps[:-1]).all()
    if (stamps == _NO_TIME).any() or not stream.time_base or not (never_falls or len(np.unique(stamps)) == len(stamps)):
        times = np.arange(len(stamps)) * interval
    else:
        ticks = np.sort(stamps).astype(np.float64)
        times = (ticks - ticks[0]) * stream.time_base.numerator / stream.time_base.denominator
    return times, float(times[-1] + ((len(times) > 1 and times[-1] - times[-2]) or interval))

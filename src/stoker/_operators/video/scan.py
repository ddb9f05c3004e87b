"""Reads a video through, to make the columns of its index."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from stoker._operators.video import cuts, orientation
from stoker._operators.video.container import VideoContainer, VideoError, blaming_file, pyav
from stoker._operators.video.index import Columns, frames_of

_NO_TIME = -(2**63)
_HAVE_DISPLAY_TIMES = ("mov", "matroska", "mpegts", "flv", "nut", "ivf")
_VP8_IS_SHOWN = 0x10
# Their key frames need nothing from before. Those of others may: SMC's use earlier colour tables, and GIF's the canvas.
_HAVE_TRUE_KEYS = frozenset(
    "h264 hevc vvc av1 vp8 vp9 vp6 vp6f vp6a vp3 theora mpeg1video mpeg2video mpeg4 h261 h263 h263p flv1 msmpeg4v1 "  # noqa: SIM905
    "msmpeg4v2 msmpeg4v3 wmv1 wmv2 wmv3 vc1 rv10 rv20 rv30 rv40 svq1 svq3 ffv1 png dirac snow cfhd cinepak qtrle zmbv "
    "flashsv flashsv2 msrle tiff".split()
)


def scan(open_file: Callable[[], BinaryIO]) -> Columns:
    """Reads every packet. It decodes the first, and more only if the frames' order or the last one is in doubt."""
    container = VideoContainer(open_file)
    try:
        promised = cuts.promised_bytes(container)
        try:
            with blaming_file("it is damaged"):
                return _scan(container, open_file, promised)
        except VideoError as error:
            if promised > container.size and not error.__cause__:
                raise VideoError(cuts.describe(container.size, promised)) from None
            raise
    finally:
        container.close()


def _read_packets(container: VideoContainer, is_short: bool) -> tuple[list[tuple[int, ...]], Any, bool]:
    """A row for each packet; the last packet; and whether the palette or the codec's header changes on the way."""
    is_vp8, packet = container.codec == "vp8", None
    rows: list[tuple[int, ...]] = []
    settings = {"palette": None, "new_extradata": container.decoder.extradata}
    changes = False
    try:
        for packet in container.packets():
            for kind, setting in settings.items():
                if packet.has_sidedata(kind):
                    settings[kind] = bytes(packet.get_sidedata(kind))
                    changes |= settings[kind] != setting and (bool(rows) or kind != "palette")
            rows.append(
                (
                    -1 if packet.pos is None else packet.pos,
                    packet.size,
                    _NO_TIME if packet.pts is None else packet.pts,
                    _NO_TIME if packet.dts is None else packet.dts,
                    packet.is_keyframe,
                    packet.is_corrupt,
                    not packet.is_discard and not (is_vp8 and not memoryview(packet)[0] & _VP8_IS_SHOWN),
                )
            )
    except pyav().FFmpegError:
        if not is_short:
            raise
    return rows, packet, changes


def _scan(container: VideoContainer, open_file: Callable[[], BinaryIO], promised: int) -> Columns:
    first_frame, is_short = container.first_frame(), promised > container.size
    rows, last, settings_change = _read_packets(container, is_short)
    offsets, sizes, pts, dts, is_key, is_flagged, is_shown = np.array(rows, np.int64).reshape(-1, 7).T
    if not is_shown.any():
        raise VideoError("it has no frames")
    if container.format == "jpeg_pipe" and len(rows) == 1:
        raise VideoError("it is a JPEG image, not a video")
    stamps = dts if container.format == "avi" or (pts == _NO_TIME).any() else pts
    shown, keys = np.flatnonzero(is_shown), np.flatnonzero(is_key)
    has_true_keys = not settings_change and (container.codec in _HAVE_TRUE_KEYS or container.decoder.codec.intra_only)
    if has_true_keys and len(keys) == len(rows) > 1 and not container.decoder.codec.intra_only:
        keys = _keys_by_decoding(VideoContainer(open_file, container.traits), keys)
    is_partial = cuts.is_partial(container, open_file, last, len(rows) - 1, keys if has_true_keys else keys[:1])
    if is_ordered := _order_is_known(container, stamps, shown, keys):
        packets = shown[stamps[shown].argsort(kind="stable")]
        key_frames = stamps[packets].searchsorted(stamps[keys])
    else:
        packets = _order_by_decoding(VideoContainer(open_file, container.traits), len(rows), is_partial)
        key_frames = frames_of(packets, len(rows))[keys]
        keys, key_frames = np.r_[0, keys[key_frames > 0]], np.r_[0, key_frames[key_frames > 0]]
    in_order = key_frames == np.maximum.accumulate(key_frames)
    keys, key_frames = keys[in_order], key_frames[in_order]
    if not has_true_keys:
        keys, key_frames = keys[:1], key_frames[:1]
    times, duration = _times(container, stamps[packets])
    cut = []
    if is_short or is_partial or cuts.ends_unevenly(container, last):
        whole = cuts.whole_frames(container, packets, len(rows) - is_partial, times if is_ordered else None)
        cut = [whole, container.size, promised]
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
        "spoilt": _spoilt_packets(container, is_flagged, is_key).astype("<i4"),
        "has_true_keys": np.array([has_true_keys], np.uint8),
        "turn": np.array([orientation.turn_of(first_frame) if first_frame else 0], np.int8),
        "cut": np.array(cut, "<i8"),
    }


def _spoilt_packets(container: VideoContainer, is_flagged: np.ndarray, is_key: np.ndarray) -> np.ndarray:
    """A transport stream's counters show what it has lost, which these decoders may not notice."""
    if container.format != "mpegts" or container.codec not in ("h264", "hevc"):
        return np.empty(0)
    # FFmpeg flags the packet before the broken one. A break just before a key frame is a join of two files.
    return np.flatnonzero(is_flagged[:-2] & (1 - is_key[2:])) + 1


def _order_is_known(container: VideoContainer, stamps: np.ndarray, shown: np.ndarray, keys: np.ndarray) -> bool:
    times = stamps[shown]
    if 0 not in keys[:1] or (stamps == _NO_TIME).any() or times.min() < stamps[0]:
        return False
    is_as_stored = bool((times[1:] > times[:-1]).all())
    if not container.traits.reorder_depth:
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


def _keys_by_decoding(container: VideoContainer, marked: np.ndarray) -> np.ndarray:
    """A file that does not say which frames are key frames has them all marked. The first few show whether they are."""
    kinds: dict[int, bool] = {}
    try:
        for number, packet in enumerate(container.packets()):
            packet.pts = packet.dts = number
            with suppress(pyav().FFmpegError):
                kinds |= {
                    frame.pts: frame.key_frame or not frame.pict_type for frame in container.decoder.decode(packet)
                }
            if len(kinds) >= 2 and all(kinds.values()):
                return marked
    finally:
        container.close()
    return np.array(sorted({0, *(number for number, is_key in kinds.items() if is_key)}))


def _order_by_decoding(container: VideoContainer, count: int, ends_partial: bool) -> np.ndarray:
    packets = []
    try:
        for number, packet in enumerate(container.packets()):
            packet.pts = packet.dts = number
            try:
                packets += [frame.pts for frame in container.decoder.decode(packet)]
            except pyav().FFmpegError:
                if packets and not (ends_partial and number == count - 1):  # a recording may begin within a GOP
                    raise
        packets += [frame.pts for frame in container.decoder.decode(None)]
    finally:
        container.close()
    packets = [packet for packet in dict.fromkeys(packets) if packet is not None and 0 <= packet < count]
    if not packets:
        raise VideoError("none of its frames can be decoded")
    return np.array(packets, np.int64)


def _times(container: VideoContainer, stamps: np.ndarray) -> tuple[np.ndarray, float]:
    """Each frame's time, and the time at which the last ends."""
    stream, interval = container.stream, container.frame_interval
    # A clock that starts again is of no use. One that only gives neighbours the same time, as screen recorders do, is.
    never_falls = stamps[0] < stamps[-1] and (stamps[1:] >= stamps[:-1]).all()
    if (stamps == _NO_TIME).any() or not stream.time_base or not (never_falls or len(np.unique(stamps)) == len(stamps)):
        times = np.arange(len(stamps)) * interval
    else:
        ticks = np.sort(stamps).astype(np.float64)
        times = (ticks - ticks[0]) * stream.time_base.numerator / stream.time_base.denominator
    return times, float(times[-1] + ((len(times) > 1 and times[-1] - times[-2]) or interval))

"""Decodes AAC, the sound of videos, and whatever else libsndfile does not know, through PyAV."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from stoker._extras import require_module
from stoker._failures import raise_if_out_of_memory
from stoker._operators.audio.decoded import (
    BLOCK_VALUES,
    MIXED_RECORDINGS,
    AudioRequest,
    BadAudio,
    Decoded,
    UnknownAudio,
    check_length,
)

# A playlist would have FFmpeg open other files and addresses, so only these containers are let in.
_CONTAINERS = "mov,matroska,aac,flac,ogg,wav,w64,caf,aiff,au,avi,asf,flv,mpegts,voc"
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# Their packets are of any length that FFmpeg chooses, so it calls the last one of a whole file incomplete.
_UNFRAMED = ("wav", "w64", "caf", "aiff", "au", "voc")
_START_ANYWHERE = ("mpegts", "avi")  # so that a whole recording may begin with part of a frame
_MOST_MISSING_SECONDS = 0.5  # an edit list or an encoder's delay accounts for less


def decode(data: bytes, request: AudioRequest, is_cut: bool) -> Decoded:
    """A file that `is_cut` ends at its first bad packet."""
    av = require_module("av", "audio", "Decoding AAC, the sound of videos and unusual codecs")
    try:
        container = av.open(io.BytesIO(data), container_options=_OPTIONS, metadata_errors="replace")
    except (av.FFmpegError, OSError, ValueError) as error:
        raise_if_out_of_memory(error)
        raise UnknownAudio(getattr(error, "strerror", None) or str(error)) from None
    with container:
        if not container.streams.audio:
            raise BadAudio(f"it {'is a video with' if container.streams.video else 'has'} no sound track")
        stream = container.streams.best("audio") or container.streams.audio[0]
        if stream.codec_context is None:
            raise BadAudio("its sound is in a codec that FFmpeg cannot decode; convert it to FLAC")
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"err_detect": "crccheck+explode"} if stream.name == "flac" else {}
        try:
            return _join(av, _frames(av, container, stream, request, is_cut), request)
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            raise BadAudio(f"it is damaged ({error.strerror})") from None


def _frames(av: Any, container: Any, stream: Any, request: AudioRequest, is_cut: bool) -> Iterator[Any]:
    """A bad packet is a cut if it is the last, and damage otherwise."""
    name, count, end, is_broken = container.format.name, 0, 0, False
    # Here times count samples, so a gap shows the frames that FFmpeg passed over for being damaged.
    is_gapless = stream.name == "flac" and name in ("flac", "ogg")
    for packet in container.demux(stream):
        if packet.size:
            if is_broken and is_cut:
                return
            if is_broken or (is_gapless and count and (packet.pts or 0) > end):
                raise BadAudio(f"it is damaged: decoding stops after {count:,} samples")
            end = end if packet.pts is None else packet.pts
            end += 0 if is_gapless else packet.duration or 0
            if is_broken := packet.is_corrupt and name not in _UNFRAMED:
                continue
        try:
            frames = packet.decode()
        except av.FFmpegError:
            is_broken = count > 0 or name not in _START_ANYWHERE
            continue
        for frame in frames:
            count += frame.samples
            end += frame.samples if is_gapless else 0
            yield frame
    # Other containers' lengths are guesses. An MP4 that comes in fragments may be cut between two of them.
    stated = stream.duration or 0
    if is_broken:
        request.note_cut("it ends in the middle of a frame")
    elif is_gapless and count < stated:
        request.note_cut(f"it ends after {count:,} of its {stated:,} samples")
    elif name.startswith("mov") and (missing := float((stated - end) * stream.time_base)) > _MOST_MISSING_SECONDS:
        request.note_cut(f"it lacks the last {missing:.1f} seconds")


def _join(av: Any, frames: Iterator[Any], request: AudioRequest) -> Decoded:
    """The stream's header may be wrong about the rate and the channels, as for HE-AAC, so the frames decide."""
    if (head := next(frames, None)) is None:
        raise BadAudio("its sound track holds no samples")
    rate, channels = head.sample_rate, head.layout.nb_channels
    is_whole = request.prefers_integers and head.format.name[0] in "su"
    converter, queue = av.AudioResampler("s32" if is_whole else "flt"), av.AudioFifo()
    blocks = [np.zeros((0, channels), np.int32 if is_whole else np.float32)]

    def convert_queued() -> None:
        if queue.samples:
            blocks.extend(block.to_ndarray().reshape(-1, channels) for block in converter.resample(queue.read()))

    (first, count), place, skipped = request.frames(rate), 0, 0
    for frame in chain([head], frames):
        place += frame.samples
        if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
            raise BadAudio(MIXED_RECORDINGS)
        if place <= first:
            skipped = place
            continue
        frame.pts = None  # or the queue would refuse the rounded times of most containers
        try:
            queue.write(frame)
        except ValueError:
            raise BadAudio(MIXED_RECORDINGS) from None
        if place >= first + count:
            break
        if queue.samples * channels >= BLOCK_VALUES:
            check_length((place - first) * channels)
            convert_queued()
    convert_queued()
    return Decoded(np.concatenate(blocks)[first - skipped :][:count], rate)

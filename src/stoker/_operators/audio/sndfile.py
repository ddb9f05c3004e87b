"""Decodes FLAC, OGG, MP3, and uncompressed formats other than plain WAV, through libsndfile."""

import io
import os
import re
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from stoker._extras import require_module
from stoker._operators.audio.containers import with_length
from stoker._operators.audio.decoded import (
    BLOCK_VALUES,
    ENDLESS,
    MIXED_RECORDINGS,
    AudioRequest,
    BadAudio,
    Decoded,
    UnknownAudio,
    check_length,
)
from stoker._operators.audio.parts import Part, flac_parts, mp3_parts, mp3_start, ogg_parts

_MOST_FRAMES_PER_BYTE = 1 << 13  # silence in FLAC's longest blocks comes to about 5,000
_WHOLE_NUMBERS = ("PCM", "ALAC", "ULAW", "ALAW", "DPCM")
_SPLITTERS = {("MP3", "MPEG_LAYER_III"): mp3_parts, ("OGG", "VORBIS"): ogg_parts, ("OGG", "OPUS"): ogg_parts}
_SPLITTERS |= {("FLAC", subtype): flac_parts for subtype in ("PCM_S8", "PCM_16", "PCM_24")}
# How far before an excerpt decoding starts. An MP3 frame keeps some of its bits in earlier ones. libsndfile's seeks in
# Vorbis land on the wrong sample in the last page, and everywhere in a file that was cut from a longer one.
_RUN_UPS = {"MPEG_LAYER_III": 1 << 16, "VORBIS": ENDLESS}
# Rare formats whose stated length libsndfile only logs.
_LOGS_LENGTH, _LOGGED_LENGTH = ("AVR", "MAT4", "MAT5", "MPC2K", "WVE"), r"(?:Frames *:|Cols *:|Data length) *(\d+)"


@cache
def _sound_file() -> Any:
    soundfile = require_module("soundfile", "audio", "Decoding audio other than plain WAV")

    class SoundStream(soundfile.SoundFile):  # type: ignore[name-defined]
        """soundfile seeks after every read of a seekable file, which fails where the length is unknown."""

        def seekable(self) -> bool:
            return False

    return SoundStream


def _open(data: bytes) -> Any:
    """From an anonymous file where there are such, since libsndfile needs the GIL for each read of a Python object."""
    sound_file = _sound_file()
    with suppress(AttributeError, OSError), open(os.memfd_create("audio"), "wb") as file:
        file.write(data)
        file.seek(0)
        return sound_file(os.dup(file.fileno()))
    return sound_file(io.BytesIO(data))


def _open_recording(data: bytes) -> Any:
    """libsndfile does not know an MP3 file that starts with padding, or in the middle of a frame."""
    try:
        return _open(data)
    except RuntimeError as error:
        if not (start := mp3_start(data)):
            raise UnknownAudio(_detail(error)) from None
        return _open(data[start:])


def _detail(error: RuntimeError) -> str:
    detail = str(getattr(error, "error_string", error)).removeprefix("Error : ").rstrip(".")
    return "no MP3 frame can be read" if detail.startswith("File does not exist") else detail


def decode(data: bytes, request: AudioRequest) -> Decoded:
    data = with_length(data)
    try:
        with _open_recording(data) as file:
            first, count = request.frames(file.samplerate)
            if file.format in _LOGS_LENGTH:
                stated = max(map(int, re.findall(_LOGGED_LENGTH, file.extra_info)), default=0)
                request.note_cut(
                    f"it holds {file.frames:,} of its {stated:,} samples" if file.frames < stated else None
                )
            split = _SPLITTERS.get((file.format, file.subtype))
            parts = split(data) if split else [Part(data)]
            for part in parts:
                request.note_cut(part.cut)
            if len(parts) > 1 or parts[0].lead_in:
                return Decoded(_read_parts(parts, file, request, first, count), file.samplerate)
            return Decoded(_read(file, request, len(data), first, count, parts[0].least), file.samplerate)
    except RuntimeError as error:
        raise BadAudio(f"it is damaged ({_detail(error)})") from None


def _dtype(file: Any, request: AudioRequest) -> str:
    return "int32" if request.prefers_integers and file.subtype.startswith(_WHOLE_NUMBERS) else "float32"


def _read_parts(parts: list[Part], whole: Any, request: AudioRequest, first: int, count: int) -> np.ndarray:
    blocks, frames = [np.zeros((0, whole.channels), _dtype(whole, request))], 0
    for part in parts:
        if (wanted := first + count - frames) <= 0:
            break
        with _open(part.data) as file:
            if (file.samplerate, file.channels) != (whole.samplerate, whole.channels):
                raise BadAudio(MIXED_RECORDINGS)
            wanted = part.lead_in + (min(wanted, part.least) if part.lead_in else wanted)
            samples = _read(file, request, len(part.data), 0, wanted, part.lead_in + part.least)
        blocks.append(samples[part.lead_in :])
        frames += len(blocks[-1])
        check_length(frames * whole.channels)
    return np.concatenate(blocks)[first:]


def _read(file: Any, request: AudioRequest, size: int, first: int, count: int, least: int) -> np.ndarray:
    least = min(least - first, count)
    if file.frames >= ENDLESS:
        return _read_unmeasured(file, request, first + count)[first:]
    if file.frames > size * _MOST_FRAMES_PER_BYTE:
        if request.allow_truncated:
            return _read_unmeasured(file, request, first + count)[first:]
        request.note_cut(f"its header claims {file.frames:,} samples, which its {size:,} bytes cannot hold")
    count = max(min(count, file.frames - first), 0)
    check_length(count * file.channels)
    if first and count:
        _go_to(file, first, _dtype(file, request))
    samples = _read_block(file, request, count)
    if len(samples) < count and not file.subtype.startswith("MPEG"):  # whose length may be a guess
        request.note_cut(f"it ends after {first + len(samples):,} of its {file.frames:,} samples")
    if len(samples) < least:
        raise BadAudio(f"it is damaged: decoding stops after {first + len(samples):,} samples")
    return samples


def _read_block(file: Any, request: AudioRequest, count: int) -> np.ndarray:
    samples = np.empty((count, file.channels), _dtype(file, request))
    if file.format != "FLAC":
        return np.asarray(file.read(out=samples))
    start = file.tell()
    try:
        return np.asarray(file.read(out=samples))
    except RuntimeError as error:  # a cut looks like any other bad frame
        end = file.tell()
        request.note_cut(f"decoding stops after {end:,} samples, at a missing or damaged frame ({_detail(error)})")
        return samples[: end - start]


def _go_to(file: Any, frame: int, dtype: str) -> None:
    if start := max(frame - _RUN_UPS.get(file.subtype, 0), 0):
        file.seek(start)
    step = BLOCK_VALUES // file.channels
    for place in range(start, frame, step):
        if not len(file.read(min(step, frame - place), dtype)):
            break


def _read_unmeasured(file: Any, request: AudioRequest, most_frames: int) -> np.ndarray:
    blocks: list[np.ndarray] = []
    frames, step = 0, BLOCK_VALUES // file.channels
    while not blocks or (frames < most_frames and len(blocks[-1]) == step):
        blocks.append(_read_block(file, request, step))
        frames += len(blocks[-1])
        check_length(frames * file.channels)
    return np.concatenate(blocks)[:most_frames]

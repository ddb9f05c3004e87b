"""Decodes whatever is not plain WAV through libsndfile."""

import io
import os
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stoker._codecs.non_images import describe_non_image
from stoker._extras import require_module
from stoker._operators.audio.parts import BadAudio, Part, flac_parts, mp3_parts, mp3_start, ogg_parts, with_rf64_sizes
from stoker._operators.audio.signals import MOST_VALUES

_UNKNOWN_LENGTH = 1 << 62
_MOST_FRAMES_PER_BYTE = 1 << 13  # silence in FLAC's longest blocks comes to about 5,000
_BLOCK_VALUES = 1 << 18
_WHOLE_NUMBERS = ("PCM", "ALAC", "ULAW", "ALAW", "DPCM")
_SPLITTERS = {("MP3", "MPEG_LAYER_III"): mp3_parts, ("OGG", "VORBIS"): ogg_parts, ("OGG", "OPUS"): ogg_parts}
_SPLITTERS |= {("FLAC", subtype): flac_parts for subtype in ("PCM_S8", "PCM_16", "PCM_24")}
# How far before an excerpt decoding starts. An MP3 frame keeps some of its bits in earlier ones. libsndfile's seeks in
# Vorbis land on the wrong sample in the last page, and everywhere in a file that was cut from a longer one.
_RUN_UPS = {"MPEG_LAYER_III": 1 << 16, "VORBIS": _UNKNOWN_LENGTH}


class Decoded(NamedTuple):
    samples: np.ndarray  # (frames, channels), float32 or int32
    rate: int


@cache
def _sound_file() -> Any:
    soundfile = require_module("soundfile", "audio", "Decoding audio other than plain WAV")

    class Stream(soundfile.SoundFile):  # type: ignore[name-defined]
        """soundfile seeks after every read of a seekable file, which fails where the length is unknown."""

        def seekable(self) -> bool:
            return False

    return Stream


def _open(data: np.ndarray) -> Any:
    """From an anonymous file where there are such, since libsndfile needs the GIL for each read of a Python object."""
    sound_file = _sound_file()
    with suppress(AttributeError, OSError), open(os.memfd_create("audio"), "wb") as file:
        file.write(data.data)
        file.seek(0)
        return sound_file(os.dup(file.fileno()))
    return sound_file(io.BytesIO(data.data))


def _open_recording(data: np.ndarray) -> Any:
    """libsndfile does not know an MP3 file that starts with padding, or in the middle of a frame."""
    if data[:4].tobytes() == b"RF64" and not data[20:36].any():
        data = np.frombuffer(with_rf64_sizes(data.tobytes()), np.uint8)
    try:
        return _open(data)
    except RuntimeError:
        if _other_content(data) or not (start := mp3_start(data.tobytes())):
            raise
        return _open(data[start:])


def _other_content(data: np.ndarray) -> str | None:
    """What the file is, if it is plainly something else."""
    found = describe_non_image(data.data)
    if "a video file" in found:
        return "it is an MP4, M4A, Matroska or AVI file, which is not supported; convert it to WAV, FLAC, OGG or MP3"
    return None if "an audio file" in found or "image format" in found else found.replace("not an image", "not audio")


def decode(data: np.ndarray, prefers_integers: bool, start: float, duration: float) -> Decoded:
    """Gives `duration` seconds from `start`, or what there is of them."""
    try:
        with _open_recording(data) as file:
            dtype = "int32" if prefers_integers and file.subtype.startswith(_WHOLE_NUMBERS) else "float32"
            first, count = (int(min(seconds * file.samplerate, _UNKNOWN_LENGTH)) for seconds in (start, duration))
            split = _SPLITTERS.get((file.format, file.subtype))
            parts = split(data.tobytes()) if split else [Part(b"")]
            if len(parts) > 1 or parts[0].lead_in:
                return Decoded(_read_parts(parts, file, dtype, first, count), file.samplerate)
            return Decoded(_read(file, dtype, data.size, first, count, parts[0].least), file.samplerate)
    except ImportError:
        if cause := _other_content(data):
            raise BadAudio(cause) from None
        raise
    except RuntimeError as error:
        detail = str(getattr(error, "error_string", error)).removeprefix("Error : ").rstrip(".")
        raise BadAudio(_other_content(data) or f"it is damaged, or in no known audio format ({detail})") from None


def _read_parts(parts: list[Part], whole: Any, dtype: str, first: int, count: int) -> np.ndarray:
    blocks, frames = [np.zeros((0, whole.channels), dtype)], 0
    for part in parts:
        if (wanted := first + count - frames) <= 0:
            break
        with _open(np.frombuffer(part.data, np.uint8)) as file:
            if (file.samplerate, file.channels) != (whole.samplerate, whole.channels):
                raise BadAudio("it joins recordings with different rates or channels; split it, or encode it again")
            wanted = part.lead_in + (min(wanted, part.least) if part.lead_in else wanted)
            samples = _read(file, dtype, len(part.data), 0, wanted, part.lead_in + part.least)
        blocks.append(samples[part.lead_in :])
        frames += len(blocks[-1])
        if frames * whole.channels > MOST_VALUES:
            raise BadAudio(too_long(frames * whole.channels))
    return np.concatenate(blocks)[first:]


def _read(file: Any, dtype: str, size: int, first: int, count: int, least: int) -> np.ndarray:
    least = min(least - first, count)
    if file.frames >= _UNKNOWN_LENGTH:
        return _read_unmeasured(file, dtype, first + count)[first:]
    if file.frames > size * _MOST_FRAMES_PER_BYTE:
        raise BadAudio(f"its header claims {file.frames:,} samples, which its {size:,} bytes cannot hold")
    count = max(min(count, file.frames - first), 0)
    if count * file.channels > MOST_VALUES:
        raise BadAudio(too_long(count * file.channels))
    if first and count:
        _go_to(file, first, dtype)
    samples = file.read(count, dtype, always_2d=True)
    if len(samples) < count and not file.subtype.startswith("MPEG"):  # whose length may be a guess
        raise BadAudio(f"it is cut short: it ends after {first + len(samples):,} of its {file.frames:,} samples")
    if len(samples) < least:
        raise BadAudio(f"it is damaged: decoding stops after {first + len(samples):,} samples")
    return np.asarray(samples)


def _go_to(file: Any, frame: int, dtype: str) -> None:
    if start := max(frame - _RUN_UPS.get(file.subtype, 0), 0):
        file.seek(start)
    step = _BLOCK_VALUES // file.channels
    for place in range(start, frame, step):
        if not len(file.read(min(step, frame - place), dtype)):
            break


def _read_unmeasured(file: Any, dtype: str, most_frames: int) -> np.ndarray:
    blocks, frames = [np.zeros((0, file.channels), dtype)], 0
    while frames < most_frames and len(block := file.read(_BLOCK_VALUES // file.channels, dtype, always_2d=True)):
        blocks.append(block)
        frames += len(block)
        if frames * file.channels > MOST_VALUES:
            raise BadAudio(too_long(frames * file.channels))
    return np.concatenate(blocks)[:most_frames]


def too_long(values: float) -> str:
    return f"it would take {values:,.0f} values, and a clip may hold {MOST_VALUES:,}; split it into shorter files"

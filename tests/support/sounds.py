"""Waveforms and sound files. WAV and FLAC are made without any audio library."""

import io
import struct

import numpy as np
import pytest


def clips(*lengths, channels=None):
    """Tones in noise, as float32 between -1 and 1."""
    rng = np.random.default_rng(5)
    shapes = [(length, channels or 1) for length in lengths]
    made = [
        0.6 * np.sin(np.arange(n)[:, None] * rng.uniform(0.05, 0.6, c)) + rng.uniform(-0.2, 0.2, (n, c))
        for n, c in shapes
    ]
    return [(clip if channels else clip[:, 0]).astype(np.float32) for clip in made]


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + b"\0" * (len(body) % 2)


def wav(samples, rate=16000, encoding="i2", *, extensible=False, data_size=None, before=b"", after=b""):
    """`encoding` is u1, i2, i3, i4, f4 or f8. `before` and `after` are other chunks, around the samples."""
    width, channels = int(encoding[1]), 1 if samples.ndim == 1 else samples.shape[1]
    if encoding[0] == "f":
        tag, data = 3, samples.astype(encoding).tobytes()
    else:
        whole = (samples.astype(float) * 2**31).clip(-(2**31), 2**31 - 1).astype("<i4")
        tag, data = 1, (whole.reshape(-1, 1).view(np.uint8)[:, 4 - width :] ^ (128 if width == 1 else 0)).tobytes()
    frame = channels * width
    form = struct.pack("<HHIIHH", 0xFFFE if extensible else tag, channels, rate, rate * frame % 2**32, frame, 8 * width)
    if extensible:
        form += struct.pack("<HHIH", 22, 8 * width, 0, tag) + bytes.fromhex("000000001000800000aa00389b71")
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + before + chunk(b"data", data, data_size) + after)


def _crc(data, bits, polynomial):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = (value << 1 ^ polynomial * (value >> bits - 1)) % 2**bits
    return value.to_bytes(bits // 8)


def flac(samples, bits, rate=16000):
    """Mono integers of any width, stored as they are in frames of 256."""
    head = b"fLaC\x80\0\0\x22\1\0\1\0" + bytes(6) + (rate << 44 | bits - 1 << 36 | len(samples)).to_bytes(8) + bytes(16)
    frames = []
    for number, block in enumerate(np.reshape(samples, (-1, 256)).tolist()):
        frame = bytes([0xFF, 0xF8, 0x80, {12: 2, 20: 5, 32: 7}.get(bits, 0) << 1, number])
        values = int("".join(f"{value % 2**bits:0{bits}b}" for value in block), 2)
        frame += _crc(frame, 8, 7) + b"\2" + values.to_bytes(32 * bits)
        frames.append(frame + _crc(frame, 16, 0x8005))
    return head + b"".join(frames)


def encoded(samples, container, subtype, rate=16000):
    soundfile, file = pytest.importorskip("soundfile"), io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()


class _Pipe(io.BytesIO):
    def seekable(self):
        return False


def muxed(samples, container, codec, rate=16000, *, piped=False, video=False, **options):
    """As FFmpeg writes it. With no codec, there is no sound."""
    av, file = pytest.importorskip("av"), _Pipe() if piped else io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        tracks = []
        if video:
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            tracks.append((output.add_stream("mpeg4", 25, width=16, height=16), picture))
        if codec:
            layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[samples.size // len(samples)]
            sound = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
            sound.rate, sound.pts = rate, 0
            tracks.append((output.add_stream(codec, rate, layout=layout), sound))
        for stream, frame in tracks:
            output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def as_ffmpeg_decodes(data):
    """Shape (time, channels), in float32."""
    av = pytest.importorskip("av")
    with av.open(io.BytesIO(data)) as container:
        converter = av.AudioResampler("flt")
        frames = [packed for frame in container.decode(audio=0) for packed in converter.resample(frame)]
    return np.concatenate([frame.to_ndarray().reshape(frame.samples, -1) for frame in frames])

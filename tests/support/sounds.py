"""Waveforms and WAV files, made without any audio library."""

import struct

import numpy as np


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

"""Writes the fuzz targets' first inputs: python fuzz/seeds.py FOLDER. They are made as the tests make theirs."""

import io
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import jpegs, records, sounds


def jpeg_files() -> Iterator[bytes]:
    pixels = jpegs.picture(27, 35)
    for sampling in jpegs.SAMPLINGS:
        yield jpegs.encode(pixels, subsampling=sampling)
    for options in ({"optimize": True}, {"progressive": True}, {"restart_marker_blocks": 2}, {"orientation": 6}):
        yield jpegs.encode(pixels, **options)
    yield jpegs.encode(pixels[..., 0], optimize=True)
    yield jpegs.encode(np.full((200, 300, 3), 90, np.uint8), optimize=True)
    Image.fromarray(pixels).convert("CMYK").save(file := io.BytesIO(), "JPEG")
    yield file.getvalue()


def jpeg_cases() -> Iterator[bytes]:
    for number, file in enumerate(jpeg_files()):
        yield bytes(5) + file
        yield bytes([90, 70, 60, 50, 17 * number]) + file
    # Long enough for the AVX2 decoder's strides, and for two chunks on the GPU.
    yield bytes([200, 100, 0, 90, 0]) + jpegs.encode(jpegs.picture(160, 200, noise=60), quality=97)


def exif_blocks() -> Iterator[bytes]:
    for mark, order in ((b"II", "<"), (b"MM", ">")):
        yield mark + struct.pack(f"{order}HIHHHIIHHIHH", 42, 8, 2, 256, 4, 1, 9, 274, 3, 1, 6, 0)
        yield mark + struct.pack(f"{order}HHHQQHHQQ", 43, 8, 0, 16, 1, 274, 16, 1, 3)


def pnm_files() -> Iterator[bytes]:
    yield from (b"P1\n2 2\n0 1 10", b"P2 # c\n2 1\n300\n7 299\n", b"P3\n1 1\n255\n1 2 3", b"P4\n9 2\n\1\2\3\4")
    yield from (b"P5\n2 1\n65535\n\1\2\3\4", b"P6\n1 2\n255#c\n\1\2\3\4\5\6", *exif_blocks())


def record_cases() -> Iterator[bytes]:
    yield b"\0" + records.tfrecord_bytes([b"payload"])
    yield b"\1" + records.tar_bytes({"a.jpg": b"payload"})[:519]
    yield b"\2" + records.recordio_record(b"abcd" + records.RECORDIO_MAGIC + b"efgh", [1.0, 2.0])
    for packed in (True, False):
        yield b"\3" + records.example({"a": [b"bytes"], "b": [1, -2, 300], "c": [0.5, 2.0]}, packed)
    yield b"\4\x08\x03\x12\x02\x01\x02\x1d\0\0\0\0\x22\x01x\x2a\x01y\x32\x04\0\0\0\0\x39" + bytes(8)


def lz4_cases() -> Iterator[bytes]:
    for plain in (b"", b"abc" * 200, bytes(range(256)) * 3, bytes(40) + b"a few words, and a few more words"):
        yield struct.pack("<H", len(plain)) + imagecodecs.lz4_encode(plain)


def http_cases() -> Iterator[bytes]:
    yield b"\3\0HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nabc"
    yield b"\xff\x23HTTP/1.1 206 Partial\r\nContent-Length: 3\r\nContent-Range: bytes 2-4/9\r\n\r\nabc"
    yield b"\xff\0HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


def wav_cases() -> Iterator[bytes]:
    for number, encoding in enumerate(("u1", "i2", "i3", "i4", "f4", "f8")):
        samples = sounds.clips(40, channels=1 + number % 3)[0]
        yield bytes([number]) + sounds.wav(samples, encoding=encoding, extensible=number > 3)


def sound_files() -> Iterator[bytes]:
    (samples,) = sounds.clips(1500)
    for kind in ("WAV ULAW", "RF64 PCM_16", "W64 PCM_16", "AIFF PCM_16", "AU ULAW", "NIST ULAW", "OGG VORBIS"):
        yield sounds.encoded(samples[:40], *kind.split())
    for kind in ("mp3 libmp3lame", "mp2 mp2", "adts aac", "ipod aac", "webm libopus", "caf pcm_s16le", "voc pcm_u8"):
        yield sounds.muxed(samples, *kind.split())


SEEDS = {
    "jpeg_header": jpeg_files,
    "exif": exif_blocks,
    "jpeg_cpu": jpeg_cases,
    "jpeg_gpu": jpeg_cases,
    "pnm": pnm_files,
    "records": record_cases,
    "lz4": lz4_cases,
    "http": http_cases,
    "wav": wav_cases,
    "sound": sound_files,
}

if __name__ == "__main__":
    for target, make in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)

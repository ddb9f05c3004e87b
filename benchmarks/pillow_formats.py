"""Milliseconds of CPU time to decode a 640x480 BMP, GIF or PNM file to RGB, in stoker and in Pillow."""

import io
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image

from stoker import _codecs

HEIGHT, WIDTH = 480, 640


def saved(image: Image.Image, format: str) -> bytes:
    image.save(stream := io.BytesIO(), format)
    return stream.getvalue()


def files() -> dict[str, bytes]:
    coarse = np.random.default_rng(0).integers(0, 256, (HEIGHT // 16, WIDTH // 16, 3), np.uint8)
    image = Image.fromarray(coarse).resize((WIDTH, HEIGHT))
    wide = np.asarray(image).astype(np.uint16)
    size = b" %d %d " % (WIDTH, HEIGHT)
    return {
        "BMP": saved(image, "BMP"),
        "BMP, palette": saved(image.quantize(), "BMP"),
        "GIF": saved(image, "GIF"),
        "PPM": saved(image, "PPM"),
        "PPM, 16-bit": b"P6" + size + b"65535\n" + (wide * 257).astype(">u2").tobytes(),
        "PGM, 12-bit": b"P5" + size + b"4095\n" + (wide[..., 0] * 16).astype(">u2").tobytes(),
        "PPM, text": b"P3" + size + b"255\n" + " ".join(map(str, wide.ravel())).encode(),
    }


def with_stoker(data: bytes) -> np.ndarray:
    limits = {"max_pixels": HEIGHT * WIDTH, "max_scans": 1}
    encoded = np.frombuffer(data, np.uint8)
    return _codecs.decode(encoded, color="rgb", dtype=np.dtype(np.uint8), adjust_orientation=True, **limits)


def with_pillow(data: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def milliseconds(decode: Callable[[bytes], np.ndarray], data: bytes) -> float:
    return 1000 * min(timeit.repeat(partial(decode, data), timer=time.process_time, repeat=5, number=1))


if __name__ == "__main__":
    print(f"{'':14}{'stoker':>9}{'Pillow':>9}")
    for name, data in files().items():
        print(f"{name:14}{milliseconds(with_stoker, data):9.2f}{milliseconds(with_pillow, data):9.2f}")

"""The PNM reader, and the Python reader of EXIF: each gives an answer that agrees with its header, or an ImageError."""

import sys
from types import FunctionType

import atheris
import numpy as np

from stoker._codecs import exif, images, levels, orientation, pixels, pnm
from stoker._codecs.base import ImageError

# Instrumenting on import would take in the whole package, which is slow.
for owner in (exif, exif.Directory, images, levels, orientation, pixels, pnm.Pnm):
    for function in vars(owner).values():
        if isinstance(function, FunctionType) and function.__module__.startswith("stoker._codecs"):
            atheris.instrument_func(function)


def check(data: bytes) -> None:
    if data[:1] != b"P":
        assert 1 <= orientation.find_orientation(data, data) <= 8
        return
    array = np.frombuffer(data, np.uint8)
    try:
        header = images.read_header(array)
        dtype = np.dtype((np.uint8, np.uint16, np.float32)[len(data) % 3])
        decoded = images.decode(array, color="any", dtype=dtype, adjust_orientation=True, max_pixels=2**28, max_scans=1)
    except ImageError:
        return
    assert decoded.shape == (header.height, header.width, header.channels)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()

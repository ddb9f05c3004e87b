import numpy as np
import pytest

from stoker import _codecs


@pytest.fixture(scope="session")
def decode():
    def decode_bytes(data, color="rgb", dtype="uint8", **options):
        options = {"adjust_orientation": True, "max_pixels": 1_000_000, "max_scans": 256} | options
        return _codecs.decode(np.frombuffer(data, np.uint8), color=color, dtype=np.dtype(dtype), **options)

    return decode_bytes


@pytest.fixture(scope="session")
def read_header():
    return lambda data: _codecs.read_header(np.frombuffer(data, np.uint8))

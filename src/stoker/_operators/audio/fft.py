"""The tables that fft.h and spectrogram.h work from."""

import itertools

import numpy as np

from stoker import _native


def _radices(size: int) -> list[int] | None:
    """None if the size has a prime factor above 5."""
    radices = []
    for radix in (5, 3, 4, 2):
        while size % radix == 0:
            radices.append(radix)
            size //= radix
    return radices if size == 1 else None


def _scrambled_places(radices: list[int]) -> np.ndarray:
    """Where the passes leave each frequency."""
    places = np.zeros(1, np.int32)
    for radix in radices:
        places = (places * radix + np.arange(radix, dtype=np.int32)[:, None]).ravel()
    return places


def _turns(fractions: np.ndarray) -> np.ndarray:
    return np.exp(-2j * np.pi * fractions)


def plan_transform(nfft: int, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One job with the transform's fields filled in, and the bytes of its tables."""
    is_packed = nfft % 2 == 0
    size = points = nfft // 2 if is_packed else nfft
    chirp = response = np.zeros(0, complex)
    if (radices := _radices(points)) is not None:
        places = _scrambled_places(radices)
    else:
        size = next(size for size in itertools.count(2 * points - 1) if _radices(size))
        radices, places = _radices(size) or [], np.arange(points, dtype=np.int32)
        chirp = _turns(np.arange(points) ** 2 % (2 * points) / (2 * points))
        response = np.empty(size, complex)
        kernel = np.concatenate([chirp, np.zeros(size - 2 * points + 1), chirp[:0:-1]]).conj()
        response[_scrambled_places(radices)] = np.fft.fft(kernel) / size

    job = np.zeros(1, _native.SPECTROGRAM_JOB)
    fft = job["fft"]
    job["nfft"], job["window_length"] = nfft, len(window)
    fft["points"], fft["size"], fft["passes"] = points, size, len(radices)
    fft["radices"][0, : len(radices)] = radices
    tables = bytearray()
    for fields, name, values, dtype in (  # the widest first, so that all are aligned
        (fft, "twiddles", _turns(np.arange(size) / size), "c8"),
        (fft, "chirp", chirp, "c8"),
        (fft, "response", response, "c8"),
        (job, "unpacking", _turns(np.arange(points // 2 + 1) / nfft), "c8"),
        (job, "places", np.append(places, size), "i4"),
        (job, "window", window * (0.5 if is_packed else 1), "f4"),
    ):
        fields[name] = len(tables)
        tables += values.astype(dtype).tobytes()
    return job, np.frombuffer(tables, np.uint8).copy()

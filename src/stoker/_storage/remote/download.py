"""Fetches a batch of objects, or of byte ranges in them, all at once."""

import os
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._storage import urls
from stoker._storage.paths import PathTable
from stoker._storage.remote import locate
from stoker._storage.remote.errands import Errands
from stoker._storage.remote.retries import Unavailable

_LARGEST_GAP = 1 << 15  # fetching this much for nothing is cheaper than another request
_LARGEST_MERGED = 1 << 21  # beyond this, two connections are quicker than one


class Fetched(NamedTuple):
    addresses: np.ndarray
    sizes: np.ndarray
    owners: list[Any]
    causes: dict[int, str]  # of the samples that failed


class Download:
    """Starts when it is made. The table may hold local paths too, which start at `root`."""

    def __init__(
        self, paths: PathTable, root: str, files: np.ndarray, offsets: np.ndarray | None, sizes: np.ndarray | None
    ) -> None:
        self._is_hopeless = False
        self._ranges = None
        spans: list[Any]
        if offsets is None or sizes is None:
            wanted, self._request_of = np.unique(files, return_inverse=True)
            spans = [None] * len(wanted)
        else:
            self._ranges = offsets, sizes = np.asarray(offsets, np.int64), np.asarray(sizes, np.int64)
            self._request_of, firsts, starts, ends = _merge(files, offsets, sizes)
            wanted, spans = files[firsts], list(zip(starts.tolist(), ends.tolist(), strict=True))
            self._skips = offsets - starts[self._request_of]
        self._paths = [urls.join(root, paths.name(file)) for file in wanted.tolist()]
        self._errands = Errands(self._fetch, list(zip(self._paths, spans, strict=True)))
        self.done = self._errands.done

    def cancel(self) -> None:
        self._errands.cancelled = self._is_hopeless = True

    def result(self) -> Fetched:
        """Once `done`. Raises if the fault is the service's or the program's, and not some samples'."""
        buffers = self._errands.results
        errors = {i: buffer for i, buffer in enumerate(buffers) if isinstance(buffer, Exception)}
        for error in errors.values():
            if not isinstance(error, OSError):
                raise error
        if errors and len(errors) == len(buffers) and all(isinstance(e, Unavailable) for e in errors.values()):
            raise ConnectionError(f"cannot read {self._paths[0]!r} or the rest of its batch: {_cause(errors[0])}.")
        buffers = [b"" if i in errors else buffer for i, buffer in enumerate(buffers)]
        addresses = np.fromiter(map(_native.address_of, buffers), np.int64)[self._request_of]
        sizes = np.fromiter(map(len, buffers), np.int64)[self._request_of]
        causes = {}
        if self._ranges:
            offsets, wanted = self._ranges
            for i in np.flatnonzero(~_is_sane(offsets, wanted) | (self._skips + wanted > sizes)).tolist():
                causes[i] = (
                    f"{self._paths[self._request_of[i]]!r} ends early, so the {wanted[i]} bytes at offset {offsets[i]} "
                    "are not all there; it is cut short, or its index is stale"
                )
            addresses, sizes = addresses + self._skips, wanted
        for i in np.flatnonzero(np.isin(self._request_of, list(errors))).tolist() if errors else ():
            causes[i] = _cause(errors[self._request_of[i]])
        return Fetched(addresses, sizes, buffers, causes)

    def _fetch(self, request: tuple[str, tuple[int, int] | None]) -> Any:
        path, span = request
        if span and span[0] == span[1]:
            return b""
        if not urls.is_remote(path):
            return _read_local(path, span)
        service, bucket, key = locate(path)
        try:
            return service.read(bucket, key, span, lambda: not self._is_hopeless)
        except Unavailable:
            self._is_hopeless = True  # or a batch larger than the pool would wait for a dead endpoint several times
            raise


def _is_sane(offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return (offsets | sizes) >> 60 == 0


def _merge(files: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each range's request; and each request's first range, start and end."""
    sane = _is_sane(offsets, sizes)
    order = np.lexsort((offsets * sane, files))
    files, starts, ends = files[order], (offsets * sane)[order], ((offsets + sizes) * sane)[order]
    begins = np.ones(len(order), bool)
    begins[1:] = (files[1:] != files[:-1]) | (starts[1:] - ends[:-1] > _LARGEST_GAP)
    begins[1:] |= starts[1:] // _LARGEST_MERGED != starts[:-1] // _LARGEST_MERGED
    request_of = np.empty_like(order)
    request_of[order] = begins.cumsum() - 1
    firsts = np.flatnonzero(begins)
    return request_of, order[firsts], starts[firsts], np.maximum.reduceat(ends, firsts)


def _read_local(path: str, span: tuple[int, int] | None) -> bytes:
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        size = file.seek(0, os.SEEK_END)
        start, end = (min(bound, size) for bound in span or (0, size))
        file.seek(start)
        return file.read(end - start)


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or str(error)
    return (text[:1].lower() + text[1:]).rstrip(".")

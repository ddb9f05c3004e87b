"""Fetches a batch of objects, or of byte ranges in them, all at once."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._failures import StorageFailure, raise_if_machine_failed
from stoker._storage import urls
from stoker._storage.paths import PathTable
from stoker._storage.remote import locate
from stoker._storage.remote.threads import NetworkCalls, group_size
from stoker._storage.remote.wanted import Wanted

_LARGEST_GAP = 1 << 15  # fetching this much for nothing is cheaper than another request
_LARGEST_MERGED = 1 << 21  # beyond this, two connections are quicker than one


Wait = Callable[[threading.Event], object]


class Fetched(NamedTuple):
    addresses: np.ndarray
    sizes: np.ndarray
    causes: dict[int, str]  # of the samples that failed


class Download:
    """Owns the bytes that it fetches. The table may hold local paths too, which start at `root`."""

    def __init__(
        self,
        paths: PathTable,
        root: str,
        files: np.ndarray,
        offsets: np.ndarray | None,
        sizes: np.ndarray | None,
        versions: Sequence[str] = (),
    ) -> None:
        """`versions` has one for each path in the table, if the objects must not have been replaced."""
        self._ranges = None
        if offsets is None or sizes is None:
            wanted, self._request_of = np.unique(files, return_inverse=True)
            starts, ends = np.array(0), np.array(-1)
        else:
            self._ranges = offsets, sizes = np.asarray(offsets, np.int64), np.asarray(sizes, np.int64)
            self._request_of, firsts, starts, ends = _merge(files, offsets, sizes)
            wanted = files[firsts]
        self._jobs = np.zeros(len(wanted), _native.HTTP_JOB)
        self._jobs["offset"], self._jobs["size"] = starts, ends - starts
        self._paths = [urls.join(root, paths.name(file)) for file in wanted.tolist()]
        self._versions = [versions[file] for file in wanted.tolist()] if versions else [""] * len(wanted)
        self._failure: StorageFailure | None = None
        self._stop = _native.Latch(1)
        self._is_over = False

    def run(self, wait: Wait, arena: Any, arena_owner: object = None) -> Fetched:
        """Raises if the fault is the service's or the program's, and not some samples'."""
        self._arena, self._arena_owner = arena, arena_owner  # our threads may outlive an interrupted caller
        try:
            for error in filter(None, _run_all(self._fetch_natively, self._groups(), wait)):
                raise error
            left = np.flatnonzero(self._jobs["data"] == 0).tolist()
            self._late = dict(zip(left, _run_all(self._fetch_through_sdk, left, wait), strict=True))
        finally:
            self._stop.add(-1)
            self._is_over = True
        if self._failure:
            raise self._failure
        errors = {i: result for i, result in self._late.items() if isinstance(result, Exception)}
        for i, error in errors.items():
            if not isinstance(error, OSError):
                raise error
            raise_if_machine_failed(error.errno, self._paths[i])
        for i, data in self._late.items():
            self._jobs["data"][i], self._jobs["size"][i] = (
                (0, 0) if i in errors else (_native.address_of(data), len(data))
            )
        return self._samples(errors)

    def _groups(self) -> list[tuple[Any, ...]]:
        """The service, the bucket, and the numbers, keys and versions of some requests to it."""
        buckets = defaultdict(list)
        for i, (path, size) in enumerate(zip(self._paths, self._jobs["size"].tolist(), strict=True)):
            if size and urls.is_remote(path):
                service, bucket, key = locate(path)
                if key and not key.endswith("/"):
                    buckets[service, bucket].append((i, key, self._versions[i]))
        size = group_size()
        return [
            (*place, *zip(*requests[first : first + size], strict=True))
            for place, requests in buckets.items()
            for first in range(0, len(requests), size)
        ]

    def _fetch_natively(self, group: Any) -> None:
        service, bucket, numbers, keys, versions = group
        jobs = self._jobs[list(numbers)]
        service.read_natively(bucket, keys, versions, jobs, self._arena, self._stop)
        self._jobs[list(numbers)] = jobs

    def _fetch_through_sdk(self, number: int) -> bytes:
        path, (offset, size, _) = self._paths[number], self._jobs[number].item()
        span = None if size < 0 else (offset, offset + size)
        if not size or self._failure:
            return b""
        if not urls.is_remote(path):
            return _read_local(path, span)
        service, bucket, key = locate(path)
        try:
            wanted = Wanted(key, span, self._versions[number])
            return service.read_what_was_left(bucket, wanted, lambda: not (self._is_over or self._failure))
        except StorageFailure as error:
            # The rest give up, or a batch larger than the pool would wait for a dead endpoint several times.
            self._failure = self._failure or StorageFailure(f"cannot read {path!r}: {str(error).rstrip('.')}.")
            return b""

    def _samples(self, errors: dict[int, Exception]) -> Fetched:
        jobs, causes = self._jobs[self._request_of], {}
        addresses, sizes = jobs["data"].copy(), jobs["size"].copy()
        if self._ranges:
            offsets, wanted = self._ranges
            skips = offsets - jobs["offset"]
            for i in np.flatnonzero(~_is_sane(offsets, wanted) | (skips + wanted > sizes)).tolist():
                causes[i] = (
                    f"{self._paths[self._request_of[i]]!r} ends early, so the {wanted[i]} bytes at offset {offsets[i]} "
                    "are not all there; it is cut short, or its index is stale"
                )
            addresses, sizes = addresses + skips, wanted.copy()
        for i in np.flatnonzero(np.isin(self._request_of, list(errors))).tolist() if errors else ():
            causes[i] = _cause(errors[self._request_of[i]])
        return Fetched(addresses, sizes, causes)


def _run_all(function: Callable[[Any], Any], items: list[Any], wait: Wait) -> list[Any]:
    calls = NetworkCalls(function, items)
    try:
        if items:
            wait(calls.done)
    finally:
        calls.cancelled = True
    return calls.results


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

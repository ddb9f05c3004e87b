"""Allocators, and the one that carves blocks out of larger pieces. None of them calls the driver itself."""

from __future__ import annotations

import bisect
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stoker._device.driver import Gpu

_SMALLEST_SEGMENT = 2 << 20


class Allocator:
    """Safe on any thread, and `free` in a finaliser too. `allocate` raises MemoryError when there is no room."""

    name: str
    allows_reuse = True  # whether pools may keep its blocks for later batches
    reserved_bytes = 0  # taken from the system

    def allocate(self, size: int) -> int:
        raise NotImplementedError

    def free(self, address: int, size: int) -> None:
        raise NotImplementedError

    def free_after(self, address: int, size: int, gpu: Gpu, fence: int) -> None:
        """Frees a block that streams may use until `fence` passes."""
        gpu.wait(fence)
        self.free(address, size)

    def preallocate(self, size: int) -> None:
        """Keeps `size` more bytes ready, until `release_unused`."""
        raise ValueError(f"memory cannot be set aside, since the settings turn its pool off and use plain {self.name}")

    def trim(self) -> None:
        """Gives back what is unused and was not preallocated, if that does not happen by itself."""

    def release_unused(self) -> None:
        """Gives back all that is unused."""


class _Locked(Allocator):
    """A finaliser can run while its own thread holds the lock, so frees are queued for whoever holds it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._freed: deque[tuple[int, int]] = deque()

    def free(self, address: int, size: int) -> None:
        self._freed.append((address, size))
        self._drain()

    def _take_back(self, address: int, size: int) -> None:
        raise NotImplementedError

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        finally:
            self._drain()

    def _drain(self) -> None:
        while self._freed and self._lock.acquire(blocking=False):
            try:
                while self._freed:
                    self._take_back(*self._freed.popleft())
            finally:
                self._lock.release()


class Plain(_Locked):
    """A call to the system for each block."""

    def __init__(
        self, name: str, allocate: Callable[[int], int], free: Callable[[int], None], allows_reuse: bool = False
    ) -> None:
        super().__init__()
        self.name, self._allocate, self._free, self.allows_reuse = name, allocate, free, allows_reuse

    def allocate(self, size: int) -> int:
        with self._locked():
            address = self._allocate(size)
            self.reserved_bytes += size
        return address

    def _take_back(self, address: int, size: int) -> None:
        self.reserved_bytes -= size
        self._free(address)


class FreeRanges:
    """The unused parts of a range of addresses. Neighbours merge, and the lowest that fits is used first."""

    def __init__(self, start: int, size: int) -> None:
        self.ranges = [(start, start + size)]

    def take(self, size: int) -> int | None:
        for place, (start, end) in enumerate(self.ranges):
            if end - start >= size:
                self.ranges[place : place + 1] = [(start + size, end)] * (start + size < end)
                return start
        return None

    def give_back(self, start: int, size: int) -> None:
        end = start + size
        first = last = bisect.bisect(self.ranges, (start, end))
        if first and self.ranges[first - 1][1] == start:
            first -= 1
            start = self.ranges[first][0]
        if last < len(self.ranges) and self.ranges[last][0] == end:
            end = self.ranges[last][1]
            last += 1
        self.ranges[first:last] = [(start, end)]


@dataclass(eq=False)
class _Segment:
    start: int
    size: int
    unused: FreeRanges
    is_kept: bool = False


class SegmentHeap(_Locked):
    """Small blocks share segments. A segment goes back to the system once it is empty, unless it was preallocated."""

    def __init__(self, source: Allocator) -> None:
        super().__init__()
        self.name, self._source = f"a pool on {source.name}", source
        self._segments: list[_Segment] = []

    def allocate(self, size: int) -> int:
        with self._locked():
            for segment in self._segments:
                if (address := segment.unused.take(size)) is not None:
                    return address
            segment = self._add(max(size, _SMALLEST_SEGMENT))
            segment.unused.take(size)
            return segment.start

    def preallocate(self, size: int) -> None:
        with self._locked():
            self._add(size).is_kept = True

    def release_unused(self) -> None:
        with self._locked():
            for segment in list(self._segments):
                segment.is_kept = False
                self._drop_if_empty(segment)

    def _add(self, size: int) -> _Segment:
        start = self._source.allocate(size)
        self._segments.append(_Segment(start, size, FreeRanges(start, size)))
        self.reserved_bytes += size
        return self._segments[-1]

    def _take_back(self, address: int, size: int) -> None:
        segment = next(segment for segment in self._segments if 0 <= address - segment.start < segment.size)
        segment.unused.give_back(address, size)
        self._drop_if_empty(segment)

    def _drop_if_empty(self, segment: _Segment) -> None:
        if not segment.is_kept and segment.unused.ranges == [(segment.start, segment.start + segment.size)]:
            self._segments.remove(segment)
            self.reserved_bytes -= segment.size
            self._source.free(segment.start, segment.size)

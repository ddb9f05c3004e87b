"""Where blocks of memory come from. Each kind has one allocator in a process, which the settings choose."""

import mmap
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from stoker import _settings
from stoker._device.driver import Gpu
from stoker._device.memory.heaps import Allocator, Plain, SegmentHeap
from stoker._native import address_of

A = TypeVar("A", bound=Allocator)

_PINNED_WHEN_RESTRICTED_BELOW = 1 << 20  # enough for kernels' parameters and results


class BySize(Allocator):
    """Sends small requests to one allocator and the rest to another."""

    def __init__(self, threshold: int, small: Allocator, large: Allocator) -> None:
        self._threshold, self._small, self._large = threshold, small, large
        self.name, self.allows_reuse = f"{small.name} below {threshold:,} bytes", small.allows_reuse

    def _serving(self, size: int) -> Allocator:
        return self._small if size < self._threshold else self._large

    def allocate(self, size: int) -> int:
        return self._serving(size).allocate(size)

    def free(self, address: int, size: int) -> None:
        self._serving(size).free(address, size)

    def preallocate(self, size: int) -> None:
        self._small.preallocate(size)


class StreamOrdered(Allocator):
    """The driver's own pool, which cudaMallocAsync draws on. It maps pages, so holes between blocks cost little."""

    def __init__(self, gpu: Gpu, allows_reuse: bool) -> None:
        self.name, self.allows_reuse = "a pool on " * allows_reuse + "cudaMallocAsync", allows_reuse
        self._pool = gpu.stream_ordered_pool()
        self._keep(0)

    def _keep(self, size: int) -> None:
        """Where our pools reuse no blocks, the driver's must."""
        self._kept_bytes = size
        self._pool.keep(size if self.allows_reuse else 2**63)

    @property
    def reserved_bytes(self) -> int:  # type: ignore[override]
        return self._pool.reserved_bytes()

    def allocate(self, size: int) -> int:
        return self._pool.allocate(size)

    def free(self, address: int, size: int) -> None:
        self._pool.free(address, None)

    def free_after(self, address: int, size: int, gpu: Gpu, fence: int) -> None:
        self._pool.free(address, fence)

    def preallocate(self, size: int) -> None:
        address = self.allocate(size)
        self._keep(max(self._kept_bytes, self.reserved_bytes))
        self.free(address, size)

    def trim(self) -> None:
        self._pool.trim(self._kept_bytes)

    def release_unused(self) -> None:
        self._keep(0)
        self.trim()


def _mapped_memory() -> Plain:
    """The system takes this back as soon as it is freed, which malloc's need not be."""
    mappings: dict[int, mmap.mmap] = {}

    def allocate(size: int) -> int:
        try:
            mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except (OSError, OverflowError) as error:
            raise MemoryError(f"cannot allocate {size:,} bytes of host memory") from error
        with suppress(AttributeError, OSError):
            mapping.madvise(mmap.MADV_HUGEPAGE)
        mappings[address_of(mapping)] = mapping
        return address_of(mapping)

    return Plain("mmap", allocate, lambda address: mappings.pop(address).close(), allows_reuse=True)


_made: dict[tuple[str, Gpu | None, str], Any] = {}
_making = threading.RLock()


def _shared(place: str, gpu: Gpu | None, method: str, make: Callable[[], A]) -> A:
    with _making:
        if (place, gpu, method) not in _made:
            _made[place, gpu, method] = make()
        return _made[place, gpu, method]


def in_use() -> list[tuple[str, Gpu | None, Allocator]]:
    """Every allocator that has been asked for, with its place and its GPU."""
    with _making:
        return [(place, gpu, allocator) for (place, gpu, _), allocator in _made.items()]


def host() -> Allocator:
    mapped = _shared("host", None, "plain", _mapped_memory)
    if not (threshold := _settings.MALLOC_POOL_THRESHOLD.get()):
        return mapped
    return BySize(threshold, _shared("host", None, "pool", lambda: SegmentHeap(_mapped_memory())), mapped)


def pinned(gpu: Gpu) -> Allocator:
    """Pinned memory serves every GPU, whichever one it was asked of."""
    plain = Plain("cudaMallocHost", gpu.allocate_pinned, gpu.free_pinned)
    is_pooled = _settings.USE_PINNED_MEM_POOL.get()
    chosen = _shared(
        "pinned", None, "pool" if is_pooled else "plain", lambda: SegmentHeap(plain) if is_pooled else plain
    )
    return BySize(_PINNED_WHEN_RESTRICTED_BELOW, chosen, host()) if _settings.RESTRICT_PINNED_MEM.get() else chosen


def device(gpu: Gpu) -> Allocator:
    method = _settings.device_allocator()
    if method == "vmm" and not gpu.has_memory_pools():
        method = "pool"
    plain = Plain("cudaMalloc", gpu.allocate, gpu.free)
    makers: dict[str, Callable[[], Allocator]] = {
        "vmm": lambda: StreamOrdered(gpu, allows_reuse=True),
        "pool": lambda: SegmentHeap(plain),
        "async": lambda: StreamOrdered(gpu, allows_reuse=False),
        "plain": lambda: plain,
    }
    return _shared("device", gpu, method, makers[method])


def _start_afresh() -> None:
    """The parent's allocators may have been locked by threads that a child does not have."""
    global _making
    _making = threading.RLock()
    _made.clear()


os.register_at_fork(after_in_child=_start_afresh)

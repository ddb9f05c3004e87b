"""Pools of host, pinned and device memory."""

from __future__ import annotations

import mmap
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from stoker._device.driver import Gpu
from stoker._native import address_of

_CLASSES_PER_DOUBLING = 8
_SMALLEST_BYTES = 1 << 12
_SMALLEST_CLASS = 12 * _CLASSES_PER_DOUBLING
_IDLE_LIMIT = 2000  # allocations after which an unused block is given back


def size_class(size: int) -> int:
    """The smallest class whose blocks hold `size` bytes."""
    if size <= _SMALLEST_BYTES:
        return _SMALLEST_CLASS
    doubling = (size - 1).bit_length() - 1
    return doubling * _CLASSES_PER_DOUBLING + ((size - 1) >> (doubling - 3)) - 7


def class_bytes(number: int) -> int:
    doubling, step = divmod(number, _CLASSES_PER_DOUBLING)
    return (_CLASSES_PER_DOUBLING + step) << (doubling - 3)


@dataclass(slots=True, eq=False)
class Block:
    address: int
    size_class: int
    fence: int | None = None  # an event after which its last user has finished with it
    last_used: int = 0


class Buffer:
    """A lease on a block, which goes back to its pool with the last reference."""

    __slots__ = ("address", "block", "exported", "pool", "size")

    def __init__(self, pool: Pool, block: Block) -> None:
        self.pool, self.block = pool, block
        self.address, self.size = block.address, class_bytes(block.size_class)
        self.exported = False  # whether other libraries' streams may still use it after that

    def __del__(self) -> None:
        self.pool.give_back(self.block, self.exported)


class Pool:
    """Keeps returned blocks by size class.

    A request takes a block up to twice its size. When none fits, the new block replaces one that was a little too
    small, so sizes settle at the largest batch seen instead of piling up.
    """

    def __init__(
        self, allocate: Callable[[int], int], free: Callable[[int], None], gpu: Gpu | None = None, spare_blocks: int = 0
    ) -> None:
        """Up to `spare_blocks` blocks of a size may be left waiting for their fences before one is reused anyway."""
        self._allocate, self._free, self._gpu, self._spare_blocks = allocate, free, gpu, spare_blocks
        self._idle: defaultdict[int, deque[Block]] = defaultdict(deque)
        self._returned: deque[Block] = deque()  # lock-free, since a finaliser can run anywhere
        self._lock = threading.Lock()
        self._clock = 0
        self._closed = False
        self._process = os.getpid()
        self.reserved_bytes = 0

    def take(self, size: int) -> Buffer:
        """The caller must make its first use follow `buffer.block.fence`, if there is one."""
        wanted = size_class(size)
        with self._lock:
            self._clock += 1
            self._sort_returned()
            block = self._find(wanted) or self._grow(wanted)
            if self._clock % _IDLE_LIMIT == 0:
                self._release(lambda idle: self._clock - idle.last_used > _IDLE_LIMIT)
        return Buffer(self, block)

    def give_back(self, block: Block, exported: bool) -> None:
        if not exported and not self._closed:
            self._returned.append(block)
            return
        if os.getpid() != self._process:
            return  # a forked child has no CUDA context, and its copies of host blocks die with it
        with suppress(
            RuntimeError, TypeError, AttributeError, IndexError
        ):  # the driver or the interpreter may be shutting down
            if exported and self._gpu:
                self._drop_fence(block)
                block.fence = self._gpu.fence()
            self._returned.append(block)
            while self._closed and self._returned:
                self._destroy(self._returned.popleft())

    def close(self) -> None:
        """Frees what is idle now, and the rest as it comes back."""
        with self._lock:
            self._closed = True
            self._release(lambda idle: True)
            with suppress(IndexError):
                while True:
                    self._destroy(self._returned.popleft())

    def _sort_returned(self) -> None:
        while self._returned and not self._closed:
            block = self._returned.popleft()
            block.last_used = self._clock
            self._idle[block.size_class].append(block)

    def _find(self, wanted: int) -> Block | None:
        fenced: list[Block] = []
        for number in range(wanted, wanted + _CLASSES_PER_DOUBLING + 1):
            for block in self._idle.get(number, ()):
                if block.fence is not None and self._gpu and not self._gpu.has_passed(block.fence):
                    fenced.append(block)
                    continue
                self._drop_fence(block)
                self._idle[number].remove(block)
                return block
        if len(fenced) <= self._spare_blocks:
            return None
        oldest = min(fenced, key=lambda block: block.last_used)
        self._idle[oldest.size_class].remove(oldest)
        return oldest

    def _grow(self, wanted: int) -> Block:
        for number in range(wanted - 1, wanted - _CLASSES_PER_DOUBLING // 2 - 1, -1):
            if self._idle.get(number):
                self._destroy(self._idle[number].popleft())
                wanted += 1  # sizes are varying, so leave room for the next to be larger still
                break
        try:
            address = self._allocate(class_bytes(wanted))
        except MemoryError:
            self._release(lambda idle: True)
            address = self._allocate(class_bytes(wanted))
        self.reserved_bytes += class_bytes(wanted)
        return Block(address, wanted)

    def _release(self, unwanted: Callable[[Block], bool]) -> None:
        for blocks in self._idle.values():
            for block in [block for block in blocks if unwanted(block)]:
                blocks.remove(block)
                self._destroy(block)

    def _drop_fence(self, block: Block) -> None:
        if block.fence is not None and self._gpu:
            self._gpu.recycle(block.fence)
            block.fence = None

    def _destroy(self, block: Block) -> None:
        if block.fence is not None and self._gpu:
            self._gpu.wait(block.fence)
        self._drop_fence(block)
        self.reserved_bytes -= class_bytes(block.size_class)
        self._free(block.address)


def host_pool() -> Pool:
    """Mapped memory, since the system takes that back as soon as it is freed."""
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

    return Pool(allocate, lambda address: mappings.pop(address).close())

"""Reuses one pipeline's buffers from batch to batch, in stream order."""

from __future__ import annotations

import bisect
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from stoker import _settings
from stoker._device.driver import Gpu
from stoker._device.graph_capture import outside_captures
from stoker._device.memory import allocators
from stoker._device.memory.heaps import Allocator

BLOCK_ALIGNMENT = 1 << 12
_RESIZED_WITHIN = 1.5  # an idle block that a request misses by less is taken to be the same buffer
_IDLE_ROUNDS = 32  # a block is given back once the pool has served this many requests for each of its blocks without it
_DEVICE_SHRINK_THRESHOLD = 0.5
_SIZE = attrgetter("size")


class OverLimit(MemoryError):
    """A pipeline's `memory_limit` leaves no room."""


@dataclass(slots=True, eq=False)
class Block:
    address: int
    size: int
    wanted: int  # the size that it was made for
    fence: int | None = None  # an event after which its last user has finished with it
    last_used: int = 0


class Buffer:
    """A lease on a block, which goes back to its pool with the last reference."""

    __slots__ = ("address", "block", "exported", "pool", "size")

    def __init__(self, pool: Pool, block: Block) -> None:
        self.pool, self.block, self.address, self.size = pool, block, block.address, block.size
        self.exported = False  # whether other libraries' streams may still use it after that

    def __del__(self) -> None:
        self.pool.give_back(self.block, self.exported)


class Budget:
    """A limit on what several pools hold between them."""

    def __init__(self, limit: int) -> None:
        self.limit, self.lock = limit, threading.Lock()
        self.pools: weakref.WeakSet[Pool] = weakref.WeakSet()

    @property
    def room(self) -> int:
        """What could be taken now, if idle blocks were given back."""
        return self.limit - sum(pool.used_bytes for pool in self.pools)

    def make_room(self, size: int) -> bool:
        if sum(pool.reserved_bytes for pool in self.pools) + size > self.limit:
            for pool in self.pools:
                pool.release_idle()
        return sum(pool.reserved_bytes for pool in self.pools) + size <= self.limit


class Pool:
    """A request takes the smallest idle block that holds it, unless it would fill less of it than the shrink threshold.

    When none fits, the new block replaces one that was a little too small, and is larger by at least the growth
    factor. So sizes settle at the largest batch seen instead of piling up.
    """

    def __init__(
        self,
        allocator: Allocator,
        place: str = "host",
        gpu: Gpu | None = None,
        *,
        spare_blocks: int = 0,
        budget: Budget | None = None,
    ) -> None:
        """Up to `spare_blocks` blocks of a size may be left waiting for their fences before one is reused anyway."""
        self.allocator, self.place, self.gpu = allocator, place, gpu
        self.follow_settings()
        self._spare_blocks, self._budget = spare_blocks, budget
        self._blocks: set[Block] = set()
        self._idle: list[Block] = []  # by size
        self._returned: deque[Block] = deque()  # lock-free, since a finaliser can run anywhere
        self._lock = threading.Lock()
        self._clock = self._next_sweep = 0
        self._reuses, self._closed = allocator.allows_reuse, False
        self._process = os.getpid()
        self.allocations = 0
        _EVERY.add(self)
        if budget:
            budget.pools.add(self)

    def follow_settings(self) -> None:
        on_device = self.place == "device"
        self._growth_factor = (_settings.DEVICE_GROWTH_FACTOR if on_device else _settings.HOST_GROWTH_FACTOR).get()
        self._shrink_threshold = _DEVICE_SHRINK_THRESHOLD if on_device else _settings.HOST_SHRINK_THRESHOLD.get()

    @property
    def reserved_bytes(self) -> int:
        return sum(map(_SIZE, self._blocks.copy()))

    @property
    def used_bytes(self) -> int:
        return sum(map(_SIZE, self._blocks.difference(self._idle.copy(), self._returned.copy())))

    def take(self, size: int, may_exceed_budget: bool = False) -> Buffer:
        """The caller must make its first use follow `buffer.block.fence`, if there is one."""
        size = aligned(size)
        with self._lock:
            self._clock += 1
            if self._returned:
                self._sort_returned()
            block = self._find(size)
            if self._clock >= self._next_sweep:
                self._sweep()
            roomy = size if block else self._replace_resized(size)
        return Buffer(self, block or self._allocate_within_budget(size, roomy, may_exceed_budget))

    def give_back(self, block: Block, exported: bool) -> None:
        if self._reuses and not exported:
            self._returned.append(block)
            return
        if os.getpid() != self._process:
            return  # a forked child has no CUDA context, and its copies of host blocks die with it
        with suppress(TypeError, AttributeError):  # the interpreter may be shutting down
            if exported and self.gpu:
                outside_captures(partial(self._take_back, block, needs_fence=True))
            else:
                self._take_back(block, needs_fence=False)

    def _take_back(self, block: Block, needs_fence: bool) -> None:
        with suppress(RuntimeError, TypeError, AttributeError, IndexError):  # the driver may be shutting down too
            if needs_fence and self.gpu:
                self._drop_fence(block)
                block.fence = self.gpu.fence()
            self._returned.append(block)
            if not self._reuses:
                self._destroy_returned()
                if self._closed:
                    self.allocator.trim()

    def release_idle(self) -> None:
        with self._lock:
            self._release(lambda idle: True)
            self._destroy_returned()

    def close(self) -> None:
        """Frees what is idle now, and the rest as it comes back."""
        self._reuses, self._closed = False, True
        self.release_idle()
        self.allocator.trim()

    def _sort_returned(self) -> None:
        while self._reuses and self._returned:
            block = self._returned.popleft()
            block.last_used = self._clock
            bisect.insort(self._idle, block, key=_SIZE)

    def _find(self, size: int) -> Block | None:
        fenced: list[Block] = []
        for block in self._idle[bisect.bisect_left(self._idle, size, key=_SIZE) :]:
            if self._is_wasted(block, size):
                continue
            if block.fence is not None and self.gpu:
                if not self.gpu.has_passed(block.fence):
                    fenced.append(block)
                    continue
                self._drop_fence(block)
            self._idle.remove(block)
            return block
        if len(fenced) <= self._spare_blocks:
            return None
        oldest = min(fenced, key=attrgetter("last_used"))
        self._idle.remove(oldest)
        return oldest

    def _replace_resized(self, size: int) -> int:
        """Frees the idle block, if any, that was this buffer at another size. Gives the size for the new one."""
        nearness = max(self._growth_factor, _RESIZED_WITHIN)
        for block in reversed(self._idle):
            is_outgrown = block.size < size <= block.size * nearness
            if is_outgrown or (self._is_wasted(block, size) and block.wanted <= size * _RESIZED_WITHIN):
                self._idle.remove(block)
                self._destroy(block)
                return max(size, aligned(int(block.size * self._growth_factor) * is_outgrown))
        return size

    def _is_wasted(self, block: Block, size: int) -> bool:
        return size < block.wanted and size < block.size * self._shrink_threshold

    def _allocate_within_budget(self, size: int, roomy: int, may_exceed: bool) -> Block:
        if self._budget is None:
            return self._allocate(size, roomy)
        with self._budget.lock:
            if self._budget.make_room(roomy):
                return self._allocate(size, roomy)
            if may_exceed or self._budget.make_room(size):
                return self._allocate(size, size)
            raise OverLimit(f"there is no room for {size:,} more bytes of {self.place} memory")

    def _allocate(self, size: int, roomy: int) -> Block:
        try:
            address = self.allocator.allocate(roomy)
        except MemoryError:
            release_unused()
            address, roomy = self._allocate_or_explain(size), size
        block = Block(address, roomy, size)
        self._blocks.add(block)
        self.allocations += 1
        return block

    def _allocate_or_explain(self, size: int) -> int:
        try:
            return self.allocator.allocate(size)
        except MemoryError as error:
            held = sum(pool.reserved_bytes for pool in pools() if (pool.place, pool.gpu) == (self.place, self.gpu))
            raise MemoryError(
                f"cannot allocate {size:,} bytes of {self.place} memory, even after giving back all that was idle. "
                f"stoker's batches hold {held:,}. Lower batch_size or prefetch_queue_depth, or set memory_limit."
            ) from error

    def _sweep(self) -> None:
        idle_limit = _IDLE_ROUNDS * max(len(self._blocks), 2)
        self._release(lambda idle: self._clock - idle.last_used > idle_limit)
        self._next_sweep = self._clock + idle_limit // 2

    def _release(self, unwanted: Callable[[Block], bool]) -> None:
        for block in [block for block in self._idle if unwanted(block)]:
            self._idle.remove(block)
            self._destroy(block)

    def _destroy_returned(self) -> None:
        with suppress(IndexError):
            while True:
                self._destroy(self._returned.popleft())

    def _drop_fence(self, block: Block) -> None:
        if block.fence is not None and self.gpu:
            self.gpu.recycle(block.fence)
            block.fence = None

    def _destroy(self, block: Block) -> None:
        self._blocks.discard(block)
        if block.fence is not None and self.gpu:
            self.allocator.free_after(block.address, block.size, self.gpu, block.fence)
            self._drop_fence(block)
        else:
            self.allocator.free(block.address, block.size)


def aligned(size: int) -> int:
    return -(-size // BLOCK_ALIGNMENT) * BLOCK_ALIGNMENT or BLOCK_ALIGNMENT


_EVERY: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_EVERY.clear)


def pools() -> list[Pool]:
    # Not by iterating over the set, to which another thread may be adding.
    return [pool for reference in _EVERY.data.copy() if (pool := reference()) is not None]  # type: ignore[attr-defined]


def follow_settings() -> None:
    for pool in pools():
        pool.follow_settings()


def release_unused() -> None:
    """Gives the system back all that no batch is using, in every pipeline."""
    for pool in pools():
        pool.release_idle()
    for _, _, allocator in allocators.in_use():
        allocator.release_unused()

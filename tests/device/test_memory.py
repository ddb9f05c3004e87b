"""The logic of the heaps and pools, on memory that is only counted."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import environment

from stoker._device.memory import Budget, OverLimit, Pool
from stoker._device.memory.heaps import FreeRanges, Plain, SegmentHeap

MB = 1 << 20


class System:
    """Gives addresses."""

    def __init__(self, capacity=1 << 60):
        self.live, self.capacity, self._addresses = {}, capacity, itertools.count(1 << 41, 1 << 32)

    def allocate(self, size):
        if self.total + size > self.capacity:
            raise MemoryError
        address = next(self._addresses)
        assert address not in self.live
        self.live[address] = size
        return address

    def free(self, address):
        del self.live[address]

    @property
    def total(self):
        return sum(self.live.values())

    def backs(self, address, size):
        covered = sum(max(min(a + s, address + size) - max(a, address), 0) for a, s in self.live.items())
        return covered == size

    def plain(self, allows_reuse=True):
        return Plain("test", self.allocate, self.free, allows_reuse)


ALLOCATORS = {
    "plain": lambda system: system.plain(allows_reuse=False),
    "segments": lambda system: SegmentHeap(system.plain()),
}


class BusyGpu:
    """Its fences never pass unless someone waits for them."""

    def __init__(self):
        self.waited, self._fences = [], itertools.count(1)

    def fence(self):
        return next(self._fences)

    def has_passed(self, fence):
        return fence in self.waited

    def wait(self, fence):
        self.waited.append(fence)

    def recycle(self, fence):
        pass


@given(st.lists(st.integers(1, 50), max_size=20), st.randoms())
def test_free_ranges_merge_back_into_one(sizes, random):
    ranges = FreeRanges(100, 1000)
    taken = [(ranges.take(size), size) for size in sizes]
    random.shuffle(taken)
    for start, size in taken:
        ranges.give_back(start, size)
        assert all(end < following for (_, end), (following, _) in itertools.pairwise(ranges.ranges))
    assert ranges.ranges == [(100, 1100)]


@pytest.mark.parametrize("kind", ALLOCATORS)
@given(st.lists(st.integers(0, 5 * MB) | st.tuples(st.integers(0, 60)), max_size=60))
def test_buffers_are_backed_and_apart_even_when_memory_runs_out_and_closing_frees_all(kind, actions):
    system, held = System(capacity=24 * MB), []
    pool = Pool(allocator := ALLOCATORS[kind](system))
    for action in actions:
        if isinstance(action, tuple):
            place = action[0] % max(len(held), 1)
            del held[place : place + 1]
            continue
        try:
            held.append(pool.take(action))
        except MemoryError:
            assert pool.reserved_bytes == pool.used_bytes
        else:
            assert held[-1].size >= action
        spans = sorted((buffer.address, buffer.size) for buffer in held)
        assert all(system.backs(*span) for span in spans)
        assert all(start + size <= following for (start, size), (following, _) in itertools.pairwise(spans))
        assert pool.used_bytes == sum(size for _, size in spans) <= pool.reserved_bytes
        assert pool.reserved_bytes <= allocator.reserved_bytes == system.total
    pool.close()
    assert pool.reserved_bytes == sum(buffer.size for buffer in held)
    held.clear()
    assert not system.live


def test_preallocated_memory_serves_requests_and_stays_until_released():
    heap = ALLOCATORS["segments"](system := System())
    heap.preallocate(16 * MB)
    before = dict(system.live)
    for address in [heap.allocate(4 * MB) for _ in range(4)]:
        heap.free(address, 4 * MB)
    assert system.live == before and system.total == 16 * MB
    heap.release_unused()
    assert not system.live


def test_a_finaliser_may_free_while_its_thread_is_allocating():
    system, dying = System(), []
    heap = SegmentHeap(
        Plain("test", lambda size: ([heap.free(*block) for block in dying], system.allocate(size))[1], system.free)
    )
    dying.append((heap.allocate(2 * MB), 2 * MB))
    assert [heap.allocate(2 * MB)] == list(system.live)


@pytest.mark.parametrize("threshold", [0, 0.5, 1])
@pytest.mark.parametrize("factor", [1, 1.1, 4])
def test_varying_sizes_settle(factor, threshold):
    with environment(DALI_BUFFER_GROWTH_FACTOR=factor, DALI_HOST_BUFFER_SHRINK_THRESHOLD=threshold):
        pool = Pool(System().plain())
    for size in np.random.default_rng(0).integers(70 * MB, 100 * MB, 3000).tolist():
        pool.take(size)
    assert pool.reserved_bytes <= 100 * MB * factor


def test_running_out_releases_every_pools_idle_blocks_first():
    allocator = System(capacity=10 * MB).plain()
    pool, other = Pool(allocator), Pool(allocator)
    pool.take(3 * MB), other.take(3 * MB)
    held = pool.take(8 * MB)
    assert (pool.reserved_bytes, other.reserved_bytes) == (held.size, 0)
    with pytest.raises(MemoryError, match=r"cannot allocate 3,145,728 bytes .* Lower batch_size"):
        other.take(3 * MB)


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 4 * MB), st.booleans()), max_size=40))
def test_a_budget_is_never_exceeded_and_refuses_only_what_cannot_fit(requests):
    system, budget, held = System(), Budget(10 * MB), []
    pools = [Pool(system.plain(), budget=budget) for _ in range(2)]
    for which, size, keeps in requests:
        try:
            held += [pools[which].take(size)][:keeps]
        except OverLimit:
            assert sum(buffer.size for buffer in held) + size > 10 * MB - 4096
        assert system.total <= 10 * MB


def test_an_exported_block_is_reused_only_behind_its_fence():
    gpu = BusyGpu()
    pool = Pool(System().plain(), "device", gpu, spare_blocks=1)
    addresses = []
    for _ in range(2):
        buffer = pool.take(MB)
        assert buffer.block.fence is None
        addresses.append(buffer.address)
        buffer.exported = True
        del buffer
    reused = pool.take(MB)
    assert (reused.address, reused.block.fence) == (addresses[0], 1)
    pool.close()
    assert gpu.waited == [2]


def test_without_a_pool_an_exported_block_is_freed_only_after_its_fence():
    system, gpu = System(), BusyGpu()
    pool = Pool(system.plain(allows_reuse=False), "device", gpu)
    pool.take(MB).exported = True
    assert gpu.waited == [1] and not system.live

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stoker._device.memory import Pool, class_bytes, size_class


class Allocator:
    def __init__(self, capacity=1 << 60):
        self.live, self.capacity, self._addresses = {}, capacity, itertools.count(1)

    def allocate(self, size):
        if sum(self.live.values()) + size > self.capacity:
            raise MemoryError
        self.live[address := next(self._addresses)] = size
        return address

    def free(self, address):
        del self.live[address]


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


@given(st.integers(0, 1 << 40))
def test_a_size_class_is_the_smallest_that_fits(size):
    assert class_bytes(size_class(size)) >= size
    assert size <= 4096 or class_bytes(size_class(size) - 1) < size


@given(st.lists(st.integers(0, 1 << 20) | st.none(), max_size=60))
def test_live_buffers_never_share_a_block_and_closing_frees_all(actions):
    allocator, held = Allocator(), []
    pool = Pool(allocator.allocate, allocator.free)
    for size in actions:
        if size is None:
            del held[:1]
        else:
            held.append(pool.take(size))
            assert allocator.live[held[-1].address] >= size
        assert len({buffer.address for buffer in held}) == len(held)
        assert pool.reserved_bytes == sum(allocator.live.values())
    pool.close()
    assert len(allocator.live) == len(held)
    held.clear()
    assert not allocator.live


def test_varying_sizes_settle():
    allocator = Allocator()
    pool = Pool(allocator.allocate, allocator.free)
    for size in np.random.default_rng(0).integers(70 << 20, 100 << 20, 3000).tolist():
        pool.take(size)
    assert pool.reserved_bytes <= 128 << 20


def test_running_out_releases_idle_blocks_first():
    allocator = Allocator(capacity=10 << 20)
    pool = Pool(allocator.allocate, allocator.free)
    pool.take(3 << 20)
    assert pool.take(8 << 20).size == pool.reserved_bytes


def test_an_exported_block_is_reused_only_behind_its_fence():
    allocator, gpu = Allocator(), BusyGpu()
    pool = Pool(allocator.allocate, allocator.free, gpu, spare_blocks=1)
    addresses = []
    for _ in range(2):
        buffer = pool.take(1 << 20)
        assert buffer.block.fence is None
        addresses.append(buffer.address)
        buffer.exported = True
        del buffer
    reused = pool.take(1 << 20)
    assert (reused.address, reused.block.fence) == (addresses[0], 1)
    pool.close()
    assert gpu.waited == [2]

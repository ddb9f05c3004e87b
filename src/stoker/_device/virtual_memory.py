"""The driver's virtual memory and stream-ordered allocation calls."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stoker._device.driver import Gpu

_PAGE_BYTES = 16 << 20  # mapping costs the same for any size, so pages are larger than the driver's
_ADDRESSES_PER_BYTE = 4  # room for the holes between blocks


def _on_device(cuda: Any, location: Any, number: int) -> None:
    location.type, location.id = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, number


class DeviceAddressSpace:
    """An AddressSpace. It lasts as long as the process."""

    def __init__(self, gpu: Gpu) -> None:
        self._call, cuda = gpu.call, gpu.cuda
        self._memory = cuda.CUmemAllocationProp()
        self._memory.type = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        _on_device(cuda, self._memory.location, gpu.number)
        self._access = cuda.CUmemAccessDesc()
        self._access.flags = cuda.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        _on_device(cuda, self._access.location, gpu.number)
        recommended = cuda.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
        granularity = int(self._call("cuMemGetAllocationGranularity", self._memory, recommended))
        self.page_bytes = -(-_PAGE_BYTES // granularity) * granularity
        self.size = _ADDRESSES_PER_BYTE * gpu.total_bytes() // self.page_bytes * self.page_bytes
        self.start = int(self._call("cuMemAddressReserve", self.size, 0, 0, 0))

    def map(self, address: int) -> None:
        memory = self._call("cuMemCreate", self.page_bytes, self._memory, 0)
        try:
            self._call("cuMemMap", address, self.page_bytes, 0, memory, 0)
        finally:
            self._call("cuMemRelease", memory)  # the mapping keeps it alive
        try:
            self._call("cuMemSetAccess", address, self.page_bytes, [self._access], 1)
        except BaseException:
            self.unmap(address)
            raise

    def unmap(self, address: int) -> None:
        self._call("cuMemUnmap", address, self.page_bytes)


class StreamOrderedPool:
    """A driver pool of our own, so that the device's default one keeps its settings."""

    def __init__(self, gpu: Gpu) -> None:
        self._call, self._cuda = gpu.call, gpu.cuda
        cuda = gpu.cuda
        properties = cuda.CUmemPoolProps()
        properties.allocType = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        _on_device(cuda, properties.location, gpu.number)
        self._pool = self._call("cuMemPoolCreate", properties)
        threshold = cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self._call("cuMemPoolSetAttribute", self._pool, threshold, cuda.cuuint64_t(2**63))
        # Apart, so that an allocation does not queue behind a free that waits for a training step.
        self._allocating, self._freeing = (
            self._call("cuStreamCreate", cuda.CUstream_flags.CU_STREAM_NON_BLOCKING) for _ in range(2)
        )

    def allocate(self, size: int) -> int:
        address = int(self._call("cuMemAllocFromPoolAsync", size, self._pool, self._allocating))
        self._call("cuStreamSynchronize", self._allocating)  # so that any stream may use it
        return address

    def free(self, address: int, fence: int | None) -> None:
        if fence is not None:
            self._call("cuStreamWaitEvent", self._freeing, fence, 0)
        self._call("cuMemFreeAsync", address, self._freeing)

    def trim(self, kept_bytes: int) -> None:
        self._call("cuStreamSynchronize", self._freeing)
        self._call("cuMemPoolTrimTo", self._pool, kept_bytes)

    def reserved_bytes(self) -> int:
        current = self._cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
        return int(self._call("cuMemPoolGetAttribute", self._pool, current))

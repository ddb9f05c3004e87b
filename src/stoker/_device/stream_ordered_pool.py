"""The driver's calls behind cudaMallocAsync."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stoker._device.driver import Gpu


class StreamOrderedPool:
    """A driver pool of our own, so that the device's default one keeps its settings."""

    def __init__(self, gpu: Gpu) -> None:
        self._call, self._cuda = gpu.call, gpu.cuda
        cuda = gpu.cuda
        properties = cuda.CUmemPoolProps()
        properties.allocType = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = gpu.number
        self._pool = self._call("cuMemPoolCreate", properties)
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

    def keep(self, size: int) -> None:
        """Past this size, the driver gives unused memory back whenever anyone waits for the GPU."""
        threshold = self._cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self._call("cuMemPoolSetAttribute", self._pool, threshold, self._cuda.cuuint64_t(size))

    def trim(self, kept_bytes: int) -> None:
        self._call("cuStreamSynchronize", self._freeing)
        self._call("cuMemPoolTrimTo", self._pool, kept_bytes)

    def reserved_bytes(self) -> int:
        current = self._cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT
        return int(self._call("cuMemPoolGetAttribute", self._pool, current))

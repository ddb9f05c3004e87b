"""Looking at the process's memory, and steering it. `stoker` and `stoker.backend` publish these."""

from typing import Any

from stoker import _settings
from stoker._device import driver
from stoker._device.memory import allocators, pool
from stoker._graph.arguments import Arg
from stoker.errors import InvalidValue


def memory_stats() -> dict[str, dict[str, Any]]:
    """The memory of all pipelines and of dynamic mode, for "host", "pinned" and "device" (all GPUs together).

    Each has these counts of bytes: `used` by batches, `cached` for later ones, and `reserved` from the system, which
    covers both. `allocations` counts the blocks that living pools have asked for, and `allocators` names the sources.
    """
    stats = {}
    for place in ("host", "pinned", "device"):
        pools = [each for each in pool.pools() if each.place == place]
        sources = [allocator for where, _, allocator in allocators.in_use() if where == place]
        used = sum(each.used_bytes for each in pools)
        stats[place] = {
            "used": used,
            "cached": max(sum(each.reserved_bytes for each in pools) - used, 0),
            "reserved": sum(allocator.reserved_bytes for allocator in sources),
            "allocations": sum(each.allocations for each in pools),
            "allocators": sorted({allocator.name for allocator in sources if allocator.reserved_bytes}),
        }
    return stats


def ReleaseUnusedMemory() -> None:
    """Gives the system back all memory that no batch is using, preallocated memory included."""
    pool.release_unused()


def PreallocateDeviceMemory(bytes: int, device_id: int) -> None:
    """Sets memory aside in a GPU's pool, where it stays until `ReleaseUnusedMemory`."""
    if gpu := driver.find_gpu(device_id):
        _preallocate(allocators.device(gpu), bytes)


def PreallocatePinnedMemory(bytes: int) -> None:
    """Sets memory aside in the pinned pool, where it stays until `ReleaseUnusedMemory`."""
    if gpu := driver.find_gpu(None):
        _preallocate(allocators.pinned(gpu), bytes)


def _preallocate(allocator: allocators.Allocator, size: int) -> None:
    try:
        if size := Arg(int, None, "", minimum=0, name="bytes").convert(size):
            allocator.preallocate(pool.aligned(size))
    except ValueError as error:
        raise InvalidValue(f"Cannot preallocate: {error}") from None


def RestrictPinnedMemUsage() -> bool:
    """Whether DALI_RESTRICT_PINNED_MEM is on."""
    return _settings.RESTRICT_PINNED_MEM.get()


def GetHostBufferGrowthFactor() -> float:
    return _settings.HOST_GROWTH_FACTOR.get()


def GetDeviceBufferGrowthFactor() -> float:
    return _settings.DEVICE_GROWTH_FACTOR.get()


def GetHostBufferShrinkThreshold() -> float:
    return _settings.HOST_SHRINK_THRESHOLD.get()


def SetHostBufferGrowthFactor(factor: float, /) -> None:
    """A host buffer that is outgrown is replaced by one at least this many times its size. Over 4 counts as 4."""
    _settings.HOST_GROWTH_FACTOR.override(factor)
    pool.follow_settings()


def SetDeviceBufferGrowthFactor(factor: float, /) -> None:
    """The same, for GPU buffers."""
    _settings.DEVICE_GROWTH_FACTOR.override(factor)
    pool.follow_settings()


def SetBufferGrowthFactor(factor: float, /) -> None:
    """Sets both growth factors."""
    SetHostBufferGrowthFactor(factor)
    SetDeviceBufferGrowthFactor(factor)


def SetHostBufferShrinkThreshold(ratio: float, /) -> None:
    """A host buffer is not kept for data that fills less than this share of it."""
    _settings.HOST_SHRINK_THRESHOLD.override(ratio)
    pool.follow_settings()

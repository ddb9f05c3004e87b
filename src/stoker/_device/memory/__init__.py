"""Memory in two levels: each pipeline's pools reuse buffers, and take them from allocators that the process shares."""

from stoker._device.memory.pool import Budget, Buffer, OverLimit, Pool

__all__ = ["Budget", "Buffer", "OverLimit", "Pool"]

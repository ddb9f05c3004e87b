"""What one batch, or one group of batches, has cost its lane."""

import math
from dataclasses import dataclass

from stoker._device.memory import OverLimit


@dataclass(slots=True)
class Usage:
    is_timed: bool = False
    most_host_bytes: float = math.inf
    most_device_bytes: float = math.inf
    host_bytes: int = 0  # that were asked for, pinned or not
    device_bytes: int = 0
    block_bytes: int = 0  # that the pools gave for them
    native_seconds: float = 0  # of the lane's own CPU time

    def add(self, size: int, on_device: bool) -> None:
        if on_device:
            self.device_bytes += size
        else:
            self.host_bytes += size
        if self.host_bytes > self.most_host_bytes or self.device_bytes > self.most_device_bytes:
            raise OverLimit(f"there is no room for {size:,} more bytes")

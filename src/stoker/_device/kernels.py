"""Launching a kernel over a table of jobs, one or more for each sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker._device.compiler import Source
from stoker._device.lane import Lane

ELEMENTS_PER_TILE = 2048  # kTile in tiles.cuh
_RUNS_INLINE_BELOW = 4096


@dataclass(frozen=True)
class Kernel:
    """A STOKER_KERNEL."""

    source: Source
    name: str
    threads: int = 256

    def launch(self, lane: Lane, jobs: int, first_tiles: int, job_count: int, tile_count: int) -> None:
        """`jobs` and `first_tiles` are addresses on the device."""
        assert lane.gpu is not None
        function = lane.gpu.kernel(self.source, self.name)
        lane.enqueue(lane.stream.launch(function, tile_count, self.threads, [jobs, first_tiles, job_count]))

    def launch_tiles(self, lane: Lane, jobs: int, tiles: np.ndarray) -> None:
        """`tiles` holds how many thread blocks each job gets."""
        first_tiles = np.zeros(len(tiles) + 1, np.int32)
        first_tiles[1:] = tiles.cumsum()
        self.launch(lane, jobs, lane.table(first_tiles, on_gpu=True), len(tiles), int(first_tiles[-1]))


@dataclass(frozen=True)
class ElementKernel:
    """Work whose output elements are independent, written once in a header that both devices compile."""

    on_cpu: Callable[[np.ndarray], Any]
    on_gpu: Kernel

    def run(self, lane: Lane, jobs: np.ndarray, on_gpu: bool) -> None:
        if on_gpu:
            self.on_gpu.launch_tiles(lane, lane.table(jobs, on_gpu), -(-jobs["count"] // ELEMENTS_PER_TILE))
        elif jobs["count"].sum() < _RUNS_INLINE_BELOW:
            lane.submit_small(self.on_cpu(jobs))
        else:
            lane.submit(self.on_cpu(jobs))

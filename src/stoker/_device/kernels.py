"""Launching a kernel over a table of jobs, one or more for each sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker import _native
from stoker._device.compiler import Source
from stoker._device.driver import Gpu
from stoker._device.lane import Lane

ELEMENTS_PER_TILE = 2048  # kTile in tiles.cuh
ELEMENTS_PER_TEAM_TILE = 16384  # for a STOKER_TEAM_KERNEL, which works with any number
LONGEST_RUN = 2048  # kLongestRun in packs.cuh
_RUNS_INLINE_BELOW = 4096


def functions_of(gpu: Gpu, kernels: tuple[tuple[Source, str], ...]) -> list[int]:
    """For a native step that launches several kernels."""
    return [gpu.request_kernel(*kernel) for kernel in kernels]


def first_tiles_of(sizes: np.ndarray, tile_size: int = 1) -> tuple[np.ndarray, int]:
    """Where each job's thread blocks start, then their total, as a kernel's table; and that total."""
    first_tiles = np.empty(len(sizes) + 1, np.int32)
    return first_tiles, _native.find_first_tiles(np.asarray(sizes, np.int64), tile_size, first_tiles)


@dataclass(frozen=True)
class Kernel:
    """A STOKER_KERNEL."""

    source: Source
    name: str
    threads: int = 256

    def launch(self, lane: Lane, jobs: int, first_tiles: int, job_count: int, tile_count: int) -> None:
        """`jobs` and `first_tiles` are addresses on the device."""
        assert lane.gpu is not None
        function = lane.gpu.request_kernel(self.source, self.name)
        lane.enqueue(lane.stream.launch(function, tile_count, self.threads, [jobs, first_tiles, job_count]))

    def launch_tiles(self, lane: Lane, jobs: int, sizes: np.ndarray, tile_size: int = 1) -> None:
        """Each job gets a thread block for every `tile_size` of its entry in `sizes`, rounded up."""
        first_tiles, total = first_tiles_of(sizes, tile_size)
        self.launch(lane, jobs, lane.table(first_tiles, on_gpu=True), len(sizes), total)


@dataclass(frozen=True)
class ElementKernel:
    """Work whose output elements are independent, written once in a header that both devices compile."""

    on_cpu: Callable[[np.ndarray], Any]
    on_gpu: Kernel
    tile_size: int = ELEMENTS_PER_TILE

    def run(self, lane: Lane, jobs: np.ndarray, on_gpu: bool) -> None:
        if on_gpu:
            self.on_gpu.launch_tiles(lane, lane.table(jobs, on_gpu), jobs["count"], self.tile_size)
        elif _native.total_of(jobs["count"]) < _RUNS_INLINE_BELOW:
            lane.submit_small(self.on_cpu(jobs))
        else:
            lane.submit(self.on_cpu(jobs))

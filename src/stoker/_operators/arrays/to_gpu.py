"""Brings pieces of files to the GPU a chunk at a time: by GPUDirect Storage, or else through pinned memory."""

import importlib
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np

from stoker._device.lane import Lane
from stoker._operators.arrays.pieces import Pieces

_STAGING_BYTES = 1 << 26  # a multiple of every chunk size
_KERNEL_DRIVER = "/proc/driver/nvidia-fs"
_MOST_FAILURES = 3


def through_pinned(
    lane: Lane, pieces: Pieces, target: int, chunk: int, fill: Callable[[Pieces, np.ndarray], None]
) -> None:
    """`pieces` are cut to `chunk`. `fill(some of them, host addresses)` queues the steps that put them there."""
    total = int(pieces.sizes.sum())
    staging = lane.take(min(total, _STAGING_BYTES), "pinned").address
    for start in range(0, total, _STAGING_BYTES):
        end = min(start + _STAGING_BYTES, total)
        some = pieces.between(start, end)
        fill(some, staging + some.starts - start)
        for at in range(start, end, chunk):
            # `writes_host` makes the next fill wait until the copy has left the staging memory.
            copy = lane.stream.copy(target + at, staging + at - start, min(chunk, end - at))
            lane.enqueue(copy, writes_host=end < total)


@cache
def _open_cufile() -> Any:
    """None without the kernel's driver, where cuFile would only go through host memory, and less well than we do."""
    if not os.path.exists(_KERNEL_DRIVER):
        return None
    try:
        cufile = importlib.import_module("cuda.bindings.cufile")
        cufile.driver_open()
    except Exception:
        return None
    return cufile


class DirectStorage:
    """Gives up on a data set after a few failures in a row, as its file system then lacks support."""

    def __init__(self) -> None:
        self._failures = 0

    def read(self, lane: Lane, pieces: Pieces, path_of: Callable[[int], str], target: int) -> bool:
        """Whether it worked. If not, the caller reads again in the usual way, which also explains a bad file."""
        gpu = lane.gpu
        if gpu is None or self._failures >= _MOST_FAILURES:
            return False
        with gpu.current():
            if (cufile := _open_cufile()) is None:
                return False
        # cuFile writes outside our stream, on which the memory's last user may still be awaited.
        lane.enqueue(lane.stream.synchronize())
        lane.flush()

        def read_file(rows: np.ndarray) -> bool:
            try:
                with gpu.current():
                    return _read_file(cufile, path_of(int(pieces.samples[rows[0]])), pieces, rows, target)
            except Exception:
                return False

        by_file = np.split(np.arange(len(pieces.samples)), np.flatnonzero(np.diff(pieces.samples)) + 1)
        worked = all(lane.map(read_file, [rows for rows in by_file if len(rows)]))
        self._failures = 0 if worked else self._failures + 1
        lane.resources.count("batches_read_by_gds", worked)
        return worked


def _read_file(cufile: Any, path: str, pieces: Pieces, rows: np.ndarray, target: int) -> bool:
    with ExitStack() as stack:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECT)
        stack.callback(os.close, descriptor)
        described = np.zeros(1, cufile.descr_dtype)
        described["type"], described["handle"]["fd"] = int(cufile.FileHandleType.OPAQUE_FD), descriptor
        handle = cufile.handle_register(described.ctypes.data)
        stack.callback(cufile.handle_deregister, handle)
        for size, offset, start in np.c_[pieces.sizes[rows], pieces.offsets[rows], pieces.starts[rows]].tolist():
            if cufile.read(handle, target, size, offset, start) != size:
                return False
    return True

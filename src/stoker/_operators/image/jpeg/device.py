"""Queues the CUDA JPEG decoder."""

import numpy as np

from stoker import _native
from stoker._data.batch import host_array
from stoker._device.kernels import Kernel
from stoker._device.lane import Lane

_FOLDER = "_operators/image/jpeg"
_TABLES = Kernel(f"{_FOLDER}/unstuff.cu", "jpeg_tables", _native.JPEG_THREADS)
# Each with its JpegTiling.
_STAGES = (
    (Kernel(f"{_FOLDER}/unstuff.cu", "jpeg_measure", _native.JPEG_THREADS), 0),
    (Kernel(f"{_FOLDER}/unstuff.cu", "jpeg_unstuff", _native.JPEG_THREADS), 0),
    (Kernel(f"{_FOLDER}/index.cu", "jpeg_index", _native.JPEG_THREADS), 1),
    (Kernel(f"{_FOLDER}/reconstruct.cu", "jpeg_blocks", _native.JPEG_BLOCK_THREADS), 2),
    (Kernel(f"{_FOLDER}/reconstruct.cu", "jpeg_color", _native.JPEG_THREADS), 3),
)
_TILINGS = 4
_TABLES_PER_IMAGE = 4


def launch_decoder(lane: Lane, decodes: np.ndarray, headers: np.ndarray, files: np.ndarray) -> np.ndarray:
    """`files` are addresses on the device. Gives the verdicts, which arrive once the stream has got that far."""
    count = len(decodes)
    jobs, first_tiles = np.empty(count, _native.DEVICE_JPEG), np.empty((_TILINGS, count + 1), np.int32)
    zeroed_bytes, scratch_bytes = _native.plan_device_jpegs(jobs, first_tiles, decodes, headers, files, 0)
    scratch = lane.take(scratch_bytes, "device").address
    _native.plan_device_jpegs(jobs, first_tiles, decodes, headers, files, scratch)

    job_table, tile_table = lane.table(jobs, on_gpu=True), lane.table(first_tiles, on_gpu=True)
    lane.enqueue(lane.stream.zero(scratch, zeroed_bytes))
    _TABLES.launch(lane, job_table, 0, count, _TABLES_PER_IMAGE * count)
    for kernel, tiling in _STAGES:
        kernel.launch(
            lane, job_table, tile_table + tiling * first_tiles.strides[0], count, int(first_tiles[tiling, -1])
        )

    size = count * _native.JPEG_VERDICT.itemsize
    buffer = lane.take(size, "pinned")
    lane.enqueue(lane.stream.copy(buffer.address, scratch, size))
    return host_array(buffer.address, (size,), np.dtype(np.uint8), buffer).view(_native.JPEG_VERDICT)

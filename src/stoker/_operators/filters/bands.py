"""The GPU's tiled filters (see bands.cuh), each compiled for its types and window when it is first used.

The functions here give None for jobs that a tile cannot hold, which are left to a kernel with a thread to an element.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.compiler import Text
from stoker._device.kernels import Kernel
from stoker._device.lane import Lane
from stoker._native import all_between
from stoker._operators.border import Border

_BAND, _TILE_ROWS = 16, 64  # as in bands.cuh
_LONGEST_REACH = 256  # as in sweep.cuh
_NARROW_HALO, _WIDE_HALO = 20, 100  # narrow tiles wait less at barriers, and wide ones waste less on their halos
_BAND_BYTES = 42 << 10  # of the 48 kB of shared memory that every GPU gives a thread block
_WIDEST_FILTER, _WEIGHTS_IN_REGISTERS = 128, 64
_RESIDENT_THREADS = 1024  # on a multiprocessor: enough to hide the waits for memory, with 64 registers each
_FLOAT_NAMES = {"FLOAT16": "Half", "BFLOAT16": "BFloat", "FLOAT": "float", "FLOAT64": "double"}


class BandKernel(NamedTuple):
    kernel: Kernel
    tiles: np.ndarray  # of each job

    def run(self, lane: Lane, jobs: np.ndarray, on_gpu: bool) -> None:
        self.kernel.launch_tiles(lane, lane.table(jobs, on_gpu), self.tiles)


@cache
def _kernel(name: str, threads: int, resident: int, parameters: tuple[object, ...]) -> Kernel:
    code = f"""#include "_operators/filters/{name}.cuh"
using namespace stoker;
using namespace stoker::filters;
#define BOUNDS {threads}, {resident // threads}
STOKER_KERNEL({name}_bands, BOUNDS, Stencil) {{
  __shared__ Stencil job;
  {name}<{threads}, {", ".join(map(str, parameters))}>(job, load_job(job, jobs, first_tile, job_count, blockIdx.x));
}}
"""
    return Kernel(Text(f"{name}.cu", code), f"{name}_bands", threads)


@cache
def _type_name(dtype: DALIDataType) -> str:
    return _FLOAT_NAMES.get(dtype.name) or dtype.name.replace("UINT", "u").replace("INT", "i")


def _fitted(
    jobs: np.ndarray,
    halos: np.ndarray,
    column_bytes: int,
    name: str,
    *parameters: object,
    resident: int = _RESIDENT_THREADS,
) -> BandKernel | None:
    """`halos` are the elements by which each job's window widens a row."""
    if column_bytes <= 128 and all_between(halos, 0, _NARROW_HALO):  # so there is also a thread for each row
        threads = 128
    else:
        threads = 256 if all_between(halos, 0, _WIDE_HALO) or 512 * column_bytes > _BAND_BYTES else 512
        if threads * column_bytes > _BAND_BYTES or not all_between(halos, 0, threads - 31):
            return None
    extents = jobs["output_extent"]
    heights, widths = extents[:, 1], extents[:, 2] * jobs["channels"]
    slices = jobs["count"] // np.maximum(heights * widths, 1)
    tiles = slices * (heights // -_TILE_ROWS) * (widths // (halos - threads))  # both round up
    return BandKernel(_kernel(name, threads, resident, parameters), tiles)


def _is_small(images: Batch) -> bool:
    return bool(all_between(images.volumes, 0, 2**31))


def _sweep(jobs: np.ndarray, images: Batch, value_bytes: int, operation: str) -> BandKernel | None:
    windows = jobs["window"]
    if not (all_between(windows[:, 1], 0, _LONGEST_REACH + 1) and _is_small(images)):
        return None
    return _fitted(jobs, (windows[:, 2] - 1) * jobs["channels"], _BAND * value_bytes, "sweep", operation)


def convolution_kernel(jobs: np.ndarray, images: Batch, source: DALIDataType, dtype: DALIDataType) -> BandKernel | None:
    return _sweep(jobs, images, 4, f"Convolution<{_type_name(source)}, {_type_name(dtype)}>")


def maximum_kernel(jobs: np.ndarray, images: Batch) -> BandKernel | None:
    return _sweep(jobs, images, max(images.itemsize, 4), f"Maximum<u{8 * images.itemsize}>")


def median_kernel(jobs: np.ndarray, images: Batch, height: int, width: int) -> BandKernel | None:
    if not _is_small(images):
        return None
    halos, column_bytes = (width - 1) * jobs["channels"], (_BAND + height - 1) * images.itemsize
    resident = 1280 if height * width <= 9 else 512  # larger networks need the registers
    return _fitted(jobs, halos, column_bytes, "median", f"u{8 * images.itemsize}", height, width, resident=resident)


def correlation_kernel(jobs: np.ndarray, images: Batch, dtype: DALIDataType, has_fill_value: bool) -> BandKernel | None:
    """One kernel serves the batch, since smaller filters are padded."""
    _, height, width = jobs["window"].max(axis=0, initial=1).tolist()
    if width > _WIDEST_FILTER or not _is_small(images):
        return None
    groups = -(-height // min(max(_WEIGHTS_IN_REGISTERS // width, 1), _BAND))
    rows = -(-height // groups)
    fills = bool((jobs["border"] == Border.CONSTANT).any())
    is_finite = images.dtype.name not in _FLOAT_NAMES and not (fills and has_fill_value)
    parameters = _type_name(images.dtype), _type_name(dtype), rows, width, int(fills), int(is_finite)
    return _fitted(jobs, (width - 1) * jobs["channels"], 4 * (_BAND + rows - 1), "correlate", *parameters)

"""Launches the user's function as a numba.cuda kernel, or with no GPU has Numba's simulator run it."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.call import Call

Extents = tuple[int, ...]

_one_at_a_time = threading.Lock()  # the simulator swaps the function's globals, and the compiler is not thread-safe


@lru_cache(maxsize=128)
def _kernel(function: Callable[..., Any]) -> Any:
    from numba import cuda

    return cuda.jit(getattr(function, "py_func", function))


def launch(
    call: Call, function: Callable[..., Any], batches: Sequence[Batch], blocks: Extents, threads: Extents
) -> None:
    from numba import cuda

    def view(batch: Batch, index: int) -> Any:
        shape = tuple(batch.shapes[index].tolist())
        data = (0 if 0 in shape else int(batch.addresses[index]), False)
        interface = {"shape": shape, "typestr": numpy_dtype(batch.dtype).str, "data": data, "version": 3}
        return cuda.from_cuda_array_interface(interface, sync=False)

    gpu = call.lane.gpu
    assert gpu is not None
    # Numba adopts the context that is current.
    with call.lane.borrow_stream() as stream, _one_at_a_time, gpu.current():
        if not cuda.is_available():
            raise RuntimeError("Numba cannot use the GPU. Install its CUDA support: pip install numba-cuda.")
        try:
            configured = _kernel(function)[blocks, threads, cuda.external_stream(stream)]
            for index in range(call.batch_size):
                configured(*(view(batch, index) for batch in batches))
        except AttributeError as error:
            if "'numpy' has no attribute" not in str(error):
                raise
            raise RuntimeError(
                f"numba-cuda is too old for this NumPy ({error}). Upgrade it, or use numpy<2.5."
            ) from error


def simulate(
    call: Call, function: Callable[..., Any], batches: Sequence[Batch], blocks: Extents, threads: Extents
) -> None:
    from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray
    from numba.cuda.simulator.kernel import FakeCUDAKernel

    call.lane.flush()
    with _one_at_a_time:
        configured = FakeCUDAKernel(getattr(function, "py_func", function), device=False)[blocks, threads]
        for index in range(call.batch_size):
            configured(*(FakeCUDAArray(batch.sample(index)) for batch in batches))

"""Samples as the arrays that a body works on."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import numpy_dtype
from stoker._graph.call import Call
from stoker._operators.python.arrays import host_sample
from stoker._operators.python.functions import import_cupy
from stoker.custom._samples import read_only


class NumpyArrays:
    def using(self, call: Call) -> AbstractContextManager[None]:
        return nullcontext()

    def view(self, batch: Batch, index: int, writable: bool = True) -> np.ndarray:
        return batch.sample(index) if writable else read_only(batch.sample(index))

    def take(self, result: Any, declared: np.dtype | None = None) -> np.ndarray:
        """Python's numbers have no width, so they take the declared one, unless that would drop a fraction."""
        if declared is not None and isinstance(result, int | float | list) and not isinstance(result, np.generic):
            found = np.asarray(result).dtype
            if np.can_cast(found, declared, "same_kind") or (found.kind == "i" and declared.kind == "u"):
                return np.asarray(result, declared)
        return result if type(result) is np.ndarray and result.dtype.isnative else host_sample(result)


class _LentStream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


class CupyArrays:
    def __init__(self) -> None:
        self._cupy = import_cupy()

    @contextmanager
    def using(self, call: Call) -> Iterator[None]:
        """The body's work goes on the lane's stream, so nothing has to wait for it."""
        assert call.lane.gpu is not None
        with call.lane.borrow_stream() as handle, self._cupy.cuda.Device(call.lane.gpu.number), self._stream(handle):
            yield

    def _stream(self, handle: int) -> Any:
        cuda = self._cupy.cuda
        if hasattr(cuda.Stream, "from_external"):  # CuPy 14 deprecates ExternalStream
            return cuda.Stream.from_external(_LentStream(handle))
        return cuda.ExternalStream(handle)

    def view(self, batch: Batch, index: int, writable: bool = True) -> Any:
        """CuPy has no read-only arrays."""
        cupy, shape, dtype = self._cupy, tuple(batch.shapes[index].tolist()), numpy_dtype(batch.dtype)
        if 0 in shape:
            return cupy.empty(shape, dtype)
        size = int(batch.shapes[index].prod()) * dtype.itemsize
        memory = cupy.cuda.UnownedMemory(int(batch.addresses[index]), size, batch.owners, batch.gpu)
        return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0))

    def take(self, result: Any, declared: np.dtype | None = None) -> Any:
        if isinstance(result, self._cupy.ndarray):
            return result
        is_host = isinstance(result, int | float | list | np.ndarray | np.generic)
        return self._cupy.asarray(NumpyArrays().take(result, declared) if is_host else result)

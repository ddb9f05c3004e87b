"""fn.constant, and the operator that stands for a number, a list or an array."""

import math
from collections.abc import Sequence

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.constants import constant_array, exact_array
from stoker._graph.operator import Operator
from stoker._operators.tensor.axes import checked_layout
from stoker._operators.tensor.fills import clamped
from stoker._operators.tensor.properties import on_own_device

_MOST_TABLE_BYTES = 4096  # a small value goes up with the kernels' tables, which needs no worker thread


class Repeated(Operator):
    dtype = Arg(DALIDataType, None, "The output's type. Values are rounded and clamped to fit it.")
    shape = Arg(int, None, "The shape of a sample. A lone value is repeated to fill it.", many=True, minimum=0)
    layout = Arg(str, "", "The layout of a sample.")

    def values(self) -> np.ndarray:
        raise NotImplementedError

    def check(self) -> None:
        array = self.values()
        if self.dtype is not None:
            array = clamped(array, numpy_dtype(self.dtype))
        if self.shape is not None:
            array = _shaped(array, self.shape)
        self._array = np.asarray(array, order="C")
        self._sample = Batch.from_samples([self._array], checked_layout(self.layout, array.ndim))
        if self.dtype is not None:
            self._sample.dtype = self.dtype

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        sample, size = self._sample, self._array.nbytes
        if call.on_gpu and 0 < size <= _MOST_TABLE_BYTES:
            sample = call.allocate(sample.shapes, sample.dtype, sample.layout)
            table = call.table(self._array.reshape(-1).view(np.uint8))
            call.lane.enqueue(call.lane.stream.copy(int(sample.addresses[0]), table, size))
        else:
            sample = on_own_device(call, sample)
        return sample.select(np.zeros(call.batch_size, np.int64))


class ConstantValue(Repeated, name="_constant"):
    """Repeats a value for every sample."""

    value = Arg(object, REQUIRED, "A number, a list or an array.")

    def values(self) -> np.ndarray:
        keeps_width = hasattr(self.value, "dtype") or self.dtype is not None
        return exact_array(self.value) if keeps_width else constant_array(self.value)


class Constant(Repeated, name="constant"):
    """Gives the same tensor for every sample: by default, a vector. `types.Constant` also takes arrays."""

    fdata = Arg(float, None, "The elements, if they are floats.", many=True)
    idata = Arg(int, None, "The elements, if they are integers.", many=True)

    def values(self) -> np.ndarray:
        self.exclusive("fdata", "idata")
        if self.fdata is None and self.idata is None:
            raise ValueError("give the elements, as 'fdata' or 'idata'.")
        array = np.array(self.fdata, np.float64) if self.idata is None else np.array(self.idata, np.int64)
        return constant_array(array) if self.dtype is None else array


def _shaped(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    if array.size == 1:
        return np.full(shape, array.reshape(()), array.dtype)
    if array.size != math.prod(shape):
        raise ValueError(f"the shape {tuple(shape)} holds {math.prod(shape)} elements, but {array.size} were given.")
    return array.reshape(shape)

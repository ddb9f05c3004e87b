"""fn.lookup_table."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ELEMENTS_PER_TEAM_TILE, ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input
from stoker._operators.class_ids import KeepsIds
from stoker._operators.tensor.fills import checked_fill, clamped

LOOKUP = ElementKernel(_native.lookup, Kernel("_operators/color/lookup.cu", "lookup"), ELEMENTS_PER_TEAM_TILE)
_LARGEST_KEY = 65535


class LookupTable(KeepsIds, name="lookup_table"):
    """Replaces each element by the value that goes with it in a table."""

    inputs = (Input("data", "Integers, of any shape."),)
    renamed: ClassVar = {"output_dtype": "dtype"}
    keys = Arg(
        int, (), f"The elements that have a value, from 0 to {_LARGEST_KEY}. Of equal keys, the last counts.", many=True
    )
    values = Arg(float, (), "The value for each key.", many=True)
    default_value = Arg(float, 0.0, "The value for every other element.")
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type. Values are rounded and clamped to fit it.")

    def check(self) -> None:
        if len(self.keys) != len(self.values):
            raise ValueError(
                f"'keys' and 'values' must be equally long, but have {len(self.keys)} and {len(self.values)} items."
            )
        for key in self.keys:
            if not 0 <= key <= _LARGEST_KEY:
                raise ValueError(f"'keys' must be from 0 to {_LARGEST_KEY}, but one is {key}.")
        checked_fill("default_value", self.default_value, numpy_dtype(self.dtype))
        entries = dict(zip(self.keys, self.values, strict=True))
        table = np.full(max((255, *entries)) + 2, self.default_value, np.float64)
        table[list(entries)] = list(entries.values())
        self._table = clamped(table, numpy_dtype(self.dtype))
        self._renumbers = bool((table == np.floor(table)).all())

    def gives_ids(self, call: Call, inputs: Sequence[Any]) -> bool:
        return self._renumbers and super().gives_ids(call, inputs)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        if numpy_dtype(data.dtype).kind not in "iu":
            raise TypeError(
                f"the input must hold integers, not {numpy_dtype(data.dtype)}. Convert it with fn.cast first."
            )
        output = call.allocate(data.shapes, self.dtype, data.layout)
        jobs = np.zeros(len(data), _native.LOOKUP_JOB)
        jobs["count"], jobs["source"], jobs["output"] = data.volumes, data.addresses, output.addresses
        jobs["table"], jobs["keys"] = call.table(self._table.view(np.uint8)), len(self._table) - 1
        jobs["source_type"], jobs["entry_size"] = kernel_type(data.dtype), output.itemsize
        LOOKUP.run(call.lane, jobs, call.on_gpu)
        return output

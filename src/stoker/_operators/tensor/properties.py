"""fn.shapes and fn.get_property."""

import os
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator

_DESCRIBED = (Input("data", "Any batch, on either device.", shape_only=True),)


def on_own_device(call: Call, batch: Batch) -> Batch:
    """A host batch, where the operator's outputs belong."""
    return copy_batch(call.lane, batch, to_gpu=True) if call.on_gpu else batch


class Shapes(Operator, name="shapes"):
    """Gives each sample's shape, as a vector."""

    inputs = _DESCRIBED
    renamed: ClassVar[Mapping[str, str]] = {"type": "dtype"}
    dtype = Arg(DALIDataType, DALIDataType.INT64, "The type of the extents.")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        extents = data.shapes.astype(numpy_dtype(self.dtype))
        require(extents == data.shapes, f"the extents must fit in {extents.dtype}", data.shapes, data.sources)
        return on_own_device(call, Batch.from_dense(extents))


class GetProperty(Operator, name="get_property"):
    """Gives a fact about each sample, as the bytes of a string."""

    inputs = _DESCRIBED
    key = Arg(str, REQUIRED, "'source_info' for where it came from, or 'layout'.", choices=("source_info", "layout"))

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        texts = [os.fsencode(data.layout if self.key == "layout" else data.source(i)) for i in range(len(data))]
        return on_own_device(call, Batch.from_samples([np.frombuffer(text, np.uint8) for text in texts]))

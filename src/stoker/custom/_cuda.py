"""Wraps a user's CUDA function in a kernel, of which one launch covers the whole ragged batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import numpy_dtype
from stoker._device.compiler import Text
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker.custom._samples import sample_seeds

_C_TYPES = {
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long long",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "float16": "stoker::Half",
    "bfloat16": "stoker::BFloat",
    "float32": "float",
    "float64": "double",
    "bool": "bool",
}
_PROGRAM = """#include "custom/sample.cuh"
struct Sample {{
{members}
}};
static_assert(sizeof(Sample) == {size}, "Sample must match the table");
#line 1 "{name}.cu"
{source}
#line 1 "the kernel that calls run(sample)"
STOKER_KERNEL(stoker_entry, 256, Sample) {{ run(stoker::this_threads_sample(jobs, first_tile, job_count)); }}
"""


class _Table:
    """A `Sample` for each sample. Every member takes a whole number of 8-byte words."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.members: list[str] = []
        self.columns: list[np.ndarray] = []

    def add_number(self, name: str, values: np.ndarray) -> None:
        words = np.zeros((self._count, 8 // values.itemsize), values.dtype)
        words[:, 0] = values
        self.members.append(f"  alignas(8) {_C_TYPES[values.dtype.name]} {name};")
        self.columns.append(words.view(np.int64))

    def add_tensor(self, name: str, addresses: np.ndarray, shapes: np.ndarray, element: str) -> None:
        ndim = shapes.shape[1]
        self.members.append(f"  stoker::Tensor<{element}, {ndim}> {name};")
        self.columns += [addresses, shapes.prod(axis=1), shapes if ndim else np.ones(self._count, np.int64)]


def launch(
    call: Call,
    source: str,
    inputs: Sequence[Batch],
    outputs: Sequence[Batch],
    constants: Mapping[str, Any],
    varying: Mapping[str, list[Any]],
) -> None:
    operator, count = call.node.operator, call.batch_size
    if not count:
        return
    table = _Table(count)
    for name, batch in zip(_input_names(call, len(inputs)), inputs, strict=True):
        table.add_tensor(name, batch.addresses, batch.shapes, f"const {_C_TYPES[numpy_dtype(batch.dtype).name]}")
    for index, batch in enumerate(outputs):
        name = "out" if len(outputs) == 1 else f"out{index}"
        table.add_tensor(name, batch.addresses, batch.shapes, _C_TYPES[numpy_dtype(batch.dtype).name])
    for name, constant in constants.items():
        _add_argument(call, table, operator.arguments[name], varying.get(name) or [constant] * count)
    if operator.is_random:
        table.add_number("seed", sample_seeds(call))
    for name in ("thread", "threads"):
        table.add_number(name, np.zeros(count, np.int64))

    jobs, name = np.ascontiguousarray(np.column_stack(table.columns), np.int64), operator.operator_name
    code = _PROGRAM.format(members="\n".join(table.members), size=jobs[0].nbytes, name=name, source=source)
    largest = np.max([batch.volumes for batch in (*inputs, *outputs)], axis=0)
    tiles = np.maximum(-(-largest // ELEMENTS_PER_TILE), 1)
    kernel = Kernel(Text(f"{name}.cu", code), "stoker_entry")
    assert call.lane.gpu is not None
    call.lane.gpu.kernel(kernel.source, kernel.name)  # waits, so that a compiler's error names this operator
    kernel.launch_tiles(call.lane, call.table(jobs), tiles)


def _input_names(call: Call, count: int) -> list[str]:
    """What *images takes is called images0, images1 and so on."""
    names = [declared.name for declared in call.node.operator.inputs]
    if call.node.operator.variadic:
        names[-1:] = [f"{names[-1]}{index}" for index in range(count)]
    return names[:count]


def _add_argument(call: Call, table: _Table, argument: Arg, values: list[Any]) -> None:
    """Only numbers reach a kernel."""
    if not issubclass(argument.kind, int | float) or values[0] is None:
        return
    dtype = np.dtype({float: np.float32, bool: np.bool_}.get(argument.kind, np.int64))
    if not argument.many:
        table.add_number(argument.name, np.array(values, dtype))
        return
    lengths = np.array(list(map(len, values)), np.int64)
    address = call.table(np.array([*(item for value in values for item in value), 0], dtype))  # never empty
    addresses = address + offsets_of(lengths)[0] * dtype.itemsize
    table.add_tensor(argument.name, addresses, lengths[:, None], f"const {_C_TYPES[dtype.name]}")

"""Declares and runs the operators of a native plugin."""

import ctypes
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator, RandomOperator
from stoker.custom._declare import new_declaration
from stoker.custom._samples import (
    BlamingSample,
    WrongDtype,
    WrongShape,
    allocate_checked,
    in_parallel,
    sample_seeds,
    varying_arguments,
)
from stoker.plugin_manager import _abi

_MOST_INPUTS_OR_OUTPUTS = 256


def declare(plugin: _abi.Plugin, entry: _abi.OperatorEntry, path: str) -> None:
    name = _text(entry.name)
    if not (entry.describe and entry.run_cpu):
        raise ValueError(f"The operator '{name}' needs both 'describe' and 'run_cpu'.")
    if not (0 <= entry.num_inputs <= _MOST_INPUTS_OR_OUTPUTS and 1 <= entry.num_outputs <= _MOST_INPUTS_OR_OUTPUTS):
        raise ValueError(
            f"The operator '{name}' cannot have {entry.num_inputs} inputs and {entry.num_outputs} outputs."
        )
    arguments = {_text(entry.arguments[i].name): _argument(entry.arguments[i]) for i in range(entry.num_arguments)}
    if len(arguments) != entry.num_arguments:
        raise ValueError(f"The operator '{name}' has two arguments of one name.")
    members = {
        "__doc__": _text(entry.doc),
        "__module__": path,
        "__qualname__": f"{name}@{ctypes.addressof(entry)}",  # so that a second of this name is no redeclaration
        "inputs": tuple(Input(f"input_{index}", "A batch.") for index in range(entry.num_inputs)),
        "devices": ("cpu", "gpu") if entry.run_gpu else ("cpu",),
        "_plugin": plugin,
        "_entry": entry,
        "_argument_names": tuple(arguments),
    }
    new_declaration(name, [NativeOperator, *[RandomOperator] * bool(entry.is_random)], members, arguments)


def _text(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def _argument(declared: _abi.Argument) -> Arg:
    name, given = _text(declared.name), _text(declared.default_value)
    if not 0 <= declared.kind < len(_abi.KINDS):
        raise ValueError(f"The argument '{name}' has the unknown kind {declared.kind}.")
    kind = _abi.KINDS[declared.kind]
    try:
        default = REQUIRED if declared.default_value is None else kind(int(given) if kind is bool else given)
    except ValueError:
        raise ValueError(f"The argument '{name}' cannot have the default {given!r}.") from None
    return Arg(kind, default, _text(declared.doc), per_sample=kind is not str)


class NativeOperator(Operator):
    _plugin: ClassVar[_abi.Plugin]
    _entry: ClassVar[_abi.OperatorEntry]
    _argument_names: ClassVar[tuple[str, ...]]

    @property
    def output_count(self) -> int:
        return int(self._entry.num_outputs)

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        count, entry, lane = call.batch_size, self._entry, call.lane
        rows = max(count, 1)  # an empty batch is described by one empty sample
        given, made = np.zeros((rows, len(inputs)), _abi.TENSOR), np.zeros((rows, self.output_count), _abi.TENSOR)
        made["dtype"] = made["ndim"] = -1
        for index, batch in enumerate(inputs):
            _describe(given[:, index], batch)
        values = self._values(call, rows)
        samples = np.zeros(rows, _abi.SAMPLE)
        for field, table in (("inputs", given), ("outputs", made), ("arguments", values)):
            samples[field] = table.ctypes.data + np.arange(rows) * table[0].nbytes
        if self.is_random:
            samples["seed"][:count] = sample_seeds(call)

        def each(function: int, indices: range) -> None:
            place = ctypes.c_int64(indices.start)
            if (message := self._plugin.each(function, samples.ctypes.data, place, indices.stop)) is not None:
                with BlamingSample(place.value, inputs):
                    raise ValueError(_text(message))

        each(entry.describe, range(rows))
        outputs = [_allocate(call, index, made[:, index]) for index in range(self.output_count)]
        for table, batches in ((given, inputs), (made, outputs)):
            _point_at(table[:count], batches)
        if not call.on_gpu:
            lane.flush()
            in_parallel(call, lambda indices: each(entry.run_cpu, indices))
        elif count:
            assert lane.gpu is not None
            with lane.borrow_stream() as stream, lane.gpu.current():
                if (message := entry.run_gpu(samples.ctypes.data, count, stream)) is not None:
                    raise RuntimeError(_text(message))
        return outputs

    def _values(self, call: Call, rows: int) -> np.ndarray:
        values, varying = np.zeros((rows, len(self._argument_names)), _abi.VALUE), varying_arguments(call)
        for index, name in enumerate(self._argument_names):
            kind, column = self.arguments[name].kind, values[:, index]
            value: Any = varying.get(name) or (0 if name in varying else getattr(self, name))
            if kind is str:
                text = ctypes.create_string_buffer(value.encode())
                call.lane.keep(text)
                column["text"] = ctypes.addressof(text)
            else:
                column["number" if kind is float else "integer"] = value
        return values


def _describe(tensors: np.ndarray, batch: Batch) -> None:
    if batch.ndim > _abi.MAX_DIMS:
        raise ValueError(f"a native operator's inputs have at most {_abi.MAX_DIMS} dimensions, not {batch.ndim}.")
    tensors["dtype"], tensors["ndim"], tensors["layout"] = kernel_type(batch.dtype), batch.ndim, batch.layout.encode()
    tensors["shape"][: len(batch), : batch.ndim], tensors["size"][: len(batch)] = batch.shapes, batch.volumes


def _point_at(tensors: np.ndarray, batches: Sequence[Batch]) -> None:
    for index, batch in enumerate(batches):
        tensors["data"][:, index], tensors["size"][:, index] = batch.addresses, batch.volumes


def _allocate(call: Call, index: int, tensors: np.ndarray) -> Batch:
    for field, error in (("dtype", WrongDtype), ("ndim", WrongShape), ("layout", WrongShape)):
        if (tensors[field] != tensors[field][0]).any():
            raise error(f"'describe' gave output {index} another {field} for some samples. A batch has only one.")
    number, ndim = int(tensors["dtype"][0]), int(tensors["ndim"][0])
    try:
        numpy_dtype(dtype := DALIDataType(number))
    except (TypeError, ValueError):
        raise WrongDtype(f"'describe' must set the dtype of output {index} to a STOKER_ type, not {number}.") from None
    if not 0 <= ndim <= _abi.MAX_DIMS:
        raise WrongShape(f"'describe' must set the ndim of output {index}, from 0 to {_abi.MAX_DIMS}, not {ndim}.")
    return allocate_checked(call, index, tensors["shape"][: call.batch_size, :ndim], dtype, _text(tensors["layout"][0]))

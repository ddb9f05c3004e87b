"""Taking in the arrays of other libraries, and Python's numbers and lists."""

from typing import Any

import numpy as np

from stoker._data import dlpack
from stoker._data.batch import Batch, batch_of
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._device import driver
from stoker._device.export import wait_for_every_stream
from stoker._device.lane import Lane
from stoker._engine.dynamic.exposure import copy_of
from stoker._engine.dynamic.plans import Form
from stoker._engine.dynamic.recording import Invocation, Memory, Value, compute
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.constants import ENUM_TYPES, ScalarConstant, constant_array
from stoker._graph.node import CallSite
from stoker._graph.operator import Operator
from stoker._operators.tensor.gather import Gather
from stoker.dynamic._context import stream_of_inputs, workers
from stoker.dynamic._device import Device, current_gpu
from stoker.tensors._base import BatchView


def take_in(data: Any, dtype: DALIDataType | None = None) -> Value:
    """One sample, complete, in the caller's own memory where possible. `dtype` applies to Python's values only."""
    if isinstance(data, np.ndarray | np.generic):
        return _from_numpy(np.asarray(data), data)
    if isinstance(data, BatchView):
        batch = batch_of(data)
        return _writable(Value(batch, len(batch), batch.gpu, Memory.foreign()))
    if isinstance(data, int | float | list | tuple | range | ScalarConstant):
        return _from_python(data, dtype)
    if hasattr(data, "__dlpack__"):
        return _from_foreign(_through_dlpack(data.detach() if getattr(data, "requires_grad", False) else data))
    if hasattr(data, "__cuda_array_interface__"):
        return _from_foreign(_through_cuda_interface(data))
    return _from_numpy(np.frombuffer(data, np.uint8) if isinstance(data, bytes) else np.asarray(data), data)


def _from_numpy(array: np.ndarray, original: Any) -> Value:
    if array.dtype.kind in "OUS":
        raise TypeError(f"expected a tensor, a batch, an array or numbers, not {original!r:.60}.")
    wraps = array.flags.c_contiguous and array.flags.writeable and array.flags.aligned and array.dtype.isnative
    if not wraps:
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return Value(Batch.from_samples([array]), 1, None, Memory.foreign(exposed=wraps))


def _from_python(data: Any, dtype: DALIDataType | None) -> Value:
    first = data
    while isinstance(first, list | tuple) and first:
        first = first[0]
    dtype = ENUM_TYPES.get(type(first)) if dtype is None else dtype
    if dtype is not None:
        array = np.array(data, numpy_dtype(dtype))
    else:
        array = np.array(data) if hasattr(first, "dtype") else constant_array(data)
    batch = Batch.from_samples([array])
    return Value(batch if dtype is None else batch.replace(dtype=dtype), 1, None)


def _require_driver() -> None:
    if reason := driver.why_no_gpu():
        raise ValueError(f"the array is on a GPU, and {reason}. Move the array to the CPU.")


def _through_dlpack(data: Any) -> dlpack.Foreign:
    gpu = Device.from_dlpack(dlpack.device_holding(data)).device_id
    if gpu is None:
        return dlpack.from_array(data)
    _require_driver()

    def order_after_producer(lane: Lane) -> dlpack.Foreign:
        with driver.get_gpu(gpu).current():  # torch exports only from the current device
            foreign = dlpack.from_array(data, stream=lane.stream_handle)
        lane.enqueue(lane.stream.synchronize())
        return foreign

    return workers().run(gpu, order_after_producer)


def _through_cuda_interface(data: Any) -> dlpack.Foreign:
    _require_driver()
    interface = data.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("masked arrays are not supported. Fill the masked elements first.")
    element, shape, gpu = np.dtype(interface["typestr"]), tuple(interface["shape"]), current_gpu()
    if interface.get("stream") is not None:
        driver.get_gpu(gpu).synchronize(interface["stream"])
    elif interface.get("version", 0) < 3:  # it has no way to name its stream
        wait_for_every_stream(gpu)
    if any(stride % element.itemsize for stride in interface.get("strides") or ()):
        raise ValueError("the array's strides are not whole elements. Make it contiguous first.")
    strides = [stride // element.itemsize for stride in interface.get("strides") or ()]
    steps = None if dlpack.is_c_order(list(shape), strides) else tuple(strides)
    address, is_read_only = interface["data"]
    return dlpack.Foreign(address, shape, steps, dali_dtype(element), gpu, data, is_read_only)


class _Pack(Operator):
    """Makes a strided array contiguous."""

    operator_name = "_pack"
    strides = Arg(int, REQUIRED, "In elements.", many=True)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        gather = Gather.of(inputs[0])
        gather.strides = call.vectors("strides")
        return gather.compute(call, inputs[0].dtype, "")


def _from_foreign(foreign: dlpack.Foreign) -> Value:
    gpu = foreign.gpu
    if gpu is not None and (stream := stream_of_inputs(gpu)):
        stream.synchronize()
    value = Value(foreign.as_batch(), 1, gpu, Memory.foreign())
    if foreign.strides is not None:
        device = "cpu" if gpu is None else "gpu"
        form = Form(_Pack({"strides": foreign.strides}), device, CallSite.here("ndd.as_tensor"), (False,))
        (value,) = Invocation(form, [value], 1, gpu).record(workers())
        compute(value, workers())
    return _writable(value)


def _writable(value: Value) -> Value:
    """Any tensor may be exported for writing, so memory that was lent for reading only is copied."""
    return copy_of(value, workers()) if dlpack.is_read_only(compute(value, workers())) else value

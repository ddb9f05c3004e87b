"""The operator that calls a function on JAX arrays."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device.export import mark_exported
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._operators.python.functions import UserFunction, complete_work
from stoker.plugin.jax._devices import jax, local_device
from stoker.plugin.jax._placement import Shards
from stoker.plugin.jax.integration import _to_jax_array
from stoker.tensors._lists import wrap_batch


class JaxFunction(UserFunction, name="_jax_function"):
    """Like `fn.python_function`, with one JAX array for each whole batch."""

    sharding = Arg(object, None, "Makes the arrays global ones.")

    def check(self) -> None:
        preserve = self.preserve
        super().check()
        self.preserve = preserve
        self._shards = None if self.sharding is None else Shards(self.sharding)
        if self._shards and (count := len(self.sharding.addressable_devices)) != 1:
            raise ValueError(f"'sharding' must have one device in each process, and has {count} in this one.")

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        for index, batch in enumerate(inputs):
            if not batch.is_uniform:
                raise ValueError(f"input {index} must be one array, but {batch.describe_raggedness()}. Resize or pad.")
        count = len(inputs[0]) if inputs else call.batch_size
        if not count:  # no sample took this branch, so no shape is known to call the function with
            return [self._empty(call, index, inputs) for index in range(self.num_outputs)]
        # A function that donates its arguments writes to them.
        copies = [copy_batch(call.lane, batch, batch.gpu is not None) for batch in inputs]
        complete_work(call)
        for copy in copies:
            mark_exported(copy)
        gpu = call.lane.gpu.number if call.on_gpu and call.lane.gpu else None
        with call.ticket or nullcontext(), jax.default_device(local_device(gpu)):
            arrays = [_to_jax_array(wrap_batch(copy).as_tensor()) for copy in copies]
            if self._shards:
                arrays = [self._shards.joined([array]) for array in arrays]
            results = [self._local(result, gpu) for result in self._split(self.function(*arrays))]
            outputs = [self._output(call, index, result, count) for index, result in enumerate(results)]
            complete_work(call)  # before JAX can reuse the results' memory
        return [self._with_layout(output, index, inputs) for index, output in enumerate(outputs)]

    def _local(self, result: Any, gpu: int | None) -> Any:
        if not isinstance(result, jax.Array):
            return result
        if self._shards:
            result = result.addressable_shards[0].data
        stays = gpu is not None and result.size and result.devices() == {local_device(gpu)}
        return result.block_until_ready() if stays else np.asarray(result)

    def _with_layout(self, output: Batch, index: int, inputs: tuple[Batch, ...]) -> Batch:
        inherits = self.output_layouts is None and index < len(inputs) and inputs[index].ndim == output.ndim
        return output.replace(layout=inputs[index].layout) if inherits else output

    def _empty(self, call: Call, index: int, inputs: tuple[Batch, ...]) -> Batch:
        return self._with_layout(self._output(call, index, [], 0), index, inputs)

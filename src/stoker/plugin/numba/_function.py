"""The operator that calls a function which Numba compiles."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.transfer import copy_batch
from stoker._extras import require_module
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator
from stoker.custom._samples import allocate_checked
from stoker.fn._function import make_function

_MOST_THREADS = 1024  # in a CUDA block


class NumbaFunction(Operator, name="_numba_function"):
    """Compiles a function with Numba, and calls it for each sample with the outputs to fill and then the inputs.

    On the CPU, samples run in parallel and without the GIL. On the GPU, the function is a `numba.cuda` kernel, which is
    launched once for each sample. The inputs are copies, which it may change. The outputs have no layout.
    """

    inputs = (Input("inputs", "Batches, as 'in_types' and 'ins_ndim' describe them."),)
    variadic = True
    is_pure = False

    run_fn = Arg(object, REQUIRED, "run_fn(out0, ..., in0, ...), which must compile in nopython mode.")
    setup_fn = Arg(
        object,
        None,
        "setup_fn(outs, ins) fills in the shapes outs[output][sample] from the shapes ins[input][sample]. Without it, "
        "each output has the shape of the input in the same place.",
    )
    in_types = Arg(DALIDataType, REQUIRED, "The type of each input.", many=True)
    out_types = Arg(DALIDataType, REQUIRED, "The type of each output.", many=True)
    ins_ndim = Arg(int, REQUIRED, "The number of dimensions of each input.", many=True, minimum=0)
    outs_ndim = Arg(int, REQUIRED, "The number of dimensions of each output.", many=True, minimum=0)
    batch_processing = Arg(bool, False, "Calls run_fn once for each batch, with lists of samples. Only on the CPU.")
    blocks = Arg(int, None, "On the GPU, the three extents of the grid of blocks.", many=True, minimum=1)
    threads_per_block = Arg(int, None, "On the GPU, the three extents of a block.", many=True, minimum=1)

    @property
    def output_count(self) -> int:
        return len(self.out_types)

    def check(self) -> None:
        for name in ("run_fn", "setup_fn"):
            if name in self.given and not callable(getattr(self, name)):
                raise TypeError(f"'{name}' must be a function, not {getattr(self, name)!r:.60}.")
        for types, ndims in (("in_types", "ins_ndim"), ("out_types", "outs_ndim")):
            if not 0 < len(getattr(self, types)) == len(getattr(self, ndims)):
                raise ValueError(f"'{types}' and '{ndims}' must be equally long, and not empty.")
        if self.setup_fn is None and self.outs_ndim != self.ins_ndim[: len(self.outs_ndim)]:
            raise ValueError("without 'setup_fn' the outputs have the inputs' shapes, which 'outs_ndim' does not fit.")
        for name in ("blocks", "threads_per_block"):
            if name in self.given and len(getattr(self, name)) != 3:
                raise ValueError(f"'{name}' must have 3 values, not {len(getattr(self, name))}.")
        if math.prod(self.threads_per_block or ()) > _MOST_THREADS:
            raise ValueError(f"a block has at most {_MOST_THREADS} threads, not {self.threads_per_block}.")
        require_module("numba", "numba", "numba_function")
        self.preserve = True  # the function may have effects, so it is not pruned

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        from stoker.plugin.numba import _cpu, _gpu

        self._check_inputs(inputs)
        is_kernel = call.node.device == "gpu"
        if is_kernel and (self.batch_processing or not (self.blocks and self.threads_per_block)):
            raise ValueError("on the GPU it needs 'blocks' and 'threads_per_block', and no 'batch_processing'.")
        shapes = [batch.shapes for batch in inputs]
        if self.setup_fn is not None:
            shapes = [np.zeros((call.batch_size, ndim), np.int64) for ndim in self.outs_ndim]
            _cpu.compiled(self.setup_fn)(tuple(shapes), tuple(batch.shapes.copy() for batch in inputs))
        outputs = [allocate_checked(call, i, shapes[i], dtype, "") for i, dtype in enumerate(self.out_types)]
        # Programs do write to their inputs, and the originals may be constants, or another operator's input.
        if is_kernel:
            batches = [*outputs, *(copy_batch(call.lane, batch, call.on_gpu) for batch in inputs)]
            launch = _gpu.launch if call.on_gpu else _gpu.simulate
            launch(call, self.run_fn, batches, self.blocks, self.threads_per_block)
        else:
            _cpu.run(call, self.run_fn, outputs, inputs, self.batch_processing)
        return outputs

    def _check_inputs(self, inputs: Sequence[Batch]) -> None:
        if len(inputs) != len(self.in_types):
            raise ValueError(f"'in_types' describes {len(self.in_types)} input(s), but there are {len(inputs)}.")
        for index, (batch, dtype, ndim) in enumerate(zip(inputs, self.in_types, self.ins_ndim, strict=True)):
            if batch.dtype != dtype:
                raise TypeError(
                    f"input {index} is {numpy_dtype(batch.dtype)}, but 'in_types' says {numpy_dtype(dtype)}."
                )
            if batch.ndim != ndim:
                raise ValueError(f"input {index} has {batch.ndim} dimension(s), but 'ins_ndim' says {ndim}.")


numba_function: Any = make_function(NumbaFunction, "numba_function")[1]
numba_function.__module__ = "stoker.plugin.numba.fn"

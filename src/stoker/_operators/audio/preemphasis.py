"""fn.preemphasis_filter."""

from dataclasses import dataclass

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, Deferred
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import time_and_inner

PREEMPHASIS = ElementKernel(_native.preemphasis, Kernel("_operators/audio/preemphasis.cu", "preemphasis"))
_BORDERS = ("zero", "clamp", "reflect")  # SignalBorder in preemphasis.h


@dataclass
class Emphasized(Deferred):
    """A spectrogram applies the filter as it reads its windows."""

    samples: Batch
    coefficients: np.ndarray | float
    border: int
    dtype: DALIDataType

    def __post_init__(self) -> None:
        self.shapes, self.layout, self.sources = self.samples.shapes, self.samples.layout, self.samples.sources

    def describe(self, signals: np.ndarray, lengths: np.ndarray) -> None:
        signals["source"], signals["length"] = self.samples.addresses, lengths
        signals["coefficient"], signals["border"] = self.coefficients, self.border

    def materialize(self, call: Call) -> Batch:
        output = call.allocate(self.shapes, self.dtype, self.layout)
        output.sources = self.sources
        jobs = np.zeros(len(output), _native.PREEMPHASIS_JOB)
        lengths, jobs["inner"] = time_and_inner(self.shapes, self.layout)
        jobs["count"] = output.volumes
        self.describe(jobs["signal"], lengths)
        jobs["output"] = output.addresses
        jobs["source_type"], jobs["output_type"] = kernel_type(self.samples.dtype), kernel_type(self.dtype)
        PREEMPHASIS.run(call.lane, jobs, call.on_gpu)
        return output


class PreemphasisFilter(Operator, name="preemphasis_filter"):
    """Lifts the high frequencies: `y[t] = x[t] - preemph_coeff * x[t - 1]`.

    Time is the axis 't'. Without one, it is the last axis, unless that is short enough to be channels: at most 64, and
    no longer than the one before.
    """

    inputs = (Input("input", "Waveforms of any type. Each channel is filtered by itself."),)
    defers_output = True
    passes = ("sound",)
    preemph_coeff = Arg(float, 0.97, "The share of the previous value that is taken away.", per_sample=True)
    border = Arg(str, "clamp", "What stands for x[-1]: 0, x[0] or x[1].", choices=_BORDERS)
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The output's type. Values are not rescaled.")

    def execute(self, call: Call, *inputs: Batch) -> Emphasized:
        coefficients = call.scalars("preemph_coeff") if call.per_sample else self.preemph_coeff
        return Emphasized(inputs[0], coefficients, _BORDERS.index(self.border), self.dtype)

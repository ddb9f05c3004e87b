"""fn.nonsilent_region."""

import math

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type
from stoker._device.kernels import Kernel
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import mono_lengths

NONSILENT_REGION = Kernel("_operators/audio/silence.cu", "nonsilent_region")
_LONGEST = 2**31 - 1


class NonsilentRegion(Operator, name="nonsilent_region"):
    """Gives the start and the length, as int32, of what lies between a clip's leading and trailing silence.

    The region covers every window whose mean square reaches the cutoff. If none does, both outputs are 0. A clip of
    zeros is as loud as its own loudest window, so it is kept whole unless `reference_power` is given.
    """

    inputs = (Input("input", "Waveforms of any type, with one channel."),)
    cutoff_db = Arg(float, -60.0, "The power, relative to the reference, below which a window is silent.")
    reference_power = Arg(float, 0.0, "The mean square that is 0 dB. By default, the loudest window's.", minimum=0)
    window_length = Arg(int, 2048, "The number of samples that power is averaged over.", minimum=1)
    reset_interval = hint(int, 8192, "sums are kept in double precision, and started afresh every window")

    @property
    def output_count(self) -> int:
        return 2

    def check(self) -> None:
        if math.isnan(self.cutoff_db):
            raise ValueError("'cutoff_db' must be a number, not nan.")

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        (clips,) = inputs
        lengths, count = mono_lengths(clips), len(clips)
        require(lengths <= _LONGEST, f"a clip may have at most {_LONGEST} samples", lengths, clips.sources)
        begins, sizes = (call.allocate(np.zeros((count, 0), np.int64), DALIDataType.INT32) for _ in range(2))
        jobs = np.zeros(count, _native.SILENCE_JOB)
        jobs["source"], jobs["type"], jobs["length"] = clips.addresses, kernel_type(clips.dtype), lengths
        jobs["begin_output"], jobs["length_output"] = begins.addresses, sizes.addresses
        jobs["window"] = np.minimum(lengths, min(self.window_length, _LONGEST))
        jobs["ratio"], jobs["reference"] = 10 ** min(self.cutoff_db / 10, 300), self.reference_power
        if call.on_gpu:
            NONSILENT_REGION.launch(call.lane, call.table(jobs), 0, count, count)
        else:
            call.lane.submit(_native.nonsilent_region(jobs))
        return [begins, sizes]

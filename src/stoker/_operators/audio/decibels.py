"""fn.to_decibels."""

import math

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._device.kernels import ELEMENTS_PER_TILE, Kernel, first_tiles_of
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, Deferred
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import require_floats

FIND_PEAKS = Kernel("_operators/audio/decibels.cu", "find_peaks")
DECIBELS = Kernel("_operators/audio/decibels.cu", "decibels")
_FLOAT_EXPONENTS = -44.8, 38.5  # the powers of ten that a float32 can hold


class ToDecibels(Operator, name="to_decibels"):
    """Gives `multiplier * log10(input / reference)`, but never less than `cutoff_db`."""

    inputs = (Input("input", "float32 powers or magnitudes."),)
    accepts_deferred = True
    passes = ("sound",)
    multiplier = Arg(float, 10.0, "10 for powers, 20 for magnitudes.")
    reference = Arg(
        float, 0.0, "The value of 0 dB. By default, each sample's largest, or 1 if none is positive.", minimum=0
    )
    cutoff_db = Arg(float, -200.0, "The floor of the output.")

    def check(self) -> None:
        if not (self.multiplier and math.isfinite(self.multiplier)) or math.isnan(self.cutoff_db):
            raise ValueError("'multiplier' must be a finite number other than 0, and 'cutoff_db' must be a number.")
        lowest, highest = _FLOAT_EXPONENTS
        self._least_ratio = 10 ** min(max(self.cutoff_db / self.multiplier, lowest), highest)

    def execute(self, call: Call, *inputs: Batch | Deferred) -> Batch:
        require_floats(inputs[0])
        data, lane = call.concrete(inputs[0]), call.lane
        # No other operator sees what was deferred to this one, so it can be overwritten.
        output = call.allocate(data.shapes, data.dtype, data.layout) if data is inputs[0] else data
        jobs, counts = np.zeros(len(data), _native.DECIBEL_JOB), data.volumes
        jobs["count"], jobs["source"], jobs["output"] = counts, data.addresses, output.addresses
        jobs["multiplier"], jobs["least_ratio"], jobs["reference"] = self.multiplier, self._least_ratio, self.reference
        if not call.on_gpu:
            if not self.reference:
                lane.submit(_native.find_peaks(jobs))
            lane.submit(_native.decibels(jobs))
            return output
        first_tiles, total = first_tiles_of(counts, ELEMENTS_PER_TILE)
        launch = call.table(jobs), call.table(first_tiles), len(jobs), total
        if not self.reference:
            FIND_PEAKS.launch(lane, *launch)
        DECIBELS.launch(lane, *launch)
        return output

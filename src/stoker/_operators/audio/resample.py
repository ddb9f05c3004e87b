"""fn.audio_resample, whose filter the decoder shares."""

from functools import cache
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import MOST_VALUES

SINC = ElementKernel(_native.sinc_resample, Kernel("_operators/audio/sinc.cu", "sinc_resample"))
_PHASES, _SUMS = 32, 8  # kSincPhases and kSincSums in sinc.h


class Quality(Arg):
    def __init__(self) -> None:
        super().__init__(float, 50.0, "From 0 to 100. The sinc filter has 3 lobes at 0, 16 at 50 and 64 at 100.")

    def convert(self, value: Any) -> Any:
        if not 0 <= (quality := super().convert(value)) <= 100:
            raise ValueError(f"'quality' must be from 0 to 100, not {quality}.")
        return quality


@cache
def _weights(lobes: int) -> np.ndarray:
    """Shape (phases, 2, taps): a Hann-windowed sinc at each phase, and its change up to the next."""
    offsets = np.arange(-(-2 * lobes // _SUMS) * _SUMS) - lobes + 1 - np.arange(_PHASES + 1)[:, None] / _PHASES
    envelope = np.cos(np.pi * offsets / (2 * lobes + 1 / _PHASES)) ** 2
    values = np.where(np.abs(offsets) < lobes, np.sinc(offsets) * envelope, 0)
    return np.stack([values[:-1], np.diff(values, axis=0)], axis=1).astype(np.float32)


def _scaling(source: DALIDataType, target: DALIDataType) -> tuple[float, float, float]:
    """The factor and shift for input values, and the factor for results, that map one full range to the other."""
    kinds = numpy_dtype(source), numpy_dtype(target)
    source_top, target_top = (float(np.iinfo(kind).max) if kind.kind in "iu" else 1.0 for kind in kinds)
    if source == target:
        return 1, 0, 1
    if (kinds[0].kind == "u") == (kinds[1].kind == "u"):
        return 1 / source_top, 0, target_top
    return (2 / source_top, -1, target_top) if kinds[0].kind == "u" else (0.5 / source_top, 0.5, target_top)


def resampled_lengths(lengths: np.ndarray, in_rates: np.ndarray, out_rates: np.ndarray) -> np.ndarray:
    """As floats, since they are not yet known to be sane."""
    return np.ceil(lengths * out_rates.astype(np.float64) / in_rates)


def resample(call: Call, clips: Batch, output: Batch, steps: np.ndarray, quality: float) -> None:
    """Output sample i is taken at `i * step` of the input."""
    lobes = int(0.007 * quality**2 - 0.09 * quality + 3.5)
    weights = _weights(lobes)
    jobs = np.zeros(len(clips), _native.SINC_JOB)
    jobs["count"], jobs["source"], jobs["output"] = output.volumes, clips.addresses, output.addresses
    jobs["length"], jobs["channels"], jobs["step"] = clips.shapes[:, 0], clips.shapes[:, 1:].prod(axis=1), steps
    jobs["weights"], jobs["lobes"], jobs["taps"] = call.table(weights), lobes, weights.shape[2]
    jobs["source_type"], jobs["output_type"] = kernel_type(clips.dtype), kernel_type(output.dtype)
    jobs["source_scale"], jobs["source_shift"], jobs["output_scale"] = _scaling(clips.dtype, output.dtype)
    SINC.run(call.lane, jobs, call.on_gpu)


class AudioResample(Operator, name="audio_resample"):
    """Changes a waveform's rate with a windowed sinc filter. Give both rates, or `scale`, or `out_length`.

    The filter's cutoff is half the input's rate, whichever way the rate changes.
    """

    inputs = (Input("input", "Waveforms of shape (time,) or (time, channels)."),)
    in_rate = Arg(float, None, "The input's rate, in the same unit as `out_rate`.", per_sample=True)
    out_rate = Arg(float, None, "The output's rate.", per_sample=True)
    scale = Arg(float, None, "The output's rate divided by the input's.", per_sample=True)
    out_length = Arg(int, None, "The output's length.", per_sample=True)
    quality = Quality()
    dtype = Arg(DALIDataType, None, "The output's type; by default, the input's. Values are mapped to its full range.")

    def check(self) -> None:
        self.exclusive(("in_rate", "out_rate"), "scale", "out_length")
        if self.given.isdisjoint(("scale", "out_length")) and not self.given >= {"in_rate", "out_rate"}:
            raise ValueError("give both 'in_rate' and 'out_rate', or 'scale', or 'out_length'.")

    def _positive(self, call: Call, name: str, clips: Batch) -> np.ndarray:
        values = call.scalars(name).astype(np.float64)
        require(np.isfinite(values) & (values > 0), f"'{name}' must be a positive number", values, clips.sources)
        return values

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (clips,) = inputs
        if clips.ndim not in (1, 2):
            raise ValueError(f"the input must be (time,) or (time, channels), but it has {clips.ndim} dimensions.")
        lengths = clips.shapes[:, 0]
        if "out_length" in self.given:
            wanted = call.scalars("out_length")
            require(wanted >= 0, "'out_length' must not be negative", wanted, clips.sources)
            require((lengths > 0) | (wanted == 0), "'out_length' must be 0 for an empty clip", wanted, clips.sources)
            steps = lengths / np.maximum(wanted, 1)
        else:
            by_scale = "scale" in self.given
            in_rates = np.ones(len(clips)) if by_scale else self._positive(call, "in_rate", clips)
            out_rates = self._positive(call, "scale" if by_scale else "out_rate", clips)
            wanted, steps = resampled_lengths(lengths, in_rates, out_rates), in_rates / out_rates
        values = wanted * np.maximum(clips.shapes[:, 1:].prod(axis=1, dtype=np.float64), 1)
        require(values <= MOST_VALUES, f"a resampled clip may hold at most {MOST_VALUES} values", values, clips.sources)
        shapes = clips.shapes.copy()
        shapes[:, 0] = wanted
        output = call.allocate(shapes, clips.dtype if self.dtype is None else self.dtype, clips.layout)
        resample(call, clips, output, steps, self.quality)
        return output

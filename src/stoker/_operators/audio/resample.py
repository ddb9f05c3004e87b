"""fn.audio_resample, whose filter the decoder shares."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, kernel_type, numpy_dtype
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import MOST_CHANNELS, MOST_VALUES

SINC = ElementKernel(_native.sinc_resample, Kernel("_operators/audio/sinc.cu", "sinc_resample"))
SINC_TABLE = ElementKernel(_native.sinc_table, Kernel("_operators/audio/sinc.cu", "sinc_table"))
_SUMS = 8  # kSincSums in sinc.h
_ENTRIES_PER_LOBE = 1024
_SURROUND = 8  # channels
_MOST_EXACT_WEIGHTS = 1 << 16  # enough for a row for each phase between any two of the usual rates


class Quality(Arg):
    def __init__(self) -> None:
        super().__init__(float, 50.0, "From 0 to 100. Higher is sharper and slower. At 50, aliases are under -80 dB.")

    def convert(self, value: Any) -> Any:
        if not 0 <= (quality := super().convert(value)) <= 100:
            raise ValueError(f"'quality' must be from 0 to 100, not {quality}.")
        return quality


class _Filter(NamedTuple):
    """A Kaiser-windowed sinc. Its unit of time is one sample at the lower of the two rates."""

    curve: np.ndarray  # from the centre outwards
    lobes: int
    phases: int  # so many that blending neighbours adds less than the stop band lets through


@lru_cache(maxsize=16)
def _filter(quality: float) -> _Filter:
    """At quality 50, the pass band ends at 0.9 of the cutoff and the stop band starts at 1.1."""
    lobes, decibels = round(4 + 0.36 * quality + 0.0024 * quality**2), min(40 + 0.94 * quality, 120)
    beta = 0.1102 * (decibels - 8.7)  # Kaiser's formula
    times = np.arange(lobes * _ENTRIES_PER_LOBE) / _ENTRIES_PER_LOBE
    curve = np.sinc(times) * np.i0(beta * np.sqrt(1 - (times / lobes) ** 2)) / np.i0(beta)
    curve[_ENTRIES_PER_LOBE::_ENTRIES_PER_LOBE] = 0  # exactly, so that equal rates change nothing
    return _Filter(np.r_[curve, 0, 0].astype(np.float32), lobes, math.ceil(0.8 * 10 ** (decibels / 40)))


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


def _lowest_terms(in_rates: np.ndarray, out_rates: np.ndarray) -> np.ndarray:
    """Each ratio as two whole numbers, or as zeros if the rates are not multiples of 1/1024."""
    rates = np.array([in_rates, out_rates], np.float64) * 1024
    whole = np.where(((rates == np.floor(rates)) & (rates < 2.0**53)).all(axis=0), rates, 0).astype(np.int64)
    return whole // np.maximum(np.gcd(*whole), 1)


def _plan_weights(call: Call, jobs: np.ndarray, in_rates: np.ndarray, out_rates: np.ndarray, quality: float) -> None:
    """Gives each job its steps and its table, which the jobs with the same filter share."""
    curve, lobes, blended_phases = _filter(quality)
    steps = in_rates.astype(np.float64) / out_rates
    widths = np.maximum(steps, 1)  # the filter widens as the rate falls, to cut at half the new one
    reaches = np.where(steps == 1, 1, lobes * widths)
    periods, phases = _lowest_terms(in_rates, out_rates)
    is_exact = (periods > 0) & (phases * 2 * reaches <= _MOST_EXACT_WEIGHTS)
    jobs["step"], jobs["period"] = steps, periods * is_exact
    jobs["phases"] = np.where(is_exact, phases, np.ceil(blended_phases / widths))
    jobs["taps"] = np.ceil(np.minimum(reaches, jobs["length"] + 1) * 2 / _SUMS) * _SUMS

    # As one complex number, since NumPy is slow to find unique rows.
    keys = widths + 1j * (jobs["taps"] * (_MOST_EXACT_WEIGHTS + 1) + jobs["phases"])
    _, firsts, choices = np.unique(keys, return_index=True, return_inverse=True)
    tables = np.zeros(len(firsts), _native.SINC_TABLE_JOB)
    tables["phases"], tables["taps"] = jobs["phases"][firsts], jobs["taps"][firsts]
    tables["count"] = counts = (tables["phases"] + 1) * tables["taps"]
    tables["output"] = addresses = call.allocate(counts[:, None], DALIDataType.FLOAT).addresses
    tables["curve"], tables["curve_length"] = call.table(curve), len(curve)
    tables["spacing"], tables["gain"] = _ENTRIES_PER_LOBE / widths[firsts], 1 / widths[firsts]
    SINC_TABLE.run(call.lane, tables, call.on_gpu)
    jobs["weights"] = addresses[choices]


def resample(
    call: Call, clips: Batch, output: Batch, in_rates: np.ndarray, out_rates: np.ndarray, quality: float
) -> None:
    """Output sample i is taken at `i * in_rate / out_rate` of the input."""
    jobs = np.zeros(len(clips), _native.SINC_JOB)
    jobs["count"], jobs["source"], jobs["output"] = output.volumes, clips.addresses, output.addresses
    jobs["length"], jobs["channels"] = clips.shapes[:, 0], clips.shapes[:, 1:].prod(axis=1)
    _plan_weights(call, jobs, in_rates, out_rates, quality)
    jobs["source_type"], jobs["output_type"] = kernel_type(clips.dtype), kernel_type(output.dtype)
    jobs["source_scale"], jobs["source_shift"], jobs["output_scale"] = _scaling(clips.dtype, output.dtype)
    SINC.run(call.lane, jobs, call.on_gpu)


def _require_time_first(clips: Batch) -> None:
    """PyTorch and librosa put channels first, and resampling across them would give nonsense."""
    rule = "the input must be (time, channels); transpose it, or give it a layout such as 'tc' if it is so already"
    if clips.ndim == 2 and "t" in clips.layout:
        if clips.layout[0] != "t":
            raise ValueError(f"the input must be (time, channels), but its layout is '{clips.layout}'. Transpose it.")
    elif clips.ndim == 2:
        lengths, channels = clips.shapes.T
        require((lengths == 0) | (lengths > _SURROUND) | (channels <= MOST_CHANNELS), rule, clips.shapes, clips.sources)


class AudioResample(Operator, name="audio_resample"):
    """Changes a waveform's rate with a windowed sinc filter. Give both rates, or `scale`, or `out_length`.

    The filter cuts at half the lower rate. At the default quality it is flat to 0.9 of that, and under -80 dB from 1.1.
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
        _require_time_first(clips)
        lengths = clips.shapes[:, 0]
        if "out_length" in self.given:
            wanted = call.scalars("out_length")
            require(wanted >= 0, "'out_length' must not be negative", wanted, clips.sources)
            require((lengths > 0) | (wanted == 0), "'out_length' must be 0 for an empty clip", wanted, clips.sources)
            in_rates, out_rates = lengths, np.maximum(wanted, 1)
        else:
            by_scale = "scale" in self.given
            in_rates = np.ones(len(clips)) if by_scale else self._positive(call, "in_rate", clips)
            out_rates = self._positive(call, "scale" if by_scale else "out_rate", clips)
            wanted = resampled_lengths(lengths, in_rates, out_rates)
        values = wanted * np.maximum(clips.shapes[:, 1:].prod(axis=1, dtype=np.float64), 1)
        require(values <= MOST_VALUES, f"a resampled clip may hold at most {MOST_VALUES} values", values, clips.sources)
        shapes = clips.shapes.copy()
        shapes[:, 0] = wanted
        output = call.allocate(shapes, clips.dtype if self.dtype is None else self.dtype, clips.layout)
        resample(call, clips, output, in_rates, out_rates, self.quality)
        return output

"""fn.mel_filter_bank and fn.mfcc, which both apply a fixed matrix along an axis."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import ElementKernel, Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, Deferred, require
from stoker._graph.operator import Input, Operator
from stoker._operators.audio.signals import require_floats
from stoker._operators.audio.spectrogram import Spectra
from stoker._operators.tensor.axes import axes_from_numbers

APPLY_BANK = ElementKernel(_native.apply_bank, Kernel("_operators/audio/bank.cu", "apply_bank"))
_MOST_FILTERS, _MOST_WEIGHTS = 1 << 16, 1 << 26
_SLANEY_KNEE, _SLANEY_GROWTH = 1000.0, math.log(6.4) / 27 * 15


def _pack_bank(bands: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
    """Lays out each band's first input and weights as bank.h reads them."""
    firsts, weights = zip(*bands, strict=True)
    counts = np.array([len(row) for row in weights])
    headers = np.stack([firsts, counts, counts.cumsum() - counts + 3 * len(counts)], axis=1).astype(np.int32)
    return np.concatenate([headers.ravel(), np.concatenate(weights).astype(np.float32).view(np.int32)])


def _apply(call: Call, data: Batch, axis: int, bank_for: Callable[[int], np.ndarray]) -> Batch:
    """`bank_for(length)` gives the bank for samples of that extent along the axis."""
    lengths, shapes = data.shapes[:, axis], data.shapes.copy()
    jobs = np.zeros(len(data), _native.BANK_JOB)
    for length in set(lengths.tolist()) - {0}:
        chosen, bank = lengths == length, bank_for(length)
        shapes[chosen, axis] = bank[2] // 3  # the first band's weights start where the bands end
        jobs["bank"][chosen] = call.table(bank)
    output = call.allocate(shapes, DALIDataType.FLOAT, data.layout)
    jobs["count"], jobs["source"], jobs["output"] = output.volumes, data.addresses, output.addresses
    jobs["length"], jobs["bands"], jobs["inner"] = lengths, shapes[:, axis], shapes[:, axis + 1 :].prod(axis=1)
    APPLY_BANK.run(call.lane, jobs, call.on_gpu)
    return output


def _mel_edges(low: float, high: float, count: int, formula: str) -> np.ndarray:
    """Frequencies that are evenly spaced in pitch. The scale's unit cancels out, so each formula uses its simplest."""
    if formula == "htk":
        return 700 * np.expm1(np.linspace(math.log1p(low / 700), math.log1p(high / 700), count))
    first, last = (x if x < 1 else 1 + math.log(x) / _SLANEY_GROWTH for x in (low / _SLANEY_KNEE, high / _SLANEY_KNEE))
    pitches = np.linspace(first, last, count)
    return _SLANEY_KNEE * np.where(pitches < 1, pitches, np.exp((pitches - 1) * _SLANEY_GROWTH))


@lru_cache(maxsize=64)
def _mel_bank(bins: int, rate: float, low: float, high: float, count: int, formula: str, normalize: bool) -> np.ndarray:
    if bins < 2:
        raise ValueError(f"the spectrum must have at least 2 frequencies, not {bins}.")
    edges, frequencies = _mel_edges(low, high, count + 2, formula), np.linspace(0, rate / 2, bins)
    places = frequencies.searchsorted(edges).tolist()

    def triangle(number: int) -> tuple[int, np.ndarray]:
        corners = edges[number : number + 3]
        peak = 2 / (corners[2] - corners[0]) if normalize else 1
        return places[number], np.interp(frequencies[places[number] : places[number + 2]], corners, [0, peak, 0])

    return _pack_bank(map(triangle, range(count)))


class MelFilterBank(Operator, name="mel_filter_bank"):
    """Sums a spectrogram's frequencies through triangular filters that are evenly spaced on the mel scale."""

    inputs = (Input("input", "float32 spectra. Frequency is the axis 'f', or with no layout the last but one."),)
    defers_output = accepts_deferred = True
    passes = ("sound",)
    nfilter = Arg(int, 128, "The number of filters.", minimum=1)
    sample_rate = Arg(float, 44100.0, "The waveform's rate, in hertz.")
    freq_low = Arg(float, 0.0, "Where the first filter starts, in hertz.", minimum=0)
    freq_high = Arg(float, 0.0, "Where the last filter ends. 0 or less means half of `sample_rate`.")
    mel_formula = Arg(
        str, "slaney", "The scale: linear to 1 kHz and then logarithmic, or HTK's.", choices=("slaney", "htk")
    )
    normalize = Arg(bool, True, "Gives each filter an area of 1, instead of a peak of 1.")

    def check(self) -> None:
        if not 0 < self.sample_rate < math.inf:
            raise ValueError(f"'sample_rate' must be a positive number, not {self.sample_rate}.")
        self._high = self.sample_rate / 2 if self.freq_high <= 0 else self.freq_high
        if not self.freq_low < self._high < math.inf:
            raise ValueError(f"'freq_low' ({self.freq_low}) must be below a finite 'freq_high' ({self._high}).")
        if self.nfilter > _MOST_FILTERS:
            raise ValueError(f"'nfilter' must be at most {_MOST_FILTERS}, not {self.nfilter}.")

    def _bank(self, bins: int) -> np.ndarray:
        rate, formula = self.sample_rate, self.mel_formula
        return _mel_bank(bins, rate, self.freq_low, self._high, self.nfilter, formula, self.normalize)

    def execute(self, call: Call, *inputs: Batch | Deferred) -> Batch | Spectra:
        (data,) = inputs
        require_floats(data)
        ndim = data.shapes.shape[1]
        axis = data.layout.find("f") if data.layout else max(ndim - 2, 0)
        if not 0 <= axis < ndim:
            raise ValueError(
                f"the input needs a frequency axis, 'f', but it has {ndim} dimensions and the layout '{data.layout}'."
            )
        if type(data) is not Spectra or data.bank is not None or not len(data.shapes):
            return _apply(call, call.concrete(data), axis, self._bank)
        shapes = data.shapes.copy()
        shapes[:, axis] = self.nfilter
        bank = self._bank(int(data.shapes[0, axis]))
        return Spectra(data.jobs, data.tables, shapes, data.layout, bank)


@lru_cache(maxsize=64)
def _cosine_bank(length: int, most: int, kind: int, normalize: bool, lifter: float) -> np.ndarray:
    count = min(most, length)
    if count * length > _MOST_WEIGHTS:
        raise ValueError(
            f"{count} coefficients of {length} values need too large a matrix: over 2**26. Check 'axis' and 'n_mfcc'."
        )
    k, n = np.arange(count)[:, None], np.arange(length)
    span = length - 1 if kind == 1 else length
    matrix = np.cos(np.pi / span * (n + 0.5 * (kind in (2, 4))) * (k + 0.5 * (kind in (3, 4))))
    if kind == 1:
        matrix[:, [0, -1]] /= 2
    if kind == 3:
        matrix[:, 0] = math.sqrt(0.5) if normalize else 0.5
    if normalize:
        matrix *= math.sqrt(2 / length)
        matrix[0] *= math.sqrt(0.5) if kind == 2 else 1
    if lifter:
        matrix *= 1 + lifter / 2 * np.sin(np.pi * (k + 1) / lifter)
    return _pack_bank((0, row) for row in matrix)


class Mfcc(Operator, name="mfcc"):
    """Gives mel-frequency cepstral coefficients: the first terms of a cosine transform along one axis."""

    inputs = (Input("input", "float32 mel spectrograms, usually in decibels."),)
    axis = Arg(int, 0, "The axis of the mel bands.")
    n_mfcc = Arg(int, 20, "How many coefficients to keep. There are never more than there are bands.", minimum=1)
    dct_type = Arg(int, 2, "Which of the discrete cosine transforms to use.", choices=(1, 2, 3, 4))
    normalize = Arg(bool, False, "Makes the transform orthonormal. Not for type 1.")
    lifter = Arg(float, 0.0, "Unless it is 0, scales coefficient i by `1 + lifter / 2 * sin(pi * (i + 1) / lifter)`.")

    def check(self) -> None:
        if self.normalize and self.dct_type == 1:
            raise ValueError("'normalize' cannot be used with dct_type=1. Choose another type, or leave it out.")
        if not math.isfinite(self.lifter):
            raise ValueError(f"'lifter' must be finite, not {self.lifter}.")

    def _bank(self, length: int) -> np.ndarray:
        return _cosine_bank(length, self.n_mfcc, self.dct_type, self.normalize, self.lifter)

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        (data,) = inputs
        require_floats(data)
        (axis,) = axes_from_numbers([self.axis], data.ndim, "axis")
        if self.dct_type == 1:
            require(data.shapes[:, axis] != 1, "dct_type=1 needs more than one band", data.shapes, data.sources)
        return _apply(call, data, axis, self._bank)

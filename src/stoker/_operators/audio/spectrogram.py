"""fn.spectrogram and fn.power_spectrum."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.kernels import Kernel
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, Deferred, require
from stoker._graph.operator import Input, Operator
from stoker._imports import import_on_use
from stoker._operators.audio.fft import plan_transform
from stoker._operators.audio.preemphasis import Emphasized
from stoker._operators.audio.signals import MOST_VALUES, mono_lengths, require_floats
from stoker._operators.tensor.axes import axes_from_numbers

SPECTROGRAM = Kernel("_operators/audio/spectrogram.cu", "spectrogram")
LONGEST_TRANSFORM = 1 << 22
_VALUES_AT_ONCE = 1 << 17  # of a power spectrum
_SHARED_VALUES = 4800  # kSharedValues in spectrogram.cu
_SCRATCH_VALUES = 1 << 23  # shared out among the thread blocks whose frames do not fit there


@dataclass
class Spectra(Deferred):
    """A spectrogram whose frames may still go through a bank of filters, before they are ever stored."""

    jobs: np.ndarray
    tables: np.ndarray
    shapes: np.ndarray
    layout: str
    bank: np.ndarray | None = None
    dtype = DALIDataType.FLOAT
    sources = None

    def materialize(self, call: Call) -> Batch:
        output = call.allocate(self.shapes, self.dtype, self.layout)
        output.sources = self.sources
        if not len(output):
            return output
        jobs, lane = self.jobs, call.lane
        jobs["output"], jobs["rows"] = output.addresses, self.shapes[0, self.layout.index("f")]
        jobs["tables"] = call.table(self.tables)
        if self.bank is not None:
            jobs["bank"] = call.table(self.bank)
        if not call.on_gpu:
            jobs["count"] = jobs["frames"] * jobs["nfft"]
            lane.submit(_native.spectrogram(jobs))
            return output
        room = int(jobs["fft"]["size"][0]) + 1
        shift = _group_shift(room)
        tiles = (jobs["frames"] + ((1 << shift) - 1)) >> shift
        if room > _SHARED_VALUES:
            tiles = np.minimum(tiles, max(_SCRATCH_VALUES // (room * len(jobs)), 1))
            jobs["scratch"] = lane.take(max(int(tiles.sum()), 1) * room * 8, "device").address
        jobs["tiles"], jobs["group_shift"] = tiles, shift
        SPECTROGRAM.launch_tiles(lane, call.table(jobs), tiles)
        return output


@lru_cache
def _group_shift(room: int) -> int:
    return next((shift for shift in (5, 4, 3, 2, 1) if room * ((1 << shift) + 1) <= _SHARED_VALUES), 0)


@lru_cache(maxsize=16)
def _transform(nfft: int, length: int, weights: tuple[float, ...] | None) -> tuple[np.ndarray, np.ndarray]:
    hann = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return plan_transform(nfft, np.array(weights) if weights else hann)


class Spectrogram(Operator, name="spectrogram"):
    """Gives the spectrum of each window of a waveform: `nfft // 2 + 1` frequencies for each frame.

    A clip that is shorter than a window gives at least one frame, and an empty clip gives none.
    """

    inputs = (Input("input", "float32 waveforms with one channel."),)
    defers_output = accepts_deferred = True
    passes = ("sound",)
    nfft = Arg(int, None, "The length that windows are padded to with zeros. By default, `window_length`.", minimum=1)
    window_length = Arg(int, 512, "The number of samples in a window.", minimum=1)
    window_step = Arg(int, 256, "The number of samples from one window to the next.", minimum=1)
    window_fn = Arg(float, None, "A weight for each sample of a window. By default, a Hann window.", many=True)
    power = Arg(int, 2, "1 gives magnitudes, and 2 their squares.", choices=(1, 2))
    center_windows = Arg(bool, True, "Centres windows on multiples of the step, instead of starting them there.")
    reflect_padding = Arg(bool, True, "Centred windows see the clip mirrored beyond its ends, instead of zeros.")
    layout = Arg(str, "ft", "Whether frequency or time is the outer axis.", choices=("ft", "tf"))

    def check(self) -> None:
        nfft = self.nfft or self.window_length
        if nfft < self.window_length:
            raise ValueError(f"'nfft' ({nfft}) must be at least 'window_length' ({self.window_length}).")
        if nfft > LONGEST_TRANSFORM:
            raise ValueError(f"'nfft' and 'window_length' must be at most {LONGEST_TRANSFORM}, not {nfft}.")
        if self.window_step > MOST_VALUES:
            raise ValueError(f"'window_step' must be at most {MOST_VALUES}, not {self.window_step}.")
        if self.window_fn and len(self.window_fn) != self.window_length:
            raise ValueError(
                f"'window_fn' has {len(self.window_fn)} weights, but 'window_length' is {self.window_length}. "
                "Give one for each sample of a window."
            )

    def prepare(self, key: int) -> None:
        nfft = self.nfft or self.window_length
        job, self._tables = _transform(nfft, self.window_length, self.window_fn)
        job, self._bins = job.copy(), nfft // 2 + 1
        job["step"], job["power"], job["is_time_major"] = self.window_step, self.power, self.layout == "tf"
        if self.center_windows:
            job["lead"], job["reflects"] = self.window_length // 2, self.reflect_padding
        self._job = job.tobytes()

    def execute(self, call: Call, *inputs: Batch | Deferred) -> Spectra:
        (clips,) = inputs
        require_floats(clips)
        lengths = mono_lengths(clips)
        jobs = np.frombuffer(bytearray(self._job * len(lengths)), _native.SPECTROGRAM_JOB)
        signals = jobs["signal"]
        if type(clips) is Emphasized and clips.samples.dtype == DALIDataType.FLOAT:
            clips.describe(signals, lengths)
        else:
            signals["source"], signals["length"] = call.concrete(clips).addresses, lengths
        spans = lengths if self.center_windows else np.maximum(lengths - self.window_length, 0)
        jobs["frames"] = frames = spans // self.window_step + np.sign(lengths)
        shapes, time = np.empty((len(lengths), 2), np.int64), self.layout.index("t")
        shapes[:, time], shapes[:, 1 - time] = frames, self._bins
        return Spectra(jobs, self._tables, shapes, self.layout)


class PowerSpectrum(Operator, name="power_spectrum"):
    """Gives the spectrum along one axis, with no window: `nfft // 2 + 1` frequencies."""

    inputs = (Input("input", "A float32 batch."),)
    devices = ("cpu",)
    axis = Arg(int, -1, "The axis to transform.")
    nfft = Arg(int, None, "The length that the axis is cut or padded to. By default, its own.", minimum=1)
    power = Arg(int, 2, "1 gives magnitudes, and 2 their squares.", choices=(1, 2))

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        rfft = import_on_use("scipy.fft").rfft
        data = call.readable(inputs[0])
        require_floats(data)
        (axis,) = axes_from_numbers([self.axis], data.ndim, "axis")
        shapes = data.shapes.copy()
        if self.nfft is None:
            require(shapes[:, axis] > 0, "without 'nfft', the axis must not be empty", shapes, data.sources)
        elif self.nfft > MOST_VALUES:
            raise ValueError(f"'nfft' must be at most {MOST_VALUES}, not {self.nfft}.")
        shapes[:, axis] = (self.nfft or shapes[:, axis]) // 2 + 1
        output = call.allocate(shapes, DALIDataType.FLOAT, data.layout)

        # Like samples go together, since the library's vectors hold a value of each of several transforms.
        step = _VALUES_AT_ONCE // max(int(data.volumes.max(initial=0)), 1) + 1 if data.is_uniform else 1

        def transform(first: int) -> None:
            samples, result = (batch.part(first, first + step).dense() for batch in (data, output))
            spectrum = rfft(samples, self.nfft, axis + 1) if samples.size else np.complex64(0)
            np.add(np.square(spectrum.real), np.square(spectrum.imag), out=result)
            if self.power == 1:
                np.sqrt(result, out=result)

        call.lane.map(transform, list(range(0, len(data), step)))
        return output

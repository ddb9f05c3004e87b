"""fn.decoders.audio."""

from typing import Any, NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, dali_dtype, kernel_type
from stoker._graph.arguments import Arg
from stoker._graph.call import Call, require
from stoker._graph.operator import Input, Operator
from stoker._operators import blanks
from stoker._operators.audio import compressed
from stoker._operators.audio.decoded import AudioRequest, BadAudio, Decoded, cut_short, too_long
from stoker._operators.audio.pcm import StoredSamples
from stoker._operators.audio.resample import Quality, resample, resampled_lengths
from stoker._operators.audio.signals import MOST_VALUES
from stoker._operators.checks import require_bytes

SAMPLE_TYPES = (DALIDataType.INT16, DALIDataType.INT32, DALIDataType.FLOAT)
_HIGHEST_RATE, _MOST_UPSAMPLING = 10_000_000, 256
_BLANK_RATE = 16_000


class AllowTruncated(Arg):
    def __init__(self) -> None:
        super().__init__(
            bool, False, "Decodes the part that is there of a file that was cut short, instead of refusing it."
        )


class Excerpts(NamedTuple):
    """In seconds, for each sample. A duration may be infinite."""

    starts: np.ndarray
    durations: np.ndarray


def decode_audio(
    call: Call,
    files: Batch,
    dtype: DALIDataType,
    downmix: bool,
    rates: np.ndarray | None,
    quality: float,
    allow_truncated: bool,
    excerpts: Excerpts | None = None,
) -> tuple[Batch | StoredSamples, np.ndarray]:
    """Gives the waveforms and the files' own rates. A clip is resampled where its entry in `rates` is positive."""
    jobs, causes, is_plain = _find_samples(
        call, files, AudioRequest(dtype != DALIDataType.FLOAT, allow_truncated), excerpts
    )
    if allow_truncated:
        jobs["missing_bytes"] = 0
    refusals = _native.plan_pcm(jobs, downmix, kernel_type(dtype), _HIGHEST_RATE, MOST_VALUES)
    own_rates, frames, sizes = jobs["rate"], jobs["frames"], jobs["count"]
    lengths, channels = frames, 1 if downmix else jobs["channels"]
    if rates is not None:
        rates = np.where(rates > 0, rates, own_rates)
        lengths = resampled_lengths(frames, np.maximum(own_rates, 1), rates)
        sizes = np.maximum(sizes, lengths * channels)
        jobs["is_refused"] |= (sizes > MOST_VALUES) | (rates > own_rates * _MOST_UPSAMPLING)
        refusals = int(np.count_nonzero(jobs["is_refused"]))
    if causes or refusals:
        found = {i: _explain(jobs[i], sizes[i]) for i in np.flatnonzero(jobs["is_refused"]).tolist()}
        raise call.fail("decode", found | causes, files.sources)

    shapes = lengths[:, None] if downmix else np.stack([lengths, channels], axis=1)
    samples = StoredSamples(jobs, files if is_plain else None, shapes.astype(np.int64), dtype, files.sources)
    if rates is None or not len(changed := np.flatnonzero(rates != own_rates)):
        return samples, own_rates
    output = samples.allocate_on_host(call.lane)
    own_shapes = output.shapes[changed]
    own_shapes[:, 0] = frames[changed]
    originals = call.allocate(own_shapes, DALIDataType.FLOAT)
    jobs["output"][changed], jobs["output_type"][changed] = originals.addresses, kernel_type(originals.dtype)
    call.lane.submit(_native.convert_pcm(jobs))
    resample(call, originals, output.select(changed), own_rates[changed], rates[changed], quality)
    return output, own_rates


def _find_samples(
    call: Call, files: Batch, request: AudioRequest, excerpts: Excerpts | None
) -> tuple[np.ndarray, dict[int, str], bool]:
    """A job that points to each file's samples: in the file if it is plain WAV, else where they were decoded.

    Also gives why any failed, and whether all are plain WAV.
    """
    jobs, causes = np.zeros(len(files), _native.PCM_JOB), {}

    def decode(index: int) -> Decoded | str:
        own = (
            request
            if excerpts is None
            else request._replace(start=excerpts.starts[index], duration=excerpts.durations[index])
        )
        try:
            return compressed.decode(files.sample(index).tobytes(), own)
        except BadAudio as error:
            return str(error)

    other_count = _native.read_wav_headers(jobs, np.ascontiguousarray(files.addresses), files.volumes)
    if excerpts is not None:
        skipped = np.minimum(excerpts.starts * jobs["rate"], jobs["frames"]).astype(np.int64)
        jobs["source"] += skipped * jobs["frame_bytes"]
        jobs["frames"] = np.minimum(excerpts.durations * np.maximum(jobs["rate"], 1), jobs["frames"] - skipped)
    if other_count:
        others = np.flatnonzero(jobs["source"] == 0).tolist()
        results = call.lane.map(decode, others)
        call.lane.keep(results)
        for index, result in zip(others, results, strict=True):
            if isinstance(result, str):
                causes[index] = result
                continue
            job, (samples, rate) = jobs[index], result
            job["source"], job["type"] = _native.address_of(samples), kernel_type(dali_dtype(samples.dtype))
            (job["frames"], job["channels"]), job["rate"] = samples.shape, rate
    return jobs, causes, not other_count


def _explain(job: np.void, values: float) -> str:
    if job["missing_bytes"]:
        return cut_short(f"its header claims {job['missing_bytes']:,} more bytes of samples than it holds")
    if not 1 <= job["rate"] <= _HIGHEST_RATE:
        return f"its header claims a rate of {job['rate']:,} Hz, which is not from 1 to {_HIGHEST_RATE:,}"
    if values > MOST_VALUES:
        return too_long(values)
    return f"its header claims a rate of {job['rate']:,} Hz, and 'sample_rate' is over {_MOST_UPSAMPLING} times that"


class AudioDecoder(Operator, name="decoders.audio"):
    """Decodes sound files, and the sound of videos. Gives each waveform, and its rate in hertz as a float32.

    The formats include WAV, FLAC, OGG (Vorbis and Opus), MP3, AIFF, M4A, AAC, MP4 and WebM.
    """

    inputs = (Input("input", "The files' bytes."),)
    devices = ("cpu",)
    defers_output = True
    passes = ("upload",)
    downmix = Arg(bool, False, "Averages the channels, and gives the shape (time,) instead of (time, channels).")
    dtype = Arg(
        DALIDataType,
        DALIDataType.FLOAT,
        "Floats run from -1 to 1, and integers fill their range.",
        choices=SAMPLE_TYPES,
    )
    sample_rate = Arg(float, 0.0, "The rate to resample to, in hertz. 0 keeps each file's own.", per_sample=True)
    quality = Quality()
    allow_truncated = AllowTruncated()
    on_error = blanks.on_error("silence")

    @property
    def output_count(self) -> int:
        return 2

    def execute(self, call: Call, *inputs: Batch) -> list[Any]:
        files = call.readable(inputs[0])
        require_bytes(files, "audio files")
        if self.on_error == "raise":
            return self._decode(call, files)

        def decode(own_call: Call, attempt: Batch) -> list[Batch]:
            return list(map(own_call.concrete, self._decode(own_call, attempt)))

        return blanks.decode_or_blank(call, files, decode, lambda: self._one_second(call))

    def _one_second(self, call: Call) -> list[Batch]:
        rates = call.scalars("sample_rate")
        rates = np.where(rates > 0, np.minimum(rates, _HIGHEST_RATE), _BLANK_RATE).astype(np.float32)
        lengths = np.ceil(rates).astype(np.int64)[:, None]
        shapes = lengths if self.downmix else np.c_[lengths, np.ones_like(lengths)]
        return [call.allocate(shapes, self.dtype), Batch.from_dense(rates)]

    def _decode(self, call: Call, files: Batch) -> list[Any]:
        rates = None
        if "sample_rate" in self.given:
            rates = call.scalars("sample_rate")
            require(np.isfinite(rates), "'sample_rate' must be finite", rates, files.sources)
        clips, own_rates = decode_audio(
            call, files, self.dtype, self.downmix, rates, self.quality, self.allow_truncated
        )
        rates = own_rates if rates is None else np.where(rates > 0, rates, own_rates)
        return [clips, Batch.from_dense(rates.astype(np.float32))]

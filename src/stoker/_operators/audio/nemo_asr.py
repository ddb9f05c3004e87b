"""fn.readers.nemo_asr."""

import math
import zlib
from pathlib import Path

import numpy as np

from stoker import _native, _storage
from stoker._data.batch import Batch, offsets_of
from stoker._data.dtypes import DALIDataType
from stoker._device.transfer import pack_on_host
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call
from stoker._operators.audio.decoder import SAMPLE_TYPES, AllowTruncated, Excerpts, decode_audio
from stoker._operators.audio.manifest import read_manifest
from stoker._operators.audio.resample import Quality
from stoker._operators.readers.contents import Contents
from stoker._operators.readers.reader import Reader


class NemoAsr(Reader, name="readers.nemo_asr"):
    """Gives the decoded utterances that NeMo manifests list, followed by their rates, texts and indices if wanted.

    Each entry is a JSON object with an `audio_filepath`, and perhaps a `text`, and an `offset` and a `duration` in
    seconds, which cut the utterance out of its file.
    """

    manifest_filepaths = Arg(Path, REQUIRED, "The manifests.", many=True)
    min_duration = Arg(float, 0.0, "If positive, leaves out the entries whose `duration` is less, or missing.")
    max_duration = Arg(float, 0.0, "If positive, leaves out the entries whose `duration` is more.")
    downmix = Arg(bool, True, "Averages the channels, and gives the shape (time,) instead of (time, channels).")
    dtype = Arg(DALIDataType, DALIDataType.FLOAT, "The waveforms' type.", choices=SAMPLE_TYPES)
    sample_rate = Arg(float, -1.0, "If positive, the rate to resample to, in hertz.")
    quality = Quality()
    allow_truncated = AllowTruncated()
    read_sample_rate = Arg(bool, True, "Also gives each file's own rate, before any resampling, as a float32.")
    read_text = Arg(bool, True, "Also gives each transcript, as the bytes of its UTF-8.")
    read_idxs = Arg(bool, False, "Also gives each entry's place among those kept from its manifest, as one int64.")
    normalize_text = hint(bool, False, "transcripts are given as they are written")

    @property
    def output_count(self) -> int:
        return 1 + int(self.read_sample_rate + self.read_text + self.read_idxs)

    def check(self) -> None:
        super().check()
        if not self.manifest_filepaths:
            raise ValueError("'manifest_filepaths' is empty. Give at least one path.")
        if not math.isfinite(self.sample_rate):
            raise ValueError(f"'sample_rate' must be finite, not {self.sample_rate}.")

    def _keeps(self, duration: float) -> bool:
        known = duration if duration < math.inf else 0
        return not (known < self.min_duration or 0 < self.max_duration < known)

    def open(self) -> int:
        listed, kept, places = 0, [], []
        for utterances in map(read_manifest, self.manifest_filepaths):
            chosen = [utterance for utterance in utterances if self._keeps(utterance.duration)]
            listed += len(utterances)
            kept += chosen
            places.append(np.arange(len(chosen), dtype=np.int64))
        if not kept:
            raise ValueError(
                f"none of the {listed} entries has a 'duration' between 'min_duration' and 'max_duration'. Widen them."
            )
        paths, offsets, durations, texts = zip(*kept, strict=True)
        self.paths = _storage.from_paths(paths, None)
        self._places = np.concatenate(places)
        self._contents = Contents(self.paths)
        self._excerpts = Excerpts(np.array(offsets), np.array(durations))
        self._texts = np.frombuffer(b"".join([*texts, b"\0"]), np.uint8)
        self._text_sizes = np.array([len(text) for text in texts], np.int64)
        self._text_addresses = offsets_of(self._text_sizes)[0] + _native.address_of(self._texts)
        return len(kept)

    def fingerprint(self) -> str:
        details = np.array([*self._excerpts, self._text_sizes], "<f8").tobytes()
        return f"{self.paths.fingerprint()}-{zlib.crc32(self._texts.data, zlib.crc32(details)):08x}"

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        files = self._contents.read(call, indices, self.paths.names_of(indices))
        starts, durations = (column[indices] for column in self._excerpts)
        rates = np.full(len(indices), self.sample_rate, np.float32) if self.sample_rate > 0 else None
        samples, own_rates = decode_audio(
            call,
            files,
            self.dtype,
            self.downmix,
            rates,
            self.quality,
            self.allow_truncated,
            Excerpts(starts, durations),
        )
        clips = call.concrete(samples)
        if late := np.flatnonzero((starts > 0) & (clips.shapes[:, 0] == 0)).tolist():
            causes = {i: f"it has no sound at the manifest's offset of {starts[i]:g} seconds" for i in late}
            raise call.fail("read", causes, files.sources)
        outputs = [clips]
        if self.read_sample_rate:
            outputs.append(Batch.from_dense(own_rates.astype(np.float32)))
        if self.read_text:
            sizes = self._text_sizes[indices, None]
            texts = Batch(self._text_addresses[indices], sizes, DALIDataType.UINT8, owners=(self._texts,))
            outputs.append(pack_on_host(call.lane, texts))
        if self.read_idxs:
            outputs.append(Batch.from_dense(self._places[indices, None]))
        for output in outputs:
            output.sources = files.sources
        return outputs

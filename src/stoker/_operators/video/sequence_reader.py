"""fn.readers.sequence."""

import dataclasses
from pathlib import Path

import numpy as np

from stoker import _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.image.decoders import Image
from stoker._operators.readers.contents import Contents
from stoker._operators.readers.reader import Reader
from stoker.errors import SampleError


class SequenceReader(Reader, name="readers.sequence"):
    """Gives clips, as uint8 FHWC frames, of videos that are stored as one image file for each frame.

    Each folder in `file_root` is a video, whose frames are in the order of their names. Only whole clips are given.
    """

    file_root = Arg(Path, REQUIRED, "The folder that holds a folder for each video.")
    sequence_length = Arg(int, REQUIRED, "The frames in a clip.", minimum=1)
    step = Arg(int, 1, "The distance from each clip's start to the next.", minimum=1)
    stride = Arg(int, 1, "The distance from each frame of a clip to the next.", minimum=1)
    image_type = Arg(DALIImageType, DALIImageType.RGB, "The frames' colour space.")

    def open(self) -> int:
        self.paths, videos = _storage.list_directory(
            self.file_root, file_filters=None, dir_filters=None, case_sensitive=False
        )
        self._contents, self._decoder = Contents(self.paths), Image({"output_type": self.image_type})
        counts, span = np.bincount(videos), (self.sequence_length - 1) * self.stride + 1
        if span > (longest := int(counts.max())):
            raise ValueError(
                f"a clip spans {span} frames, and the longest video in {self.file_root!r} has {longest}. "
                "Lower 'sequence_length' or 'stride'."
            )
        places = np.arange(len(videos)) - (counts.cumsum() - counts)[videos]
        self._starts = np.flatnonzero((places % min(self.step, longest) == 0) & (places + span <= counts[videos]))
        return len(self._starts)

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        length, paths = self.sequence_length, self.paths
        if not len(indices):
            return [call.allocate(np.empty((0, 4), np.int64), DALIDataType.UINT8, "FHWC")]
        files = (self._starts[indices, None] + np.arange(length) * min(self.stride, len(paths))).ravel()

        def source(sample: int) -> str:
            return paths.name(int(files[sample * length]))

        try:
            frames = self._decode(dataclasses.replace(call, positions=call.positions.repeat(length)), files)
        except SampleError as error:
            causes = {bad.sample // length: f"its frame {bad.source!r} is bad: {bad.cause}" for bad in error.failures}
            raise call.fail("read the clip that starts with", causes, source) from None
        shapes = frames.shapes.reshape(-1, length, 3)
        if uneven := np.flatnonzero((shapes != shapes[:, :1]).any(axis=(1, 2))).tolist():
            raise call.fail(
                "read the clip that starts with", dict.fromkeys(uneven, "its frames differ in size"), source
            )
        clips = np.c_[np.full(len(indices), length), shapes[:, 0]]
        return [
            frames.replace(addresses=frames.addresses[::length].copy(), shapes=clips, layout="FHWC", sources=source)
        ]

    def _decode(self, call: Call, files: np.ndarray) -> Batch:
        encoded = self._contents.read(call, files, lambda frame: self.paths.name(int(files[frame])))
        return call.readable(call.concrete(self._decoder.decode(call, encoded, ())))

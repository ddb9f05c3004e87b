"""fn.readers.sequence."""

import dataclasses
import os
import re
from itertools import pairwise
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

_NUMBER = re.compile(rb"(\d+)")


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
        self.paths, videos = self._list_frames()
        self._contents, self._decoder = Contents(self.paths), Image({"output_type": self.image_type})
        counts, span = np.bincount(videos), (self.sequence_length - 1) * self.stride + 1
        if span > (longest := int(counts.max())):
            raise ValueError(
                f"a clip spans {span} frames, and the longest video in {self.file_root!r} has {longest}. "
                "Lower 'sequence_length' or 'stride'."
            )
        if len(short := np.flatnonzero((counts > 0) & (counts < span))):
            example = os.path.dirname(self.paths.name(int(videos.searchsorted(short[0]))))
            self.warn(f"{len(short)} video(s) are too short for a clip and are left out, such as {example!r}.")
        places = np.arange(len(videos)) - (counts.cumsum() - counts)[videos]
        self._starts = np.flatnonzero((places % min(self.step, longest) == 0) & (places + span <= counts[videos]))
        return len(self._starts)

    def _list_frames(self) -> tuple[_storage.PathTable, np.ndarray]:
        """The images that lie directly in each folder, and their folders' numbers."""
        paths, videos = _storage.list_directory(
            self.file_root, file_filters=_storage.IMAGE_FILE_FILTERS, dir_filters=None, case_sensitive=False
        )
        names = paths.blob.tobytes().split(b"\0")[:-1]
        is_frame = np.array([name.count(b"/") <= 1 for name in names])
        if not is_frame.all():
            example = paths.name(int(is_frame.argmin()))
            if not is_frame.any():
                raise ValueError(
                    f"the images in {self.file_root!r} lie too deep, such as {example!r}. "
                    "'file_root' must hold a folder for each video, with its frames directly inside."
                )
            self.warn(f"images in folders within a video's folder are left out, such as {example!r}.")
            names = [name for name, is_kept in zip(names, is_frame, strict=True) if is_kept]
            paths, videos = _storage.PathTable(b"\0".join([*names, b""]), paths.root), videos[is_frame]
        if pair := next((pair for pair in pairwise(names) if _counts_down(*pair)), None):
            self.warn(
                f"frames are read in the order of their names, so {os.fsdecode(pair[0])!r} comes before "
                f"{os.fsdecode(pair[1])!r}. Pad the numbers in the names with zeros."
            )
        return paths, videos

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


def _counts_down(first: bytes, second: bytes) -> bool:
    """Whether two names in one folder differ only in their numbers, and the second's are lower."""
    if len(first) <= len(second) or os.path.dirname(first) != os.path.dirname(second):
        return False
    earlier, later = _NUMBER.split(first), _NUMBER.split(second)
    return earlier[::2] == later[::2] and list(map(int, earlier[1::2])) > list(map(int, later[1::2]))

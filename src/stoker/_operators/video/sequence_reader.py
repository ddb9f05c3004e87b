"""fn.readers.sequence."""

import dataclasses
import os
import re
from itertools import compress, pairwise
from pathlib import Path

import numpy as np

from stoker import _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, DALIImageType
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.image.decoders import Image
from stoker._operators.readers import relisting
from stoker._operators.readers.contents import Contents
from stoker._operators.readers.reader import Reader
from stoker._operators.video import padding
from stoker.errors import SampleError

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WHOLE_NUMBER = re.compile(rb"(\d+)()")
_DECIMAL_NUMBER = re.compile(rb"(\d+)(?:\.(\d+))?")
_NO_FRACTION = re.compile(rb"\d\.\d+0(?!\d)")  # as in "take1.10.png", where a count follows the point
_WIDEST_NUMBER = 32
_RARER_SUFFIXES = ("heic", "heif", "hif", "jxl")  # a stored state may have been made from a listing without these


class SequenceReader(Reader, name="readers.sequence"):
    """Gives clips, as uint8 FHWC frames, of videos that are stored as one image file for each frame.

    Each folder in `file_root` is a video, whose frames are in the order of the numbers in their names.
    """

    file_root = Arg(Path, REQUIRED, "The folder that holds a folder for each video.")
    sequence_length = Arg(int, REQUIRED, "The frames in a clip.", minimum=1)
    step = Arg(int, 1, "The distance from each clip's start to the next.", minimum=1)
    stride = Arg(int, 1, "The distance from each frame of a clip to the next.", minimum=1)
    image_type = Arg(DALIImageType, DALIImageType.RGB, "The frames' colour space.")
    adjust_orientation = Image.arguments["adjust_orientation"]
    allow_truncated = Image.arguments["allow_truncated"]
    pad_sequences = Arg(
        bool, True, "Whether a video that is too short for a clip gives one in which its last frame repeats, or none."
    )
    natural_order = Arg(bool, True, "Puts `2.png` before `10.png`. With False, names are compared byte by byte.")
    file_filters = Arg(str, None, "Glob patterns for the frames' names. By default, image suffixes.", many=True)
    dir_filters = Arg(str, None, "Glob patterns for the videos' folders.", many=True)

    def open(self) -> int:
        self._changes: dict[str, str] = {}
        self.paths, videos = self._list_frames()
        decoding = {"adjust_orientation": self.adjust_orientation, "allow_truncated": self.allow_truncated}
        self._contents, self._decoder = Contents(self.paths), Image({"output_type": self.image_type, **decoding})
        counts, span = np.bincount(videos), (self.sequence_length - 1) * self.stride + 1
        self._short = np.flatnonzero((counts > 0) & (counts < span))
        if len(self._short):
            self._report_short(os.path.dirname(self.paths.name(int(videos.searchsorted(self._short[0])))), span, counts)
        ends = counts.cumsum()
        places = np.arange(len(videos)) - (ends - counts)[videos]
        is_whole = (places % min(self.step, len(videos)) == 0) & (places + min(span, len(videos) + 1) <= counts[videos])
        self._starts = np.flatnonzero(is_whole | ((places == 0) & self.pad_sequences))
        self._lasts = ends[videos[self._starts]] - 1
        return len(self._starts)

    def _report_short(self, example: str, span: int, counts: np.ndarray) -> None:
        if self.pad_sequences:
            if self.sequence_length - int(counts[self._short].min()) > padding.LONGEST_PADDING:
                raise ValueError(
                    f"at most {padding.LONGEST_PADDING} frames can be added as padding. Lower 'sequence_length'."
                )
            self._changes |= padding.short_video_change("pad_sequences=False", example)
        elif span > (longest := int(counts.max())):
            raise ValueError(
                f"a clip spans {span} frames, and the longest video in {self.file_root!r} has {longest}. "
                "Lower 'sequence_length' or 'stride', or leave out pad_sequences=False."
            )
        else:
            self.warn(f"{len(self._short)} video(s) are too short for a clip and are left out, such as {example!r}.")

    def _list_frames(self) -> tuple[_storage.PathTable, np.ndarray]:
        """The images that lie directly in each folder, and their folders' numbers."""
        filters = _storage.IMAGE_FILE_FILTERS if self.file_filters is None else self.file_filters
        paths, videos = _storage.list_directory(
            self.file_root, file_filters=filters, dir_filters=self.dir_filters, case_sensitive=False
        )
        names = paths.blob.tobytes().split(b"\0")[:-1]
        depths = np.array([name.count(b"/") for name in names])
        if not depths[0]:  # the root is a video itself, and any sub-folder another
            videos = np.minimum(depths, 1)
        is_frame = depths <= 1
        if len(lost := np.flatnonzero(~np.isin(videos, videos[is_frame]))):
            raise ValueError(
                f"images in {self.file_root!r} lie too deep, such as {paths.name(int(lost[0]))!r}. 'file_root' must "
                "hold a folder for each video, with its frames directly inside. Leave others out with dir_filters."
            )
        if not is_frame.all():
            example = paths.name(int(is_frame.argmin()))
            self.warn(f"images in folders within a video's folder are left out, such as {example!r}.")
            names, videos = list(compress(names, is_frame)), videos[is_frame]
        for start, end in pairwise([0, *np.flatnonzero(np.diff(videos)) + 1, len(names)]) if self.natural_order else ():
            if (ordered := _in_natural_order(names[start:end])) != names[start:end]:
                names[start:end], example = ordered, os.fsdecode(os.path.dirname(ordered[0])) or self.file_root
                change = f"frames are in the order of the numbers in their names, as in {example!r}"
                self._changes.setdefault("natural_order=False", change)
        return _storage.PathTable(b"\0".join([*names, b""]), paths.root), videos

    def fingerprint(self) -> str:
        return self.paths.fingerprint() + (f"-{len(self._short)}" if self.pad_sequences and len(self._short) else "")

    def listing_remedy(self) -> str:
        return relisting.remedy(self._changes | relisting.folder_changes(self, self.paths, _RARER_SUFFIXES))

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        length, paths = self.sequence_length, self.paths
        if not len(indices):
            return [call.allocate(np.empty((0, 4), np.int64), DALIDataType.UINT8, "FHWC")]
        files = self._starts[indices, None] + np.arange(length) * min(self.stride, len(paths))
        files = np.minimum(files, self._lasts[indices, None]).ravel()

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


def _in_natural_order(names: list[bytes]) -> list[bytes]:
    """One folder's sorted names, in the order that they would have if their numbers were padded with zeros."""
    if len({name.translate(_DIGITS_AS_ZEROS) for name in names}) == 1:
        return names
    number = _WHOLE_NUMBER if any(map(_NO_FRACTION.search, names)) else _DECIMAL_NUMBER

    def padded(match: re.Match[bytes]) -> bytes:
        return match[1].zfill(_WIDEST_NUMBER) + (match[2] or b"").ljust(_WIDEST_NUMBER, b"0")

    return sorted(names, key=lambda name: number.sub(padded, name))

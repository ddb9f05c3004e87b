"""What the video readers share: listing files, numbering their clips, and the outputs."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stoker import _storage
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIImageType
from stoker._device.transfer import copy_batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.call import Call
from stoker._operators.readers import relisting
from stoker._operators.readers.reader import Reader
from stoker._operators.video import options, padding
from stoker._operators.video.clips import Clip, decode_clips, for_each_sample
from stoker._operators.video.collection import Collection, Rounding
from stoker._operators.video.container import VideoError
from stoker._storage.clip_list import read_clip_list
from stoker._storage.suffixes import patterns_for
from stoker.errors import SampleError

_SUFFIXES = "mp4 m4v mov 3gp mkv webm avi ts mts m2ts mpg mpeg flv wmv ogv mxf ivf y4m gif h264 264 h265 265 hevc mjpeg"
# A stored state may have been made from a listing without these.
_RARER_SUFFIXES = "qt 3g2 3gpp f4v divx xvid asf ogm m2t m2v m1v mpv mpe vob tod dv rm rmvb nut obu av1 avc mjpg"
_FILE_FILTERS = patterns_for(f"{_SUFFIXES} {_RARER_SUFFIXES}".split())
_FRAME_NUMBERS = {False: "none", True: "scalar", "none": "none", "scalar": "scalar", "sequence": "sequence"}
_LARGEST = 2**31 - 1


class ClipReader(Reader):
    """A subclass says how many clips a span of frames has, and may choose their frames differently."""

    devices = ("cpu", "gpu")
    time_type: type = np.float64

    sequence_length = Arg(int, REQUIRED, "The frames in a clip.", minimum=1)
    stride = Arg(int, 1, "The distance from each frame of a clip to the next.", minimum=1)
    step = Arg(int, -1, "The distance from each clip's start to the next. By default, `sequence_length` * `stride`.")
    filenames = Arg(Path, (), "The videos to read.", many=True)
    labels = Arg(int, None, "A label for each of `filenames`. An empty list numbers them from 0.", many=True)
    file_root = Arg(Path, "", "A folder with a folder of videos for each class; or where `file_list`'s paths start.")
    file_filters = Arg(str, None, "Glob patterns for the names to list. By default, video suffixes.", many=True)
    dir_filters = Arg(str, None, "Glob patterns for the class folders to list.", many=True)
    file_list = Arg(
        Path,
        "",
        "A text file of `path label [start [end]]` lines. The span stops before `end`; negative values count from the "
        "end of the video, and an `end` of 0 is its end.",
    )
    image_type = Arg(
        DALIImageType,
        DALIImageType.RGB,
        "RGB, or YCbCr as it is stored.",
        choices=(DALIImageType.RGB, DALIImageType.YCbCr),
    )
    enable_frame_num = Arg(
        object,
        "none",
        'Adds an int32 output: the first frame\'s number ("scalar" or True), or every frame\'s ("sequence").',
    )
    enable_timestamps = Arg(bool, False, "Adds an output: each frame's time, in seconds from the video's first.")
    adjust_orientation = options.adjust_orientation()
    allow_truncated = options.allow_truncated()

    without_padding: str  # the argument that leaves out videos that are too short

    @property
    def pads_short_videos(self) -> bool:
        """Whether a video with too few frames for `count_clips` gives one clip all the same."""
        raise NotImplementedError

    @property
    def rounding(self) -> Rounding:
        raise NotImplementedError

    @property
    def clip_step(self) -> int:
        return int(self.step if self.step > 0 else self.sequence_length * self.stride)

    @property
    def fill(self) -> Sequence[int]:
        return (0,)

    def count_clips(self, lengths: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose_frames(self, clip: int, first: int, end: int) -> np.ndarray:
        raise NotImplementedError

    def spaced_frames(self, clip: int, first: int) -> np.ndarray:
        return first + clip * self.clip_step + self.stride * np.arange(self.sequence_length)

    def finish(self, call: Call, clips: Batch) -> Batch:
        return clips

    @property
    def output_count(self) -> int:
        return 1 + self._has_labels + (self._frame_numbers != "none") + self.enable_timestamps

    def check(self) -> None:
        super().check()
        if not (self.filenames or self.file_list or self.file_root):
            raise ValueError("say where the videos are, with 'filenames', 'file_root' or 'file_list'.")
        if self.filenames and (self.file_list or self.file_root):
            other = "file_list" if self.file_list else "file_root"
            raise ValueError(f"'filenames' and '{other}' cannot be used together. Give only one of them.")
        if (self.filenames or self.file_list) and (filters := self.given & {"file_filters", "dir_filters"}):
            raise ValueError(
                f"'{min(filters)}' chooses what to list in 'file_root'. Leave it out with a list of files."
            )
        if self.labels and not self.filenames:
            raise ValueError("'labels' goes with 'filenames'. Folders and file lists have labels of their own.")
        if self.labels and len(self.labels) != len(self.filenames):
            raise ValueError(f"there are {len(self.labels)} 'labels' for {len(self.filenames)} 'filenames'.")
        if self.labels and not -_LARGEST - 1 <= min(self.labels) <= max(self.labels) <= _LARGEST:
            raise ValueError("'labels' must fit in 32 bits.")
        if self.sequence_length > padding.LONGEST_PADDING or max(self.stride, self.step) > _LARGEST:
            raise ValueError(
                f"'sequence_length' can be at most {padding.LONGEST_PADDING}, and 'stride' and 'step' {_LARGEST}."
            )
        if not isinstance(self.enable_frame_num, str | int) or self.enable_frame_num not in _FRAME_NUMBERS:
            raise ValueError(
                f"'enable_frame_num' must be 'none', 'scalar', 'sequence' or a bool, not {self.enable_frame_num!r}."
            )
        self._frame_numbers = _FRAME_NUMBERS[self.enable_frame_num]
        self._has_labels = not self.filenames or self.labels is not None

    def open(self) -> int:
        bounds = None
        if self.filenames:
            self.paths = _storage.from_paths(self.filenames, None)
            self._labels = np.array(self.labels or range(len(self.paths)), np.int32)
        elif self.file_list:
            self.paths, self._labels, bounds = read_clip_list(self.file_list, self.file_root)
        else:
            filters = _FILE_FILTERS if self.file_filters is None else self.file_filters
            self.paths, self._labels = _storage.list_directory(
                self.file_root, file_filters=filters, dir_filters=self.dir_filters, case_sensitive=False
            )
        self._videos = videos = Collection(self.paths, bounds, self.rounding, options.reading(self))
        counts = self.count_clips(videos.ends - videos.firsts)
        counts[list(videos.failures)] = 1  # a sample that fails when it is read, as on_error expects
        self._padded = np.flatnonzero((counts == 0) & self.pads_short_videos)
        counts[self._padded] = 1
        self._report_unused(counts)
        self._first_clips = np.r_[0, counts.cumsum()]
        return int(self._first_clips[-1])

    def _report_unused(self, counts: np.ndarray) -> None:
        videos, unused = self._videos, np.flatnonzero(counts == 0)
        if len(videos.failures) == len(counts):
            raise ValueError(f"no video can be read. Of {self.paths.name(0)!r}, the first: {videos.failures[0]}.")
        if not len(unused):
            return
        entry = int(unused[0])
        example = f"{self.paths.name(entry)!r}, with {videos.ends[entry] - videos.firsts[entry]} frame(s) to use"
        remedy = "Pad the clips, lower 'sequence_length' or 'stride', or check the file list's start and end."
        if len(unused) + len(videos.failures) == len(counts):
            raise ValueError(f"every video is too short for a clip, such as {example}. {remedy}")
        message = f"{len(unused)} video(s) are too short for a clip and are left out, such as {example}. {remedy}"
        self.warn(message)

    def fingerprint(self) -> str:
        spacing = [self.sequence_length, self.stride, self.clip_step]
        numbers = np.r_[spacing, self._labels, self._videos.firsts, self._videos.ends].astype("<i8")
        padded = f"-{len(self._padded)}" if len(self._padded) else ""
        return f"{self.paths.fingerprint()}-{zlib.crc32(numbers.tobytes()):08x}{padded}"

    def listing_remedy(self) -> str:
        changes: dict[str, str] = {}
        if len(self._padded):
            changes |= padding.short_video_change(self.without_padding, self.paths.name(int(self._padded[0])))
        if not (self.filenames or self.file_list):
            changes |= relisting.folder_changes(self, self.paths, _RARER_SUFFIXES.split())
        return relisting.remedy(changes)

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        entries, videos = self._first_clips.searchsorted(indices, "right") - 1, self._videos
        source = self.paths.names_of(entries)

        def clip(sample: int) -> Clip:
            entry = int(entries[sample])
            video, number = videos.video(entry), int(indices[sample] - self._first_clips[entry])
            first, end = int(videos.firsts[entry]), int(videos.ends[entry])
            if first == end:
                raise VideoError(
                    f"its start and end in the file list take in none of its {len(video.frames)} frame(s), which last "
                    f"{video.frames.duration:g} s. Correct them, or leave such lines out with {self.without_padding}"
                )
            return Clip(video, self.choose_frames(number, first, end))

        to_ycbcr, is_shuffled = self.image_type == DALIImageType.YCbCr, self.random_shuffle or self.shuffle_after_epoch
        try:
            clips = for_each_sample(call, clip, source)
            pixels = decode_clips(call, clips, source, fill=self.fill, to_ycbcr=to_ycbcr, in_order=not is_shuffled)
        except SampleError:
            videos.raise_if_all_gone()
            raise
        others = [_output(call, array) for array in self._descriptions(entries, clips)]
        return [batch.replace(sources=source) for batch in (self.finish(call, pixels), *others)]

    def _descriptions(self, entries: np.ndarray, clips: Sequence[Clip]) -> list[np.ndarray]:
        frames = np.array([clip.frames for clip in clips], np.int32).reshape(-1, self.sequence_length)
        arrays = [self._labels[entries, None]] if self._has_labels else []
        if self._frame_numbers != "none":
            arrays.append(frames[:, :1] if self._frame_numbers == "scalar" else frames)
        if self.enable_timestamps:
            times = np.array([video.frames.times[numbers] for video, numbers in clips]).reshape(frames.shape)
            arrays.append(np.where(frames < 0, -1, times).astype(self.time_type))
        return arrays


def _output(call: Call, array: np.ndarray) -> Batch:
    return copy_batch(call.lane, Batch.from_dense(array), call.on_gpu)

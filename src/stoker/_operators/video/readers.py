"""fn.readers.video, fn.readers.video_resize and fn.experimental.readers.video."""

from collections.abc import Sequence

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call
from stoker._operators.image.resampling import Resampler
from stoker._operators.image.resize_geometry import ResizeGeometry
from stoker._operators.image_view import Normalization
from stoker._operators.tensor.gather import Gather
from stoker._operators.video import padding
from stoker._operators.video.clip_reader import ClipReader
from stoker._operators.video.collection import Rounding

_ROUNDINGS = {
    "start_down_end_up": (False, True),
    "start_up_end_down": (True, False),
    "all_up": (True, True),
    "all_down": (False, False),
}


class VideoReader(ClipReader, name="readers.video"):
    """Gives clips of videos as FHWC frames; then labels, frame numbers and float32 times, if there are any.

    There are labels with `file_root`, `file_list` or `labels`. Frames are numbered in the order in which they are
    shown, so a variable frame rate is no obstacle. With device="gpu", NVDEC decodes what it can.
    """

    time_type = np.float32
    without_padding = "pad_sequences=False"

    dtype = Arg(DALIDataType, DALIDataType.UINT8, "The frames' type.", choices=(DALIDataType.UINT8, DALIDataType.FLOAT))
    normalized = Arg(bool, False, "Scales FLOAT frames to run from 0 to 1, instead of to 255.")
    channels = Arg(int, 3, "The channels in a frame.", choices=(3,))
    pad_sequences = Arg(
        bool,
        None,
        "True also gives the clips that run past the end, filled with zeros whose numbers and times are -1. False "
        "gives only whole clips. By default, a video that is too short for one gives a clip whose last frame repeats.",
    )
    file_list_frame_num = Arg(bool, False, "Takes `file_list`'s start and end as frame numbers, instead of seconds.")
    file_list_include_preceding_frame = Arg(
        bool, False, "Rounds a start in seconds down and an end up, to whole frames, instead of the reverse."
    )
    skip_vfr_check = hint(bool, False, "any frame rate is read correctly")
    additional_decode_surfaces = hint(int, 2)

    def check(self) -> None:
        super().check()
        if self.normalized and self.dtype != DALIDataType.FLOAT:
            raise ValueError("'normalized' gives values from 0 to 1, so it needs dtype=types.FLOAT.")

    @property
    def rounding(self) -> Rounding:
        outwards = self.file_list_include_preceding_frame and not self.file_list_frame_num
        return Rounding(self.file_list_frame_num, start_up=not outwards, end_up=outwards)

    def count_clips(self, lengths: np.ndarray) -> np.ndarray:
        needed = 1 if self.pad_sequences else (self.sequence_length - 1) * self.stride + 1
        return np.maximum((lengths - needed) // self.clip_step + 1, 0)

    @property
    def pads_short_videos(self) -> bool:
        return self.pad_sequences is None

    def choose_frames(self, clip: int, first: int, end: int) -> np.ndarray:
        return padding.padded(self.spaced_frames(clip, first), first, end, "constant" if self.pad_sequences else "edge")

    def finish(self, call: Call, clips: Batch) -> Batch:
        if clips.dtype == self.dtype and not self.normalized:
            return clips
        scale = np.full((1, 1), 1 / 255 if self.normalized else 1, np.float32)
        scaling = Normalization(np.zeros((1, 1), np.float32), scale, 0.0)
        return Gather.of(clips).compute(call, self.dtype, "FHWC", normalization=scaling)


class VideoResizeReader(VideoReader, Resampler, ResizeGeometry, name="readers.video_resize"):
    """`readers.video`, followed by `resize` on every frame."""

    inputs = ()  # type: ignore[assignment]
    defers_output = accepts_deferred = False

    def check(self) -> None:
        super().check()
        ResizeGeometry.check(self)

    def finish(self, call: Call, clips: Batch) -> Batch:
        spatial, extents = self.spatial(clips)
        resized = self.resample(call, clips, spatial, self.mapping(call, extents, clips.sources))
        return super().finish(call, call.concrete(resized))


class ExperimentalVideoReader(ClipReader, name="experimental.readers.video"):
    """Gives clips of videos as uint8 FHWC frames; then labels, frame numbers and float64 times, if there are any.

    It differs from `readers.video` at the end of a video. A clip needs `sequence_length` * `stride` frames to count as
    whole, and padding adds one clip after the last of those.
    """

    without_padding = 'pad_mode="none"'

    pad_mode = padding.pad_mode(
        'only a video that is too short for a clip is padded, as by "edge", or with `fill_value` if that is given'
    )
    fill_value = padding.fill_value()
    uniform_sample = Arg(
        bool,
        False,
        "Gives one clip from each video, spread evenly from its first frame to its last, whatever `stride`, `step` and "
        "`pad_mode` are.",
    )
    file_list_format = Arg(
        str,
        "timestamps",
        "Whether `file_list`'s start and end are seconds or frames.",
        choices=("timestamps", "frames"),
    )
    file_list_rounding = Arg(
        str, "start_down_end_up", "Where a start or an end between two frames goes.", choices=tuple(_ROUNDINGS)
    )
    file_list_include_end = hint(bool, True, "as in DALI, a span stops before the frame that its end is rounded to")

    def check(self) -> None:
        super().check()
        padding.check_fill(self.fill_value)

    @property
    def rounding(self) -> Rounding:
        return Rounding(self.file_list_format == "frames", *_ROUNDINGS[self.file_list_rounding])

    @property
    def fill(self) -> Sequence[int]:
        return tuple(self.fill_value)

    @property
    def pads_short_videos(self) -> bool:
        return self.pad_mode is None

    def count_clips(self, lengths: np.ndarray) -> np.ndarray:
        if self.uniform_sample:
            return np.minimum(lengths, 1)
        whole = np.maximum((lengths - self.sequence_length * self.stride) // self.clip_step + 1, 0)
        return whole if self.pad_mode in (None, "none") else whole + (whole * self.clip_step < lengths)

    def choose_frames(self, clip: int, first: int, end: int) -> np.ndarray:
        if self.uniform_sample:
            gaps = max(self.sequence_length - 1, 1)
            return first + (2 * np.arange(self.sequence_length) * (end - 1 - first) + gaps) // (2 * gaps)
        mode = self.pad_mode or ("constant" if "fill_value" in self.given else "edge")
        return padding.padded(self.spaced_frames(clip, first), first, end, mode)

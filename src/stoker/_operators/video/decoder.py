"""fn.decoders.video."""

import io
from functools import partial

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, describe_sample, require
from stoker._graph.operator import Input, Operator
from stoker._operators import blanks
from stoker._operators.checks import require_bytes
from stoker._operators.video import options, padding
from stoker._operators.video.clips import Clip, decode_clips, for_each_sample
from stoker._operators.video.index import FrameIndex, Reading, Video
from stoker._operators.video.scan import scan

_LARGEST = 2**31 - 1


def video_in_memory(data: np.ndarray, reading: Reading) -> Video:
    open_file = partial(io.BytesIO, data.tobytes())
    frames = FrameIndex(scan(open_file), reading)
    frames.check()
    return Video(object(), open_file, frames)


class VideoDecoder(Operator, name="decoders.video"):
    """Decodes video files in memory to RGB frames, with the layout FHWC.

    By default it gives every frame. Choose some with `frames`; or with `start_frame`, `stride`, and one of `end_frame`
    and `sequence_length`. With device="mixed" the output is on the GPU, and NVDEC decodes what it can.
    """

    inputs = (Input("encoded", "The bytes of video files. The format is told from the content."),)
    devices = ("cpu", "mixed")

    frames = Arg(int, None, "The numbers of the frames to give, in any order.", many=True, per_sample=True, minimum=0)
    start_frame = Arg(int, None, "The first frame. By default, 0.", per_sample=True, minimum=0)
    end_frame = Arg(int, None, "The frame to stop before. By default, the end.", per_sample=True, minimum=1)
    sequence_length = Arg(int, None, "How many frames to give.", per_sample=True, minimum=0)
    stride = Arg(int, None, "The distance from each frame to the next. By default, 1.", per_sample=True, minimum=1)
    pad_mode = padding.pad_mode(
        '"constant" if `fill_value` is given. Otherwise "edge" for `end_frame` and `sequence_length`, while a number '
        "in `frames` that is past the end is an error"
    )
    fill_value = padding.fill_value()
    adjust_orientation = options.adjust_orientation()
    allow_truncated = options.allow_truncated()
    on_error = blanks.on_error("black frames")
    build_index = hint(bool, True, "frames are always indexed")
    affine = hint(bool, True)

    def check(self) -> None:
        self.exclusive("frames", ("start_frame", "end_frame", "sequence_length", "stride"))
        self.exclusive("end_frame", "sequence_length")
        padding.check_fill(self.fill_value)
        unasked = "none" if "frames" in self.given else "edge"
        self._pad_mode = self.pad_mode or ("constant" if "fill_value" in self.given else unasked)

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        files = call.readable(inputs[0])
        require_bytes(files, "video files")
        if self.on_error == "raise":
            return self._decode(call, files)
        return blanks.decode_or_blank(call, files, self._decode, lambda: self._lone_blanks(call))

    def _lone_blanks(self, call: Call) -> list[Batch]:
        shapes = np.tile([1, blanks.LONE_SIDE, blanks.LONE_SIDE, 3], (call.batch_size, 1))
        if "frames" in self.given:
            shapes[:, 0] = call.per_sample["frames"].volumes if "frames" in call.per_sample else len(self.frames)
        elif "sequence_length" in self.given:
            shapes[:, 0] = np.clip(call.scalars("sequence_length"), 0, padding.LONGEST_PADDING)
        return [call.allocate(shapes, DALIDataType.UINT8, "FHWC")]

    def _decode(self, call: Call, files: Batch) -> list[Batch]:
        reading = options.reading(self)
        videos = for_each_sample(call, lambda sample: video_in_memory(files.sample(sample), reading), files.sources)
        counts = np.array([len(video.frames) for video in videos], np.int64)
        chosen = (self._listed if "frames" in self.given else self._spaced)(call, counts, files)
        clips = [
            Clip(video, padding.padded(frames, 0, len(video.frames), self._pad_mode))
            for video, frames in zip(videos, chosen, strict=True)
        ]
        return [decode_clips(call, clips, files.sources, fill=self.fill_value)]

    def _listed(self, call: Call, counts: np.ndarray, files: Batch) -> list[np.ndarray]:
        if "frames" in call.per_sample:
            given = call.readable(call.per_sample["frames"])
            lists = [given.sample(sample).ravel() for sample in range(len(given))]
        else:
            lists = [np.array(self.frames)] * len(counts)
        for sample, frames in enumerate(lists):
            if not ((frames >= 0) & (frames <= np.int64(_LARGEST))).all() or (frames % 1).any():
                found = f"{describe_sample(sample, files.source(sample))} has {frames.tolist()}"
                raise ValueError(f"'frames' must be whole numbers from 0 to {_LARGEST}, but {found}.")
        if self._pad_mode == "none":
            last = np.array([frames.max(initial=0) for frames in lists], np.int64)
            _require_frames(call, last, counts, files, '. To pad it, pass pad_mode="edge" or "constant"')
        return [frames.astype(np.int64) for frames in lists]

    def _spaced(self, call: Call, counts: np.ndarray, files: Batch) -> list[np.ndarray]:
        def values(name: str, default: int | np.ndarray) -> np.ndarray:
            if name not in self.given:
                return np.broadcast_to(default, len(counts))
            found, least = call.scalars(name), self.arguments[name].minimum
            require((found >= least) & (found <= _LARGEST), f"'{name}' must be from {least} to {_LARGEST}", found)
            return found

        starts, strides, ends = values("start_frame", 0), values("stride", 1), values("end_frame", counts)
        _require_frames(call, starts, counts, files)
        require(ends > starts, "'end_frame' must be greater than 'start_frame'", ends, files.sources)
        lengths, present = values("sequence_length", -((starts - ends) // strides)), -((starts - counts) // strides)
        if self._pad_mode == "none":
            lengths = np.minimum(lengths, present)
        rule = f"at most {padding.LONGEST_PADDING} frames can be added as padding"
        require(lengths - present <= padding.LONGEST_PADDING, rule, lengths - present, files.sources)
        return [start + stride * np.arange(n) for start, stride, n in zip(starts, strides, lengths, strict=True)]


def _require_frames(call: Call, frames: np.ndarray, counts: np.ndarray, files: Batch, remedy: str = "") -> None:
    causes = {
        i: f"frame {frames[i]} was asked for, and it has only {counts[i]}, numbered from 0{remedy}"
        for i in np.flatnonzero(frames >= counts).tolist()
    }
    if causes:
        raise call.fail("decode", causes, files.sources)

"""Decodes a batch of clips. A frame is decoded once however many clips hold it, and long clips share the threads."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._graph.call import Call
from stoker._operators.video import planes
from stoker._operators.video.container import VideoError
from stoker._operators.video.index import Video
from stoker._operators.video.nvdec import Nvdec
from stoker._operators.video.playhead import Playhead
from stoker._operators.video.playheads import Playheads

T = TypeVar("T")
_FRAMES_PER_TASK = 16  # fewer would not repay opening the file on another thread


class Clip(NamedTuple):
    video: Video
    frames: np.ndarray  # -1 is a frame of the fill colour


@dataclass
class _Task:
    video: Video
    outputs: Mapping[int, list[int]]  # by frame, the addresses to write it to
    runs: list[tuple[int, list[int]]] = field(default_factory=list)  # a key, and the frames that start from it
    pictures: list[tuple[planes.Picture, list[int]]] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)


def for_each_sample(call: Call, function: Callable[[int], T], sources: Sources | None) -> list[T]:
    """Runs on the workers, and fails the samples for which `function` raises VideoError."""

    def attempt(sample: int) -> Any:
        try:
            return function(sample)
        except VideoError as error:
            return error

    results = call.lane.map(attempt, list(range(call.batch_size)))
    if causes := {sample: str(result) for sample, result in enumerate(results) if isinstance(result, VideoError)}:
        raise call.fail("decode", causes, sources)
    return results


def decode_clips(
    call: Call,
    clips: Sequence[Clip],
    sources: Sources | None,
    *,
    fill: Sequence[int] = (0,),
    to_ycbcr: bool = False,
    in_order: bool = False,
) -> Batch:
    """uint8 FHWC samples. With `in_order`, decoders are left ready for the frames that follow."""
    lane = call.lane
    shapes = np.array([(len(frames), *v.frames.shown_extents, 3) for v, frames in clips], np.int64)
    output = call.allocate(shapes.reshape(-1, 4), DALIDataType.UINT8, "FHWC")
    output.sources = sources
    tasks, blanks = _plan(clips, output)
    playheads = lane.resources.shared(call.node.operator, lambda: Playheads(lane.resources, call.on_gpu))
    lane.map(partial(_work, playheads, call.on_gpu, to_ycbcr, in_order), tasks)
    if causes := _causes(clips, tasks):
        raise call.fail("decode", causes, sources)
    if call.on_gpu:
        pictures = [picture for task in tasks for picture in task.pictures]
        planes.convert_on_gpu(lane, pictures)
        by_nvdec = sum(picture.on_gpu for picture, _ in pictures)
        lane.resources.count("video_frames_decoded_on_gpu", by_nvdec)
        lane.resources.count("video_frames_decoded_on_cpu", len(pictures) - by_nvdec)
    if len(blanks):
        planes.fill(lane, blanks[:, 0], blanks[:, 1:], fill, call.on_gpu)
    return output


def _plan(clips: Sequence[Clip], output: Batch) -> tuple[list[_Task], np.ndarray]:
    """The tasks; and the address, height and width of each frame of padding."""
    outputs: dict[object, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    blanks, tasks = [], []
    for (video, frames), address in zip(clips, output.addresses.tolist(), strict=True):
        height, width = video.frames.shown_extents
        for place, frame in enumerate(frames.tolist()):
            if frame < 0:
                blanks.append((address + place * height * width * 3, height, width))
            else:
                outputs[video.key][frame].append(address + place * height * width * 3)
    for video in {video.key: video for video, _ in clips}.values():
        wanted, taken = sorted(outputs[video.key]), _FRAMES_PER_TASK
        keys = dict(zip(wanted, video.frames.keys_of(np.array(wanted, np.int64)).tolist(), strict=True))
        for key, run in groupby(wanted, keys.__getitem__):
            if taken >= _FRAMES_PER_TASK:
                tasks.append(_Task(video, outputs[video.key]))
                taken = 0
            tasks[-1].runs.append((key, list(run)))
            taken += len(tasks[-1].runs[-1][1])
    return tasks, np.array(blanks, np.int64)


def _causes(clips: Sequence[Clip], tasks: Sequence[_Task]) -> dict[int, str]:
    failures = {(task.video.key, frame): cause for task in tasks for frame, cause in task.failures.items()}
    return {
        sample: failures[video.key, frame]
        for sample, (video, frames) in enumerate(clips if failures else ())
        for frame in frames[::-1].tolist()
        if (video.key, frame) in failures
    }


def _work(playheads: Playheads, on_gpu: bool, to_ycbcr: bool, in_order: bool, task: _Task) -> None:
    index = task.video.frames
    for key, wanted in task.runs:
        done = 0
        try:
            with playheads.borrow(task.video, wanted[0], key) as playhead:
                for number, frame in _decode(playheads, playhead, wanted, key, in_order):
                    picture = planes.Picture(frame, index.height, index.width, to_ycbcr, index.turn)
                    if on_gpu:
                        task.pictures.append((picture, task.outputs[number]))
                    else:
                        planes.convert_here(picture, task.outputs[number])
                    done += 1
        except VideoError as error:
            task.failures.update(dict.fromkeys(wanted[done:], str(error)))
    if playheads.nvdec and any(picture.on_gpu for picture, _ in task.pictures):
        playheads.nvdec.wait()


def _decode(
    playheads: Playheads, playhead: Playhead, wanted: list[int], key: int, in_order: bool
) -> Iterator[tuple[int, Any]]:
    """On NVDEC if it can. The CPU does the rest, and has the last word on whether a file is damaged."""
    nvdec, frames = playheads.nvdec, None
    # A stream whose header changes on the way would leave its own in a decoder that is used again.
    if (
        nvdec
        and not playhead.hardware
        and playhead.video.frames.has_true_keys
        and (decoder := nvdec.take(playhead.container))
    ):
        playhead.use(decoder)
    if nvdec and playhead.hardware:
        frames = _decode_on_hardware(playhead, wanted, key, in_order)
        nvdec.report(playhead.container, worked=frames is not None)
        if frames is None:
            playhead.use(None)
        elif not in_order:
            playheads.release_hardware(playhead)
    return iter(frames) if frames else playhead.decode(wanted, key, in_order)


def _decode_on_hardware(playhead: Playhead, wanted: list[int], key: int, in_order: bool) -> list[Any] | None:
    try:
        frames = list(playhead.decode(wanted, key, in_order))
    except (VideoError, MemoryError):
        return None
    extents = (playhead.video.frames.height, playhead.video.frames.width)
    return frames if all(Nvdec.is_usable(frame, extents) for _, frame in frames) else None

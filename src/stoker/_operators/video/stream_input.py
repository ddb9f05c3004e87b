"""fn.experimental.inputs.video."""

from typing import Any, NamedTuple

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg, hint
from stoker._graph.call import Call
from stoker._graph.node import Node
from stoker._operators.checks import require_bytes
from stoker._operators.python.external_source import Delivery, ExternalSource
from stoker._operators.python.sources import FedSource, InputCopier
from stoker._operators.video import options, padding
from stoker._operators.video.clips import Clip, decode_clips
from stoker._operators.video.container import VideoError
from stoker._operators.video.decoder import video_in_memory
from stoker._operators.video.index import Video


class _Fed(NamedTuple):
    """The last owner of a batch of the clips' first frames."""

    video: Video | VideoError
    name: str


class _FedVideos(FedSource):
    """Turns each video that is fed into as many batches as it fills."""

    def __init__(self, node: Node, batch_size: int) -> None:
        super().__init__(node, batch_size)
        self._count = 0

    def feed(self, copier: InputCopier, data: Any, layout: str | None, stream: Any) -> None:
        try:
            files = copier.take(data, False, False, stream).batch
            require_bytes(files, "video files")
            if len(files) != 1:
                raise ValueError(f"feed one video at a time, as a batch of one sample, not {len(files)}.")
        except (TypeError, ValueError) as error:
            raise self.node.site.blame(error) from None
        video: Video | VideoError
        try:
            video = video_in_memory(files.sample(0), options.reading(self.operator))
            starts = np.arange(0, len(video.frames), self.operator.constants["sequence_length"])
        except VideoError as error:  # it fails in its turn, as one sample
            video, starts = error, np.zeros(1, np.int64)
        with self._arrival:
            fed = _Fed(video, f"fed video {self._count}")
            self._count += 1
            for place in range(0, len(starts), self.batch_size):
                batch = Batch.from_dense(starts[place : place + self.batch_size])
                self._queue.append([Delivery(batch.replace(owners=(*batch.owners, fed)), False)])
            self._arrival.notify_all()


class VideoInput(ExternalSource, name="experimental.inputs.video"):
    """Gives consecutive clips of a video in memory, as uint8 FHWC frames, decoding only a batch at a time.

    Feed it with `Pipeline.feed_input`, one video at a time. A video's last batch may be short. Videos that are fed
    early wait for their turn. With device="mixed" the output is on the GPU, and NVDEC decodes what it can.
    """

    devices = ("cpu", "mixed")
    fed_source = _FedVideos
    remedy_in_dynamic_mode = "use decoders.video with 'start_frame'"

    sequence_length = Arg(int, REQUIRED, "The frames in a clip.", minimum=1)
    last_sequence_policy = Arg(
        str, "partial", "Whether a video's last clip is left short, or filled with zeros.", choices=("partial", "pad")
    )
    adjust_orientation = options.adjust_orientation()
    allow_truncated = options.allow_truncated()
    no_copy = hint(bool, False, "the encoded bytes are always copied")
    bytes_per_sample_hint = hint(int, (0,), "memory comes from a pool that adapts", many=True)
    affine = hint(bool, True)

    # The other arguments of external_source are not offered.
    _FIXED: Any = None
    source = num_outputs = layout = dtype = ndim = cuda_stream = prefetch_queue_depth = _FIXED
    cycle = batch = batch_info = repeat_last = parallel = use_copy_kernel = _FIXED

    def check(self) -> None:
        self.layouts, self.dtypes, self.ndims = [""], [None], [None]
        self.producer, self.is_fed = None, True
        if self.sequence_length > padding.LONGEST_PADDING:
            raise ValueError(f"'sequence_length' can be at most {padding.LONGEST_PADDING}.")

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        starts = call.ticket[0].batch
        video, name = starts.owners[-1]
        if isinstance(video, VideoError):
            raise call.fail("decode", dict.fromkeys(range(len(starts)), str(video)), lambda _: name)
        mode = "none" if self.last_sequence_policy == "partial" else "constant"
        clips = [
            Clip(video, padding.padded(start + np.arange(self.sequence_length), 0, len(video.frames), mode))
            for start in starts.dense().tolist()
        ]
        return [decode_clips(call, clips, lambda _: name, in_order=True)]

"""Decoders that run on the GPU's NVDEC engines, through FFmpeg, and leave their frames in our CUDA context."""

import ctypes
import threading
from collections import Counter
from functools import cache
from typing import Any

from stoker._device.driver import Gpu
from stoker._operators.video.container import VideoContainer, pyav

# Their standards define every bit, so NVDEC gives the CPU's frames. JPEG and MPEG-4 leave the transform open.
_EXACT_CODECS = ("h264", "hevc", "vp8", "vp9", "av1")
_PIXEL_FORMATS = ("yuv420p", "yuvj420p", "yuv420p10le")
_GIVES_UP_AFTER = 3
_PAUSE = 32  # requests
# FFmpeg refuses to take a primary context that is already in use, but does take the current one.
_OPTIONS = {"primary_ctx": "0", "current_ctx": "1"}


@cache
def is_installed() -> bool:
    """Containers have the library only with the driver's "video" capability."""
    try:
        ctypes.CDLL("libnvcuvid.so.1")
    except OSError:
        return False
    return True


def _kind(container: VideoContainer) -> tuple[Any, ...]:
    traits = container.traits
    return (container.codec, traits.pixel_format, container.extents, container.colors, container.decoder.extradata)


class Nvdec:
    """A decoder is slow to make, so one that is done with a file is kept for the next of the same kind.

    Making one takes longer than decoding a clip on the CPU. So when there are more kinds than can be kept, each decoder
    that is dropped is followed by a pause in which none is made.
    """

    def __init__(self, gpu: Gpu, most_spare: int) -> None:
        self._gpu, self._most_spare = gpu, most_spare
        self._lock = threading.Lock()
        self._spare: list[tuple[tuple[Any, ...], Any]] = []
        self._paused_for = 0
        self._failures: Counter[tuple[Any, ...]] = Counter()
        self._proven: set[tuple[Any, ...]] = set()

    def take(self, container: VideoContainer) -> Any:
        """A decoder for the container's stream, or None."""
        kind = _kind(container)
        if container.codec not in _EXACT_CODECS or container.traits.pixel_format not in _PIXEL_FORMATS:
            return None
        if any(extent % 2 for extent in container.extents):  # it would give frames of the next even size
            return None
        with self._lock:
            if self._failures[kind[:3]] >= _GIVES_UP_AFTER and kind[:3] not in self._proven:
                return None
            for place, (spare_kind, _) in enumerate(self._spare):
                if spare_kind == kind:
                    return self._spare.pop(place)[1]
            if self._paused_for:
                self._paused_for -= 1
                return None
        try:
            return self._create(container)
        except Exception:  # whatever the driver or this build of PyAV lacks, the CPU can do the work
            self.report(container, worked=False)
            return None

    def _create(self, container: VideoContainer) -> Any:
        av = pyav()
        device = av.codec.hwaccel.HWAccel("cuda", str(self._gpu.number), False, _OPTIONS, is_hw_owned=True)
        with self._gpu.current():
            decoder = av.CodecContext.create(container.codec, "r", device)
        decoder.extradata, decoder.thread_count = container.decoder.extradata, 1
        decoder.height, decoder.width = container.extents
        decoder.colorspace, decoder.color_range = container.colors  # which only the container may give
        decoder.reorder_depth = container.traits.reorder_depth
        return decoder if decoder.is_hwaccel else None

    def give_back(self, container: VideoContainer, decoder: Any) -> None:
        with self._lock:
            self._spare.append((_kind(container), decoder))
            dropped = self._spare[: -self._most_spare]
            del self._spare[: -self._most_spare]
            if any(kind != _kind(container) for kind, _ in dropped):
                self._paused_for = _PAUSE
        dropped.clear()  # slow, so outside the lock

    def report(self, container: VideoContainer, worked: bool) -> None:
        with self._lock:
            if worked:
                self._proven.add(_kind(container)[:3])
            else:
                self._failures[_kind(container)[:3]] += 1

    def wait(self) -> None:
        """FFmpeg writes frames on the default stream, which ours do not wait for."""
        self._gpu.synchronize(0)

    @staticmethod
    def is_usable(frame: Any, extents: tuple[int, int]) -> bool:
        return (
            frame.format.name == "cuda"
            and frame.sw_format.name in ("nv12", "p010le")
            and (frame.height, frame.width) == extents
        )

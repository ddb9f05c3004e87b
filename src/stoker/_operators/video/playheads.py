"""The bounded set of files that one operator keeps open."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from stoker._device.resources import Resources
from stoker._operators.video import nvdec
from stoker._operators.video.index import Video
from stoker._operators.video.playhead import Playhead

_FEWEST_IDLE = 4


class Playheads:
    """One file is open for each thread at work, and about as many again wait to be used again."""

    def __init__(self, resources: Resources, on_gpu: bool) -> None:
        self._most_idle = max(resources.num_threads, _FEWEST_IDLE)
        self._idle: list[Playhead] = []
        self._lock = threading.Lock()
        gpu = resources.gpu
        self.nvdec = nvdec.Nvdec(gpu, resources.num_threads) if gpu and on_gpu and nvdec.is_installed() else None

    @contextmanager
    def borrow(self, video: Video, frame: int, key: int) -> Iterator[Playhead]:
        """Prefers one that is already on its way to the frame."""
        with self._lock:
            suitable = [playhead for playhead in self._idle if playhead.video.key == video.key]
            found = max(suitable, key=lambda playhead: playhead.can_go_on_to(frame, key), default=None)
            if found:
                self._idle.remove(found)
        playhead = found or Playhead(video)
        try:
            yield playhead
        except BaseException:
            playhead.close()
            raise
        with self._lock:
            self._idle.append(playhead)
            oldest = self._idle.pop(0) if len(self._idle) > self._most_idle else None
        if oldest:
            self.release_hardware(oldest)
            oldest.close()

    def release_hardware(self, playhead: Playhead) -> None:
        if self.nvdec and (decoder := playhead.hardware):
            playhead.use(None)
            self.nvdec.give_back(playhead.container, decoder)

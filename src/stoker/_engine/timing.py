"""Keeps the times that `Pipeline.stats` reports, at the cost of a clock read for most batches."""

import importlib
import threading
import warnings
from collections import deque
from collections.abc import Sequence
from typing import Any

from stoker import _settings
from stoker._device.lane import Lane
from stoker._device.timeline import Timeline
from stoker._native import read_clock

_PERIOD, _FIRST_WARM = 61, 8  # a prime, so that the samples go round the lanes
_KEPT = 16


class Timing:
    """The caller's waits are all counted. Operators are timed in a sample of the batches.

    Batches share the workers, so a step's time would include its wait for earlier batches. A sampled batch therefore
    goes ahead of the others, and only one is sampled at a time.
    """

    def __init__(self) -> None:
        self.sources: Sequence[Any] = ()
        self.samples: deque[Timeline] = deque(maxlen=_KEPT)
        self.every_batch: list[Timeline] | None = None
        self.waits: list[tuple[float, float]] | None = None
        self._sampled: Timeline | None = None
        self._lock = threading.Lock()
        self._nvtx = _find_nvtx()
        self._is_thorough = self._nvtx is not None
        self.first = self.last = self.waited = 0.0  # when the caller took its first and last batch; its waits between
        self.intervals = 0
        self.source_seconds: list[float] = []
        self._source_seconds_before: list[float] = []

    def record_everything(self, keeps_spans: bool) -> None:
        """Forgets what has been measured, and samples as often as it can from now on."""
        self._is_thorough, self.samples, self.first = True, deque(maxlen=64 * _KEPT), 0.0
        self.every_batch, self.waits = ([], []) if keeps_spans else (None, None)

    def is_due(self, number: int) -> bool:
        return self._is_thorough or number % _PERIOD == _FIRST_WARM or number == 0

    def begin(self, lane: Lane, number: int, done: Any, batches: int) -> None:
        if not self.is_due(number):
            return
        with self._lock:
            is_sample = self._sampled is None
            if is_sample or self._nvtx or self.every_batch is not None:
                lane.timeline = timeline = Timeline(number, done, batches, self._nvtx)
                if self.every_batch is not None:
                    self.every_batch.append(timeline)
                if is_sample:
                    self._sampled, lane.rank = timeline, -1
                    self.samples.append(timeline)

    def end(self, lane: Lane) -> None:
        timeline, lane.timeline = lane.timeline, None
        assert timeline is not None
        timeline.close()
        if timeline is self._sampled:
            self._sampled = None

    def delivered(self, asked: float) -> None:
        """The caller has the batch that it began to wait for at `asked`."""
        self.last = now = read_clock()
        if self.sources:
            self.source_seconds = [source.seconds for source in self.sources]
        if not self.first:  # the wait for the first batch is start-up
            self.first, self.waited, self.intervals = now, 0.0, 0
            self._source_seconds_before = self.source_seconds
            return
        self.waited += now - asked
        self.intervals += 1
        if self.waits is not None:
            self.waits.append((asked, now))

    def in_sources(self) -> dict[Any, float]:
        """The seconds that the caller's thread spent on each external source's node, between `first` and `last`."""
        counts = zip(self.sources, self.source_seconds, self._source_seconds_before, strict=False)
        return {source.node: seconds - before for source, seconds, before in counts}

    def complete_samples(self) -> list[Timeline]:
        """The first batch compiles kernels and fills pools, so it counts only while there is no other."""
        with self._lock:
            complete = [timeline for timeline in self.samples if timeline.done.is_open()]
        return [timeline for timeline in complete if timeline.number] or complete


def _find_nvtx() -> Any:
    if not _settings.NVTX_TOOL.get():
        return None
    try:
        return importlib.import_module("nvtx")
    except ImportError:
        warnings.warn("A profiler is attached. For stoker's NVTX ranges, run: pip install nvtx", stacklevel=2)
        return None

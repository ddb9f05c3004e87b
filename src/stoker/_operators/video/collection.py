"""A reader's video files: their indices, which are cached on disk, and the span of frames to use from each."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from stoker import _settings, _storage
from stoker._operators.video import index, scan
from stoker._operators.video.container import VideoError, pyav, unreadable
from stoker._operators.video.index import FrameIndex, Reading, Video
from stoker._storage import presence
from stoker._storage.formats import cache
from stoker._storage.formats.container import describe

_INDICES_IN_MEMORY = 512
_SCANNED_AT_ONCE = 1024
_SAME_TIME = 6e-4  # seconds: Matroska rounds times to milliseconds, and people round them too


class Rounding(NamedTuple):
    """How a file list's start and end become frames."""

    are_frames: bool = False
    start_up: bool = False
    end_up: bool = True


def load(reading: Reading, path: str) -> Video:
    """Raises VideoError for a bad file."""
    try:
        info = describe(path)
    except OSError as error:
        raise unreadable(error) from None
    except ValueError:
        raise VideoError("it is not a regular file") from None
    open_file = partial(_storage.open_binary, path, info)
    columns = cache.cached(f"video {path}", identity(info.stamp), partial(scan.scan, open_file))
    return Video((path, info.stamp), open_file, FrameIndex(columns, reading))


def identity(stamp: str) -> str:
    return f"video index {index.VERSION}: {stamp}"


class Collection:
    """Keeps three numbers for each entry. Indices are read back from the cache when they are needed."""

    def __init__(
        self, paths: _storage.PathTable, bounds: np.ndarray | None, rounding: Rounding, reading: Reading
    ) -> None:
        self._paths, self._root = paths, _storage.anchored(paths.root)
        self._load = lru_cache(_INDICES_IN_MEMORY)(partial(load, reading))
        self.counts, self.firsts, self.ends = np.zeros((3, len(paths)), np.int64)
        self.failures: dict[int, str] = {}
        for entry, found in self._indices():
            if isinstance(found, str):
                self.failures[entry] = found
            else:
                self.counts[entry] = len(found)
                span = (0, len(found)) if bounds is None else _span(found, bounds[entry], rounding)
                self.firsts[entry], self.ends[entry] = span

    def video(self, entry: int) -> Video:
        if entry in self.failures:
            raise VideoError(self.failures[entry])
        video = self._load(self._path(entry))
        if len(video.frames) != self.counts[entry]:
            raise VideoError("it has changed since it was indexed")
        video.frames.check()
        return video

    def raise_if_all_gone(self) -> None:
        indexed = map(self._path, np.flatnonzero(self.counts)[:8].tolist())
        presence.raise_if_all_gone([*indexed, *presence.spread_over(self._paths, self._root)], were_there=True)

    def _path(self, entry: int) -> str:
        return _storage.join(self._root, self._paths.name(entry))

    def _indices(self) -> Iterator[tuple[int, FrameIndex | str]]:
        from concurrent.futures import ThreadPoolExecutor

        def attempt(path: str) -> FrameIndex | str:
            try:
                return self._load(path).frames
            except VideoError as error:
                return str(error)

        pyav()
        threads = ThreadPoolExecutor(16 if self._paths.has_remote else min(_settings.usable_cores(), 8), "stoker-index")
        try:
            for start in range(0, len(self._paths), _SCANNED_AT_ONCE):
                paths = list(map(self._path, range(start, min(start + _SCANNED_AT_ONCE, len(self._paths)))))
                distinct = list(dict.fromkeys(paths))
                found = dict(zip(distinct, threads.map(attempt, distinct), strict=True))
                yield from enumerate(map(found.__getitem__, paths), start)
        finally:
            threads.shutdown(cancel_futures=True)


def _span(frames: FrameIndex, bounds: np.ndarray, rounding: Rounding) -> tuple[int, int]:
    """Negative bounds count from the end. An end of 0 is the end of the video."""
    start, end = bounds.tolist()
    if rounding.are_frames:
        edges, slack = np.arange(len(frames) + 1.0), 0.0
    else:
        edges, slack = np.r_[frames.times, frames.duration], _SAME_TIME

    def frame_at(bound: float, up: bool) -> int:
        bound += edges[-1] * (bound < 0)
        found = edges.searchsorted(bound - slack) if up else edges.searchsorted(bound + slack, "right") - 1
        return min(max(int(found), 0), len(frames))

    first = 0 if np.isnan(start) else frame_at(start, rounding.start_up)
    if np.isnan(end) or end == 0:
        return first, len(frames)
    return first, first if start == end else max(frame_at(end, rounding.end_up), first)

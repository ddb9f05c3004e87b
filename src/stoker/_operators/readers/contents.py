"""Reads a batch of files, or of byte ranges in them."""

import errno
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources, offsets_of
from stoker._data.dtypes import DALIDataType
from stoker._device.early_upload import EarlyUpload, Head
from stoker._device.lane import Lane
from stoker._failures import raise_if_machine_failed
from stoker._graph.call import Call
from stoker._storage import PathTable, anchored, join, presence
from stoker._storage.remote.download import Download
from stoker.errors import SampleError

_ALIGNMENT = 64
_HEADROOM = 1.15
_MOST_UNCHECKED = 1 << 28  # bytes set aside on an index's word, before its ranges have met their files
_CAUSES = {
    errno.ENOENT: "there is no such file",
    errno.EISDIR: "it is a folder",
    errno.ESPIPE: "it is not a regular file",
}

Parse = Callable[[np.ndarray], Sequence[Any]]
"""Gives native steps that follow the reads in a table of READ_JOB, some of which may have failed."""


class BufferHints:
    """What earlier batches showed about where bytes should go. Lanes race on it, harmlessly."""

    def __init__(self) -> None:
        self.room_per_sample = float(1 << 17)
        self.is_measured = self.uploads = False
        self.head: Head | None = None
        self.last_read: tuple[PathTable, np.ndarray] | None = None  # files that were there

    def measure(self, bytes_per_sample: float) -> None:
        self.room_per_sample = max(_HEADROOM * bytes_per_sample, 0.99 * self.room_per_sample * self.is_measured)
        self.is_measured = True

    def affordable(self, lane: Lane, room: int) -> int:
        """A mere guess must not use up a memory limit."""
        budget = lane.resources.budget
        return min(room, budget.limit // 16) if budget and not self.is_measured else room

    def start_uploading(self, head: Head | None) -> None:
        self.uploads, self.head = True, head


class Contents:
    """The bytes of a table's files. A batch goes straight into one block, which is pinned if there is a GPU."""

    def __init__(
        self,
        paths: PathTable,
        *,
        bypass_cache: bool = False,
        hints: BufferHints | None = None,
        versions: Sequence[str] = (),
    ) -> None:
        """`versions` has one for each file, if all have been opened. An object must then stay as it was."""
        self._versions = versions
        self._paths, self._bypass_cache, self._hints = paths, bypass_cache, hints or BufferHints()
        self._root = anchored(paths.root)
        self._encoded_root = os.fsencode(self._root)

    def read(
        self,
        call: Call,
        files: np.ndarray,
        sources: Sources,
        offsets: np.ndarray | None = None,
        sizes: np.ndarray | None = None,
        parse: Parse = lambda reads: (),
    ) -> Batch:
        """One uint8 sample for each of `files`, which index the table: the file, or `sizes` bytes from `offsets` on.

        The samples can be read when this returns, and `parse`'s steps have run. Each starts at a multiple of 64 bytes.
        """
        lane, hints = call.lane, self._hints
        if self._paths.has_remote:
            batch, upload = self._download(call, files, sources, offsets, sizes, parse)
        else:
            jobs = self._jobs(files, offsets, sizes)
            batch, upload = self._read_local(call, jobs, files, sources, sizes is None, parse)
        hints.last_read = self._paths, files
        if hints.head and upload.device and not lane.is_callers:
            upload.head_start = (batch.addresses, batch.shapes, hints.head(lane, batch))
        return batch

    def read_starts(self, call: Call, files: np.ndarray, sources: Sources, size: int) -> tuple[Batch, np.ndarray]:
        """Up to `size` bytes from the start of each local file, and the files' sizes."""
        jobs, block = self._jobs(files, 0, size), call.lane.take(len(files) * (size + _ALIGNMENT), "host")
        arena = _native.Arena(block.address, block.size)
        call.lane.submit(_native.read_ranges(jobs, self._encoded_root, arena, True))
        call.lane.flush()
        self._check(call, jobs, files, sources)
        return _as_batch(jobs, (block, arena), sources), jobs["file_size"]

    def read_into(
        self,
        call: Call,
        files: np.ndarray,
        sources: Sources,
        samples: np.ndarray,
        offsets: np.ndarray,
        sizes: np.ndarray,
        targets: np.ndarray,
    ) -> None:
        """Queues reads from local files to the addresses in `targets`. `samples` says which of `files` each is from."""
        jobs = self._jobs(files[samples], offsets, sizes)
        jobs["data"] = targets
        call.lane.submit(_native.read_ranges(jobs, self._encoded_root, _native.Arena(0, 0), False))
        call.lane.check_later(lambda: self._check(call, jobs, files, sources, samples))

    def gather(self, call: Call, files: np.ndarray, sources: Sources, gathers: np.ndarray) -> None:
        """Queues a GATHER_JOB for each local file, whose `source` is an offset in it. Its array is in C order."""
        jobs = self._jobs(files, None, None)
        call.lane.submit(_native.read_regions(jobs, gathers, self._encoded_root))
        call.lane.check_later(lambda: self._check(call, jobs, files, sources))

    def path(self, file: int) -> str:
        return join(self._root, self._paths.name(file))

    def _check(
        self, call: Call, jobs: np.ndarray, files: np.ndarray, sources: Sources, samples: np.ndarray | None = None
    ) -> None:
        if _native.count_failed_reads(jobs):
            failed = {
                i if samples is None else int(samples[i]): jobs[i] for i in np.flatnonzero(jobs["error"]).tolist()
            }
            causes = {i: self._explain(job, int(files[i])) for i, job in failed.items()}
            raise self._bad_samples(call, causes, files, sources)

    def _bad_samples(self, call: Call, causes: dict[int, str], files: np.ndarray, sources: Sources) -> SampleError:
        """Raises if it is not just these that are missing."""
        table, earlier = self._hints.last_read or (self._paths, files[:0])
        tried = [join(self._root, table.name(file)) for file in earlier[:8].tolist()]
        tried += [*map(self.path, files.tolist()), *presence.spread_over(self._paths, self._root)]
        presence.raise_if_all_gone(tried, were_there=bool(len(earlier) or self._versions))
        return call.fail("read", causes, sources)

    def _jobs(self, files: np.ndarray, offsets: np.ndarray | int | None, sizes: np.ndarray | int | None) -> np.ndarray:
        jobs = np.zeros(len(files), _native.READ_JOB)
        _native.point_at_paths(jobs, self._paths.blob, self._paths.starts.take(files))
        if sizes is not None:
            jobs["offset"], jobs["size"] = offsets, sizes
        return jobs

    def _take_block(self, lane: Lane, size: int) -> EarlyUpload:
        block = lane.take(size, "pinned" if lane.gpu else "host")
        copy = lane.take(block.size, "device") if lane.gpu and self._hints.uploads else None
        return EarlyUpload(block, copy, lane.gpu, self._hints.start_uploading)

    def _read_local(
        self, call: Call, jobs: np.ndarray, files: np.ndarray, sources: Sources, whole: bool, parse: Parse
    ) -> tuple[Batch, EarlyUpload]:
        lane, hints, count = call.lane, self._hints, len(jobs)
        room = int(hints.room_per_sample * count)
        if not whole:
            # A block of the usual size is in the pool, while each new largest size would have to be pinned.
            wanted = abs(_native.total_of(jobs["size"])) + _ALIGNMENT * count
            if not (hints.is_measured and wanted <= room):
                room = min(int(_HEADROOM * wanted), max(room, _MOST_UNCHECKED))
        upload = self._take_block(lane, hints.affordable(lane, room))
        arena = _native.Arena(upload.host.address, upload.host.size)
        if whole:
            lane.submit(_native.read_files(jobs, self._encoded_root, arena, self._bypass_cache))
        else:
            lane.submit(_native.read_ranges(jobs, self._encoded_root, arena, False))
        if upload.device:
            lane.enqueue(arena.upload(lane.stream, upload.device.address))
        _run(lane, parse(jobs))
        hints.measure(arena.demand / max(count, 1))
        self._check(call, jobs, files, sources)
        if arena.has_overflowed:
            upload.device = None
        return _as_batch(jobs, (upload.host, arena, upload), sources), upload

    def _download(
        self,
        call: Call,
        files: np.ndarray,
        sources: Sources,
        offsets: np.ndarray | None,
        sizes: np.ndarray | None,
        parse: Parse,
    ) -> tuple[Batch, EarlyUpload]:
        lane, download = call.lane, Download(self._paths, self._root, files, offsets, sizes, self._versions)
        scratch = lane.take(self._hints.affordable(lane, int(self._hints.room_per_sample * len(files))), "host")
        arena = _native.Arena(scratch.address, scratch.size)
        fetched = download.run(lane.wait, arena, scratch)
        self._hints.measure(arena.demand / max(len(files), 1))
        if fetched.causes:
            raise self._bad_samples(call, fetched.causes, files, sources)
        starts, total = offsets_of(-(-fetched.sizes // _ALIGNMENT) * _ALIGNMENT)
        upload = self._take_block(lane, total)
        addresses, lengths = starts + upload.host.address, fetched.sizes
        lane.submit(_native.copy_samples(addresses, fetched.addresses, lengths))
        if upload.device:
            lane.enqueue(lane.stream.copy(upload.device.address, upload.host.address, total))
        jobs = np.zeros(len(files), _native.READ_JOB)
        jobs["data"], jobs["size"] = addresses, lengths
        _run(lane, parse(jobs))
        return Batch(addresses, lengths[:, None], DALIDataType.UINT8, "", None, (upload.host, upload), sources), upload

    def _explain(self, job: np.void, file: int) -> str:
        code, name = int(job["error"]), self._paths.name(file)
        if code == errno.ENOMEM and _exceeds_memory(job, self.path(file)):
            return "it is larger than this machine's memory"
        raise_if_machine_failed(code, self.path(file))
        if code == errno.ERANGE:
            return (
                f"{self._paths.path(file)!r} ends at byte {job['file_size']}, so the {job['size']} bytes at offset "
                f"{job['offset']} are not all there; it is cut short, or its index is stale"
            )
        if code == errno.ENOENT and not os.path.isabs(name):
            return f"{_CAUSES[code]} in {self._encoded_root.decode(errors='backslashreplace')}"
        return _CAUSES.get(code, os.strerror(code).lower())


def _run(lane: Lane, steps: Sequence[Any]) -> None:
    for step in steps:
        lane.submit(step)
    lane.flush()


def _exceeds_memory(job: np.void, path: str) -> bool:
    return bool((job["size"] or os.path.getsize(path)) > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))


def _as_batch(jobs: np.ndarray, owners: tuple[object, ...], sources: Sources) -> Batch:
    addresses, shapes = np.empty(len(jobs), np.int64), np.empty((len(jobs), 1), np.int64)
    _native.describe_reads(jobs, addresses, shapes)
    return Batch(addresses, shapes, DALIDataType.UINT8, "", None, owners, sources)

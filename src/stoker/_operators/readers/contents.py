"""Reads a batch of files, or of byte ranges in them."""

import errno
import os

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._device.transfer import Head, Mirror
from stoker._graph.call import Call
from stoker._storage import PathTable

_ALIGNMENT = 64
_MOST_UNCHECKED = 1 << 28  # bytes set aside on an index's word, before its ranges have met their files
_CAUSES = {
    errno.ENOENT: "there is no such file",
    errno.EISDIR: "it is a folder",
    errno.ESPIPE: "it is not a regular file",
}


class Landing:
    """What earlier batches showed about where bytes should go. Lanes race on it, harmlessly."""

    def __init__(self) -> None:
        self.room_per_sample = float(1 << 17)
        self.uploads = False
        self.head: Head | None = None

    def start_uploading(self, head: Head | None) -> None:
        self.uploads, self.head = True, head


class Contents:
    """The bytes of a table's files. A batch goes straight into one block, which is pinned if there is a GPU."""

    def __init__(self, paths: PathTable, *, bypass_cache: bool = False, landing: Landing | None = None) -> None:
        self._paths, self._bypass_cache, self._landing = paths, bypass_cache, landing or Landing()
        # Anchored now, so that a later os.chdir does not change which files are read.
        self._root = paths.root if os.path.isabs(paths.root) else os.path.join(os.getcwd(), paths.root)

    def read(
        self,
        call: Call,
        files: np.ndarray,
        sources: Sources,
        offsets: np.ndarray | None = None,
        sizes: np.ndarray | None = None,
    ) -> Batch:
        """One uint8 sample for each of `files`, which index the table: the file, or `sizes` bytes from `offsets` on.

        The samples can be read when this returns. Each starts at a multiple of 64 bytes.
        """
        lane, landing, count = call.lane, self._landing, len(files)
        jobs = np.zeros(count, _native.READ_JOB)
        jobs["path"] = _native.address_of(self._paths.blob) + self._paths.starts[files]
        room = int(landing.room_per_sample * count)
        if sizes is not None:
            jobs["offset"], jobs["size"] = offsets, sizes
            wanted = int(np.abs(jobs["size"]).sum(dtype=np.float64)) + _ALIGNMENT * count
            room = min(wanted, max(room, _MOST_UNCHECKED))
        block = lane.take(room, "pinned" if lane.gpu else "host")
        arena = _native.Arena(block.address, block.size)
        if sizes is None:
            lane.submit(_native.read_files(jobs, os.fsencode(self._root), arena, self._bypass_cache))
        else:
            lane.submit(_native.read_ranges(jobs, os.fsencode(self._root), arena))
        copy = lane.take(block.size, "device") if lane.gpu and landing.uploads else None
        if copy:
            lane.enqueue(arena.upload(lane.stream, copy.address))
        lane.flush()
        landing.room_per_sample = max(1.15 * arena.demand / max(count, 1), 0.99 * landing.room_per_sample)
        if jobs["error"].any():
            failed = np.flatnonzero(jobs["error"]).tolist()
            raise call.fail("read", {i: self._explain(jobs[i], int(files[i])) for i in failed}, sources)
        mirror = Mirror(block, None if arena.has_overflowed else copy, lane.gpu, landing.start_uploading)
        shapes = jobs["size"].copy()[:, None]
        batch = Batch(jobs["data"].copy(), shapes, DALIDataType.UINT8, "", None, (block, arena, mirror), sources)
        if landing.head and mirror.device and not lane.is_callers:
            mirror.head_start = (batch.addresses, batch.shapes, landing.head(lane, batch))
        return batch

    def _explain(self, job: np.void, file: int) -> str:
        code, name = int(job["error"]), self._paths.name(file)
        if code == errno.ERANGE:
            return (
                f"{self._paths.path(file)!r} ends at byte {job['file_size']}, so the {job['size']} bytes at offset "
                f"{job['offset']} are not all there; it is cut short, or its index is stale"
            )
        if code == errno.ENOENT and not os.path.isabs(name):
            return f"{_CAUSES[code]} in {os.fsencode(self._root).decode(errors='backslashreplace')}"
        return _CAUSES.get(code, os.strerror(code).lower())

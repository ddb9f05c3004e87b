"""Reads a batch of whole files on the worker threads."""

import errno
import os

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType
from stoker._device.transfer import Head, Mirror
from stoker._graph.call import Call

_FIRST_GUESS = 1 << 17  # bytes in a file
_CAUSES = {
    errno.ENOENT: "there is no such file",
    errno.EISDIR: "it is a folder",
    errno.ESPIPE: "it is not a regular file",
}


class LocalFiles:
    """Files go straight into one block, pinned if there is a GPU, whose size follows the recent batches'."""

    def __init__(self, root: str = "", bypass_cache: bool = False) -> None:
        self._root, self._bypass_cache = os.fsencode(root), bypass_cache
        self._room_per_file = float(_FIRST_GUESS)
        self._uploads = False
        self._head: Head | None = None

    def _start_uploading(self, head: Head | None) -> None:
        self._uploads, self._head = True, head

    def read(self, call: Call, paths: np.ndarray, sources: Sources) -> Batch:
        """`paths` holds the addresses of NUL-terminated names."""
        lane, count = call.lane, len(paths)
        block = lane.take(int(self._room_per_file * count), "pinned" if lane.gpu else "host")
        arena = _native.Arena(block.address, block.size)
        jobs = np.zeros(count, _native.READ_JOB)
        jobs["path"] = paths
        lane.submit(_native.read_files(jobs, self._root, arena, self._bypass_cache))
        copy = lane.take(block.size, "device") if lane.gpu and self._uploads else None
        if copy:
            lane.enqueue(arena.upload(lane.stream, copy.address))
        lane.flush()
        # Lanes race on this, harmlessly: it only decides where bytes land.
        self._room_per_file = max(1.15 * arena.demand / max(count, 1), 0.99 * self._room_per_file)
        if jobs["error"].any():
            failed = np.flatnonzero(jobs["error"]).tolist()
            raise call.fail("read", {i: self._explain(int(jobs["error"][i]), sources(i)) for i in failed}, sources)
        mirror = Mirror(block, None if arena.has_overflowed else copy, lane.gpu, self._start_uploading)
        sizes = jobs["size"].copy()[:, None]
        files = Batch(jobs["data"].copy(), sizes, DALIDataType.UINT8, "", None, (block, arena, mirror), sources)
        if self._head and mirror.device and not lane.is_callers:
            mirror.head_start = (files.addresses, files.shapes, self._head(lane, files))
        return files

    def _explain(self, code: int, name: str) -> str:
        if code == errno.ENOENT and self._root and not os.path.isabs(name):
            return f"{_CAUSES[code]} in {self._root.decode(errors='backslashreplace')}"
        return _CAUSES.get(code, os.strerror(code).lower())

"""Reads a batch of .npy files whose headers are known: all of each, or just what a box needs."""

from dataclasses import dataclass

import numpy as np

from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.call import Call
from stoker._operators.arrays.npy import Arrays
from stoker._operators.arrays.pieces import Pieces, copy_swapped
from stoker._operators.arrays.to_gpu import DirectStorage, through_pinned
from stoker._operators.ragged import places_within
from stoker._operators.readers.contents import Contents
from stoker._operators.tensor.gather import Gather

_SKIP_BYTES = 4096  # a shorter gap is quicker to read than to skip
_TASK_BYTES = 1 << 22


@dataclass
class NpyFiles:
    """An ArraySource."""

    call: Call  # the reader's, to which a failed read belongs
    contents: Contents
    indices: np.ndarray
    sources: Sources
    arrays: Arrays
    files: Batch | None  # if all of each has been read
    direct: DirectStorage
    chunk: int
    fill_value: float

    def reshape(self, shapes: np.ndarray) -> bool:
        if self.arrays.is_fortran.any():
            return False
        self.arrays.shapes, self.arrays.own_ndim = shapes, shapes.shape[1]
        return True

    def read(self, call: Call, anchors: np.ndarray | None, shapes: np.ndarray, flipped: np.ndarray) -> Batch:
        arrays, lane = self.arrays, call.lane
        dtype, is_reordered = DALIDataType(int(arrays.dtypes[0])), arrays.is_fortran.any()
        # Pinned memory can be uploaded as it is.
        output = lane.allocate(shapes, dtype, "", "device" if call.on_gpu else "pinned" if lane.gpu else "host")
        if anchors is None and not is_reordered:
            self._load(Pieces.of(np.arange(len(shapes)), arrays.offsets, arrays.sizes), output)
            return output
        anchors = np.zeros_like(shapes) if anchors is None else anchors
        if call.on_gpu or is_reordered or self.files is not None or (arrays.swap_widths > 1).any():
            self._load_around(anchors, shapes, dtype).flip(flipped).write(call, output, fill=self.fill_value)
        else:
            gather = Gather.of(Batch(arrays.offsets, arrays.shapes, dtype)).window(anchors, shapes).flip(flipped)
            jobs = gather.plan(dtype, fill=self.fill_value).completed(call, gather.addresses, output)
            self.contents.gather(self.call, self.indices, self.sources, jobs)
        return output

    def _load_around(self, anchors: np.ndarray, shapes: np.ndarray, dtype: DALIDataType) -> Gather:
        """Loads the stretches that the boxes touch, and says where the boxes lie in them."""
        extents, itemsize = self.arrays.shapes, numpy_dtype(dtype).itemsize
        first, last = anchors.clip(0, extents), (anchors + shapes).clip(0, extents)
        pieces, counts, strides = _covering(self.arrays, first, last, itemsize)
        stored = self.call.allocate(counts[:, None], dtype)
        self._load(pieces, stored)
        origins = stored.addresses + ((anchors - first) * strides).sum(axis=1) * itemsize
        return Gather(stored, origins, shapes, strides, *((end - anchors).clip(0, shapes) for end in (first, last)))

    def _load(self, pieces: Pieces, output: Batch) -> None:
        """Lays the pieces end to end in `output`, in this machine's byte order."""
        call, files, widths = self.call, self.files, self.arrays.swap_widths
        lane, target, swaps = call.lane, int(output.addresses[0]), (widths > 1).any()

        def fill(some: Pieces, targets: np.ndarray) -> None:
            if files is None:
                self.contents.read_into(call, self.indices, self.sources, *some[:3], targets)
            if files is not None or swaps:
                origins = targets if files is None else files.addresses[some.samples] + some.offsets
                copy_swapped(lane, targets, origins, some.sizes, widths[some.samples])

        if not call.on_gpu:
            pieces = pieces.cut(_TASK_BYTES) if pieces.sizes.max(initial=0) > _TASK_BYTES else pieces
            fill(pieces, target + pieces.starts)
        else:
            pieces = pieces.cut(self.chunk)
            path_of = lambda sample: self.contents.path(int(self.indices[sample]))  # noqa: E731
            if files is not None or swaps or not self.direct.read(lane, pieces, path_of, target):
                through_pinned(lane, pieces, target, self.chunk, fill)
        lane.keep(files)


def _covering(
    arrays: Arrays, first: np.ndarray, last: np.ndarray, itemsize: int
) -> tuple[Pieces, np.ndarray, np.ndarray]:
    """What to read for a box in each array: the pieces, the elements that they come to, and the strides among those.

    It is all from the box's first element to its last, less any long gaps between its slices on the outermost axis.
    """
    strides, extents, rows = arrays.strides(), last - first, np.arange(len(first))
    lengths = (((extents - 1) * strides).sum(axis=1) + 1) * (extents > 0).all(axis=1)
    starts = arrays.offsets + (first * strides).sum(axis=1) * itemsize * (lengths > 0)
    if not arrays.own_ndim:
        return Pieces.of(rows, starts, lengths * itemsize), lengths, strides
    outer = rows, arrays.is_fortran * (arrays.own_ndim - 1)
    steps = strides[outer]
    slice_lengths = lengths - (extents[outer] - 1) * steps
    is_split = (lengths > 0) & ((steps - slice_lengths) * itemsize >= _SKIP_BYTES)
    counts, lengths = np.where(is_split, extents[outer], 1), np.where(is_split, slice_lengths, lengths)
    strides[outer] = np.where(is_split, lengths, steps)
    samples, numbers = places_within(counts)
    offsets = starts[samples] + numbers * steps[samples] * itemsize
    return Pieces.of(samples, offsets, lengths[samples] * itemsize), counts * lengths, strides

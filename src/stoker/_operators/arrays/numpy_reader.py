"""fn.readers.numpy."""

import numpy as np

from stoker import _settings
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._operators.arrays.array_reader import ArrayReader
from stoker._operators.arrays.npy import HEADER_CUT, Arrays, read_headers
from stoker._operators.arrays.pieces import Pieces, copy_swapped
from stoker._operators.arrays.to_gpu import DirectStorage, through_pinned
from stoker._operators.ragged import places_within
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.slice_window import STARTS, STOPS, slice_bounds
from stoker._operators.windows import Window, require_inside, round_half_away

_START_BYTES = 4096  # holds any header that NumPy writes for a plain array
_SKIP_BYTES = 4096  # a shorter gap is quicker to read than to skip
_TASK_BYTES = 1 << 22


def _roi_name(name: str) -> str:
    return name.replace("rel_", "rel_roi_") if name.startswith("rel_") else f"roi_{name}"


def _bound(kind: type, doc: str) -> Arg:
    return Arg(kind, None, doc, many=True, per_sample=True)


class NumpyReader(ArrayReader, name="readers.numpy"):
    """Gives the array in each .npy file, or a region of it.

    With `file_root` alone, it reads the matching files in that folder and then those beneath it. The arrays of a batch
    must share a type and a number of dimensions. A complex array becomes floats, with a last axis for the two parts.
    """

    file_filter = Arg(str, "*.npy", "A glob pattern for the names to list. If none is given, .NPY is listed too.")
    suffixes = rb"\.npy\Z"
    roi_axes = Arg(int, (), "The axes that the region's values belong to. By default, all of them.", many=True)
    roi_start = _bound(int, "Where the region starts.")
    rel_roi_start = _bound(float, "The same, as a share of each extent.")
    roi_end = _bound(int, "Where it ends.")
    rel_roi_end = _bound(float, "The same, as a share of each extent.")
    roi_shape = _bound(int, "Its extents, instead of an end.")
    rel_roi_shape = _bound(float, "The same, as a share of each extent.")
    out_of_bounds_policy = Arg(
        str,
        "error",
        'For a region that reaches outside: "error", "pad" (or "constant"), or "trim_to_shape" to cut it short.',
        choices=("error", "pad", "constant", "trim_to_shape"),
    )
    fill_value = Arg(float, 0.0, 'With "pad", the value of padding.')
    use_o_direct = Arg(bool, False, "Reads whole files past the system's cache, on file systems that allow it.")
    cache_header_information = hint(bool, False, "headers are quick to read afresh")
    register_buffers = hint(bool, True)

    def check(self) -> None:
        super().check()
        self.exclusive(*map(_roi_name, STARTS))
        self.exclusive(*map(_roi_name, STOPS))

    def prepare(self, key: int) -> None:
        self._chunk, self._direct = _settings.GDS_CHUNK_SIZE.get(), DirectStorage()
        super().prepare(key)

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        sources = self.sources(indices)
        if not len(indices):
            return [call.allocate(np.zeros((0, 1), np.int64), DALIDataType.UINT8)]
        arrays, files = self._open_files(call, indices)
        dtype, region = DALIDataType(int(arrays.dtypes[0])), self._region(call, arrays, indices)
        if region is None and not arrays.is_fortran.any():
            output = call.allocate(arrays.shapes, dtype)
            self._load(
                call, indices, arrays, files, Pieces.of(np.arange(len(indices)), arrays.offsets, arrays.sizes), output
            )
        else:
            anchors, shapes = region or (np.zeros_like(arrays.shapes), arrays.shapes)
            first, last = anchors.clip(0, arrays.shapes), (anchors + shapes).clip(0, arrays.shapes)
            itemsize = numpy_dtype(dtype).itemsize
            pieces, counts, strides = _covering(arrays, first, last, itemsize)
            stored = call.allocate(counts[:, None], dtype)
            self._load(call, indices, arrays, files, pieces, stored)
            origins = stored.addresses + ((anchors - first) * strides).sum(axis=1) * itemsize
            gather = Gather(
                stored, origins, shapes, strides, *((end - anchors).clip(0, shapes) for end in (first, last))
            )
            output = gather.compute(call, dtype, "", fill=self.fill_value)
        output.sources = sources
        return [output]

    def _open_files(self, call: Call, indices: np.ndarray) -> tuple[Arrays, Batch | None]:
        """What the files hold; and the files themselves, if all of each has been read."""
        sources, files = self.sources(indices), None
        if not (self.paths.has_remote or self.use_o_direct):
            files, sizes = self.contents.read_starts(call, indices, sources, _START_BYTES)
            headers = read_headers(files)
        if files is None or ((headers["error"] == HEADER_CUT) & (headers["data_offset"] <= sizes)).any():
            files = self.contents.read(call, indices, sources)
            headers, sizes = read_headers(files), files.volumes
        arrays = Arrays.of(call, "read", headers, sizes, sources, one_type=True)
        return arrays, files if (files.volumes == sizes).all() else None

    def _region(self, call: Call, arrays: Arrays, indices: np.ndarray) -> Window | None:
        names = [name for name in STARTS + STOPS if _roi_name(name) in self.given]
        if not names:
            return None
        ndim, sources = arrays.own_ndim, self.sources(indices)
        axes = [axis + ndim * (axis < 0) for axis in self.roi_axes or range(ndim)]
        if len(set(axes).intersection(range(ndim))) != len(axes):
            raise ValueError(f"'roi_axes' is {list(self.roi_axes)}, but must be different axes of the arrays' {ndim}.")
        values = {name: call.vectors(_roi_name(name), len(axes)).astype(np.float64) for name in names}
        bounds = np.concatenate(slice_bounds(values, arrays.shapes[:, axes]), axis=1)
        require(np.abs(bounds) < 2.0**40, "a region's bounds must be finite", bounds, sources)
        bounds = round_half_away(bounds)
        start, end = np.zeros_like(arrays.shapes), arrays.shapes.copy()
        start[:, axes], end[:, axes] = bounds[:, : len(axes)], bounds[:, len(axes) :]
        require(end >= start, "a region cannot end before it starts (start, then end)", bounds, sources)
        if self.out_of_bounds_policy == "error":
            require_inside(
                (start, end - start), arrays.shapes, sources, 'To allow that, pass out_of_bounds_policy="pad".'
            )
        elif self.out_of_bounds_policy == "trim_to_shape":
            start, end = start.clip(0, arrays.shapes), end.clip(0, arrays.shapes)
        return start, end - start

    def _load(
        self, call: Call, indices: np.ndarray, arrays: Arrays, files: Batch | None, pieces: Pieces, output: Batch
    ) -> None:
        """Lays the pieces end to end in `output`, in this machine's byte order."""
        lane, target, swaps = call.lane, int(output.addresses[0]), (arrays.swap_widths > 1).any()

        def fill(some: Pieces, targets: np.ndarray) -> None:
            if files is None:
                self.contents.read_into(call, indices, self.sources(indices), *some[:3], targets)
            if files is not None or swaps:
                origins = targets if files is None else files.addresses[some.samples] + some.offsets
                copy_swapped(lane, targets, origins, some.sizes, arrays.swap_widths[some.samples])

        if not call.on_gpu:
            pieces = pieces.cut(_TASK_BYTES) if pieces.sizes.max(initial=0) > _TASK_BYTES else pieces
            fill(pieces, target + pieces.starts)
        else:
            pieces = pieces.cut(self._chunk)
            path_of = lambda sample: self.contents.path(int(indices[sample]))  # noqa: E731
            if files is not None or swaps or not self._direct.read(lane, pieces, path_of, target):
                through_pinned(lane, pieces, target, self._chunk, fill)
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

"""fn.readers.numpy."""

from typing import Any

import numpy as np

from stoker import _settings
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call, require
from stoker._operators.arrays.array_reader import ArrayReader
from stoker._operators.arrays.npy import HEADER_CUT, Arrays, read_headers
from stoker._operators.arrays.npy_files import NpyFiles
from stoker._operators.arrays.to_gpu import DirectStorage
from stoker._operators.tensor.gather import MAX_AXES
from stoker._operators.tensor.region import Region
from stoker._operators.tensor.slice_window import STARTS, STOPS, slice_bounds
from stoker._operators.windows import Window, require_inside, round_half_away

_START_BYTES = 4096  # holds any header that NumPy writes for a plain array


def _roi_name(name: str) -> str:
    return name.replace("rel_", "rel_roi_") if name.startswith("rel_") else f"roi_{name}"


def _bound(kind: type, doc: str) -> Arg:
    return Arg(kind, None, doc, many=True, per_sample=True)


class NumpyReader(ArrayReader, name="readers.numpy"):
    """Gives the array in each .npy file, or a region of it.

    With `file_root` alone, it reads the matching files in that folder and then those beneath it. The arrays of a batch
    must share a type and a number of dimensions. A complex array becomes floats, with a last axis for the two parts.
    """

    defers_output = True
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

    def fetch(self, call: Call, indices: np.ndarray) -> list[Any]:
        if not len(indices):
            return [call.allocate(np.zeros((0, 1), np.int64), DALIDataType.UINT8)]
        sources, (arrays, files) = self.sources(indices), self._open_files(call, indices)
        stored = NpyFiles(
            call, self.contents, indices, sources, arrays, files, self._direct, self._chunk, self.fill_value
        )
        region = Region(stored, arrays.shapes, DALIDataType(int(arrays.dtypes[0])), sources)
        if window := self._region(call, arrays, indices):
            region.crop(*window)
        return [region if arrays.shapes.shape[1] <= MAX_AXES else call.concrete(region)]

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

"""The .npy format, and fn.decoders.numpy."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker._data.batch import Batch, Sources
from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._graph.arguments import Arg
from stoker._graph.call import Call
from stoker._graph.operator import Input, Operator
from stoker._operators import blanks
from stoker._operators.arrays.pieces import copy_swapped
from stoker._operators.checks import require_bytes
from stoker._operators.tensor.gather import Gather, strides_of

HEADER_CUT = 3
_CAUSES = {  # by NpyError
    1: "it is not a .npy file. If it is a .npz archive, unpack it",
    2: "its version of the .npy format is not 1, 2 or 3",
    HEADER_CUT: "it ends within its header",
    4: "its header is damaged",
    5: "it is a structured array. Save each field as an array of its own",
    6: "it has more than 32 dimensions",
    7: "its header gives a shape that no file can hold",
}
_TYPE = re.compile(rb"[<>|=]?(?:[iu][1248]|f[248]|c8|c16|b1|\?)")


class _Element(NamedTuple):
    dtype: int
    parts: int  # 2 if it is complex
    part_size: int
    swap_width: int


@lru_cache(maxsize=256)
def _element(type_name: bytes) -> _Element | None:
    if not _TYPE.fullmatch(type_name):
        return None
    stored = np.dtype(type_name.decode())
    part = np.empty(0, stored).real.dtype.newbyteorder("=")
    return _Element(
        dali_dtype(part), stored.itemsize // part.itemsize, part.itemsize, 1 if stored.isnative else part.itemsize
    )


def _unsupported(type_name: bytes) -> str:
    if b"O" in type_name:
        return "it holds pickled Python objects, which are never loaded. Save a plain array of numbers"
    return f"its elements have type {type_name.decode('latin-1')!r}. Save them as booleans, integers or floats"


def read_headers(starts: Batch) -> np.ndarray:
    """An NPY_HEADER for each sample, which holds a file or the start of one."""
    headers = np.zeros(len(starts), _native.NPY_HEADER)
    _native.parse_npy(np.ascontiguousarray(starts.addresses), starts.volumes, headers)
    return headers


@dataclass
class Arrays:
    """What a batch of headers say. Tensors have no complex type, so such an array gains a last axis of 2."""

    dtypes: np.ndarray
    own_ndim: int  # without that axis
    shapes: np.ndarray
    is_fortran: np.ndarray
    offsets: np.ndarray
    sizes: np.ndarray  # in bytes
    swap_widths: np.ndarray

    @staticmethod
    def of(
        call: Call, verb: str, headers: np.ndarray, file_sizes: np.ndarray, sources: Sources | None, one_type: bool
    ) -> Arrays:
        names, ndims, offsets = headers["type"], headers["ndim"], headers["data_offset"]
        if (names == names[0]).all():
            names, which = names[:1], np.zeros(len(headers), np.int64)
        else:
            names, which = np.unique(names, return_inverse=True)
        elements = np.array([_element(name) or (-1, 0, 0, 0) for name in names.tolist()])
        dtypes, parts, part_sizes, swap_widths = elements[which].T
        sizes = headers["count"] * parts * part_sizes
        if (bad := (headers["error"] != 0) | (dtypes < 0) | (sizes > file_sizes - offsets)).any():
            causes = {
                i: _CAUSES.get(headers["error"][i])
                or (_unsupported(headers["type"][i]) if dtypes[i] < 0 else None)
                or f"it is cut short: its array needs {sizes[i]} bytes from offset {offsets[i]}"
                for i in np.flatnonzero(bad).tolist()
            }
            raise call.fail(verb, causes, sources)
        if (ndims != ndims[0]).any() or len(names) > 1:
            kinds = [
                f"a {ndim}-dimensional {'complex ' * (count - 1)}array" + f" of {numpy_dtype(dtype)}" * one_type
                for ndim, count, dtype in zip(ndims, parts, map(DALIDataType, dtypes.tolist()), strict=True)
            ]
            require_one_kind(call, verb, kinds, sources)
        ndim = int(ndims[0])
        shapes = headers["shape"][:, :ndim].copy() if parts[0] == 1 else np.c_[headers["shape"][:, :ndim], parts]
        return Arrays(dtypes, ndim, shapes, (headers["is_fortran"] != 0) & (ndim > 1), offsets, sizes, swap_widths)

    def strides(self) -> np.ndarray:
        """In elements."""
        own, strides = self.shapes[:, : self.own_ndim], strides_of(self.shapes)
        if (rows := self.is_fortran).any():
            parts = strides[:, self.own_ndim - 1 : self.own_ndim]
            strides[rows, : self.own_ndim] = np.c_[parts, own[:, :-1]].cumprod(axis=1)[rows]
        return strides


def require_one_kind(call: Call, verb: str, kinds: Sequence[str], sources: Sources | None) -> None:
    """Blames the samples that differ from most of the batch."""
    usual = Counter(kinds).most_common(1)[0][0]
    causes = {
        i: f"it holds {kind}, but others in its batch hold {usual}" for i, kind in enumerate(kinds) if kind != usual
    }
    if causes:
        raise call.fail(verb, causes, sources)


class DecodeNumpy(Operator, name="decoders.numpy"):
    """Gives the array in each .npy file. A complex array becomes floats, with a last axis for the two parts."""

    inputs = (Input("data", "The bytes of .npy files, as one-dimensional uint8 arrays."),)
    devices = ("cpu",)
    dtype = Arg(DALIDataType, None, "A type to convert to, rounding and clamping. The files may then differ in theirs.")
    on_error = blanks.on_error("zeros")

    def execute(self, call: Call, *inputs: Batch) -> Batch:
        files = call.readable(inputs[0])
        require_bytes(files, ".npy files")
        if self.on_error == "raise":
            return self._decode(call, files)

        def all_blank() -> list[Batch]:
            dtype = files.dtype if self.dtype is None else self.dtype
            return [call.allocate(np.zeros((len(files), 1), np.int64), dtype)]

        return blanks.decode_or_blank(call, files, lambda *attempt: [self._decode(*attempt)], all_blank)[0]

    def _decode(self, call: Call, files: Batch) -> Batch:
        if not len(files):
            return call.allocate(files.shapes, files.dtype if self.dtype is None else self.dtype)
        arrays = Arrays.of(call, "decode", read_headers(files), files.volumes, files.sources, self.dtype is None)
        addresses, owners = files.addresses + arrays.offsets, files.owners
        if (arrays.swap_widths > 1).any() or (addresses % 8).any():
            copy = call.allocate(-(-arrays.sizes[:, None] // 8), DALIDataType.INT64)
            copy_swapped(call.lane, copy.addresses, addresses, arrays.sizes, arrays.swap_widths)
            addresses, owners = copy.addresses, copy.owners
        stored_types = list(map(DALIDataType, set(arrays.dtypes.tolist())))
        dtype = stored_types[0] if self.dtype is None else self.dtype
        stored, is_reordered = Batch(addresses, arrays.shapes, dtype, "", None, owners), arrays.is_fortran.any()
        if stored_types == [dtype] and not is_reordered:
            return stored
        output = call.allocate(arrays.shapes, dtype)
        shapes = arrays.shapes if is_reordered else output.volumes[:, None]
        strides = arrays.strides() if is_reordered else np.ones_like(shapes)
        for stored_type in stored_types:
            rows = np.flatnonzero(arrays.dtypes == stored_type)
            source, extents = stored.select(rows).replace(dtype=stored_type), shapes[rows]
            gather = Gather(source, source.addresses, extents, strides[rows], np.zeros_like(extents), extents)
            gather.write(call, output.select(rows))
        return output

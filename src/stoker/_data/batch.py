"""The one data type that flows between operators."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from stoker._data.dtypes import DALIDataType, dali_dtype, numpy_dtype
from stoker._native import address_of, find_sizes, is_contiguous, is_uniform, pack_into, space_evenly

_MOST_SHARED_SAMPLES = 4096

Sources = Callable[[int], str]
"""Names a sample of a batch (by its file, as a rule). It is a function so that names cost nothing until wanted."""


class FailedSource(str):
    """The name of a sample that could not be decoded, and was left blank. Every operator passes names on."""


def offsets_of(sizes: np.ndarray) -> tuple[np.ndarray, int]:
    """Where each of a row of pieces starts, and their total."""
    ends = sizes.cumsum()
    return ends - sizes, int(ends[-1]) if len(ends) else 0


def uniform_shapes(dense_shape: tuple[int, ...]) -> np.ndarray:
    """The shapes of a batch whose first extent counts the samples. Batches share the array, so it is read-only."""
    return (_shared_shapes if dense_shape[0] <= _MOST_SHARED_SAMPLES else _shared_shapes.__wrapped__)(dense_shape)


@lru_cache(maxsize=256)
def _shared_shapes(dense_shape: tuple[int, ...]) -> np.ndarray:
    shapes = np.empty((dense_shape[0], len(dense_shape) - 1), np.int64)
    shapes[:] = dense_shape[1:]
    shapes.flags.writeable = False
    return shapes


class _HostMemory:
    def __init__(self, address: int, shape: tuple[int, ...], typestr: str, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": shape, "typestr": typestr, "version": 3}


def host_array(address: int, shape: tuple[int, ...], dtype: np.dtype, owner: object) -> np.ndarray:
    """A view of host memory that keeps its owner alive."""
    if 0 in shape:
        return np.empty(shape, dtype)
    return np.asarray(_HostMemory(address, shape, f"<u{dtype.itemsize}", owner)).view(dtype)


@dataclass(slots=True, eq=False)
class Batch:
    """Samples of one type and rank. Each is C-contiguous; together they need not be.

    Operators never change a batch that they are given, so batches share memory and arrays freely.
    """

    addresses: np.ndarray  # int64 (N,)
    shapes: np.ndarray  # int64 (N, ndim)
    dtype: DALIDataType
    layout: str = ""
    gpu: int | None = None  # the device's number; None in host memory
    owners: tuple[Any, ...] = ()
    sources: Sources | None = None
    holds_ids: bool = False  # its values name classes, so a blend of them means nothing

    @staticmethod
    def from_dense(array: np.ndarray, layout: str = "") -> Batch:
        """Wraps an array whose first axis counts the samples. Copies only if it is not contiguous."""
        array = np.asarray(array, order="C")
        addresses = np.empty(len(array), np.int64)
        space_evenly(addresses, address_of(array), array.nbytes // (len(array) or 1))
        return Batch(addresses, uniform_shapes(array.shape), dali_dtype(array.dtype), layout, None, (array,))

    @staticmethod
    def from_samples(samples: Sequence[np.ndarray], layout: str = "") -> Batch:
        """Wraps one or more arrays. Copies only those that are not contiguous."""
        arrays = tuple(np.asarray(sample, order="C") for sample in samples)
        for index, array in enumerate(arrays):
            if (array.dtype, array.ndim) != (arrays[0].dtype, arrays[0].ndim):
                raise ValueError(
                    f"the samples of a batch must share a type and a number of dimensions, but sample 0 is "
                    f"{arrays[0].dtype} {arrays[0].shape} and sample {index} is {array.dtype} {array.shape}."
                )
        addresses = np.array([address_of(array) for array in arrays], np.int64)
        shapes = np.array([array.shape for array in arrays], np.int64)
        return Batch(addresses, shapes, dali_dtype(arrays[0].dtype), layout, None, (arrays,))

    @staticmethod
    def joined(parts: Sequence[Batch]) -> Batch:
        """The samples of batches of one kind, one after another, in the same memory."""
        names, starts = [part.sources for part in parts], list(accumulate(map(len, parts), initial=0))

        def source(index: int) -> str:
            place = bisect_right(starts, index) - 1
            return own(index - starts[place]) if (own := names[place]) else ""

        return parts[0].replace(
            addresses=np.concatenate([part.addresses for part in parts]),
            shapes=np.concatenate([part.shapes for part in parts]),
            owners=tuple({id(owner): owner for part in parts for owner in part.owners}.values()),
            sources=source if any(names) else None,
        )

    def __len__(self) -> int:
        return len(self.addresses)

    @property
    def ndim(self) -> int:
        return self.shapes.shape[1]

    @property
    def itemsize(self) -> int:
        return numpy_dtype(self.dtype).itemsize

    @property
    def volumes(self) -> np.ndarray:
        return self._sizes(1)

    @property
    def sample_bytes(self) -> np.ndarray:
        return self._sizes(self.itemsize)

    def _sizes(self, itemsize: int) -> np.ndarray:
        sizes = np.empty(len(self.shapes), np.int64)
        find_sizes(self.shapes, itemsize, sizes)
        return sizes

    @property
    def is_uniform(self) -> bool:
        return bool(is_uniform(self.shapes))

    @property
    def is_contiguous(self) -> bool:
        return bool(is_contiguous(self.addresses, self.shapes, self.itemsize))

    @property
    def dense_shape(self) -> tuple[int, ...]:
        """The shape of a uniform batch as one tensor."""
        count = len(self.addresses)
        return (count, *(self.shapes[0].tolist() if count else [0] * self.ndim))

    def source(self, index: int) -> str:
        return self.sources(index) if self.sources else ""

    def replace(self, **changes: Any) -> Batch:
        batch = Batch(
            self.addresses, self.shapes, self.dtype, self.layout, self.gpu, self.owners, self.sources, self.holds_ids
        )
        for name, value in changes.items():  # several times quicker than dataclasses.replace
            setattr(batch, name, value)
        return batch

    def select(self, indices: np.ndarray) -> Batch:
        """The samples at `indices`, in the same memory."""
        names = self.sources
        sources = (lambda index: names(int(indices[index]))) if names else None
        addresses, shapes = self.addresses[indices], self.shapes.take(indices, axis=0)  # quicker than indexing
        return Batch(addresses, shapes, self.dtype, self.layout, self.gpu, self.owners, sources, self.holds_ids)

    def part(self, begin: int, end: int) -> Batch:
        """As `select`, for neighbours."""
        names = self.sources
        sources = (lambda index: names(begin + index)) if names else None
        addresses, shapes = self.addresses[begin:end], self.shapes[begin:end]
        return Batch(addresses, shapes, self.dtype, self.layout, self.gpu, self.owners, sources, self.holds_ids)

    def sample(self, index: int) -> np.ndarray:
        """A view of one sample of a host batch."""
        assert self.gpu is None
        shape = tuple(self.shapes[index].tolist())
        return host_array(int(self.addresses[index]), shape, numpy_dtype(self.dtype), self.owners)

    def dense(self) -> np.ndarray:
        """A uniform host batch as one array: a view if it is contiguous, else a copy."""
        assert self.gpu is None
        if not self.is_uniform:
            raise ValueError(self.describe_raggedness())
        if not self.is_contiguous:
            array = np.empty(self.dense_shape, numpy_dtype(self.dtype))
            pack_into(self.addresses, array)
            return array
        address = int(self.addresses[0]) if len(self) else 0
        return host_array(address, self.dense_shape, numpy_dtype(self.dtype), self.owners)

    def describe_raggedness(self) -> str:
        other = int((self.shapes != self.shapes[0]).any(axis=1).argmax())
        return (
            f"the samples differ in shape: sample 0 is {tuple(self.shapes[0].tolist())} "
            f"and sample {other} is {tuple(self.shapes[other].tolist())}"
        )


class BatchHolder:
    """The base of the tensors that users see, which show a batch without making it public."""

    _batch: Batch


def batch_of(holder: BatchHolder) -> Batch:
    return holder._batch

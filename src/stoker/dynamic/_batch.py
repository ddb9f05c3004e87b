"""A batch of tensors, whose shapes may differ."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from stoker._data.batch import FailedSource
from stoker._engine.dynamic.recording import Value
from stoker._graph.expressions import subscript
from stoker.dynamic import _convert
from stoker.dynamic._base import computed, wrap
from stoker.dynamic._context import whole_number
from stoker.dynamic._device import DeviceLike
from stoker.dynamic._methods import LazyData
from stoker.dynamic._tensor import Tensor, tensor
from stoker.errors import InvalidType, InvalidValue

_SAMPLES_SHOWN = 4


class Batch(LazyData, is_batch=True):
    """Tensors of one type and rank, which may not be computed yet. Make one with `ndd.batch` or `ndd.as_batch`."""

    def __init__(
        self,
        tensors: Any,
        dtype: Any = None,
        device: DeviceLike = None,
        layout: str | None = None,
        *,
        copy: bool = False,
    ) -> None:
        self._value = (batch if copy else as_batch)(tensors, dtype, device, layout)._value

    @staticmethod
    def broadcast(sample: Any, batch_size: int, device: DeviceLike = None, dtype: Any = None) -> Batch:
        """A batch whose samples are all one copy of `sample`."""
        one = tensor(sample, dtype, device)
        places = np.zeros(whole_number("batch_size", batch_size, 0), np.int64)
        return wrap(one._value.view(computed(one).select(places)), True)

    @property
    def batch_size(self) -> int:
        return self._value.count

    @property
    def shape(self) -> list[tuple[int, ...]]:
        """Each sample's shape."""
        return list(map(tuple, computed(self).shapes.tolist()))

    @property
    def failed(self) -> list[int]:
        """The positions of the samples that a decoder with on_error="blank" left blank, in it or in a later result."""
        batch = computed(self)
        return [index for index in range(len(batch)) if isinstance(batch.source(index), FailedSource)]

    @property
    def tensors(self) -> BatchSamples:
        """The samples, to pick from with an integer, a slice or a list."""
        return BatchSamples(self._value)

    @property
    def slice(self) -> _Slicer:
        """Indexes inside each sample: `batch.slice[:, 10:20]`. A bound may be a batch, with a value for each."""
        return _Slicer(self)

    def select(self, sample_range: Any) -> Any:
        """A Tensor for an integer, or a Batch for a slice or a list. They share this batch's memory."""
        is_many = isinstance(sample_range, list | tuple | range) or getattr(sample_range, "ndim", 0) > 0
        if sample_range is ...:
            return wrap(self._value, True)
        if isinstance(sample_range, slice):
            is_many, places = True, list(range(self.batch_size)[sample_range])
        else:
            places = list(map(self._place, sample_range if is_many else [sample_range]))
        return wrap(self._value.view(computed(self).select(np.array(places, np.int64))), is_many)

    def torch(self, copy: bool | None = None, pad: bool = False) -> Any:
        """One torch.Tensor, whose first dimension counts the samples. It is complete, so any stream may use it.

        Args:
            copy: True always copies, and False refuses to. By default, only samples that lie apart are copied.
            pad: Fills samples out with zeros to one shape. Without it, shapes that differ are an error.
        """
        batch = computed(self)
        in_place = batch.is_uniform and batch.is_contiguous
        if copy is False and not in_place and (pad or batch.is_uniform):
            raise InvalidValue("The samples are not one block of memory, so they must be copied. Drop copy=False.")
        return _convert.joined(self, pad, "Batch.torch").torch(copy=bool(copy) and in_place)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.select, range(self.batch_size))

    def __getitem__(self, index: Any) -> Any:
        raise InvalidType(
            "batch[...] could mean two things. Write batch.tensors[i] to pick samples, "
            "or batch.slice[...] to index inside each sample."
        )

    def __bool__(self) -> NoReturn:
        raise InvalidType("A batch has no one truth value. Test its samples one by one, or its batch_size.")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return _convert.joined(self, False, "np.asarray").__array__(dtype, copy)

    def __repr__(self) -> str:
        shapes = ", ".join(map(str, self.shape[:_SAMPLES_SHOWN])) + ", ..." * (self.batch_size > _SAMPLES_SHOWN)
        return self._describe(_SAMPLES_SHOWN, f"num_samples={self.batch_size}, shape=[{shapes}]")

    def _place(self, index: Any) -> int:
        if isinstance(index, bool | np.bool_):
            raise InvalidType("Samples are picked by number, not by a mask. Use np.flatnonzero(mask).")
        place = operator.index(index)
        if not -self.batch_size <= place < self.batch_size:
            raise IndexError(f"There is no sample {place} in a batch of {self.batch_size}.")
        return place % self.batch_size


class BatchSamples(Batch):
    """A batch that can be indexed like a list of its samples."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def __len__(self) -> int:
        return self.batch_size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            raise InvalidType(
                ".tensors[...] picks whole samples, so it takes one index. Write .tensors[[i, j]] for several, "
                "or .slice[...] to index inside each sample."
            )
        picked = self.select(index)
        return picked.tensors if isinstance(picked, Batch) else picked

    def tolist(self) -> list[Tensor]:
        """The samples, which share the batch's memory."""
        return list(self)

    def as_batch(self, copy: bool = False) -> Batch:
        """A plain Batch of the samples, or of a copy of them."""
        return Batch(self, copy=copy)


class _Slicer:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def __getitem__(self, ranges: Any) -> Batch:
        return subscript(self._batch, ranges)


def batch(tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None) -> Batch:
    """A Batch with a copy of the data. The arguments are those of `as_batch`."""
    return _convert.make_batch(tensors, dtype, device, layout, "ndd.batch", copy=True)


def as_batch(tensors: Any, dtype: Any = None, device: DeviceLike = None, layout: str | None = None) -> Batch:
    """A Batch that shares the data's memory, unless it has to be converted, moved or made contiguous.

    Args:
        tensors: A Batch, a list of samples, or one array whose first dimension counts the samples.
        dtype, device, layout: What the result should have. By default, what the data has.
    """
    return _convert.make_batch(tensors, dtype, device, layout, "ndd.as_batch", copy=False)

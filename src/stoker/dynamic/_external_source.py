"""Data that Python code supplies."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import Any

from stoker.dynamic import _batch, _convert, _tensor
from stoker.dynamic._batch import Batch
from stoker.dynamic._context import EvalContext, whole_number
from stoker.dynamic._device import DeviceLike
from stoker.dynamic._device import device as find_device
from stoker.dynamic._types import type_id

_CYCLES = {None: "no", False: "no", True: "quiet", "no": "no", "quiet": "quiet", "raise": "raise"}
_SPELLING = "ndd.ExternalSource"


class ExternalSource:
    """Each call copies the source's next item: into a Batch if it is a batch or a TensorList, or else a Tensor.

    Args:
        source: An iterable, a generator function, or a function of no arguments.
        num_outputs: With more than one, each item is a sequence of that many, and a call gives a tuple.
        cycle: At the end, "no" raises StopIteration, "quiet" starts again, and "raise" raises and then starts again.
        device: Where the outputs go.
        layout, dtype: What the outputs should have: one for all, or one for each.
    """

    def __init__(
        self,
        source: Any,
        num_outputs: int = 1,
        *,
        cycle: str | bool | None = None,
        device: DeviceLike = "cpu",
        layout: Any = None,
        dtype: Any = None,
    ) -> None:
        with _convert.Blamed(_SPELLING):
            if cycle not in list(_CYCLES):
                raise ValueError(f"'cycle' must be 'no', 'quiet' or 'raise', not {cycle!r}.")
            self._source, self._cycle, self._device = source, _CYCLES[cycle], find_device(device)
            self._is_function = not (isinstance(source, Iterable) or inspect.isgeneratorfunction(source))
            self._check_source()
            self._count = whole_number("num_outputs", num_outputs, 1)
            self._layouts = self._for_each("layout", layout)
            self._dtypes = [None if each is None else type_id(each) for each in self._for_each("dtype", dtype)]
        self._items: Iterator[Any] | None = None

    def __call__(self, *, batch_size: int | None = None) -> Any:
        """With `batch_size`, a lone sample is repeated to make a batch, and a batch must have that size."""
        with _convert.Blamed(_SPELLING):
            size = None if batch_size is None else whole_number("batch_size", batch_size, 1)
        item = self._next_item()
        with _convert.Blamed(_SPELLING):
            if self._count > 1 and not (isinstance(item, list | tuple) and len(item) == self._count):
                raise ValueError(f"'num_outputs' is {self._count}, so each item must be a tuple or list of that many.")
            parts = zip(item if self._count > 1 else [item], self._dtypes, self._layouts, strict=True)
            outputs = tuple([self._output(*part, size) for part in parts])
        return outputs if self._count > 1 else outputs[0]

    def captured(self, batch_size: int, ctx: EvalContext | None = None) -> Iterator[Any]:
        """Gives batches until the source ends. It is polled once for each step, so leaving early loses nothing."""
        with suppress(StopIteration):
            while True:
                with ctx or nullcontext():
                    outputs = self(batch_size=batch_size)
                yield outputs

    def _check_source(self) -> None:
        if self._is_function and not callable(self._source):
            raise TypeError(f"'source' must be a function or an iterable, not {type(self._source).__name__}.")
        if self._cycle != "no" and (self._is_function or isinstance(self._source, Iterator)):
            raise ValueError("'cycle' needs a source that can start again, such as a list or a generator function.")
        if self._is_function and inspect.isfunction(self._source):
            try:
                inspect.signature(self._source).bind()
            except TypeError:
                raise ValueError("'source' is called with no arguments. Let it keep its own place.") from None

    def _for_each(self, name: str, value: Any) -> list[Any]:
        values = list(value) if isinstance(value, list | tuple) else [value] * self._count
        if len(values) != self._count:
            raise ValueError(f"'{name}' has {len(values)} entries for {self._count} output(s). Give one for each.")
        return values

    def _next_item(self) -> Any:
        if self._is_function:
            return self._source()
        is_fresh = self._items is None
        if self._items is None:
            self._items = iter(self._source if isinstance(self._source, Iterable) else self._source())
        try:
            return next(self._items)
        except StopIteration:
            if self._cycle != "no":
                self._items = None
            if self._cycle != "quiet" or is_fresh:
                raise
        return self._next_item()

    def _output(self, data: Any, dtype: Any, layout: str | None, size: int | None) -> Any:
        if not _convert.is_batch(data):
            sample = _tensor.tensor(data, dtype, self._device, layout)
            return sample if size is None else Batch.broadcast(sample, size)
        batch = _batch.batch(data, dtype, self._device, layout)
        if size not in (None, batch.batch_size):
            raise ValueError(f"the source gave {batch.batch_size} samples, but 'batch_size' is {size}.")
        return batch

"""An iterator with `peek` and `element_spec`, as CLU's training loops expect. It works without CLU too."""

import functools
import importlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from stoker.errors import InvalidValue
from stoker.plugin.base_iterator import LastBatchPolicy
from stoker.plugin.jax._factory import decorated
from stoker.plugin.jax.integration import jax
from stoker.plugin.jax.iterator import DALIGenericIterator

__all__ = ["DALIGenericPeekableIterator", "get_spec_for_array", "peekable_data_iterator"]


class _ArraySpec(NamedTuple):
    dtype: Any
    shape: tuple[int, ...]


@functools.cache
def _spec_type() -> Any:
    try:
        return importlib.import_module("clu.data.dataset_iterator").ArraySpec
    except ImportError:
        return _ArraySpec


def get_spec_for_array(jax_array: Any) -> Any:
    """The array's `dtype` and `shape`, as CLU's `ArraySpec` if CLU is installed."""
    return _spec_type()(dtype=np.dtype(jax_array.dtype), shape=jax_array.shape)


class DALIGenericPeekableIterator(DALIGenericIterator):
    """A `DALIGenericIterator` that can show its next batch. Every batch must have the shapes and types of the first."""

    def __init__(
        self,
        pipelines: Any,
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Any = None,
        pmap_compatible: bool | None = None,
        *,
        devices: Sequence[Any] | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        self._lock = threading.RLock()
        self._peeker = ThreadPoolExecutor(1, "stoker-peek")
        self._element_spec: dict[str, Any] | None = None
        self._own_samples: list[int] = []
        super().__init__(**arguments)

    @property
    def element_spec(self) -> dict[str, Any]:
        """The shape and type of each output."""
        if self._element_spec is None:
            self.peek()
        return dict(self._element_spec or {})

    @property
    def is_nonpadding(self) -> Any:
        """For the batch last given by `next` or `peek`, False where a sample only fills up the end of an epoch."""
        with self._lock:
            if not self._own_samples:
                self.peek()
            masks = [jax.numpy.arange(self.batch_size) < count for count in self._own_samples]
            return self._placed("is_nonpadding", masks)

    def __next__(self) -> dict[str, Any]:
        with self._lock:
            return super().__next__()

    def peek(self) -> dict[str, Any]:
        """The batch that `next` will give. It is not consumed, so a checkpoint still comes before it."""
        with self._lock:
            self._await_batch()
            return dict(self._first_batch)

    def peek_async(self) -> Future[dict[str, Any]]:
        """Calls `peek` on another thread. A `next` before the future is done may come first."""
        return self._peeker.submit(self.peek)

    def reset(self) -> None:
        with self._lock:
            super().reset()

    def checkpoints(self) -> list[Any]:
        with self._lock:
            return super().checkpoints()

    def _converted(self, results: list[Sequence[Any]], counter: int) -> dict[str, Any] | None:
        if (batch := super()._converted(results, counter)) is None:
            return None
        self._own_samples = self._epochs.own_samples(counter)
        found = {name: get_spec_for_array(array) for name, array in batch.items()}
        self._element_spec = self._element_spec or found
        for name, spec in self._element_spec.items():
            if found[name] != spec:
                raise InvalidValue(f"{name!r} changed from {spec} to {found[name]}. Resize, crop or pad it.")
        return batch


def peekable_data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: int = -1,
    reader_name: str | None = None,
    auto_reset: str | bool | None = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    prepare_first_batch: bool = True,
    sharding: Any = None,
    devices: Sequence[Any] | None = None,
    pmap_compatible: bool | None = None,
) -> Any:
    """Like `data_iterator`, for a `DALIGenericPeekableIterator`."""
    return decorated(DALIGenericPeekableIterator, **locals())

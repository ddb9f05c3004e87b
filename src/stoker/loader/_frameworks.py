"""Turns finished batches into a framework's arrays, without copying."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._device.export import host_copy
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._engine.evaluate import execute
from stoker._graph.call import Call
from stoker._graph.node import CallSite, Node
from stoker._operators.tensor.pad import Pad
from stoker.tensors._lists import wrap_batch

FRAMEWORKS = ("torch", "jax", "numpy")


class Exporter:
    def __init__(self, framework: str, pad_value: float) -> None:
        self._is_numpy = framework == "numpy"
        self._convert, self.from_numpy = _converters(framework)
        self._pad = Node(Pad({"fill_value": pad_value}), "cpu", (), {}, CallSite.here("Loader"))

    def stacked(self, batch: Batch) -> Any:
        batch = self._reachable(batch)
        if 0 in batch.dense_shape and batch.gpu is None:  # DLPack's consumers refuse a null address
            return self.from_numpy(batch.dense())
        return self._convert(wrap_batch(batch).as_tensor())

    def listed(self, batch: Batch) -> list[Any]:
        return [self._convert(sample) for sample in wrap_batch(self._reachable(batch))]

    def padded(self, batch: Batch, resources: Resources) -> Any:
        if batch.is_uniform:
            return self.stacked(batch)
        lane = Lane(resources)
        lane.rank = -1  # the caller is waiting
        try:
            call = Call(self._pad, lane, batch.gpu is not None, np.arange(len(batch)), 0, None, {})
            (batch,) = execute(call, [batch], may_defer=False)
            lane.finish()
        finally:
            lane.close()
        return self.stacked(batch)

    def _reachable(self, batch: Batch) -> Batch:
        return host_copy(batch) if self._is_numpy and batch.gpu is not None else batch


def _converters(framework: str) -> tuple[Callable[[Any], Any], Callable[[np.ndarray], Any]]:
    """From one of stoker's tensors, and from a NumPy array."""
    if framework == "numpy":
        return np.asarray, np.asarray
    try:
        module = importlib.import_module("torch" if framework == "torch" else "jax.numpy")
    except ImportError as error:
        raise ImportError(
            f'Loader gives {framework} arrays, and {error}. Install {framework}, or pass framework="numpy".'
        ) from error
    if framework == "torch":
        return module.from_dlpack, module.from_numpy

    def to_jax(tensor: Any) -> Any:
        # JAX wants host memory aligned to 64 bytes, and may narrow 64-bit types, so it is left to decide on a copy.
        return (
            module.asarray(np.asarray(tensor)) if hasattr(tensor, "__array_interface__") else module.from_dlpack(tensor)
        )

    return to_jax, module.asarray

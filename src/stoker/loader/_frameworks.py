"""Turns finished batches into a framework's arrays, without copying."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.export import dense_capsule, host_copy
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._graph.call import Call
from stoker._graph.node import CallSite, Node
from stoker._operators.tensor.gather import Gather
from stoker._operators.tensor.pad import Pad
from stoker._operators.tensor.strided import copy_strided
from stoker.errors import InvalidValue
from stoker.tensors._lists import wrap_batch

FRAMEWORKS = ("torch", "jax", "numpy")


class Exporter:
    def __init__(self, framework: str, pad_value: float) -> None:
        self._is_numpy, self._is_torch = framework == "numpy", framework == "torch"
        self._convert, self.from_numpy = _converters(framework)
        self._pad = Node(Pad({"fill_value": pad_value}), "cpu", (), {}, CallSite.here("Loader"))
        self._pad_value = pad_value

    def stacked(self, batch: Batch) -> Any:
        batch = self._reachable(batch)
        if 0 in batch.dense_shape and batch.gpu is None:  # DLPack's consumers refuse a null address
            return self.from_numpy(batch.dense())
        return self._convert((self._is_torch and dense_capsule(batch)) or wrap_batch(batch).as_tensor())

    def listed(self, batch: Batch) -> list[Any]:
        return [self._convert(sample) for sample in wrap_batch(self._reachable(batch))]

    def padded(self, name: str, batch: Batch, resources: Resources) -> Any:
        fill = self._fill(name, numpy_dtype(batch.dtype))
        if batch.is_uniform:
            return self.stacked(batch)
        lane = Lane(resources)
        lane.rank = -1  # the caller is waiting
        try:
            call = Call(self._pad, lane, batch.gpu is not None, np.arange(len(batch)), 0, None, {})
            padded = _pad(call, batch, fill)
            lane.finish()
        finally:
            lane.close()
        return self.stacked(padded)

    def _fill(self, name: str, dtype: np.dtype) -> np.ndarray:
        """The pad value as an element. A float type may round it, but no type may turn it into another number."""
        value = self._pad_value
        if dtype.kind in "iub":
            least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            fits = least <= value <= most and value == int(value)
        else:
            with np.errstate(over="ignore"):
                fits = np.isfinite(np.array(float(value), dtype)) or not math.isfinite(value)
        if not fits:
            message = f"{name!r} is {dtype}, which cannot hold pad_value={value}. Choose another, or use fn.cast."
            raise InvalidValue(self._pad.locate(message))
        return np.full(1, value, dtype)

    def _reachable(self, batch: Batch) -> Batch:
        return host_copy(batch) if self._is_numpy and batch.gpu is not None else batch


def _pad(call: Call, batch: Batch, fill: np.ndarray) -> Batch:
    shapes = np.tile(batch.shapes.max(axis=0), (len(batch), 1))
    padded = call.allocate(shapes, batch.dtype, batch.layout)
    with np.errstate(over="ignore"):
        is_exact = fill.astype(np.float32).item() == fill.item()
    if is_exact:
        copy_strided(call, Gather.of(batch).window(np.zeros_like(shapes), shapes), padded, fill)
    else:  # the kernel takes its fill as float32, so each byte of the value becomes a channel
        source, target = _as_bytes(batch), _as_bytes(padded)
        window = Gather.of(source).window(np.zeros_like(target.shapes), target.shapes)
        window.write(call, target, channel_axis=batch.ndim, fill=fill.view(np.uint8))
    return padded


def _as_bytes(batch: Batch) -> Batch:
    shapes = np.c_[batch.shapes, np.full(len(batch), batch.itemsize)]
    return batch.replace(shapes=shapes, dtype=DALIDataType.UINT8, layout="")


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

    from stoker.plugin.jax.integration import jax, narrowed

    def to_jax(tensor: Any) -> Any:
        if tensor.dtype in (DALIDataType.INT64, DALIDataType.UINT64) and not jax.config.jax_enable_x64:
            narrowed(np.asarray(tensor.as_cpu()))  # JAX would wrap what does not fit
        # JAX wants host memory aligned to 64 bytes, and may narrow 64-bit types, so it is left to decide on a copy.
        return (
            module.asarray(np.asarray(tensor)) if hasattr(tensor, "__array_interface__") else module.from_dlpack(tensor)
        )

    return to_jax, module.asarray

"""Turns stoker's tensors into JAX's arrays."""

from typing import Any

import numpy as np

from stoker._data.batch import batch_of
from stoker.errors import InvalidValue
from stoker.plugin.jax import _devices
from stoker.plugin.jax._devices import jax

_XLA_ALIGNMENT = 16


def _to_jax_array(dali_tensor: Any, copy: bool = False) -> Any:
    """An array on the tensor's device, in the same memory where JAX allows it. Programs for DALI call this."""
    batch = batch_of(dali_tensor)
    device = _devices.local_device(batch.gpu)
    is_narrowed = batch.itemsize == 8 and not jax.config.jax_enable_x64
    is_shareable = batch.volumes.all() and not is_narrowed and batch.addresses[0] % _XLA_ALIGNMENT == 0
    if batch.gpu is not None and device is not None and is_shareable:
        array = jax.dlpack.from_dlpack(dali_tensor)
        return array.copy() if copy else array
    values = np.array(dali_tensor.as_cpu(), copy=copy or None)
    if is_narrowed:
        values = narrowed(values)
    if batch.gpu is not None:
        return jax.device_put(values, device)
    # Not committed to the host, so that it can meet arrays from a GPU in one computation.
    with jax.default_device(device):
        return jax.device_put(values)


def narrowed(values: np.ndarray) -> np.ndarray:
    """In the type that JAX would store them as. An integer that does not fit is an error."""
    narrow = values.astype(jax.dtypes.canonicalize_dtype(values.dtype))
    if values.dtype.kind in "iu" and (changed := narrow != values).any():
        raise InvalidValue(
            f"JAX stores {values.dtype} as {narrow.dtype}, which cannot hold {values[changed][0]}. "
            'Call jax.config.update("jax_enable_x64", True) first.'
        )
    return narrow

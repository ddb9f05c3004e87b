"""JAX's devices."""

from typing import Any

from stoker.plugin._outputs import import_framework

jax = import_framework("jax", "jax", "stoker.plugin.jax")


def local_device(gpu: int | None) -> Any:
    """JAX's name for a GPU, or for the host. None if this JAX has no backend for it."""
    try:
        devices = jax.local_devices(backend="cpu" if gpu is None else "gpu")
    except RuntimeError:
        return None
    return next((device for device in devices if gpu in (None, device.local_hardware_id)), None)

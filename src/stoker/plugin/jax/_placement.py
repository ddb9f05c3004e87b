"""Puts the batches of several pipelines together as one array over several devices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker.errors import InvalidType, InvalidValue
from stoker.plugin.jax.integration import jax


class Shards:
    """How a sharding divides the samples. Devices that hold the same samples share one pipeline."""

    def __init__(self, sharding: Any) -> None:
        if not isinstance(sharding, jax.sharding.NamedSharding):
            raise InvalidType(f"sharding must be a jax.sharding.NamedSharding, not {type(sharding).__name__}.")
        self.sharding = sharding
        axes = sharding.spec[0] if len(sharding.spec) else None
        names = axes if isinstance(axes, tuple) else () if axes is None else (axes,)
        self.count = math.prod(sharding.mesh.shape[name] for name in names)
        places = self._sharding_for((self.count,)).addressable_devices_indices_map((self.count,))
        self.local: dict[int, list[Any]] = {}  # the devices of each shard that this process holds
        for device, (rows,) in sorted(places.items(), key=lambda item: (item[1][0].start or 0, item[0].id)):
            self.local.setdefault(rows.start or 0, []).append(device)

    def joined(self, pieces: Sequence[Any]) -> Any:
        """The global array, from a piece for each local shard. Pieces already on their shards' devices stay there."""
        groups = list(self.local.values())
        resident = [next((piece for piece in pieces if piece.device in group), None) for group in groups]
        if all(piece is not None for piece in resident):
            pieces = resident
        shape = (self.count * len(pieces[0]), *pieces[0].shape[1:])
        sharding = self._sharding_for(shape)
        places = sharding.addressable_devices_indices_map(shape)
        arrays = [
            jax.device_put(_columns(piece, places[device][1:]), device)
            for piece, group in zip(pieces, groups, strict=True)
            for device in group
        ]
        return jax.make_array_from_single_device_arrays(shape, sharding, arrays)

    def _sharding_for(self, shape: tuple[int, ...]) -> Any:
        """Labels, of shape (N,) or (N, 1), take as much of the images' specification as they can."""
        spec = tuple(self.sharding.spec)
        fitted = tuple(None if axis and shape[axis] == 1 else names for axis, names in enumerate(spec[: len(shape)]))
        if fitted == spec:
            return self.sharding
        return jax.sharding.NamedSharding(self.sharding.mesh, jax.sharding.PartitionSpec(*fitted))


def stacked(pieces: Sequence[Any], devices: Sequence[Any] | None) -> Any:
    """An array with a leading axis for the pipelines, as `pmap` takes it."""
    devices = devices or [piece.device for piece in pieces]
    if len(set(devices)) < len(devices):
        return jax.numpy.stack([p if p.device == devices[0] else jax.device_put(p, devices[0]) for p in pieces])
    mesh = jax.sharding.Mesh(np.array(devices), ("device",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("device"))
    rows = [jax.device_put(piece, device)[None] for piece, device in zip(pieces, devices, strict=True)]
    return jax.make_array_from_single_device_arrays((len(pieces), *pieces[0].shape), sharding, rows)


def check_alike(name: str, pieces: Sequence[Any]) -> None:
    kinds = [f"{piece.dtype}{list(piece.shape)}" for piece in pieces]
    if len(set(kinds)) > 1:
        raise InvalidValue(f"{name!r} differs between the pipelines: {', '.join(kinds)}. Give it one shape and type.")


def _columns(piece: Any, index: tuple[slice, ...]) -> Any:
    return piece if all(part == slice(None) for part in index) else piece[:, *index]

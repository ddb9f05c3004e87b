"""What `data_iterator` does: a pipeline for each shard, and an iterator over them."""

import functools
import inspect
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from stoker import _settings
from stoker.errors import InvalidType, InvalidValue
from stoker.pipeline import pipeline_def
from stoker.plugin.jax._placement import Shards
from stoker.plugin.jax.integration import jax


def default_num_threads_value() -> int:
    """The threads that `data_iterator` shares among its pipelines, unless `num_threads` gives each a number."""
    return _settings.default_num_threads()


def decorated(
    kind: type, pipeline_fn: Callable[..., Any] | None, devices: Sequence[Any] | None, **options: Any
) -> Callable[..., Any]:
    if devices is not None:
        if options["sharding"] is not None:
            raise InvalidValue("sharding and devices both say where the batches go. Leave one of them out.")
        if options["pmap_compatible"] is None:
            options["pmap_compatible"] = True
    if pipeline_fn is None:
        return lambda function: decorated(kind, function, devices, **options)
    define = pipeline_def(pipeline_fn)

    @functools.wraps(pipeline_fn)
    def create(*args: Any, checkpoints: Sequence[Any] | None = None, **kwargs: Any) -> Any:
        settings = [kwargs]
        if devices is not None or options["sharding"] is not None:
            settings = _for_each_shard(pipeline_fn, kwargs, *_shard_devices(options["sharding"], devices))
        if checkpoints is not None:
            if isinstance(checkpoints, str | bytes) or len(checkpoints) != len(settings):
                raise InvalidValue(f"checkpoints must be a list of {len(settings)}, as checkpoints() gives it.")
            settings = [each | {"checkpoint": saved} for each, saved in zip(settings, checkpoints, strict=True)]
        return kind([define(*args, **each) for each in settings], **options, devices=devices)

    return create


def _shard_devices(sharding: Any, devices: Sequence[Any] | None) -> tuple[int, dict[int, Any]]:
    """The number of shards, and the device of each that this process reads."""
    if devices is None:
        shards = Shards(sharding)
        return shards.count, {shard: group[0] for shard, group in shards.local.items()}
    if not len(devices) or jax.process_count() > 1:
        raise InvalidValue("devices takes one or more devices of a single process. With several, use sharding.")
    return len(devices), dict(enumerate(devices))


def _for_each_shard(
    function: Callable[..., Any], given: dict[str, Any], count: int, devices: dict[int, Any]
) -> list[dict[str, Any]]:
    if clashes := sorted(given.keys() & {"shard_id", "num_shards"}):
        raise InvalidValue(f"With sharding or devices, each pipeline gets its own {clashes[0]}. Leave it out.")
    if given.get("device_id") is not None:
        raise InvalidValue("With sharding or devices, each pipeline gets its own device_id. Leave it out.")
    batch_size = given.get("batch_size")
    if batch_size is None or batch_size % count:
        raise InvalidValue(f"batch_size is {batch_size}, and is shared by {count} shard(s). Pass a multiple of that.")
    parameters = inspect.signature(function).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    taken = [name for name in ("shard_id", "num_shards") if takes_all or name in parameters]
    if count > 1 and "shard_id" not in taken:
        raise InvalidType(
            "Every shard would get the same samples. Give the function the parameters shard_id and num_shards, and "
            "pass them to its reader."
        )
    common = {"num_threads": max(1, default_num_threads_value() // len(devices))} | given
    seed = given.get("seed", -1)  # one for all would give every shard the same augmentations
    is_seeded = isinstance(seed, Integral) and int(seed) >= 0
    return [
        common
        | ({"seed": int(seed) + shard} if is_seeded else {})
        | {
            "batch_size": batch_size // count,
            "device_id": device.local_hardware_id if device.platform == "gpu" else None,
        }
        | {name: shard if name == "shard_id" else count for name in taken}
        for shard, device in devices.items()
    ]

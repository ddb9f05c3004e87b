"""What a tensor or a batch holds, for the code that makes them and passes them to operators."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar

from stoker._data.batch import Batch as Samples
from stoker._device.export import host_copy, wait_for_every_stream
from stoker._engine.dynamic.exposure import copy_of
from stoker._engine.dynamic.recording import Value, compute
from stoker._graph.expressions import Arithmetic
from stoker.dynamic._context import workers
from stoker.dynamic._device import DeviceLike

D = TypeVar("D", bound="Data")

KINDS: set[type] = set()
"""The subclasses of Data, so that a list can be searched for one without a loop in Python."""

PLAIN_KINDS: dict[bool, Any] = {}
"""Batch under True, and Tensor under False. Each enters itself, since its methods use the code that makes it."""


class Data(Arithmetic):
    _is_batch: ClassVar[bool]
    _value: Value

    def __init_subclass__(cls, is_batch: bool | None = None) -> None:
        KINDS.add(cls)
        if is_batch is not None:
            cls._is_batch, PLAIN_KINDS[is_batch] = is_batch, cls

    def to_device(self, device: DeviceLike, force_copy: bool = False) -> Self:
        raise NotImplementedError

    def _call(self, operator_name: str, spelling: str, **arguments: Any) -> Any:
        raise NotImplementedError


value_of: Callable[[Data], Value] = attrgetter("_value")
"""Native code calls it too, and then runs no Python."""


def is_batched(value: Any) -> bool:
    return isinstance(value, Data) and value._is_batch


def wrap(value: Value, is_batch: bool) -> Any:
    data = object.__new__(PLAIN_KINDS[is_batch])
    data._value = value
    return data


def with_value(like: D, value: Value) -> D:
    data = object.__new__(type(like))
    data._value = value
    return data


def copied(data: D, written: bool = True) -> D:
    return with_value(data, copy_of(data._value, workers(), written=written))


def with_layout(data: D, layout: str) -> D:
    return with_value(data, data._value.view(computed(data).replace(layout=layout)))


def applied(data: Data, operator_name: str, spelling: str, **arguments: Any) -> Any:
    return data._call(operator_name, spelling, **arguments)


def computed(data: Data) -> Samples:
    batch = data._value.batch
    return compute(data._value, workers()) if batch is None else batch


def on_host(data: Data) -> Samples:
    """The values, for reading at once."""
    batch = computed(data)
    if batch.gpu is None:
        return batch
    if data._value.exposed:
        wait_for_every_stream(batch.gpu)
    return host_copy(batch)

"""Nodes for torchdata.nodes: a reader, a step that transforms one entry, and a step that gives torch tensors."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stoker.dynamic import _readers
from stoker.dynamic._device import Device, entered_device
from stoker.dynamic._generators import as_default, keys_of
from stoker.dynamic.random import RNG
from stoker.errors import InvalidType, InvalidValue

try:
    from torchdata.nodes import BaseNode
except ModuleNotFoundError as error:
    if error.name not in ("torch", "torchdata"):
        raise
    raise ModuleNotFoundError(f"{__name__} needs torchdata: pip install torchdata", name=error.name) from None

__all__ = ["DictMapper", "Reader", "ToTorch"]


class _Node(BaseNode):
    """torchdata may call it on another thread, so it keeps the device that was current when it was made."""

    def __init__(self) -> None:
        super().__init__()
        self._device = entered_device()

    def next(self) -> Any:
        with self._device:
            return self._produce()

    def _produce(self) -> Any:
        raise NotImplementedError


class Reader(_Node):
    """Gives a dictionary for each batch of an epoch, or for each sample if `batch_size` is None.

    Args:
        reader_type: A class such as `ndd.readers.File`, which is given the other keyword arguments.
        output_names: The dictionary's keys. For a reader of two outputs, "data" and "label" by default.
    """

    def __init__(
        self,
        reader_type: type[_readers.DynamicReader],
        *,
        batch_size: int | None,
        output_names: Iterable[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        if not (isinstance(reader_type, type) and issubclass(reader_type, _readers.DynamicReader)):
            raise InvalidType(f"'reader_type' must be a class such as ndd.readers.File, not {reader_type!r:.60}.")
        self._reader = reader_type(batch_size=batch_size, **kwargs)
        operator = _readers.operator_of(self._reader)
        usual_names = operator.output_names or ("data", "label")
        self._names = usual_names if output_names is None else tuple(output_names)
        if len(set(self._names)) != len(self._names) or len(self._names) != operator.output_count:
            raise InvalidValue(f"Give 'output_names' a name for each of {operator.output_count} outputs.")
        self._epoch: Iterator[Any] = iter(())

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        if initial_state is not None:
            self._reader.set_state(initial_state["reader"])
        # torchdata expects a state from the end of an epoch to give nothing more until the next reset.
        self._has_ended = initial_state is not None and initial_state["has_ended"]
        self._epoch = iter(()) if self._has_ended else self._reader.next_epoch()

    def get_state(self) -> dict[str, Any]:
        return {"reader": self._reader.get_state(), "has_ended": self._has_ended}

    def get_metadata(self) -> dict[str, Any]:
        """The data set's size and sharding."""
        return self._reader.get_metadata()

    def _produce(self) -> dict[str, Any]:
        outputs = next(self._epoch)
        self._has_ended = _readers.is_between_epochs(self._reader)
        if isinstance(outputs, dict):
            outputs = tuple(outputs.values())
        return dict(zip(self._names, outputs, strict=True))


class _Follower(_Node):
    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source = source

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        self._source.reset(None if initial_state is None else initial_state["source"])

    def get_state(self) -> dict[str, Any]:
        return {"source": self._source.state_dict()}


class DictMapper(_Follower):
    """Replaces the entry `key` of each dictionary by what `map_fn` makes of it.

    Inside `map_fn` the default generator is this node's own, so draws are saved with its state, on any thread.
    """

    def __init__(self, source: Any, map_fn: Callable[[Any], Any], key: str = "data") -> None:
        super().__init__(source)
        self._map_fn, self._key = map_fn, key
        self._rng = RNG(keys_of().draw())

    def reset(self, initial_state: dict[str, Any] | None = None) -> None:
        super().reset(initial_state)
        if initial_state is not None:
            self._rng.set_state(initial_state["rng"])

    def get_state(self) -> dict[str, Any]:
        return {**super().get_state(), "rng": self._rng.get_state()}

    def _produce(self) -> dict[str, Any]:
        entries = next(self._source)
        if self._key not in entries:
            raise KeyError(f"There is no entry {self._key!r}, only {list(entries)}. Give DictMapper one as 'key'.")
        with as_default(self._rng):
            return {**entries, self._key: self._map_fn(entries[self._key])}


class ToTorch(_Follower):
    """Turns each dictionary into a tuple of torch tensors. If any is on a GPU, the others go there too.

    The tensors are complete, so `output_stream` has nothing to wait for.
    """

    def __init__(self, source: Any, output_stream: Any = None) -> None:
        super().__init__(source)

    def _produce(self) -> tuple[Any, ...]:
        values = next(self._source).values()
        device = next((value.device for value in values if value.device != Device.CPU), Device.CPU)
        return tuple([value.to_device(device).torch() for value in values])

"""The JAX iterator, and the decorator that makes one from a pipeline's function."""

from collections.abc import Callable, Sequence
from typing import Any

from stoker.errors import InvalidValue
from stoker.plugin._outputs import checked_names, named, one_tensor
from stoker.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from stoker.plugin.jax._factory import decorated, default_num_threads_value
from stoker.plugin.jax._placement import Shards, check_alike, stacked
from stoker.plugin.jax.integration import _to_jax_array

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "data_iterator", "default_num_threads_value"]


class DALIGenericIterator(_DaliBaseIterator):
    """Gives each batch as one dictionary of JAX arrays, which are the caller's to keep.

    Args:
        sharding: A `NamedSharding`. Each array is then a global one, joined along its first axis. There must be a
            pipeline for each part of that axis that this process holds.
        pmap_compatible: Adds a first axis that counts the pipelines, as `pmap` expects. Several pipelines with no
            `sharding` always have it.
        devices: Where the rows of that axis go. By default, where the pipelines put them.

    The other arguments are those of `stoker.plugin.pytorch.DALIGenericIterator`, without `LastBatchPolicy.PARTIAL`.
    """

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
        self.output_map = checked_names(output_map)
        self._output_categories, self._sharding = set(self.output_map), sharding
        if last_batch_policy is LastBatchPolicy.PARTIAL:
            raise InvalidValue("The JAX iterator keeps its shapes fixed. Use LastBatchPolicy.FILL or DROP.")
        if sharding is not None and pmap_compatible:
            raise InvalidValue("sharding and pmap_compatible ask for different shapes. Leave one of them out.")
        self._shards = None if sharding is None else Shards(sharding)
        self._pmap_compatible, self._devices = bool(pmap_compatible), devices
        super().__init__(
            pipelines, size, reader_name, auto_reset, None, last_batch_padded, last_batch_policy, prepare_first_batch
        )
        if self._shards and len(self._shards.local) != len(self._pipes):
            raise InvalidValue(
                f"The sharding gives this process {len(self._shards.local)} part(s) of each batch, but there are "
                f"{len(self._pipes)} pipeline(s). Pass one for each part, or let data_iterator make them."
            )
        self._fetch_first_batch()

    def _converted(self, results: list[Sequence[Any]], counter: int) -> dict[str, Any] | None:
        batches = super()._converted(results, counter)
        return batches and {name: self._placed(name, [batch[name] for batch in batches]) for name in batches[0]}

    def _convert(self, outputs: Sequence[Any], samples: int | None) -> dict[str, Any]:
        batches = named(self.output_map, outputs)
        return {name: _to_jax_array(one_tensor(batch, repr(name))) for name, batch in batches.items()}

    def _placed(self, name: str, pieces: list[Any]) -> Any:
        if len(pieces) > 1:
            check_alike(name, pieces)
        if self._shards:
            return self._shards.joined(pieces)
        return stacked(pieces, self._devices) if self._pmap_compatible or len(pieces) > 1 else pieces[0]


def data_iterator(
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
    """Like `pipeline_def`, but the decorated function returns a `DALIGenericIterator` with these arguments.

    A call takes the function's arguments, `Pipeline`'s, and `checkpoints`, a result of the iterator's `checkpoints()`.

    With `sharding`, or with `devices` for `pmap`, `batch_size` is that of all the devices together. A pipeline is made
    for each part of the batch, and the function is given `shard_id` and `num_shards` to pass to its reader. Each
    pipeline's seed is `seed + shard_id`.
    """
    return decorated(DALIGenericIterator, **locals())

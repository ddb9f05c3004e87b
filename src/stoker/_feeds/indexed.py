"""A reader's part of a feed: where it is in its data set, and how that place is saved."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._feeds.order import Cursor, SampleOrder
from stoker._feeds.sampler import SamplerDraws
from stoker._feeds.selection import select
from stoker._graph.graph import derive_key
from stoker._graph.node import Node
from stoker._operators.readers.reader import Reader

_ORDER_SETTINGS = (
    "random_shuffle",
    "shuffle_after_epoch",
    "num_shards",
    "shard_id",
    "stick_to_shard",
    "pad_last_batch",
)
_SAMPLER_ENTRIES = {"sampled", "sampler's epoch"}


class Indexed:
    """Goes round the reader's shards as DALI does. It shares the draws of a `twin`, which has the same sampler."""

    def __init__(self, node: Node, key: int, twin: "Indexed | None" = None) -> None:
        assert isinstance(node.operator, Reader)
        self.node, self.reader, self.twin = node, node.operator, twin
        if self.reader.shuffle_after_epoch:
            key = derive_key("epochs", self.reader.shuffle_after_epoch_seed)
        self.first: Cursor = twin.first if twin else Cursor(key)
        self._order: SampleOrder | None = None
        if not self.reader.lazy_init:
            self.order()

    def order(self) -> SampleOrder:
        if self._order is None:
            try:
                self._order = self._make_order()
            except Exception as error:
                raise self.node.site.blame(error)  # noqa: B904 - blame sets the cause
        return self._order

    def _make_order(self) -> SampleOrder:
        reader, size = self.reader, self.reader.sample_count()
        if self.twin and self.twin.reader.sample_count() == size:
            selection = self.twin.order().selection
        elif reader.sampler is not None:
            selection = SamplerDraws(reader.sampler, size)
        else:
            selection = select(size, reader.indices, reader.weights)
        size = size if selection is None else len(selection)
        if size < reader.num_shards:
            raise ValueError(f"{size} sample(s) cannot fill {reader.num_shards} shards. Use fewer shards.")
        order = SampleOrder(size, reader.shard_id, reader.num_shards, reader.stick_to_shard, reader.pad_last_batch)
        if reader.shuffle_after_epoch:
            return dataclasses.replace(order, selection=selection, shuffle="across shards", stick_to_shard=True)
        return dataclasses.replace(
            order, selection=selection, shuffle="within shards" if reader.random_shuffle else "never"
        )

    @property
    def draws(self) -> SamplerDraws | None:
        selection = None if self.reader.sampler is None else self.order().selection
        return selection if isinstance(selection, SamplerDraws) else None

    def is_ready(self, cursor: Cursor, count: int) -> bool:
        """A sampler is asked only when its epoch is needed, so that a change between epochs takes effect at once."""
        if (draws := self.draws) is None:
            return True
        order = self.order()
        runs_on = not order.pad_last_batch and cursor.offset + count > order.epoch_length(cursor.epoch)
        return not runs_on and draws.has_drawn(order.selection_key(cursor.key), cursor.epoch)

    def take(self, cursor: Cursor, count: int) -> tuple[np.ndarray, Cursor]:
        order = self.order()
        if (draws := self.draws) is not None and not self.is_ready(cursor, count) and len(draws) != order.size:
            raise ValueError(
                f"the len() of 'sampler' has changed from {order.size} to {len(draws)}. Only a Loader follows that."
            )
        return order.take(cursor, count)

    def meta(self) -> dict[str, Any]:
        order = self.order()
        return {
            "epoch_size": order.size,
            "epoch_size_padded": order.largest_shard * order.num_shards if order.pad_last_batch else order.size,
            "number_of_shards": order.num_shards,
            "shard_id": order.shard_id,
            "pad_last_batch": order.pad_last_batch,
            "stick_to_shard": order.stick_to_shard,
        }

    def data_set(self) -> dict[str, Any]:
        """Tells what is read, wherever it is kept."""
        order = self.order()
        fingerprint = self.reader.known_fingerprint()
        if order.selection is not None:
            fingerprint += f"-{order.selection.fingerprint()}"
        return {"reader": self.reader.operator_name, "size": order.size, "fingerprint": fingerprint}

    def check_data_set(self, saved: Mapping[str, Any], own: Mapping[str, Any]) -> None:
        if saved["reader"] != own["reader"]:
            raise ValueError(f"the saved state belongs to {saved['reader']}, not {own['reader']}.")
        if saved["size"] != own["size"]:
            difference = f"it had {saved['size']} samples, and this one has {own['size']}"
        elif saved["fingerprint"] != own["fingerprint"]:
            difference = "it had as many samples, but their names, order or labels differ"
        else:
            return
        remedy = self.reader.listing_remedy() or "Read the same data, wherever it now is, or start without the state."
        raise ValueError(f"the saved state belongs to another data set: {difference}. {remedy}")

    def resume_sampler(self, key: int, epoch: int, digest: str | None, users_epoch: int | None) -> None:
        if self.draws is not None and not self.twin and not self.draws.resume(key, epoch, digest, users_epoch):
            raise ValueError(
                f"'sampler' does not give the indices that it gave for epoch {epoch}, so that epoch cannot be "
                "resumed. Seed it as before, or give it a set_epoch method that fixes its order."
            )

    def save(self, cursor: Cursor) -> dict[str, Any]:
        saved = {**self.data_set(), **self._settings(), **cursor._asdict()}
        if (draws := self.draws) is not None and cursor.offset:
            drawn = self.order().selection_key(cursor.key), cursor.epoch
            saved |= {"sampled": draws.digest(*drawn), "sampler's epoch": draws.users_epoch(*drawn)}
        return saved

    def load(self, saved: Any) -> Cursor:
        own = self.data_set()
        if (
            not isinstance(saved, Mapping)
            or saved.keys() - _SAMPLER_ENTRIES != {*own, *_ORDER_SETTINGS, *Cursor._fields}
            or not all(type(saved[name]) is int and 0 <= saved[name] < 2**63 for name in Cursor._fields)
        ):
            raise ValueError("the saved state is not a reader's. Pass the one that this reader gave.")
        self.check_data_set(saved, own)
        for name, value in self._settings().items():
            if saved[name] != value:
                raise ValueError(
                    f"the checkpoint was made with {name}={saved[name]}, but this reader has {name}={value}. "
                    "Give the reader the same arguments, and each shard its own checkpoint."
                )
        cursor = Cursor(saved["key"], saved["epoch"], saved["offset"])
        if cursor.offset:
            key = self.order().selection_key(cursor.key)
            self.resume_sampler(key, cursor.epoch, saved.get("sampled"), saved.get("sampler's epoch"))
        return cursor

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self.reader, name) for name in _ORDER_SETTINGS}


def index_readers(nodes: list[Node], keys: Mapping[Node, int]) -> list[Indexed]:
    """A track for each reader among the nodes."""
    tracks: list[Indexed] = []
    for node in nodes:
        if isinstance(node.operator, Reader):
            sampler = node.operator.sampler
            twins = (track for track in tracks if sampler is not None and track.reader.sampler is sampler)
            tracks.append(Indexed(node, keys[node], next(twins, None)))
    return tracks

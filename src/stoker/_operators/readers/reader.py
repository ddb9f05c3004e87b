"""The base class of readers: a format says how many samples it has and how to fetch some of them."""

import dataclasses
import threading
from collections.abc import Iterable, Mapping, Sized
from functools import cached_property  # noqa: TID251 (an operator has its __dict__ from the start)
from typing import Any, ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call
from stoker._graph.graph import derive_key
from stoker._graph.node import warn
from stoker._graph.operator import RandomOperator
from stoker._operators.readers import sampling
from stoker._operators.readers.order import Cursor, SampleOrder
from stoker._storage.paths import PathTable

_ORDER_SETTINGS = (
    "random_shuffle",
    "shuffle_after_epoch",
    "num_shards",
    "shard_id",
    "stick_to_shard",
    "pad_last_batch",
)


class Reader(RandomOperator):
    devices: ClassVar[tuple[str, ...]] = ("cpu",)
    is_stateful = gives_samples = True
    clash_with_shuffle_after_epoch: tuple[str, ...] = ("random_shuffle", "stick_to_shard")

    random_shuffle = Arg(
        bool, False, "Gives each epoch a new order. Shards are then parts of one fixed shuffle of the set."
    )
    shuffle_after_epoch = Arg(bool, False, "Deals the whole set out to the shards again for each epoch.")
    shuffle_after_epoch_seed = Arg(int, 0, "Decides those deals. Every shard's reader must be given the same one.")
    num_shards = Arg(int, 1, "How many parts the data set is split into.", minimum=1)
    shard_id = Arg(int, 0, "The part to start with.", minimum=0)
    stick_to_shard = Arg(bool, False, "Reads the same part in every epoch, instead of moving on to the next.")
    pad_last_batch = Arg(bool, False, "Repeats each shard's last sample until all shards have the same whole batches.")
    lazy_init = Arg(bool, False, "Lists the data set when it is first needed, not when the pipeline is built.")
    indices = Arg(object, None, "Reads only these samples, in this order unless it is shuffled. They may repeat.")
    weights = Arg(
        object, None, "One for each sample, or for each of `indices`. An epoch is then as many draws, with replacement."
    )
    sampler = Arg(object, None, "A torch sampler, or any sized iterable of indices, which is iterated for each epoch.")

    initial_fill = hint(int, 1024, "a shuffle is always a full permutation")
    prefetch_queue_depth = hint(int, 1, "the pipeline's own depth covers reading")
    read_ahead = hint(bool, False)
    dont_use_mmap = hint(bool, False, "files are never mapped")
    tensor_init_bytes = hint(int, 1 << 20)
    skip_cached_images = hint(bool, False, "every sample is read")

    def open(self) -> int:
        """Lists the data set, and gives its number of samples."""
        raise NotImplementedError

    def fetch(self, call: Call, indices: np.ndarray) -> list[Batch]:
        raise NotImplementedError

    def fingerprint(self) -> str:
        """Tells this data set from another of the same size, wherever it is kept. Called after `open`, at most once."""
        paths = getattr(self, "paths", None)
        return paths.fingerprint() if isinstance(paths, PathTable) else ""

    def listing_remedy(self) -> str:
        """If a changed default makes this data set list differently: what changed, and the argument that undoes it."""
        return ""

    def warn(self, message: str) -> None:
        warn(f"fn.{self.operator_name}", message)

    def check(self) -> None:
        self._check_sampling()
        if self.shard_id >= self.num_shards:
            raise ValueError(f"'shard_id' is {self.shard_id}, but {self.num_shards} shard(s) are numbered from 0.")
        for other in self.clash_with_shuffle_after_epoch:
            if self.shuffle_after_epoch and getattr(self, other):
                raise ValueError(f"'shuffle_after_epoch' and '{other}' cannot both be True. Keep one of them.")
        if self.shuffle_after_epoch_seed and not self.shuffle_after_epoch:
            warn(self.operator_name, "'shuffle_after_epoch_seed' has no effect without shuffle_after_epoch=True.")

    def _check_sampling(self) -> None:
        self.exclusive("sampler", ("indices", "weights"))
        if self.indices is not None:
            self.indices = self.constants["indices"] = sampling.as_indices(self.indices, "'indices'")
        if self.weights is not None:
            self.weights = self.constants["weights"] = sampling.as_weights(self.weights)
        if self.sampler is None:
            return
        if not (isinstance(self.sampler, Sized) and isinstance(self.sampler, Iterable) and len(self.sampler)):
            raise TypeError("'sampler' must give indices each time that it is iterated, and say how many with len().")
        if self.random_shuffle or self.shuffle_after_epoch:
            raise ValueError("'sampler' decides the order. Leave out 'random_shuffle' and 'shuffle_after_epoch'.")
        if hasattr(self.sampler, "num_replicas") and self.num_shards > 1:
            raise ValueError("a distributed 'sampler' gives one rank's samples already. Leave out 'num_shards'.")

    def prepare(self, key: int) -> None:
        self.cursor = Cursor()
        self._key = derive_key("epochs", self.shuffle_after_epoch_seed) if self.shuffle_after_epoch else key
        self._opening = threading.Lock()
        self._order: SampleOrder | None = None
        if not self.lazy_init:
            self.order()

    def order(self) -> SampleOrder:
        with self._opening:
            if self._order is None:
                selection = sampling.select(size := self.open(), self.indices, self.weights, self.sampler)
                size = size if selection is None else len(selection)
                if size < self.num_shards:
                    raise ValueError(f"{size} sample(s) cannot fill {self.num_shards} shards. Use fewer shards.")
                self._order = SampleOrder(
                    size,
                    self.shard_id,
                    self.num_shards,
                    self.stick_to_shard or self.shuffle_after_epoch,
                    self.pad_last_batch,
                    "across shards"
                    if self.shuffle_after_epoch
                    else "within shards"
                    if self.random_shuffle
                    else "never",
                    self._key,
                    selection,
                )
            return self._order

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

    def get_state(self, cursor: Cursor | None = None) -> dict[str, Any]:
        """What `set_state` needs, fit for JSON. To describe an earlier moment, pass the `cursor` kept from then."""
        epoch, offset = self.cursor if cursor is None else cursor
        settings = {name: getattr(self, name) for name in _ORDER_SETTINGS}
        state = {**self.data_set, **settings, "key": self._key, "epoch": epoch, "offset": offset}
        return state if self.sampler is None else {**state, "sampled": self.order().digest(self._key, epoch)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Goes on from `state`, shuffling as the reader that gave it did. Call `prepare` first."""
        self.check_state(state)
        self.cursor, self._key = Cursor(state["epoch"], state["offset"]), state["key"]
        self._order = dataclasses.replace(self.order(), key=self._key)

    def check_state(self, state: Mapping[str, Any]) -> None:
        """Raises if `set_state` would, and changes nothing."""
        own = {**self.data_set, **{name: getattr(self, name) for name in _ORDER_SETTINGS}}
        if (
            not isinstance(state, Mapping)
            or state.keys() - {"sampled"} != {*own, "key", "epoch", "offset"}
            or not all(type(state[name]) is int and 0 <= state[name] < 2**63 for name in ("key", "epoch", "offset"))
        ):
            raise ValueError("the saved state is not a reader's. Pass the one that this reader gave.")
        if state["reader"] != own["reader"]:
            raise ValueError(f"the checkpoint belongs to {state['reader']}, not {own['reader']}.")
        if (state["size"], state["fingerprint"]) != (own["size"], own["fingerprint"]):
            difference = (
                f"it had {state['size']} samples, and this one has {own['size']}"
                if state["size"] != own["size"]
                else "it had as many samples, but their names, order or labels differ"
            )
            raise ValueError(
                f"the checkpoint belongs to another data set: {difference}. "
                + (self.listing_remedy() or "Read the same data, wherever it now is, or start without the checkpoint.")
            )
        for name in _ORDER_SETTINGS:
            if state[name] != own[name]:
                raise ValueError(
                    f"the checkpoint was made with {name}={state[name]}, but this reader has {name}={own[name]}. "
                    "Give the reader the same arguments, and each shard its own checkpoint."
                )
        if state["offset"] and state.get("sampled") != self.order().digest(state["key"], state["epoch"]):
            raise ValueError(
                f"'sampler' does not give the indices that it gave for epoch {state['epoch']}, so that epoch cannot be "
                "resumed. Seed it as before, or give it a set_epoch method that fixes its order."
            )

    @cached_property
    def data_set(self) -> dict[str, Any]:
        """Tells what is read, wherever it is kept."""
        order = self.order()
        fingerprint = self.fingerprint() + ("" if order.selection is None else f"-{order.selection.fingerprint()}")
        return {"reader": self.operator_name, "size": order.size, "fingerprint": fingerprint}

    def advance(self, batch_size: int) -> np.ndarray:
        indices, self.cursor = self.order().take(self.cursor, batch_size)
        return indices

    def select_samples(self, ticket: np.ndarray, places: np.ndarray) -> np.ndarray:
        return ticket[places]

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        return self.fetch(call, call.ticket)

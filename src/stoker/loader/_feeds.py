"""Where a Loader's epochs come from: the pipeline's readers, or its external sources."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._engine.executor import Executor
from stoker._engine.iteration import Iteration
from stoker._engine.ranks import find_rank
from stoker._engine.runner import Runner
from stoker._graph.graph import derive_key
from stoker._graph.node import Node
from stoker._operators.readers.order import Cursor
from stoker._operators.readers.reader import Reader
from stoker.loader._dealing import Dealer, samples_at


def named_shard(reader: Reader) -> tuple[int, int] | None:
    """The rank, and the number of ranks to deal to, if the reader's arguments decide them."""
    if "num_shards" in reader.given:
        return reader.shard_id, reader.num_shards
    return (0, 1) if hasattr(reader.sampler, "num_replicas") else None  # which gives only this rank's samples


def repeats_at_end(sampler: Any) -> int:
    """How many of a DistributedSampler's samples only even the ranks out. Other samplers do not tell."""
    data: Any = sys.modules.get("torch.utils.data")
    if data is None or getattr(type(sampler), "__iter__", None) is not data.DistributedSampler.__iter__:
        return 0
    return max(len(sampler) - len(range(sampler.rank, len(sampler.dataset), sampler.num_replicas)), 0)


class ReaderFeed:
    """Gives every reader its samples, so the readers' own cursors and shards play no part."""

    def __init__(
        self, executor: Executor, readers: dict[Node, Reader], leader: Reader, seed: int | None, drop_last: bool
    ) -> None:
        self._executor, self._readers, self._leader = executor, readers, leader
        rank, world_size = named_shard(leader) or find_rank()
        size, repeats = leader.order().size, repeats_at_end(leader.sampler)
        self.dealer = Dealer(size, executor.batch_size, rank, world_size, drop_last, repeats)
        self.is_sharded = world_size > 1 or getattr(leader.sampler, "num_replicas", 1) > 1
        if not self.dealer.steps_from(0):
            raise ValueError(
                f"{self.dealer.size} sample(s) do not fill one batch of {executor.batch_size} on {world_size} rank(s), "
                "so with drop_last there would be none. Lower batch_size, or leave drop_last out."
            )
        # Programs seed each rank differently, and the ranks must agree on the order.
        is_own = seed is None and (world_size == 1 or leader.shuffle_after_epoch)
        self._use_key(leader.order().key if is_own else derive_key("loader", seed or 0))
        self.cursor = Cursor()
        self._returned: Iteration | None = None  # kept apart, since other threads may have taken later batches

    def check_ranks(self) -> None:
        if self.dealer.world_size == 1 and named_shard(self._leader) is None and (ranks := find_rank()[1]) > 1:
            raise ValueError(
                f"it was made before torch.distributed was initialised, so each of the {ranks} ranks would read every "
                "sample. Make it afterwards, or give its reader num_shards=1 if that is what you want."
            )

    def _use_key(self, key: int) -> None:
        self._key, self._orders = key, {}
        for node, reader in self._readers.items():
            order = reader.order()
            follows_leader = order.size == self.dealer.size
            shuffles = (self._leader.order() if follows_leader else order).shuffle != "never"
            shuffle: Any = "across shards" if shuffles else "never"
            self._orders[node] = dataclasses.replace(order, shard_id=0, num_shards=1, shuffle=shuffle, key=key)

    def __len__(self) -> int:
        return self.dealer.steps_from(0)

    @property
    def has_ended(self) -> bool:
        return self._returned is None and not self.dealer.steps_from(self.cursor.offset)

    def start(self, epoch: int) -> None:
        self.cursor, self._returned = Cursor(epoch), None

    def take(self) -> Iteration:
        """Hold the executor's `caller`."""
        executor = self._executor
        if self.has_ended:
            raise StopIteration
        executor.check_open()
        if iteration := self._returned:
            self._returned = None
            return iteration
        if executor.in_flight and getattr(executor.in_flight[0].context, "start", None) != self.cursor:
            executor.discard()
        self._fill(self.cursor)
        iteration = executor.pop()
        try:
            self._fill(iteration.context.end)
        except BaseException:
            executor.put_back(iteration)
            raise
        self.cursor = iteration.context.end
        return iteration

    def put_back(self, iteration: Iteration) -> None:
        self._returned = iteration

    def padding(self, iteration: Iteration) -> np.ndarray:
        return iteration.context.is_padding.copy()

    def _fill(self, cursor: Cursor) -> None:
        executor = self._executor
        while len(executor.in_flight) < executor.lanes and executor.has_room():
            deal = self.dealer.deal(executor.in_flight[-1].context.end if executor.in_flight else cursor)
            tickets = {}
            for node, order in self._orders.items():
                try:
                    tickets[node] = samples_at(order, deal.places)
                except Exception as error:
                    raise node.site.blame(error)  # noqa: B904 - blame sets the cause
            # Padding repeats a place, and every sample of a batch needs a position of its own.
            executor.schedule(tickets, np.where(deal.is_padding, deal.places + 2**62, deal.places), context=deal)

    def get_state(self) -> dict[str, Any]:
        epoch, offset = cursor = self._returned.context.start if self._returned else self.cursor
        return {"epoch": epoch, "offset": offset, "key": self._key, "data": self._identity(self._key, cursor)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        cursor = Cursor(state["epoch"], state["offset"])
        own = self._identity(state["key"], cursor)
        if len(own) != len(state["data"]):
            raise ValueError(f"the state is of a pipeline with {len(state['data'])} reader(s), not {len(own)}.")
        for saved, found, reader in zip(state["data"], own, self._readers.values(), strict=True):
            if differences := [name for name in found if saved.get(name) != found[name]]:
                name = differences[0]
                raise ValueError(
                    f"the state belongs to another data set or order: its {name} was {saved.get(name)!r}, and here it "
                    f"is {found[name]!r}. "
                    + (reader.listing_remedy() or "Read the same data in the same way, or start without the state.")
                )
        with self._executor.caller:
            self._executor.discard()
        self.cursor, self._returned = cursor, None
        self._use_key(state["key"])

    def _identity(self, key: int, cursor: Cursor) -> list[dict[str, Any]]:
        return [
            {
                **reader.data_set,
                "shuffling": self._orders[node].shuffle != "never",
                # Each rank has its own part of a distributed sampler, and all load the state that one of them saved.
                "sampler's order": None
                if hasattr(reader.sampler, "num_replicas") or not 0 < cursor.offset < self.dealer.size
                else self._orders[node].digest(key, cursor.epoch),
                "sampler's number of replicas": getattr(reader.sampler, "num_replicas", None),
            }
            for node, reader in self._readers.items()
        ]


class SourceFeed:
    """An epoch ends when an external source does."""

    def __init__(self, runner: Runner, drop_last: bool) -> None:
        self._runner, self._drop_last = runner, drop_last
        self.cursor, self.has_ended, self._has_begun = Cursor(), False, False

    def start(self, epoch: int) -> None:
        if self._has_begun or epoch != self.cursor.epoch:
            self._runner.restart(epoch)
        self.cursor, self.has_ended, self._has_begun = Cursor(epoch), False, False

    def take(self) -> Iteration:
        """Hold the executor's `caller`."""
        self._has_begun = True
        while not self.has_ended:
            try:
                iteration = self._runner.pop(tops_up=True)
            except StopIteration:
                self.has_ended = True
                break
            if iteration.error or not self._drop_last or iteration.positions.size == self._runner.executor.batch_size:
                return iteration
        raise StopIteration

    def put_back(self, iteration: Iteration) -> None:
        self._runner.put_back(iteration)
        self.has_ended = False

    def padding(self, iteration: Iteration) -> np.ndarray:
        return np.zeros(len(iteration.positions), bool)

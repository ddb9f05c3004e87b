"""The feed of a Loader's readers: it deals one order of the whole data set out to the ranks.

Rank r of W takes every W-th place from the cursor on. Whatever has been consumed is therefore a prefix of the order,
which is why one number resumes an epoch on any number of ranks, with any batch size.
"""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from stoker._feeds.feed import Feed, State, Step, Tickets
from stoker._feeds.indexed import Indexed
from stoker._feeds.order import Cursor, SampleOrder
from stoker._feeds.ranks import Member, agrees_with_others, can_ask_others

_FEEDS_MADE: Counter[str] = Counter()  # by data set, so that the ranks' n-th feeds of it compare their draws


@dataclasses.dataclass(frozen=True)
class Dealer:
    """A DataLoader's workers take whole steps in turn, so together they give what their rank alone would."""

    batch_size: int
    rank: Member
    worker: Member
    drop_last: bool

    def steps_from(self, offset: int, size: int) -> int:
        left, stride = max(size - offset, 0), self.batch_size * self.rank.size
        steps = left // stride if self.drop_last else -(-left // stride)
        return len(range(self.worker.rank, steps, self.worker.size))

    def deal(self, offset: int, size: int) -> tuple[np.ndarray, int]:
        """This rank's places, and the offset after them. Every rank has as many, so some may lie past the end."""
        stride = self.batch_size * self.rank.size
        start = offset + stride * self.worker.rank
        places = np.arange(start, min(start + stride, size), self.rank.size) + self.rank.rank
        return places, min(offset + stride * self.worker.size, size)


class DealtFeed(Feed):
    """All readers share one cursor, the leader's, so their own shards play no part and they cannot fall out of step.

    `orders` says for each reader whose order it takes. One of another size than the leader's just goes round.
    """

    runs_past_epochs = True

    def __init__(
        self,
        orders: Mapping[Indexed, Indexed],
        leader: Indexed,
        dealer: Dealer,
        key: int,
    ) -> None:
        self.dealer, self._owners = dealer, orders
        self._node, self._leader = leader.node, orders[leader]
        self._orders: dict[Indexed, SampleOrder] = {}
        for owner in orders.values():
            order = owner.order()
            is_shuffled = (leader.order() if order.size == self._leader.order().size else order).shuffle != "never"
            shuffle: Any = "across shards" if is_shuffled else "never"
            self._orders[owner] = SampleOrder(order.size, shuffle=shuffle, selection=order.selection)
        self._in_step = [owner for owner, order in self._orders.items() if order.size == self._leader.order().size]
        self._samplers = [owner.draws for owner in self._in_step if owner.draws is not None]
        self.first, self.tracks = State(0, {self._node: Cursor(key)}), {}
        self._starts: Counter[int] = Counter()  # by epoch
        self.has_samplers, self._is_split = bool(self._samplers), dealer.rank.size * dealer.worker.size > 1
        if self.has_samplers and self._is_split:
            _FEEDS_MADE[data_set := str(self._leader.data_set())] += 1
            self._name = f"{data_set}/{_FEEDS_MADE[data_set]}"

    def size(self, state: State) -> int:
        """The samples in the epoch. A sampler's length may change from one to the next."""
        key, epoch, _ = state.cursors[self._node]
        draws = self._leader.draws
        return self._leader.order().size if draws is None else draws.length(key, epoch)

    def steps_in_epoch(self) -> int:
        draws = self._leader.draws
        return self.dealer.steps_from(0, self._leader.order().size if draws is None else len(draws))

    def next(self, state: State, is_needed: bool = True) -> Step | None:
        key, epoch, offset = state.cursors[self._node]
        # A sampler is asked only when its epoch is needed, so that a change between epochs takes effect at once.
        if not is_needed and not all(draws.has_drawn(key, epoch) for draws in self._samplers):
            return None
        size = self.size(state)
        if not self.dealer.steps_from(offset, size):
            # A worker may have no step at all, and would otherwise look through empty epochs for ever.
            is_put_off = not (is_needed or offset)
            return None if is_put_off else Step(state.moved({self._node: Cursor(key, epoch + 1)}), ends_epoch=True)
        places, end = self.dealer.deal(offset, size)
        if self.has_samplers and self._is_split and not offset:
            self._check_processes_agree(key, epoch)
        samples = {owner: self._samples(owner, key, epoch, places % size, size) for owner in self._orders}
        tickets = {track.node: samples[owner] for track, owner in self._owners.items()}
        draws = self._leader.draws
        padding = places >= size - (0 if draws is None else draws.repeats_at_end())
        # Counted from the first epoch's start, and far off for padding, so that no two samples share a position.
        positions = places % size + epoch * size + padding * 2**62
        return Step(state.moved({self._node: Cursor(key, epoch, end)}, 1), tickets, positions, padding)

    def _samples(self, owner: Indexed, key: int, epoch: int, places: np.ndarray, size: int) -> np.ndarray:
        order = self._orders[owner]
        try:
            if owner not in self._in_step:
                return _going_round(order, key, places + epoch * size)
            if owner.draws is not None and (length := owner.draws.length(key, epoch)) != size:
                raise ValueError(
                    f"'sampler' has {length} indices, and the epoch {size}. Share one between the readers."
                )
            if owner.draws is None and order.size != size:
                raise ValueError(
                    f"it has {order.size} samples, and the epoch now has {size}. Give it the same sampler."
                )
            return (order if order.size == size else dataclasses.replace(order, size=size)).at(key, epoch, places)
        except Exception as error:
            raise owner.node.site.blame(error)  # noqa: B904 - blame sets the cause

    def _check_processes_agree(self, key: int, epoch: int) -> None:
        try:
            agree = can_ask_others() or all(draws.is_repeatable() for draws in self._samplers)
            digests = str([draws.digest(key, epoch) for draws in self._samplers])
            if not (agree and agrees_with_others(f"{self._name}/{key}/{epoch}/{self._starts[epoch]}", digests)):
                raise ValueError(
                    f"'sampler' gives other indices for epoch {epoch} than on another rank or worker, so samples would "
                    "be lost. Seed its generator alike in all; or, if each has its own samples, pass num_shards=1."
                )
        except Exception as error:
            raise self._leader.node.site.blame(error)  # noqa: B904 - blame sets the cause

    def start_of(self, epoch: int, state: State) -> State:
        key = state.cursors[self._node].key
        for draws in self._samplers:
            self._starts[epoch] += draws.has_drawn(key, epoch)
            draws.forget(key, epoch)
        return state.moved({self._node: Cursor(key, epoch)})

    def take_over_samplers_epochs(self) -> None:
        for draws in self._samplers:
            draws.take_over_epoch()

    def stand_ins(self, tickets: Tickets, attempt: int) -> Tickets:
        others = {
            track.node: self._orders[owner].stand_ins(tickets[track.node], attempt)
            for track, owner in self._owners.items()
        }
        return {**tickets, **others}

    def samples_in_reach(self, seen: int) -> int:
        order = self._orders[self._leader]
        share = -(-order.size // (self.dealer.rank.size * self.dealer.worker.size))
        moves_on = order.shuffle != "never" or order.selection is not None
        return min(max(seen, share), order.size if moves_on else share)

    def save(self, state: State) -> dict[str, Any]:
        cursor = state.cursors[self._node]
        data = [self._identity(track, self.size(state)) for track in self._owners]
        for track, entry in zip(self._owners, data, strict=True):
            if (draws := self._sampler_under_way(track, cursor, self.size(state))) is not None:
                # Each rank has its own part of a distributed sampler, and all load the state that one of them saved.
                entry["sampler's order"] = None if draws.is_distributed else draws.digest(cursor.key, cursor.epoch)
                entry["sampler's epoch"] = draws.users_epoch(cursor.key, cursor.epoch)
        return {**cursor._asdict(), "data": data}

    def load(self, saved: Mapping[str, Any]) -> State:
        if len(saved.get("data", ())) != len(self._owners):
            raise ValueError(
                f"the state is of a pipeline with {len(saved.get('data', ()))} reader(s), not {len(self._owners)}."
            )
        cursor = Cursor(saved["key"], saved["epoch"], saved["offset"])
        size = self.size(state := self.first.moved({self._node: cursor}))
        for track, entry in zip(self._owners, saved["data"], strict=True):
            track.check_data_set(entry, own := self._identity(track, size))
            for name in ("shuffling", "sampler's number of replicas"):
                if entry.get(name) != own[name]:
                    raise ValueError(
                        f"the state belongs to another order: its {name} was {entry.get(name)!r}, and here it is "
                        f"{own[name]!r}. Read the data in the same way, or start without the state."
                    )
            if self._sampler_under_way(track, cursor, size) is not None:
                digest, users_epoch = entry.get("sampler's order"), entry.get("sampler's epoch")
                track.resume_sampler(cursor.key, cursor.epoch, digest, users_epoch)
        return state

    def _sampler_under_way(self, track: Indexed, cursor: Cursor, size: int) -> Any:
        return track.draws if 0 < cursor.offset < size else None

    def _identity(self, track: Indexed, size: int) -> dict[str, Any]:
        owner = self._owners[track]
        return {
            **track.data_set(),
            **({"size": size} if track.draws is not None and owner in self._in_step else {}),
            "shuffling": self._orders[owner].shuffle != "never",
            "sampler's number of replicas": getattr(track.reader.sampler, "num_replicas", None),
        }


def _going_round(order: SampleOrder, key: int, places: np.ndarray) -> np.ndarray:
    epochs, offsets = np.divmod(places, order.size)
    indices = np.empty_like(places)
    for epoch in np.unique(epochs).tolist():
        indices[epochs == epoch] = order.at(key, epoch, offsets[epochs == epoch])
    return indices

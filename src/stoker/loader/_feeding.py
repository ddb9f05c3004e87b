"""Chooses a Loader's feed, from its pipeline and its place in the job."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from stoker._engine.state import track_states
from stoker._feeds import ranks
from stoker._feeds.dealing import Dealer, DealtFeed
from stoker._feeds.external import External
from stoker._feeds.feed import State
from stoker._feeds.following import Followed
from stoker._feeds.indexed import Indexed, index_readers
from stoker._feeds.ranks import Member
from stoker._graph.graph import Graph, derive_key
from stoker._graph.node import Node
from stoker.pipeline._core import Built
from stoker.pipeline._options import Options
from stoker.pipeline._statistics import named_reader

_GROUPED_LOADERS: Counter[int] = Counter()  # by this process's rank in their group
# A persistent worker keeps its seed from epoch to epoch.
_LOADERS_OF_WORKER: defaultdict[int | None, Iterator[int]] = defaultdict(itertools.count)


class Feeding:
    """`dealt` is None for a pipeline of external sources."""

    def __init__(
        self,
        built: Built,
        options: Options,
        *,
        reader_name: str | None,
        seed: int | None,
        drop_last: bool,
        group: Any,
        sharded_sources: bool,
        uses_jax: bool,
    ) -> None:
        graph, self._batch_size, self._uses_jax = built.executor.graph, options.batch_size, uses_jax
        readers, self._sources = index_readers(graph.nodes, graph.keys), built.sources
        if options.enable_checkpointing or options.saved:
            raise ValueError("a loader keeps its own place. Use its state_dict, not the pipeline's checkpoints.")
        if bool(readers) == bool(built.sources):
            raise ValueError(
                "it needs a pipeline with readers, or one with external sources, and not both: the two could fall out "
                "of step. Pass extra data as the file reader's 'labels', or look it up from them in a python_function."
            )
        self.rank = ranks.find_rank(uses_jax) if group is None else ranks.rank_in(group)
        self._is_told_ranks = group is not None or sharded_sources
        self.dealt: DealtFeed | None = None
        keys = (
            None
            if group is None
            else _keys_for_peers(built.traced, options, seed, None if isinstance(group, tuple | list) else self.rank)
        )
        if readers:
            if sharded_sources:
                raise ValueError("'sharded_sources' is for external sources, and this pipeline has only readers.")
            parent: Any = self._deal(readers, graph, reader_name, seed, drop_last, group is not None)
            self.dealt = parent
        else:
            if reader_name is not None or (seed is not None and group is None):
                raise ValueError(
                    "'seed' and 'reader_name' are for readers, and this pipeline has only external sources."
                )
            if not sharded_sources and (self.rank.size > 1 or ranks.find_worker()[0].size > 1):
                raise ValueError(
                    "stoker cannot split an external source, so every rank and DataLoader worker would give the same "
                    "samples. Have the source give only this process's part, and say so with sharded_sources=True."
                )
            assert built.copier
            self.is_sharded = self.rank.size > 1
            parent = External(built.sources, built.copier, options.batch_size, built.set_up, whole_epochs=True)
        self._operators = track_states(graph.nodes)
        self.feed = Followed(parent, self._operators, options.batch_size, keys)

    def _deal(
        self, readers: list[Indexed], graph: Graph, name: str | None, seed: int | None, drop_last: bool, has_group: bool
    ) -> DealtFeed:
        leader = readers[0] if name is None else named_reader(readers, graph.nodes, name)
        orders = {reader: _whose_order(reader, readers, name is not None) for reader in readers}
        if name is None and len(sizes := {owner.order().size for owner in orders.values()}) > 1:
            raise ValueError(f"the readers have {sorted(sizes)} samples. Say which makes an epoch, with 'reader_name'.")
        worker, workers_seed = ranks.find_worker()
        owner, draws = orders[leader], orders[leader].draws
        if named := next((each.reader for each in (leader, owner) if "num_shards" in each.reader.given), None):
            if has_group:
                raise ValueError("'group' and the reader's 'num_shards' both say which part to read. Give only one.")
            worker = Member() if _counts_workers(named.num_shards, self.rank.size, worker.size) else worker
            self.rank, self._is_told_ranks = Member(named.shard_id, named.num_shards), True
        elif draws is not None and draws.is_distributed:
            self.rank, self._is_told_ranks = Member(), True
        self.is_sharded = self.rank.size > 1 or getattr(owner.reader.sampler, "num_replicas", 1) > 1
        dealer, size = Dealer(self._batch_size, self.rank, worker, drop_last), owner.order().size
        if drop_last and size < self._batch_size * self.rank.size:
            raise ValueError(
                f"{size} sample(s) do not fill one batch of {self._batch_size} on {self.rank.size} rank(s), "
                "so with drop_last there would be none. Lower batch_size, or leave drop_last out."
            )
        # Programs seed each process differently, and those that share an order must agree on it.
        if seed is None and (
            leader.reader.shuffle_after_epoch or (self.rank.size == worker.size == 1 and not has_group)
        ):
            key = leader.first.key
        elif seed is None and self.rank.size == 1 and not has_group:
            key = derive_key("loader", workers_seed or 0, next(_LOADERS_OF_WORKER[workers_seed]))
        else:
            key = derive_key("loader", seed or 0)
        return DealtFeed(orders, leader, dealer, key)

    def check_ranks(self) -> None:
        if not self._is_told_ranks and self.rank.size == 1 and (count := ranks.find_rank(self._uses_jax).size) > 1:
            raise ValueError(
                f"it was made before torch.distributed, or JAX, was initialised, so each of the {count} ranks would "
                "read every sample. Make it afterwards, or give its reader num_shards=1 if that is what you want."
            )

    def save(self, state: State, epoch: int) -> dict[str, Any]:
        operators = {"operators": [track.save(state.cursors[track.node]) for track in self._operators]}
        if self.dealt:
            return self.dealt.save(state) | (operators if self._operators else {})
        for source in self._sources:
            source.warn_if_placeless()
        sources = [source.save(state.cursors[source.node]) for source in self._sources]
        return {"epoch": epoch, "batches": state.batches, "sources": sources, **self._source_settings(), **operators}

    def load(self, saved: Mapping[str, Any]) -> State:
        if len(saved.get("sources", ())) != len(self._sources):
            found = len(saved.get("sources", ()))
            raise ValueError(f"the state is of a pipeline with {found} external source(s), not {len(self._sources)}.")
        if len(states := saved.get("operators", ())) not in (0, len(self._operators)):
            raise ValueError(f"the state is of a pipeline with {len(states)} operator(s) that keep state.")
        state = self.feed.first.moved({t.node: t.load(own) for t, own in zip(self._operators, states, strict=False)})
        if self.dealt:
            return state.moved(self.dealt.load(saved).cursors)
        for name, own in self._source_settings().items():
            if saved[name] != own:
                raise ValueError(
                    f"the state of external sources was saved with {name}={saved[name]}, and here it is {own}. Use the "
                    "same batch size and number of ranks, and give each rank its own state."
                )
        sources = zip(self._sources, saved["sources"], strict=True)
        cursors = {source.node: source.load(own)._replace(whole_epochs=True) for source, own in sources}
        return state.moved(cursors, saved["batches"])

    def _source_settings(self) -> dict[str, int]:
        return {"batch_size": self._batch_size, "rank": self.rank.rank, "world_size": self.rank.size}


def _counts_workers(num_shards: int, ranks: int, workers: int) -> bool:
    """Whether the program has given each DataLoader worker a shard of its own, and not just each rank."""
    if num_shards == ranks == workers > 1:
        raise ValueError(
            f"num_shards={num_shards} could count either the ranks or the DataLoader's workers. Leave 'num_shards' and "
            "'shard_id' out, and the loader splits the samples among both."
        )
    return num_shards == 1 or (num_shards != ranks and num_shards % workers == 0)


def _whose_order(reader: Indexed, readers: list[Indexed], has_leader: bool) -> Indexed:
    """Readers of one size hold the parts of the same samples, so one that chooses its samples does so for all."""
    size = reader.reader.sample_count()
    if reader.order().selection is not None:
        return reader.twin if reader.twin and reader.twin.reader.sample_count() == size else reader
    for other in readers:
        if other.order().selection is not None and other.reader.sample_count() == size:
            if has_leader and other.order().size != size:
                raise ValueError(
                    f"two readers have {size} samples, and only one of them chooses {other.order().size}. If they hold "
                    "parts of the same samples, leave 'reader_name' out or give both the same choice. If they are "
                    f"independent, give the other indices=range({size})."
                )
            return other
    return reader


def _keys_for_peers(traced: Graph, options: Options, seed: int | None, rank: Member | None) -> dict[Node, int]:
    """The processes that have one rank in their groups must draw the same augmentations. `rank` is torch's."""
    shared = (seed or 0) if "seed" in options.unset else options.seed
    _GROUPED_LOADERS[rank.rank if rank else -1] += 1
    if rank and not ranks.agrees_with_others(f"seed/{rank.rank}/{_GROUPED_LOADERS[rank.rank]}", str(shared)):
        raise ValueError(
            "this pipeline's seed differs from that of a process with the same rank in 'group', so the two would "
            "augment one batch differently. Derive the seed from the rank in the group, or leave it out."
        )
    return Graph.from_trace(traced.nodes, traced.outputs, shared).keys

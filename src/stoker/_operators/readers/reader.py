"""The base class of readers: a format says how many samples it has and how to fetch some of them."""

import threading
from collections.abc import Iterable, Sized
from typing import ClassVar

import numpy as np

from stoker._data.batch import Batch
from stoker._graph.arguments import Arg, hint
from stoker._graph.call import Call
from stoker._graph.node import warn
from stoker._graph.operator import RandomOperator
from stoker._operators.readers import sampling
from stoker._storage.paths import PathTable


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
        self._opening = threading.Lock()
        self._count: int | None = None
        self._fingerprint: str | None = None

    def sample_count(self) -> int:
        """Lists the data set when it is first called."""
        with self._opening:
            if self._count is None:
                self._count = self.open()
            return self._count

    def known_fingerprint(self) -> str:
        if self._fingerprint is None:
            self._fingerprint = self.fingerprint()
        return self._fingerprint

    def select_samples(self, ticket: np.ndarray, places: np.ndarray) -> np.ndarray:
        return ticket[places]

    def execute(self, call: Call, *inputs: Batch) -> list[Batch]:
        return self.fetch(call, call.ticket)

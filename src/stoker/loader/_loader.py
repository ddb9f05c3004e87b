"""The `Loader` class."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from stoker._engine import checkpoint as envelope
from stoker._engine.iteration import Iteration
from stoker._engine.prefetcher import Prefetcher
from stoker._feeds.feed import State
from stoker._feeds.ranks import find_rank
from stoker._graph.arguments import Arg
from stoker._graph.node import CallSite
from stoker._graph.operator import suggest
from stoker.errors import SampleFailure, StokerError
from stoker.loader._feeding import Feeding
from stoker.loader._frameworks import FRAMEWORKS, Exporter
from stoker.pipeline import Pipeline
from stoker.pipeline._outputs import check_outputs
from stoker.pipeline._pipeline import built, core_of

_KIND = "loader state"
_MARK = "padding"
_RAGGED = ("list", "pad")


class Loader:
    """Yields a dict of arrays for each batch. An epoch has every sample exactly once, over all ranks together.

    Args:
        pipe: A pipeline. The loader keeps its own place in the data, apart from that of `run` or of another loader.
        names: A key for each of its outputs.
        framework: "torch", "jax" or "numpy".
        drop_last: Leaves out an epoch's last batch if it would be short, on any rank.
        ragged: What an output whose samples differ in shape becomes: a "list" of arrays, or one array by "pad". A dict
            by name makes those outputs so in every batch, and adds NAME_shape, the samples' shapes, to a padded one.
        pad_value: What padded arrays are filled with. Their types must be able to hold it.
        seed: Fixes the order of the samples. All ranks must give the same one. By default it is 0 with several ranks,
            and follows the reader's seed with one.
        reader_name: The reader whose data set makes an epoch, where their sizes differ. The others go round and round.
        mark_padding: Adds the key "padding", which is True for a sample that repeats another to keep the ranks in step
            or stands in for a bad file. By default it is there with several ranks, or with on_error="replace".
        group: The ranks that share the data out, where that is not all of them, as with tensor parallelism: a torch
            process group, a one-dimensional DeviceMesh, or a pair (this rank, the number of ranks). Processes with the
            same rank in it get the same batches.
        sharded_sources: Says that the pipeline's external sources give each rank and DataLoader worker its own samples.
    """

    batch_sampler = None  # Lightning reads this of any evaluation loader that has a `sampler`

    def __init__(
        self,
        pipe: Pipeline,
        names: Sequence[str],
        *,
        framework: str = "torch",
        drop_last: bool = False,
        ragged: str | Mapping[str, str] = "list",
        pad_value: float = 0,
        seed: int | None = None,
        reader_name: str | None = None,
        mark_padding: bool | None = None,
        group: Any = None,
        sharded_sources: bool = False,
    ) -> None:
        with _blamed("Loader"):
            if not isinstance(pipe, Pipeline):
                raise TypeError(f"it takes one pipeline, not {pipe!r:.60}. Call a pipeline_def function to get one.")
            self.pipe, self.names = pipe, _checked_names(names, pipe.num_outputs)
            self._ragged, self._always = _ragged_modes(ragged, self.names)
            self._exporter = Exporter(_one_of("framework", framework, FRAMEWORKS), pad_value)
            self._feeding = Feeding(
                built(pipe),
                core_of(pipe).options,
                reader_name=reader_name,
                seed=seed,
                drop_last=drop_last,
                group=group,
                sharded_sources=sharded_sources,
                uses_jax=framework == "jax",
            )
            self.rank, self.world_size = self._feeding.rank
            can_repeat = self._feeding.is_sharded or pipe.on_error == "replace"
            self._marks = can_repeat if mark_padding is None else mark_padding
            added = [_MARK] * self._marks + [f"{name}_shape" for name, mode in self._always.items() if mode == "pad"]
            if taken := set(added) & set(self.names):
                raise ValueError(f"the loader adds the key {taken.pop()!r} itself. Give that output another name.")
        self._prefetcher = Prefetcher(built(pipe).executor, self._feeding.feed, self._feeding.feed.first)
        self._drops_short_batches = drop_last and self._feeding.dealt is None
        self._epoch, self._is_epoch_chosen, self._is_restored = 0, False, False
        self._batches_before, self._has_met_end = 0, False  # since the place was last set
        self._pass: object = None

    def __len__(self) -> int:
        """The batches in a whole epoch, which is the same on every rank."""
        if self._feeding.dealt is None:
            raise TypeError("A loader of external sources has no len(): an epoch ends when they do.")
        return self._feeding.dealt.steps_in_epoch()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Starts the next epoch; or the one that `set_epoch` chose, or the rest of a restored one."""
        with _blamed("Loader"):
            self._feeding.check_ranks()
        may_be_finished = self._is_restored and not self._is_epoch_chosen
        if self._has_taken() or (may_be_finished and self._prefetcher.oldest().step.ends_epoch):
            self._start(self._epoch + 1)
        self._pass = object()
        return _Epoch(self)

    @property
    def epoch(self) -> int:
        """The number of the epoch that is under way, or was last."""
        return self._epoch

    @property
    def errors(self) -> list[SampleFailure]:
        """The pipeline's `errors`."""
        return self.pipe.errors

    @property
    def sampler(self) -> SimpleNamespace:
        """Has only `set_epoch`, where Lightning and loops written for a DistributedSampler look for it."""
        return SimpleNamespace(set_epoch=self.set_epoch)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next loop that epoch, with its order and augmentations. A restored place in that epoch is kept."""
        with _blamed("Loader.set_epoch"):
            epoch = Arg(int, None, "", minimum=0, name="epoch").convert(epoch)
        if self._feeding.dealt:
            self._feeding.dealt.take_over_samplers_epochs()
        # An unused iterator stays valid, since Lightning makes its first before choosing the epoch.
        if has_taken := self._has_taken():
            self._pass = None
        if has_taken or epoch != self._epoch:
            self._start(epoch)
        self._is_epoch_chosen = True

    def state_dict(self) -> dict[str, str]:
        """The place after the last batch taken. With readers it is the same on every rank, so one rank can save it."""
        with _blamed("Loader.state_dict"), self._prefetcher.executor.caller:
            return {"state": envelope.dumps(_KIND, self._feeding.save(self._prefetcher.state, self._epoch))}

    def load_state_dict(self, state_dict: Mapping[str, str]) -> None:
        """The next loop gives the rest of the saved epoch. With readers, the ranks and batch size may have changed."""
        with _blamed("Loader.load_state_dict"):
            if not isinstance(state_dict, Mapping) or "state" not in state_dict:
                raise TypeError(f"it takes what state_dict gave, not {state_dict!r:.60}.")
            saved = envelope.loads(state_dict["state"], _KIND)
            if self._feeding.dealt:  # a sampler may be about to be asked
                self._prefetcher.seek(self._prefetcher.state, keeps_queue=False)
            self._seek(self._feeding.load(saved), saved["epoch"])
        self._is_restored, self._is_epoch_chosen, self._pass = True, False, None

    def close(self) -> None:
        """Closes the pipeline."""
        self.pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _has_taken(self) -> bool:
        """A batch or the epoch's end, since the place was last set."""
        return self._has_met_end or self._prefetcher.state.batches != self._batches_before

    def _start(self, epoch: int) -> None:
        self._seek(self._feeding.feed.start_of(epoch, self._prefetcher.state), epoch)

    def _seek(self, state: State, epoch: int) -> None:
        # A sampler may give an epoch other samples than it gave when they were prefetched.
        self._prefetcher.seek(state, keeps_queue=not (self._feeding.dealt and self._feeding.dealt.has_samplers))
        self._epoch, self._batches_before, self._has_met_end, self._is_restored = epoch, state.batches, False, False

    def _peek(self) -> Iteration:
        if self._feeding.dealt:
            return self._prefetcher.peek(self._prefetcher.executor.lanes)
        return self._prefetcher.peek(core_of(self.pipe).options.depth, refills=False)

    def _next(self) -> dict[str, Any]:
        self._is_epoch_chosen = False
        try:
            while (batch := self._prefetcher.take(self._peek, self._exported)) is None:
                pass
        except StopIteration:
            self._has_met_end = True
            raise
        return batch

    def _exported(self, iteration: Iteration) -> dict[str, Any] | None:
        """None for a batch that is passed over."""
        batches, executor, count = iteration.result(), self._prefetcher.executor, len(iteration.step.positions)
        if self._drops_short_batches and count < self.pipe.max_batch_size:
            return None
        # A batch that lost every sample is of no use, unless other ranks are waiting for this one to step.
        if not (len(batches[0]) or self._feeding.is_sharded or find_rank().size > 1):
            return None
        if len(batches[0]) and (expected := core_of(self.pipe).expected):
            check_outputs(batches, expected)
        exporter, result = self._exporter, {}
        for place, (name, batch) in enumerate(zip(self.names, batches, strict=True)):
            mode = self._always.get(name) or (None if batch.is_uniform else self._ragged)
            if mode == "pad":
                result[name] = exporter.padded(name, batch, executor.resources)
                if name in self._always:
                    result[f"{name}_shape"] = exporter.from_numpy(batch.shapes.copy())
            else:
                result[name] = exporter.listed(batch) if mode else exporter.stacked(batch)
            if not len(batch) and mode != "list" and (shapes := executor.bad_samples.sample_shapes):
                result[name] = result[name].reshape(0, *shapes[place])  # so that a model accepts it
        if self._marks:
            marks = np.zeros(count, bool) if iteration.step.padding is None else iteration.step.padding.copy()
            marks[[failure.sample for failure in iteration.failures]] = True
            result[_MARK] = exporter.from_numpy(marks if iteration.kept is None else marks[iteration.kept])
        return result


class _Epoch:
    """Not a generator, so that it can go on after an error."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._pass, self._ended = loader, loader._pass, False

    def __iter__(self) -> _Epoch:
        return self

    def __next__(self) -> dict[str, Any]:
        if self._ended:
            raise StopIteration
        if self._loader._pass is not self._pass:
            raise StokerError("The loader was started again or moved, which ended this epoch. Use one for each loop.")
        try:
            return self._loader._next()
        except StopIteration:
            self._ended = True
            raise


@contextmanager
def _blamed(spelling: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise error if isinstance(error, StokerError) else CallSite.here(spelling).blame(error) from None


def _one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    return Arg(str, None, "", choices=choices, name=name).convert(value)


def _checked_names(names: Sequence[str], count: int) -> tuple[str, ...]:
    checked = Arg(str, None, "", many=True, name="names").convert(names)
    if len(set(checked)) != len(checked) or len(checked) != count:
        raise ValueError(f"the pipeline has {count} output(s), so 'names' needs as many different ones, not {names!r}.")
    return checked


def _ragged_modes(ragged: str | Mapping[str, str], names: Sequence[str]) -> tuple[str, dict[str, str]]:
    if not isinstance(ragged, Mapping):
        return _one_of("ragged", ragged, _RAGGED), {}
    for name in ragged.keys() - set(names):
        raise ValueError(f"'ragged' has {name!r}, which is not one of 'names'.{suggest(name, names)}")
    return "list", {name: _one_of("ragged", mode, _RAGGED) for name, mode in ragged.items()}

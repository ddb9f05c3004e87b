"""The `Loader` class."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Self

from stoker._data.batch import Batch
from stoker._engine import checkpoint as envelope
from stoker._engine.iteration import Iteration
from stoker._engine.ranks import find_rank
from stoker._graph.arguments import Arg
from stoker._graph.node import CallSite, Node
from stoker._graph.operator import suggest
from stoker._operators.readers.reader import Reader
from stoker.errors import SampleFailure, StokerError
from stoker.loader._feeds import ReaderFeed, SourceFeed
from stoker.loader._frameworks import FRAMEWORKS, Exporter
from stoker.pipeline import Pipeline
from stoker.pipeline._outputs import check_outputs

_KIND = "loader state"
_MARK = "padding"
_RAGGED = ("list", "pad")


class Loader:
    """Yields a dict of arrays for each batch. An epoch has every sample exactly once, over all ranks together.

    Args:
        pipe: A pipeline, which the loader then drives: do not also call its `run`.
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
    ) -> None:
        with _blamed("Loader"):
            if not isinstance(pipe, Pipeline):
                raise TypeError(f"it takes one pipeline, not {pipe!r:.60}. Call a pipeline_def function to get one.")
            self.pipe, self.names = pipe, _checked_names(names, pipe.num_outputs)
            self._ragged, self._always = _ragged_modes(ragged, self.names)
            self._exporter = Exporter(_one_of("framework", framework, FRAMEWORKS), pad_value)
            self._feed, self._executor = _open_feed(pipe, reader_name, seed, drop_last), pipe._built_executor()
            dealer = self._feed.dealer if isinstance(self._feed, ReaderFeed) else None
            self.rank, self.world_size = (dealer.rank, dealer.world_size) if dealer else (0, 1)
            self._is_sharded = isinstance(self._feed, ReaderFeed) and self._feed.is_sharded
            can_repeat = self._is_sharded or pipe.on_error == "replace"
            self._marks = can_repeat if mark_padding is None else mark_padding
            added = [_MARK] * self._marks + [f"{name}_shape" for name, mode in self._always.items() if mode == "pad"]
            if taken := set(added) & set(self.names):
                raise ValueError(f"the loader adds the key {taken.pop()!r} itself. Give that output another name.")
        self._has_taken = False  # a batch or the epoch's end, since the place was last set
        self._is_epoch_chosen = False
        self._pass: object = None

    def __len__(self) -> int:
        """The batches in a whole epoch, which is the same on every rank."""
        if not isinstance(self._feed, ReaderFeed):
            raise TypeError("A loader of external sources has no len(): an epoch ends when they do.")
        return len(self._feed)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Starts the next epoch; or the one that `set_epoch` chose, or the rest of a restored one."""
        if isinstance(self._feed, ReaderFeed):
            with _blamed("Loader"):
                self._feed.check_ranks()
        if self._has_taken or (self._feed.has_ended and not self._is_epoch_chosen):
            self._feed.start(self.epoch + 1)
        self._has_taken, self._pass = False, object()
        return _Epoch(self)

    @property
    def epoch(self) -> int:
        """The number of the epoch that is under way, or was last."""
        return self._feed.cursor.epoch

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
        if self._has_taken or epoch != self.epoch:
            self._feed.start(epoch)
        if self._has_taken:  # an unused iterator stays valid, since Lightning makes its first before choosing the epoch
            self._pass = None
        self._has_taken, self._is_epoch_chosen = False, True

    def state_dict(self) -> dict[str, str]:
        """The place after the last batch taken. It is small, and the same on every rank, so one rank can save it."""
        with _blamed("Loader.state_dict"):
            return {"state": envelope.dumps(_KIND, self._resumable().get_state())}

    def load_state_dict(self, state_dict: Mapping[str, str]) -> None:
        """The next loop gives the rest of the saved epoch. The number of ranks and the batch size may have changed."""
        with _blamed("Loader.load_state_dict"):
            if not isinstance(state_dict, Mapping) or "state" not in state_dict:
                raise TypeError(f"it takes what state_dict gave, not {state_dict!r:.60}.")
            self._resumable().set_state(envelope.loads(state_dict["state"], _KIND))
        self._has_taken, self._is_epoch_chosen, self._pass = False, False, None

    def close(self) -> None:
        """Closes the pipeline."""
        self.pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _resumable(self) -> ReaderFeed:
        for node in self.pipe._built_executor().graph.nodes:
            operator = node.operator
            if (
                operator.is_stateful
                and not isinstance(operator, Reader)
                and not getattr(operator, "takes_turns", False)
            ):
                raise TypeError(f"a loader saves only the state of readers, and not that of {node.site.spelling}.")
        assert isinstance(self._feed, ReaderFeed)
        return self._feed

    def _next(self) -> dict[str, Any]:
        self._is_epoch_chosen = False
        while True:
            iteration, batch = None, None
            try:
                with self._executor.caller:
                    iteration = self._feed.take()
                batches = iteration.result()
                # A batch that lost every sample is of no use, unless other ranks are waiting for this one to step.
                if len(batches[0]) or self._is_sharded or find_rank()[1] > 1:
                    batch = self._exported(batches, iteration)
            except BaseException as error:
                if iteration and iteration.outlasts(error):
                    self._feed.put_back(iteration)
                elif iteration or isinstance(error, StopIteration):
                    self._has_taken = True
                raise
            # Python raises KeyboardInterrupt only at calls and loops, so none comes between here and the caller.
            self._has_taken, iteration.outputs = True, []
            if batch is not None:
                return batch

    def _exported(self, batches: list[Batch], iteration: Iteration) -> dict[str, Any]:
        if len(batches[0]) and (expected := self.pipe._pipeline_core.expected):
            check_outputs(batches, expected)
        exporter, result = self._exporter, {}
        for place, (name, batch) in enumerate(zip(self.names, batches, strict=True)):
            mode = self._always.get(name) or (None if batch.is_uniform else self._ragged)
            if mode == "pad":
                result[name] = exporter.padded(name, batch, self.pipe._built_executor().resources)
                if name in self._always:
                    result[f"{name}_shape"] = exporter.from_numpy(batch.shapes.copy())
            else:
                result[name] = exporter.listed(batch) if mode else exporter.stacked(batch)
            if not len(batch) and mode != "list" and (shapes := self.pipe._built_executor().bad_samples.sample_shapes):
                result[name] = result[name].reshape(0, *shapes[place])  # so that a model accepts it
        if self._marks:
            marks = self._feed.padding(iteration)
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


def _open_feed(pipe: Pipeline, reader_name: str | None, seed: int | None, drop_last: bool) -> ReaderFeed | SourceFeed:
    executor, core = pipe._built_executor(), pipe._pipeline_core
    assert core.runner
    if core.options.enable_checkpointing or core.options.saved:
        raise ValueError("a loader keeps its own place. Use its state_dict, not the pipeline's checkpoints.")
    readers: dict[Node, Reader] = {n: n.operator for n in executor.graph.nodes if isinstance(n.operator, Reader)}
    if bool(readers) == bool(core.runner.sources):
        raise ValueError(
            "it needs a pipeline with readers, or one with external sources, and not both: the two could fall out of "
            "step. Pass extra data as the file reader's 'labels', or look it up from them in a python_function."
        )
    if not readers:
        if seed is not None or reader_name is not None:
            raise ValueError("'seed' and 'reader_name' are for readers, and this pipeline has only external sources.")
        return SourceFeed(core.runner, drop_last)
    if reader_name is not None:
        pipe.reader_meta(reader_name)
    elif len(sizes := {meta["epoch_size"] for meta in pipe.reader_meta().values()}) > 1:
        raise ValueError(f"the readers have {sorted(sizes)} samples. Say which makes an epoch, with 'reader_name'.")
    leader = next(reader for node, reader in readers.items() if reader_name in (None, node.name))
    return ReaderFeed(executor, readers, leader, seed, drop_last)

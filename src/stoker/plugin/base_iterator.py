"""What the iterators of all frameworks share: running the pipelines in step, epochs, errors and checkpoints."""

import copy
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from stoker._engine.iteration import Iteration
from stoker._engine.prefetcher import AlreadyTaken
from stoker._feeds.feed import State
from stoker._feeds.ranks import find_rank
from stoker._graph.node import warn
from stoker.errors import StallError, StallWarning
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import built, core_of, tensor_lists
from stoker.plugin._epochs import Epochs, LastBatchPolicy, ShardedEpochs

__all__ = ["LastBatchPolicy"]

_log = logging.getLogger("stoker")
_SHARED_READER_SETTINGS = ("epoch_size", "epoch_size_padded", "number_of_shards", "pad_last_batch", "stick_to_shard")


class _FromEpochs:
    """A member that DALI's subclasses read, with `reader_name`. One that a subclass assigns is then its own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, iterator: Any, owner: type | None = None) -> Any:
        return self if iterator is None else getattr(iterator._epochs, self._name)


class _DaliBaseIterator:
    """Iterates over pipelines an epoch at a time. A batch is a list with one entry for each pipeline.

    A batch that fails raises its error and counts as consumed, so iteration can go on with the next. Every batch
    waits in `_first_batch` until the caller has it, so the pipelines can be committed one by one under Ctrl-C.
    A framework's iterator defines `_convert`, and calls `_fetch_first_batch` when it is ready to convert.
    The arguments are described at `stoker.plugin.pytorch.DALIGenericIterator`.
    """

    _shards_id = _FromEpochs("shard_ids")
    _counter_per_gpu = _FromEpochs("dali_read_ahead")
    _shard_sizes_per_gpu = _FromEpochs("dali_shard_sizes")
    _shard_sizes_per_gpu_initial = _FromEpochs("first_shard_sizes")

    def __init__(
        self,
        pipelines: Any,
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: str | bool | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        self._pipes = _checked_pipelines(pipelines)
        self._num_gpus = len(self._pipes)
        self.batch_size: int = self._pipes[0].max_batch_size
        self._reader_name = reader_name
        self._auto_reset = _checked_auto_reset(auto_reset)
        self._prepare_first_batch = prepare_first_batch
        policy = _checked_policy(last_batch_policy, fill_last_batch)
        for pipe in self._pipes:
            pipe.build()
        self._epochs = self._make_epochs(_checked_size(size), policy, last_batch_padded)
        self._last_batch_policy = self._epochs.policy
        self._last_batch_padded = self._epochs.padded
        self._ever_scheduled = self._ever_consumed = False
        self._enable_checkpointing = self._pipes[0]._enable_checkpointing
        if all(pipe._enable_checkpointing for pipe in self._pipes):
            self._initial_checkpoints = [pipe.checkpoint() for pipe in self._pipes]

        self._first_batch: Any = None
        self._first_error: Exception | None = None
        self._states_before: list[State] = []  # the last step
        self._skipped: list[list[int]] = []  # the places of the samples that each pipeline lost in that step
        self._uncommitted: list[tuple[Pipeline, Iteration]] = []
        self._epoch_begun = self._owes_end = False
        self._source_ended = False
        # Set when an epoch may have ended exactly with an external source, before the source could say so.
        self._end_may_be_pending = False
        if any(pipe.is_restored_from_checkpoint for pipe in self._pipes):
            self._resume()
        if prepare_first_batch and type(self)._convert is _DaliBaseIterator._convert:
            self._schedule_runs()  # a subclass written for DALI may go straight to share_outputs

    @property
    def size(self) -> int:
        """Samples in the current epoch: for one pipeline with `reader_name`, otherwise as given."""
        return self._size

    @property
    def _size(self) -> int:
        return self._epochs.size

    @_size.setter
    def _size(self, size: int) -> None:
        self._epochs.size = size

    @property
    def _counter(self) -> int:
        return self._epochs.counter

    @_counter.setter
    def _counter(self, counter: int) -> None:
        self._epochs.counter = counter

    def __len__(self) -> int:
        """Batches in the current epoch, or 0 if that is unknown."""
        return len(self._epochs)

    def __iter__(self) -> Self:
        self._owes_end = False
        if (self._epoch_begun or self._counter or self._epochs.finished) and not self._first_is_waiting():
            self.reset()
        return self

    def __next__(self) -> Any:
        self._ever_consumed = True
        self._await_batch()
        batch, self._first_batch = self._first_batch, None
        return batch

    def next(self) -> Any:
        """The next batch."""
        return self.__next__()

    def reset(self) -> None:
        """Starts the next epoch. In the middle of an epoch it only logs a warning."""
        if self._first_is_waiting():
            return
        self._commit()
        self._drop_short_batch()
        if not (self._epochs.finished or self._source_ended or self._size < 0):
            if self._epoch_begun:
                _log.warning("The iterator was not reset, because its epoch is not over. It goes on where it was.")
            return
        for pipe in self._pipes:
            pipe.reset()
        (epochs := copy.deepcopy(self._epochs)).start_next()
        may_be_pending = not self._source_ended if self._epoch_begun else self._end_may_be_pending
        # One statement, so that Ctrl-C leaves the iterator in one epoch or the other.
        self._epochs, self._end_may_be_pending, self._epoch_begun, self._source_ended = (
            epochs,
            may_be_pending,
            False,
            False,
        )
        for pipe in self._pipes:  # last, since Ctrl-C may come while it waits for a source
            if pipe.empty():
                built(pipe).schedule.top_up()

    def checkpoints(self) -> list[Any]:
        """A checkpoint for each pipeline, from which a new iterator goes on with the caller's next batch."""
        if not self._first_is_waiting():
            self._commit()
            return [pipe.checkpoint() for pipe in self._pipes]
        return [
            core_of(pipe).checkpoint_at(state) for pipe, state in zip(self._pipes, self._states_before, strict=True)
        ]

    # A subclass written for DALI builds its own `__next__` from the methods from here to `_end_iteration`.

    def _get_outputs(self) -> list[Sequence[Any]]:
        """Each pipeline's next outputs, which `_advance_and_check_drop_last` then counts."""
        self._drop_short_batch()
        if self._epoch_is_over():
            self._end_iteration()
        try:
            iterations = self._peek_all()
        except StopIteration:
            self._end_iteration()
        outputs, error = self._attempt(iterations, lambda outputs: outputs)
        self._uncommitted, self._epochs.counter = iterations, self._counter + self._epochs.step * bool(error)
        self._commit()
        if error:
            raise error
        return outputs

    def _schedule_runs(self, release_outputs: bool = True) -> None:
        self._ever_scheduled = True
        for pipe in self._pipes:
            built(pipe).schedule.top_up()

    def _advance_and_check_drop_last(self, dry_run: bool = False, end_iteration: bool = True) -> bool:
        """Whether the batch is to be dropped, which one from `_get_outputs` never is."""
        is_dropped = self._epochs.drops_next
        if not dry_run:
            self._epochs.counter += self._epochs.step
        if is_dropped and end_iteration:
            self._end_iteration()
        return is_dropped

    def _remove_padded(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pipeline, whether the batch just counted is to be cut, and to how many samples."""
        kept = np.array(self._kept_samples(self._counter) or [self.batch_size] * len(self._pipes))
        return kept < self.batch_size, kept

    def _calculate_shard_sizes(self, shard_nums: Any) -> np.ndarray:
        return self._shard_sizes_per_gpu_initial[shard_nums]

    def _check_batch_size(self, outs: Sequence[Any]) -> None:
        """`outs` has a pipeline's outputs for each pipeline."""
        for outputs, skipped in zip(outs, self._skipped or [[]] * len(outs), strict=False) if self._size > 0 else ():
            if len(outputs[0]) + len(skipped) != self.batch_size:
                raise ValueError(
                    f"{type(self).__name__}: got a batch of {len(outputs[0])} samples, but size and reader_name "
                    f"count in whole batches of {self.batch_size}. Pad the batch, or leave both arguments out."
                )

    def _report_no_data_in_pipeline(self) -> NoReturn:
        if self._source_ended:
            cause = "its external source gave no batch. Check the source, or pass prepare_first_batch=False"
        else:
            cause = (
                f"LastBatchPolicy.DROP drops all {self._size} samples of an epoch, since a batch takes "
                f"{self._epochs.step}. Use a smaller batch or another policy"
            )
        raise RuntimeError(f"{type(self).__name__}: there is no data in the pipeline: {cause}.") from None

    def _end_iteration(self) -> NoReturn:
        if self._auto_reset == "yes":
            self._owes_end = True  # Ctrl-C may come when the next epoch has begun
            self.reset()
            self._owes_end = False
        raise StopIteration

    def _convert(self, outputs: Sequence[Any], samples: int | None) -> Any:
        """One pipeline's outputs in the framework's types, cut to the first `samples` unless that is None."""
        raise NotImplementedError(f"{type(self).__name__} must define _convert; use a framework's iterator.")

    def _fetch_first_batch(self) -> None:
        """Goes round `__next__`, whose override may need a subclass's constructor to have finished."""
        if not self._prepare_first_batch:
            return
        self._states_before = [built(pipe).schedule.prefetcher.state for pipe in self._pipes]
        try:
            self._fetch()
        except StopIteration:
            self._report_no_data_in_pipeline()
        except (StallError, StallWarning):
            self._epoch_begun = False  # the caller's first step waits again
        except Exception as error:
            self._first_error = error

    def _first_is_waiting(self) -> bool:
        return self._first_batch is not None or self._first_error is not None

    def _epoch_is_over(self) -> bool:
        return self._epochs.finished or (self._source_ended and self._size > 0)

    def _kept_samples(self, counter: int) -> list[int] | None:
        """How many samples of the last step each pipeline hands over, less those it skipped; None for all."""
        if (kept := self._epochs.kept_samples(counter)) is None:
            return None
        skipped = self._skipped or [[]] * len(kept)
        return [own - sum(place < own for place in places) for own, places in zip(kept, skipped, strict=False)]

    def _await_batch(self) -> None:
        """Leaves the next batch in `_first_batch`, or raises its error."""
        if self._owes_end:
            self._end_iteration()
        try:
            self._fetch()
        except StopIteration:
            self._end_iteration()
        if self._first_error is not None:
            try:
                raise self._first_error
            finally:
                self._first_error = None

    def _fetch(self) -> None:
        self._commit()
        while not self._first_is_waiting():
            self._drop_short_batch()
            if self._epoch_is_over():
                raise StopIteration
            iterations, counter = self._peek_all(), self._counter + self._epochs.step
            outcome = self._attempt(iterations, partial(self._converted, counter=counter))
            (self._first_batch, self._first_error), self._uncommitted, self._epochs.counter = (
                outcome,
                iterations,
                counter,
            )
            del outcome  # an error's traceback holds this frame
            self._commit()

    def _peek_all(self) -> list[tuple[Pipeline, Iteration]]:
        """Every pipeline's next batch. When one's source has ended, the others' batches are dropped to stay in step."""
        self._commit()
        self._epoch_begun, self._ever_scheduled, self._source_ended = True, True, False
        found = [(pipe, iteration) for pipe in self._pipes if (iteration := self._peek(pipe))]
        if len(found) < len(self._pipes):
            _, error = self._attempt(found, lambda outputs: None)
            self._uncommitted, self._source_ended, self._end_may_be_pending = found, True, False
            self._commit()
            raise error or StopIteration
        self._states_before, self._end_may_be_pending = [iteration.start for _, iteration in found], False
        self._skipped = [iteration.skipped_places for _, iteration in found]
        return found

    def _peek(self, pipe: Pipeline) -> Iteration | None:
        with suppress(StopIteration):
            return built(pipe).schedule.peek()
        if self._end_may_be_pending:
            pipe.reset()
            with suppress(StopIteration):
                return built(pipe).schedule.peek()
        return None

    def _attempt(
        self, iterations: list[tuple[Pipeline, Iteration]], convert: Callable[[list[Sequence[Any]]], Any]
    ) -> tuple[Any, Exception | None]:
        try:
            return convert([tensor_lists(core_of(pipe), iteration) for pipe, iteration in iterations]), None
        except Exception as error:
            for _, iteration in iterations:
                if iteration.error not in (None, error):
                    error.add_note(f"Another pipeline failed in the same step: {iteration.error}")
            return None, error

    def _commit(self) -> None:
        for pipe, iteration in self._uncommitted:
            with suppress(AlreadyTaken):  # before Ctrl-C
                built(pipe).schedule.prefetcher.commit(iteration)
        committed, self._uncommitted = self._uncommitted, []
        for pipe, _ in committed:
            built(pipe).schedule.top_up()

    def _converted(self, results: list[Sequence[Any]], counter: int) -> Any:
        """None for a step that lost all its samples, and is passed over."""
        kept = self._kept_samples(counter)
        if any(self._skipped) and not any(kept or [len(outputs[0]) for outputs in results]) and self._steps_alone():
            return None
        self._check_batch_size(results)
        if kept is None:
            return [self._convert(outputs, None) for outputs in results]
        return [self._convert(outputs, samples) for outputs, samples in zip(results, kept, strict=False)]

    def _steps_alone(self) -> bool:
        """Whether its epochs end, and no other rank waits for it to take each step."""
        return bool(self._reader_name) and self._shards_num == 1 and find_rank().size == 1

    def _drop_short_batch(self) -> None:
        if self._epochs.drops_next and not self._source_ended:
            with suppress(StopIteration):
                iterations = self._peek_all()
                _, error = self._attempt(iterations, lambda outputs: None)
                self._uncommitted, self._epochs.counter = iterations, self._counter + self._epochs.step
                self._commit()
                if error:
                    _log.warning("The batch that LastBatchPolicy.DROP leaves out had an error: %s", error)

    def _make_epochs(self, size: int, policy: LastBatchPolicy, padded: bool) -> Epochs:
        if self._reader_name:
            if size >= 0 or padded:
                given = "size" if size >= 0 else "last_batch_padded"
                raise ValueError(f"With reader_name, {given} comes from the reader. Leave {given} out.")
            readers = _reader_settings(self._pipes, self._reader_name)
            # DALI's subclasses work out their own lengths from these.
            self._size_no_pad, self._shards_num = readers[0]["epoch_size"], readers[0]["number_of_shards"]
            self._is_stick_to_shard = readers[0]["stick_to_shard"]
            return ShardedEpochs(readers, self.batch_size, policy)
        if size == 0:
            raise ValueError("size is 0. Pass the number of samples in an epoch, or reader_name.")
        if size < 0:
            if self._num_gpus > 1:
                raise ValueError("With several pipelines the length of an epoch is needed. Pass reader_name or size.")
            if policy is not LastBatchPolicy.FILL:
                warn(type(self).__name__, f"{policy} has no effect without reader_name or size.")
            policy, padded = LastBatchPolicy.FILL, False
        return Epochs(size, self.batch_size, self._num_gpus, policy, padded)

    def _resume(self) -> None:
        consumed = [built(pipe).schedule.prefetcher.state.batches for pipe in self._pipes]
        if len(set(consumed)) > 1:
            raise ValueError(
                f"The pipelines were restored at different steps, {consumed}. "
                "Restore each from its own entry in the result of one checkpoints() call."
            )
        self._epochs.replay(consumed[0])
        if self._epochs.drops_next and consumed[0]:
            _DaliBaseIterator.reset(self)
        self._end_may_be_pending = True


def _checked_pipelines(pipelines: Any) -> list[Any]:
    pipes = list(pipelines) if isinstance(pipelines, list | tuple) else [pipelines]
    if not pipes or not all(isinstance(pipe, Pipeline) for pipe in pipes):
        raise TypeError(
            f"pipelines must be a Pipeline or a list of at least one, not {pipelines!r}. "
            "A function decorated with pipeline_def must be called to get its Pipeline."
        )
    batch_sizes = [pipe.max_batch_size for pipe in pipes]
    if len(set(batch_sizes)) > 1:
        raise ValueError(f"The pipelines have batch sizes {batch_sizes}. Give them all the same.")
    return pipes


def _checked_size(size: Any) -> int:
    try:
        return int(size)
    except (TypeError, ValueError):
        raise TypeError(
            f"size is {size!r}. Pass the number of samples in an epoch, or leave it out and pass reader_name=..."
        ) from None


def _checked_auto_reset(auto_reset: str | bool | None) -> str:
    if auto_reset in (True, "yes"):
        return "yes"
    if auto_reset in (False, None, "no"):
        return "no"
    raise ValueError(f"auto_reset is {auto_reset!r}. Pass True or 'yes', or False or 'no'.")


def _checked_policy(policy: LastBatchPolicy, fill_last_batch: bool | None) -> LastBatchPolicy:
    if fill_last_batch is not None:
        warn("fill_last_batch", "this is the old spelling of last_batch_policy.", DeprecationWarning)
        return LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
    if not isinstance(policy, LastBatchPolicy):
        raise ValueError(f"last_batch_policy is {policy!r}. Pass LastBatchPolicy.FILL, .DROP or .PARTIAL.")
    return policy


def _reader_settings(pipes: list[Any], reader_name: str) -> list[dict[str, int]]:
    readers = [pipe.reader_meta(reader_name) for pipe in pipes]
    for key in _SHARED_READER_SETTINGS:
        values = [reader[key] for reader in readers]
        if len(set(values)) > 1:
            raise ValueError(
                f"Reader {reader_name!r} differs between the pipelines in {key}: {values}. "
                "Give the readers the same data and arguments, apart from shard_id."
            )
    return readers

"""The state of an external source in a running pipeline."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from stoker._caller import user_frame
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType
from stoker._device.export import host_copy
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._device.threads import notify_of_forks
from stoker._device.transfer import copy_batch, pack_on_host
from stoker._graph.node import Node
from stoker._operators.python.arrays import copy_sample, is_given_away, split_outputs, view_batch
from stoker._operators.python.external_source import Delivery, ExternalSource
from stoker._operators.python.producer import SourcePosition
from stoker._operators.python.sample_block import SampleBlock
from stoker._operators.python.watchdog import SourceWatchdog
from stoker.errors import StokerError


class InputCopier:
    """Takes the user's data before the user's code goes on, and so before it can change."""

    def __init__(
        self, resources: Resources, timeout: float | None = None, check_open: Callable[[], None] | None = None
    ) -> None:
        self.watchdog = SourceWatchdog(timeout, check_open, resources.gpu)
        self._lane = Lane(resources)
        self.may_keep = resources.budget is None  # the user's own arrays, which a limit could not count
        self._lock = threading.RLock()
        self._is_inherited = False
        notify_of_forks(self)

    def take(self, data: Any, to_gpu: bool, no_copy: bool, stream: Any, pins: bool = False) -> Delivery:
        """`pins` says that host data will be uploaded, so its copy is made where the GPU can read it."""
        with self._lock:
            lane, ready = self._lane, None
            try:
                batch = view_batch(data, lane, stream)
                if batch.gpu is None:
                    batch = batch if no_copy else pack_on_host(lane, batch, "pinned" if pins and lane.gpu else "host")
                elif lane.gpu is None:
                    batch = host_copy(batch)
                elif not no_copy:
                    batch = copy_batch(lane, batch, to_gpu)
                elif batch.gpu == lane.gpu.number:
                    ready = lane.mark()  # waiting here would hold the caller until its training step had ended
                else:
                    raise ValueError(f"with no_copy the data must be on GPU {lane.gpu.number}, not {batch.gpu}.")
                lane.finish()
            except BaseException:
                lane.abandon()
                raise
        return Delivery(batch, not no_copy, ready)

    def copy_sample(self, value: Any, stream: Any, block: SampleBlock) -> np.ndarray | Batch:
        """For a sample that must wait for the rest of its batch."""
        if type(value) is np.ndarray:
            return block.add(value)
        with self._lock:
            return copy_sample(value, self._lane, stream, block.add)

    def allocate(self, size: int, to_gpu: bool) -> Batch:
        """Host memory, as one sample of bytes."""
        with self._lock:
            is_pinned = to_gpu and self._lane.gpu
            memory = self._lane.allocate(np.array([[size]]), DALIDataType.UINT8, "", "pinned" if is_pinned else "host")
            self._lane.finish()
        return memory

    def after_fork(self) -> None:
        self._lock, self._is_inherited = threading.RLock(), True

    def close(self) -> None:
        if not self._is_inherited:
            self.watchdog.close()
            with self._lock:
                self._lane.close()


class SourceCursor(NamedTuple):
    epoch: int = 0
    iteration: int = 0  # batches asked for in that epoch
    place: SourcePosition | None = SourcePosition()  # in an iterable; None for wherever it is
    has_ended: bool = False  # the last batch met the source's end
    whole_epochs: bool = False  # see the External feed


Answer = list[Delivery] | Exception | None
"""A batch for each output; or the error that fails the batch; or None at the source's end."""


class DataSource:
    """An external source's part of a feed."""

    first = SourceCursor()
    has_place = can_restart = False

    def __init__(self, node: Node, batch_size: int) -> None:
        assert isinstance(node.operator, ExternalSource)
        self.node, self.operator, self.batch_size = node, node.operator, batch_size
        self.is_uploaded = node.device == "gpu"  # by itself, or by an operator that takes it
        self.seconds = 0.0  # that the caller has spent on it
        self._held: tuple[SourceCursor, Answer] | None = None
        self._met_end = False  # in the last batch
        self._dtypes, self._ndims = list(self.operator.dtypes), list(self.operator.ndims)

    def order_ahead(self, cursor: SourceCursor) -> None:
        """Says what `pull` will be asked next, before any source is waited for."""

    def pull(self, cursor: SourceCursor, copier: InputCopier) -> tuple[Answer, SourceCursor]:
        """The answer at `cursor`, and the cursor after it. Until `release`, asking again gives the same."""
        if not self._holds(cursor):
            try:
                self._held = cursor, self._fetch(cursor, copier)
            except StopIteration:
                self._held = cursor, None
            except Exception as error:
                self._held = cursor, error
        assert self._held is not None
        following = SourceCursor(cursor.epoch, cursor.iteration + 1, self._place(), self._met_end, cursor.whole_epochs)
        return self._held[1], following

    def release(self) -> None:
        self._held = None

    def start_of(self, epoch: int, cursor: SourceCursor) -> SourceCursor:
        place = SourcePosition(epoch) if self.can_restart else None
        return SourceCursor(epoch, 0, place if cursor.whole_epochs else cursor.place, False, cursor.whole_epochs)

    def warn_if_placeless(self) -> None:
        if not self.has_place:
            message = (
                "a saved state cannot hold the place of a callable with no argument, or of fed data. When resuming, "
                "start it at the right batch yourself; or use an iterable, or a callable of one argument."
            )
            warnings.warn(self.node.locate(message), stacklevel=user_frame()[1])

    def save(self, cursor: SourceCursor) -> dict[str, Any]:
        reached = self._place()
        passes, items, earlier, _ = cursor.place or reached
        if earlier is None:  # at an epoch's start, where the last pass may not have been read to its end
            earlier = (*(reached.earlier or ()), *[reached.items] * (reached.items > 0 and reached.passes != passes))
        place = {"passes": passes, "items": items, "earlier": earlier}
        return {"epoch": cursor.epoch, "iteration": cursor.iteration, "place": place, "ended": cursor.has_ended}

    def load(self, saved: Mapping[str, Any]) -> SourceCursor:
        epoch, iteration = saved["epoch"], saved["iteration"]
        items = iteration * (1 if self.operator.batch else self.batch_size)
        own = saved.get("place", {"passes": epoch, "items": items, "earlier": [1] * epoch})  # which 0.1.0 did not save
        place = SourcePosition(own["passes"], own["items"], tuple(own["earlier"]), is_restored=True)
        return SourceCursor(epoch, iteration, place, saved.get("ended", False))

    def _holds(self, cursor: SourceCursor) -> bool:
        return self._held is not None and self._held[0] == cursor

    def _place(self) -> SourcePosition:
        return SourcePosition()

    def _fetch(self, cursor: SourceCursor, copier: InputCopier) -> list[Delivery]:
        raise NotImplementedError

    def _checked(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        counts = [len(delivery.batch) for delivery in deliveries]
        if max(counts) > self.batch_size:
            raise ValueError(
                f"the batch has {max(counts)} samples, and the pipeline's batch_size is {self.batch_size}. "
                "Give at most that many; or, if this is one sample, pass batch=False."
            )
        if len(set(counts)) > 1:
            raise ValueError(f"the outputs have {counts} samples. Give as many for each.")
        return [Delivery(self._conforming(index, each.batch), *each[1:]) for index, each in enumerate(deliveries)]

    def _conforming(self, output: int, batch: Batch) -> Batch:
        """What was not declared is fixed by the first batch."""
        dtype, ndim, layout = self._dtypes[output], self._ndims[output], self.operator.layouts[output] or batch.layout
        if not len(batch):
            shapes = np.zeros((0, len(layout) or batch.ndim if ndim is None else ndim), np.int64)
            return batch.replace(shapes=shapes, dtype=batch.dtype if dtype is None else dtype, layout=layout)
        which = f"output {output}" if self.operator.num_outputs else "the data"
        if dtype not in (None, batch.dtype):
            origin = "earlier batches were" if self.operator.dtypes[output] is None else "'dtype' is"
            raise TypeError(f"{which} is {batch.dtype}, but {origin} {DALIDataType(dtype)}. Convert it in the source.")
        if ndim not in (None, batch.ndim):
            origin = "earlier batches had" if self.operator.ndims[output] is None else "'ndim' is"
            raise ValueError(f"the samples of {which} have {batch.ndim} dimension(s), but {origin} {ndim}.")
        if layout and len(layout) != batch.ndim:
            raise ValueError(
                f"the samples of {which} have {batch.ndim} dimension(s), which the layout {layout!r} does not fit."
            )
        self._dtypes[output], self._ndims[output] = batch.dtype, batch.ndim
        return batch.replace(layout=layout)

    def _take(self, copier: InputCopier, data: Any, stream: Any = None, is_ours: bool = False) -> Delivery:
        stream = self.operator.cuda_stream if stream is None else stream
        return copier.take(data, self.node.device == "gpu", is_ours or self.operator.no_copy, stream, self.is_uploaded)


class CalledSource(DataSource):
    """Calls the user's code on the thread that runs the pipeline."""

    def __init__(self, node: Node, batch_size: int) -> None:
        super().__init__(node, batch_size)
        assert self.operator.producer is not None
        self._producer = self.operator.producer
        self.has_place = self._producer.is_indexed or self._producer.is_iterable
        self.can_restart = self._producer.can_restart
        self._gives_one_array = self.operator.num_outputs is None and not self.operator.no_copy
        self._begun: SourceCursor | None = None  # the batch that `_given` belongs to
        self._given: list[Any] = []  # what the source has given for a batch that Ctrl-C kept from being complete
        self._copies: list[Any] = []  # for each of those samples, its outputs or what is wrong with it
        self._blocks = [SampleBlock() for _ in range(self.operator.output_count)]

    def _place(self) -> SourcePosition:
        return self._producer.place

    def _fetch(self, cursor: SourceCursor, copier: InputCopier) -> list[Delivery]:
        if cursor != self._begun:
            copier.watchdog.drop_pending(self, self.node.site)
            self._begun, self._given, self._copies, self._met_end = cursor, [], [], False
        try:
            deliveries = copier.watchdog.call(self, self.node.site, lambda: self._produce(cursor, copier))
        except Exception:
            self._begun, self._given, self._copies = None, [], []
            raise
        self._begun, self._given, self._copies = None, [], []
        return deliveries

    def _produce(self, cursor: SourceCursor, copier: InputCopier) -> list[Delivery]:
        epoch, iteration, place, *_ = cursor
        if place is not None and not (self._given or self._met_end):
            try:
                self._producer.seek(place)
            except ValueError as error:
                raise self.node.site.blame(error) from None
        try:
            if not self.operator.batch:
                self._add_samples(cursor, copier)
            elif not self._given:
                self._given.append(self._producer.batch(epoch, iteration, cursor.whole_epochs))
        except StopIteration:
            raise
        except Exception as error:  # the user's own, so it keeps its type
            error.add_note(self.node.locate(f"the source raised this in batch {iteration} of epoch {epoch}."))
            raise
        try:
            if not self.operator.batch:
                return self._checked(self._take_samples(copier))
            count = self.operator.num_outputs
            paths = [(0,)] if count is None else [(0, place) for place in range(count)]
            are_ours = [copier.may_keep and is_given_away(self._given, *path) for path in paths]
            outputs = zip(split_outputs(self._given[0], count), are_ours, strict=True)
            return self._checked([self._take(copier, data, is_ours=is_ours) for data, is_ours in outputs])
        except Exception as error:
            raise self.node.site.blame(error)  # noqa: B904 - blame sets the cause

    def _take_samples(self, copier: InputCopier) -> list[Delivery]:
        self._copy_last_sample(copier)
        for copies in self._copies:
            if isinstance(copies, Exception):
                raise copies
        deliveries = []
        for block, samples in zip(self._blocks, zip(*self._copies, strict=True), strict=True):
            whole = None if self.operator.no_copy else block.finish(view_batch(samples))
            deliveries.append(Delivery(whole, True) if whole else self._take(copier, samples))
        return deliveries

    def _copy_last_sample(self, copier: InputCopier) -> None:
        """Comes before the source is called again, since it may fill the same arrays for its next sample."""
        if len(self._copies) == len(self._given):
            return
        if type(sample := self._given[-1]) is np.ndarray and self._gives_one_array:  # the usual case, in fewer steps
            self._copies.append((self._blocks[0].add(sample),))
            self._given[-1] = None
            return
        try:
            values = split_outputs(self._given[-1], self.operator.num_outputs)
            if not self.operator.no_copy:
                values = list(map(copier.copy_sample, values, repeat(self.operator.cuda_stream), self._blocks))
            self._copies.append(tuple(values))
        except Exception as error:
            self._copies.append(error)
        self._given[-1] = None

    def _add_samples(self, cursor: SourceCursor, copier: InputCopier) -> None:
        """After an error it asks for the rest of the batch too, so that it stays in step with other sources."""
        epoch, iteration, *_, whole_epochs = cursor
        errors: list[Exception] = []
        for block in () if self._given else self._blocks:
            block.use(copier.allocate(block.wanted_bytes, self.is_uploaded) if block.wanted_bytes else None)
        for index in range(len(self._given), 0 if self._met_end else self.batch_size):
            self._copy_last_sample(copier)
            try:
                self._given.append(self._producer.sample(epoch, iteration, index, self.batch_size, whole_epochs))
            except StopIteration:
                if not (errors or (whole_epochs and self._given)):
                    raise
                self._met_end = True
                break
            except Exception as error:
                if self._producer.is_indexed:
                    raise
                errors.append(error)
        if errors:
            raise errors[0]


class FedSource(DataSource):
    """Queues what `feed_input` gives, from any thread."""

    def __init__(self, node: Node, batch_size: int) -> None:
        super().__init__(node, batch_size)
        self._queue: deque[list[Delivery]] = deque()
        self._last: list[Delivery] | None = None
        self._arrival = threading.Condition()

    def feed(self, copier: InputCopier, data: Any, layout: str | None, stream: Any) -> None:
        declared = self.operator.layouts[0]
        try:
            if layout and declared and layout != declared:
                raise ValueError(f"the data is fed with the layout {layout!r}, but {declared!r} was declared.")
            batch, is_private, ready = self._take(copier, data, stream)
            batch = batch.replace(layout=layout or batch.layout)
            deliveries = self._checked([Delivery(batch, is_private and not self.operator.repeat_last, ready)])
        except (TypeError, ValueError) as error:
            raise self.node.site.blame(error) from None
        with self._arrival:
            self._queue.append(deliveries)
            self._arrival.notify_all()

    def take_back(self) -> None:
        """Undoes the last `feed`, whose batch must not have started."""
        with self._arrival:
            self._queue.pop()

    def has_data(self, cursor: SourceCursor, wait: float = 0) -> bool:
        with self._arrival:
            return self._arrival.wait_for(lambda: bool(self._holds(cursor) or self._queue or self._last), wait)

    def _fetch(self, cursor: SourceCursor, copier: InputCopier) -> list[Delivery]:
        deliveries = self._queue[0] if self._queue else self._last
        assert deliveries is not None
        if self.operator.repeat_last:
            self._last = deliveries
        if self._queue and self._queue[0] is deliveries:
            del self._queue[0]  # last, and not by popleft: Ctrl-C can come after any call, and drop its result
        return deliveries

    def starved(self) -> StokerError:
        name = repr(self.node.name) if self.node.name else "node"
        return StokerError(
            self.node.locate(
                f"no data was fed for this batch. Call feed_input({name}, data) before each run, or give it a 'source'."
            )
        )

"""A source that runs in workers, ahead of the pipeline."""

import weakref
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import Any, cast

import numpy as np

from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._graph.node import Node
from stoker._native import address_of
from stoker._operators.python.external_source import Delivery
from stoker._operators.python.pool import Order, SharedMemory, WorkerPool
from stoker._operators.python.producer import Producer, SourcePosition
from stoker._operators.python.sources import Answer, DataSource, InputCopier, SourceCursor
from stoker._operators.python.watchdog import interrupts_held
from stoker._operators.python.worker import Task, aligned
from stoker.errors import StokerError

_HEADROOM = 1.25  # for samples whose sizes vary
_MOST_LENT = 8  # batches that the caller may keep in shared memory; each holds file descriptors


class _BorrowedBlock:
    """Keeps one output's part of the shared memory alive."""

    def __init__(self, orders: list[Order]) -> None:
        self.memory = [(order.buffer, order.spill) for order in orders]


class ParallelSource(DataSource):
    """A batch has one block, with room for each sample by the size of earlier ones.

    Samples of one size therefore lie side by side, whichever workers wrote them, and are the output as they are.
    """

    def __init__(self, node: Node, batch_size: int, pool: WorkerPool, job: int, producer: Producer) -> None:
        super().__init__(node, batch_size)
        self.has_place, self.can_restart, is_iterable = True, producer.can_restart, producer.is_iterable
        self.memory = SharedMemory()
        self._pool, self._job, self._is_iterable = pool, job, is_iterable
        whole_batches = self.operator.batch and not is_iterable
        self._depth = self.operator.prefetch_queue_depth or (pool.count if whole_batches else 1)
        self._least_bytes = (self.operator.bytes_per_sample_hint or 0) * batch_size
        outputs = self.operator.output_count
        self._strides = [aligned(self._least_bytes // batch_size // outputs)] * outputs
        self._only_sizes: list[set[int]] = [set() for _ in range(outputs)]  # stops at two: then sizes vary
        self._ahead: deque[list[Order]] = deque()
        self._ended_epoch = -1
        self._reached = SourcePosition()  # by an iterable, with the last batch that was pulled
        self._seeks = False  # the next task takes the iterable there
        self._lent: weakref.WeakSet[_BorrowedBlock] = weakref.WeakSet()
        self._allow_interrupt: Callable[[], None]

    def pull(self, cursor: SourceCursor, copier: InputCopier) -> tuple[Answer, SourceCursor]:
        # Half a message to or from a worker could not be taken up again.
        with interrupts_held() as self._allow_interrupt:
            return super().pull(cursor, copier)

    def order_ahead(self, cursor: SourceCursor) -> None:
        if self._holds(cursor):
            return
        self._drop_stale_orders(cursor)
        if len(self._ahead) < self._depth:
            with interrupts_held():
                self._order_up_to(self._depth, cursor)

    def _place(self) -> SourcePosition:
        return self._reached

    def _drop_stale_orders(self, cursor: SourceCursor) -> None:
        if not self._is_iterable:
            if self._ahead and (self._ahead[0][0].task.epoch, self._ahead[0][0].task.iteration) != cursor[:2]:
                self._ahead.clear()
        elif (
            (place := cursor.place) and place != self._reached and (place.is_restored or place[:2] != self._reached[:2])
        ):
            self._ahead, self._reached, self._seeks, self._ended_epoch = deque(), place, True, -1
        elif not cursor.iteration:  # what it gave ahead of time, when another source ended the epoch, is kept
            self._ahead = deque(orders for orders in self._ahead if orders[0].task.epoch != self._ended_epoch)

    def _order_up_to(self, count: int, cursor: SourceCursor) -> None:
        while len(self._ahead) < count:
            self._ahead.append(self._order(cursor.epoch, cursor.iteration + len(self._ahead), cursor.whole_epochs))
            self._seeks = False

    def _order(self, epoch: int, iteration: int, restarts: bool) -> list[Order]:
        starts = np.cumsum([0, *(aligned(stride * self.batch_size) for stride in self._strides)]).tolist()
        buffer = self.memory.pool.take(max(starts[-1], self._least_bytes))
        blocks = self.memory.blocks.copy()
        block, live = blocks[buffer.address], [block.number for block in blocks.values()]
        parts = 1 if self.operator.batch else min(self._pool.count, self.batch_size)
        orders = []
        for begin, end in pairwise(self.batch_size * part // parts for part in range(parts + 1)):
            rooms = [(at + begin * step, at + end * step) for at, step in zip(starts, self._strides, strict=False)]
            samples = None if self.operator.batch else range(begin, end)
            place = self._reached if self._seeks else None
            task = Task(self._job, epoch, iteration, samples, place, restarts, block.number, rooms, live)
            orders.append(Order(task, buffer, block))
            self._pool.submit(orders[-1], self._job if self._is_iterable else None)
        return orders

    def _fetch(self, cursor: SourceCursor, copier: InputCopier) -> list[Delivery]:
        def look_up() -> None:
            self._allow_interrupt()
            copier.watchdog.check(self.node.site)

        self._met_end = False
        try:
            self._order_up_to(self._depth + 1, cursor)
            replies = [self._pool.wait_for(order, look_up) for order in self._ahead[0]]
            orders, self._reached = self._ahead.popleft(), replies[0].place
            for count, reply in enumerate(replies, 1):
                if reply.error:
                    batch = f"batch {cursor.iteration} of epoch {cursor.epoch}"
                    raise StokerError(f"{batch} failed in a worker.\n{reply.error.rstrip()}")
                if reply.ended:
                    self._ended_epoch = orders[0].task.epoch
                    orders = orders[: count if reply.outputs[0] else count - 1]
                    if not (cursor.whole_epochs and orders):
                        raise StopIteration
                    self._met_end = True
                    break
            return self._checked([self._collect(orders, output) for output in range(self.operator.output_count)])
        except StopIteration:
            raise
        except Exception as error:
            raise self.node.site.blame(error)  # noqa: B904 - blame sets the cause

    def _collect(self, orders: list[Order], output: int) -> Delivery:
        samples = [(order, written) for order in orders if order.reply for written in order.reply.outputs[output]]
        if not samples:
            return Delivery(Batch.from_dense(np.empty((0, 0), np.uint8)), False)
        first = samples[0][1]
        for index, (_, written) in enumerate(samples):
            if (written.dtype, len(written.shape)) != (first.dtype, len(first.shape)):
                raise ValueError(
                    "the samples of a batch must share a type and a number of dimensions, but sample 0 is "
                    f"{numpy_dtype(DALIDataType(first.dtype))} {first.shape} and sample {index} is "
                    f"{numpy_dtype(DALIDataType(written.dtype))} {written.shape}."
                )
        addresses = [
            (address_of(cast(Any, order.spill)) if written.spilled else order.buffer.address) + written.offset
            for order, written in samples
        ]
        shapes = np.array([written.shape for _, written in samples], np.int64)
        loan = _BorrowedBlock(orders)
        batch = Batch(np.array(addresses, np.int64), shapes, DALIDataType(first.dtype), owners=(loan,))
        sizes = batch.sample_bytes
        self._learn_sizes(output, sizes, len(orders))
        # A small output is copied, so that keeping the labels does not keep the images.
        lends = 4 * int(sizes.sum()) > orders[0].buffer.size and len(self._lent) < _MOST_LENT
        if lends:
            self._lent.add(loan)
        return Delivery(batch, lends)

    def _learn_sizes(self, output: int, sizes: np.ndarray, parts: int) -> None:
        seen = self._only_sizes[output]
        if len(seen) < 2:
            seen.update((int(sizes.min()), int(sizes.max())))
        if len(seen) == 1:
            self._strides[output] = int(sizes[0])
            return
        needed = max(float(part.mean()) for part in np.array_split(sizes, parts))
        if needed > self._strides[output]:
            self._strides[output] = aligned(int(needed * _HEADROOM))

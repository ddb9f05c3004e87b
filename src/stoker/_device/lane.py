"""An ordered queue of native work, on the CPU and on one CUDA stream."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker._data.batch import Batch
from stoker._data.dtypes import DALIDataType, numpy_dtype
from stoker._device.memory import Buffer
from stoker._device.modules import await_kernels
from stoker._device.resources import Resources
from stoker._device.timeline import Timeline
from stoker._device.usage import Usage

Place = Literal["host", "pinned", "device"]

_TABLE_BYTES = 1 << 19


class Lane:
    """Operators queue steps here, and nothing runs until someone needs a result.

    That makes a batch a few long native calls instead of many short ones, each of which would have to win the GIL
    back. One thread uses a lane at a time. Whatever the steps touch is kept alive until `finish`.
    """

    def __init__(self, resources: Resources, planners: Any = None) -> None:
        self.resources = resources
        self.gpu = resources.gpu
        self.rank = 0  # lower ranks get the workers first
        self.is_callers = planners is None  # the caller waits for it, so latency counts for more than CPU time
        self.stream: Any = None
        if self.gpu:
            self.stream, self.stream_handle, self._event = self.gpu.open_stream(spins=self.is_callers)
        self.usage = Usage()
        self.has_host_work = False  # whether a step has needed the workers, or the host has waited for results
        self.timeline: Timeline | None = None  # while it works on a batch that is timed
        self._planners = planners
        self._steps: list[Any] = []
        self._checks: list[Callable[[], None]] = []
        self._kept: list[object] = []
        self._owned: set[int] = set()  # the ids of those that were allocated for this work
        self._stream_busy = False
        self._host_awaits_stream = False
        self._tables: tuple[Buffer, Buffer] | None = None
        self._table_bytes = 0
        self._unsent: tuple[int, int] | None = None  # the place of the tables' upload among the steps, and their offset

    # Queueing

    def submit(self, step: Any) -> None:
        """Queues a step that runs on the CPU."""
        self._await_downloads()
        self._steps.append(step)
        self.has_host_work = True

    def submit_small(self, step: Any) -> None:
        """The same, for microseconds of work: it runs at once if nothing is queued before it."""
        if self._steps or self._host_awaits_stream:
            self.submit(step)
        else:
            step.run_here()

    def enqueue(self, step: Any, writes_host: bool = False) -> None:
        """Queues a step that puts work on the stream."""
        self._steps.append(step)
        self._stream_busy = True
        self._host_awaits_stream |= writes_host

    def mark(self) -> int:
        """An event that follows what is now on the stream. Marking again moves it on."""
        self.stream.mark().run_here()
        return self._event

    def charge_to(self, owner: object) -> None:
        """In a batch that is timed, says whose work follows."""
        if self.timeline:
            self.timeline.turn_to(owner, len(self._steps))

    def keep(self, *owners: object) -> None:
        self._kept.append(owners)

    def check_later(self, check: Callable[[], None]) -> None:
        """`check` looks at what queued steps reported, and may raise. It runs before anyone sees their results."""
        self._checks.append(check)
        self.has_host_work = True

    # Memory

    def take(self, size: int, place: Place) -> Buffer:
        self.usage.add(size, place == "device")
        buffer = self.resources.pools[place].take(size, may_exceed_budget=self.is_callers)
        self.usage.block_bytes += buffer.size
        fence = buffer.block.fence
        if fence is not None:
            self.enqueue(self.stream.wait_for(fence), writes_host=place == "pinned")
            if place == "pinned":
                self.flush()
        self._own(buffer)
        return buffer

    def take_staged(self, pinned_bytes: int, device_bytes: int) -> tuple[int, int]:
        """The addresses of scratch memory for a step that fills some in on the host, and uploads it."""
        return self.take(pinned_bytes, "pinned").address, self.take(device_bytes, "device").address

    def allocate(self, shapes: np.ndarray, dtype: DALIDataType, layout: str = "", place: Place = "host") -> Batch:
        """A contiguous batch, not yet written."""
        shapes = np.asarray(shapes, np.int64, order="C")
        itemsize = numpy_dtype(dtype).itemsize
        offsets = np.empty(len(shapes), np.int64)
        size = _native.find_offsets(shapes, itemsize, offsets)
        if size == _native.ABSURD_SIZE:
            sample = int(shapes.prod(axis=1, dtype=np.float64).argmax())
            raise ValueError(
                f"sample {sample} would have shape {tuple(shapes[sample].tolist())}, which no memory can hold."
            )
        owner: Any
        if place == "host" and size in self.resources.unpooled_sizes:
            owner = np.empty(size + 1, np.uint8)
            address = _native.address_of(owner)
            self._own(owner)
        else:
            owner = self.take(size, place)
            address = owner.address
        gpu = self.gpu.number if self.gpu and place == "device" else None
        _native.shift_by(offsets, address)
        return Batch(offsets, shapes, dtype, layout, gpu, (owner,))

    def adopt(self, batch: Batch) -> None:
        """Takes over a batch that nothing else will write to, so that it can be an output as it is."""
        self._own(batch.owners[0])

    def owns(self, batch: Batch) -> bool:
        """Whether the batch's memory was allocated for the work now on this lane."""
        return bool(batch.owners) and id(batch.owners[0]) in self._owned

    def disown(self, batch: Batch) -> None:
        """For a batch that has become an output, so that no other output shares its memory."""
        self._owned.discard(id(batch.owners[0]))

    def _own(self, owner: object) -> None:
        self._kept.append(owner)
        self._owned.add(id(owner))

    def table(self, array: np.ndarray, on_gpu: bool) -> int:
        """The address at which kernels will find a C-contiguous array of parameters."""
        if not on_gpu:
            self._kept.append(array)
            return int(_native.address_of(array))
        size = -(-array.nbytes // 16) * 16
        if self._tables is None or self._table_bytes + size > self._tables[0].size:
            self._queue_table_upload()
            staging = self.take(max(size, _TABLE_BYTES), "pinned")
            self._tables, self._table_bytes = (staging, self.take(staging.size, "device")), 0
        offset = self._table_bytes
        self._table_bytes += size
        _native.write_at(self._tables[0].address + offset, array)
        if self._unsent is None:
            self._unsent = len(self._steps), offset
            self.enqueue(None)
        return self._tables[1].address + offset

    def _queue_table_upload(self) -> None:
        """One copy, in the place that was kept for the first of them, takes all the tables that have not been sent."""
        if self._unsent and self._tables:
            (place, offset), (staging, target), self._unsent = self._unsent, self._tables, None
            size = self._table_bytes - offset
            self._steps[place] = self.stream.copy(target.address + offset, staging.address + offset, size)

    # Running

    def flush(self) -> None:
        """Runs what is queued. After this, host results can be read; the stream may still be busy."""
        self._await_downloads()
        self._run_steps()
        if self._checks:
            run_checks(self.take_checks())

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        """Runs Python code that releases the GIL, such as a codec, for several samples at once, and waits for it."""
        with self._not_planning():
            return self.resources.python_threads.map(function, items, self._kept)

    def wait(self, event: Event) -> None:
        """Waits for something that takes none of the workers, such as the network, or for the pipeline to close."""
        with self._not_planning():
            while not event.wait(0.05):
                if self.resources.is_cancelled:
                    raise RuntimeError("the pipeline was closed.")

    @contextmanager
    def borrow_stream(self) -> Iterator[int]:
        """Lets another library queue work on the stream, after ours."""
        self._run_steps()
        self._stream_busy = True
        with self._not_planning():
            yield self.stream_handle

    @contextmanager
    def _not_planning(self) -> Iterator[None]:
        self.has_host_work = True
        if self._planners is not None:
            self._planners.add(-1)
        try:
            yield
        finally:
            if self._planners is not None:
                self._planners.add(1)

    def take_checks(self) -> list[Callable[[], None]]:
        checks, self._checks = self._checks, []
        return checks

    def finish(self, done: Any = None) -> None:
        """Completes all work, on the GPU too, and counts the latch `done` down without waiting for the GIL."""
        if self._stream_busy:
            self._steps.append(self.stream.synchronize())
        if done is not None:
            self._steps.append(done.count_down_step())
        self._run_steps()
        self._reset()
        run_checks(self.take_checks())

    def abandon(self) -> None:
        """Drops what is queued, and lets what has started end, so that its memory can be reused."""
        self._steps, self._checks, self._unsent = [], [], None
        self.charge_to(None)
        if self._stream_busy:
            with suppress(RuntimeError):  # the error that brought us here is the one to report
                _native.run_steps([self.stream.synchronize()], None, 0, self._planners)
        self._reset()

    def close(self) -> None:
        self.abandon()
        if self.gpu and self.stream:
            self.stream = None
            with suppress(RuntimeError):
                self.gpu.close_stream(self.stream_handle, self._event)

    def _await_downloads(self) -> None:
        if self._host_awaits_stream:
            self._steps.append(self.stream.synchronize())
            self._host_awaits_stream, self.has_host_work = False, True

    def _run_steps(self) -> None:
        if self._steps:
            await_kernels()
            self._queue_table_upload()
            steps, self._steps = self._steps, []
            self._kept.append(steps)
            began = time.thread_time() if self.usage.is_timed else 0
            if self.timeline:
                stream = self.stream if self._stream_busy else None
                self.timeline.run(steps, stream, self.resources.threads, self.rank, self._planners)
            else:
                _native.run_steps(steps, self.resources.threads, self.rank, self._planners)
            if began:
                self.usage.native_seconds += time.thread_time() - began

    def _reset(self) -> None:
        self._stream_busy = self._host_awaits_stream = False
        self._kept, self._owned, self._tables = [], set(), None


def run_checks(checks: Sequence[Callable[[], None]]) -> None:
    for check in checks:
        check()

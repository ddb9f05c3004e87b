"""What a worker of the parallel sources does: it calls them, and writes their samples into shared memory."""

import ctypes
import gc
import mmap
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from stoker._data.dtypes import dali_dtype
from stoker._graph.graph import derive_key
from stoker._operators.python.arrays import NEEDED_ON_CPU, host_sample, host_view, split_outputs, view_batch
from stoker._operators.python.descriptors import receive_descriptor, send_descriptor
from stoker._operators.python.producer import Producer, SourcePosition
from stoker._operators.python.source_turns import SourceTurns

_PARENT_CHECK_SECONDS = 0.25
_PR_SET_PDEATHSIG = 1
_ALIGNMENT = 64


class Job(NamedTuple):
    """One source, as workers know it."""

    producer: Producer
    num_outputs: int | None
    batch_size: int
    seed: int
    turns: SourceTurns | None = None  # where threads share the source


class Task(NamedTuple):
    """The descriptor of the block to write to follows each task."""

    job: int
    epoch: int
    iteration: int
    samples: range | None  # None for a whole batch from one call
    place: SourcePosition | None  # where to take an iterable first
    restarts: bool
    block: int
    rooms: list[tuple[int, int]]  # where each output may begin and must end in the block
    live_blocks: list[int]


class Written(NamedTuple):
    offset: int
    spilled: bool
    shape: tuple[int, ...]
    dtype: int


@dataclass
class Reply:
    """Samples that outgrow their room spill into a new file, whose descriptor follows the reply."""

    outputs: list[list[Written]] = field(default_factory=list)
    spilled_bytes: int = 0
    ended: bool = False
    error: str = ""
    place: SourcePosition = field(default_factory=SourcePosition)  # of an iterable, after the task


def memory_file() -> int:
    """A file with no name, so that nothing is left behind however the processes end."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("stoker")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def run_process(connection: Connection, jobs: Sequence[Job] | None, parent: int | None, from_main_thread: bool) -> None:
    """A worker that the pipeline did not fork gets its jobs as the first message. A fork server's has no `parent`."""
    gc.freeze()  # finalising the parent's garbage here could wait for threads that only the parent has
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    multiprocessing.current_process().daemon = False  # lets a source start processes of its own
    if from_main_thread and sys.platform == "linux":  # the signal comes when the starting thread ends
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with, args=(parent or os.getppid(),), daemon=True).start()
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)  # OpenMP's threads do not survive a fork, and waiting for them hangs
    failure = ""
    if jobs is None:
        try:
            loads, options, pickled = connection.recv()
            jobs = loads(pickled, **options)
        except Exception:
            failure = f"The source could not be unpickled.\n{traceback.format_exc()}"
    serve(connection, jobs or (), failure, own_process=True)


def serve(connection: Connection, jobs: Sequence[Job], failure: str = "", own_process: bool = False) -> None:
    seeded: set[int] = set()  # the jobs that it has seeded the generators for
    blocks: dict[int, np.ndarray] = {}
    ended: dict[int, int] = {}  # the epoch in which each iterable last ended
    with connection, suppress(EOFError, ConnectionError):
        while True:
            task: Task = connection.recv()
            descriptor = receive_descriptor(connection)
            blocks = {number: blocks[number] for number in task.live_blocks if number in blocks}
            writer = _Writer(task)
            try:
                if task.block not in blocks:
                    blocks[task.block] = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
                if task.place is not None:
                    ended.pop(task.job, None)
                if failure or ended.get(task.job) == task.epoch:
                    writer.reply.error, writer.reply.ended = failure, not failure
                else:
                    job = jobs[task.job]
                    # An iterable is one stream in one worker, and may seed the generators itself.
                    if own_process and (job.producer.is_indexed or task.job not in seeded):
                        seeded.add(task.job)
                        _seed_generators(job.seed, task)
                    _produce(job, task, partial(writer.write, blocks[task.block]))
            except StopIteration:
                writer.reply.ended = True
            except BaseException:
                writer.reply.error = traceback.format_exc()
            os.close(descriptor)
            if not failure and jobs[task.job].producer.is_iterable:
                writer.reply.place = jobs[task.job].producer.place
                ended |= {task.job: task.epoch} if writer.reply.ended else {}
            writer.send(connection)


def _seed_generators(seed: int, task: Task) -> None:
    """Workers start with copies of one state. The seed follows the task, since any worker may be given it."""
    key = derive_key("source", seed, task.job, task.epoch, task.iteration, task.samples.start if task.samples else 0)
    random.seed(key)
    np.random.seed([*divmod(key, 1 << 32), 0])  # as Python's, but for the last word, or the two would draw alike
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(key)


def _produce(job: Job, task: Task, write: Callable[[int, np.ndarray], None]) -> None:
    if task.place is not None:
        job.producer.seek(task.place)
    for index in [None] if task.samples is None else task.samples:
        given: list[np.ndarray] = []
        with job.turns.turn(given) if job.turns else nullcontext():
            for output, samples in enumerate(_call(job, task, index)):
                given += samples
                for sample in samples:
                    write(output, host_sample(sample))


def _call(job: Job, task: Task, index: int | None) -> list[list[np.ndarray]]:
    """Each output's samples: the one at `index`, or the whole batch's."""
    if index is not None:
        result = job.producer.sample(task.epoch, task.iteration, index, job.batch_size, task.restarts)
        return [[host_view(value)] for value in split_outputs(result, job.num_outputs)]
    outputs = []
    for data in split_outputs(job.producer.batch(task.epoch, task.iteration, task.restarts), job.num_outputs):
        batch = view_batch(data)
        if batch.gpu is not None:
            raise TypeError(NEEDED_ON_CPU)
        outputs.append([batch.sample(place) for place in range(len(batch))])
    return outputs


class _Writer:
    """Writes each sample at once, since the source may use its array again for the next."""

    def __init__(self, task: Task) -> None:
        self.reply = Reply([[] for _ in task.rooms])
        self._rooms = list(task.rooms)
        self._spill: int | None = None

    def write(self, block: np.ndarray, output: int, sample: np.ndarray) -> None:
        dtype, data = int(dali_dtype(sample.dtype)), sample.reshape(-1).view(np.uint8)
        offset, end = self._rooms[output]
        spills = offset + len(data) > end or offset % sample.itemsize != 0
        if spills:
            offset = self._write_spill(data)
        else:
            block[offset : offset + len(data)] = data
            self._rooms[output] = (offset + len(data), end)
        self.reply.outputs[output].append(Written(offset, spills, sample.shape, dtype))

    def _write_spill(self, data: np.ndarray) -> int:
        if self._spill is None:
            self._spill = memory_file()
        offset, written = aligned(self.reply.spilled_bytes), 0
        self.reply.spilled_bytes = offset + len(data) + 1  # an empty file cannot be mapped
        os.ftruncate(self._spill, self.reply.spilled_bytes)
        while written < len(data):
            written += os.pwrite(self._spill, data[written:].data, offset + written)
        return offset

    def send(self, connection: Connection) -> None:
        stream: Any
        for stream in (sys.stdout, sys.stderr):  # a worker ends by being killed
            with suppress(Exception):
                stream.flush()
        try:
            connection.send(self.reply)
            if self._spill is not None:
                send_descriptor(connection, self._spill)
        finally:
            if self._spill is not None:
                os.close(self._spill)


def _exit_with(parent: int) -> None:
    """A fork server outlives the pipeline's process for as long as it has workers, so both are watched."""
    starter = multiprocessing.parent_process()
    while os.getppid() == parent and starter and starter.is_alive():
        time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(1)

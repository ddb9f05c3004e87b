"""The workers of a pipeline's parallel sources, and the memory that they share with it."""

from __future__ import annotations

import itertools
import mmap
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from stoker._device.memory import Buffer, Pool
from stoker._device.memory.heaps import Plain
from stoker._device.threads import notify_of_forks, start_thread
from stoker._native import address_of
from stoker._operators.python.descriptors import receive_descriptor, send_descriptor, socket_of
from stoker._operators.python.worker import Job, Reply, Task, memory_file, run_process, serve
from stoker._operators.stalls import CHECK_SECONDS
from stoker.errors import InvalidType, StokerError

PICKLING_METHODS = ("spawn", "forkserver")
START_METHODS = ("fork", *PICKLING_METHODS, "thread")

_MOST_TASKS_SENT = 16  # so that sending never blocks while the worker is blocked on its reply


class SharedBlock(NamedTuple):
    number: int
    descriptor: int
    mapping: mmap.mmap


class SharedMemory:
    """Blocks that go round between the workers and the pipeline."""

    def __init__(self) -> None:
        blocks: dict[int, SharedBlock] = {}
        numbers = itertools.count()

        def allocate(size: int) -> int:
            descriptor = memory_file()
            os.ftruncate(descriptor, size)
            mapping = mmap.mmap(descriptor, size)
            blocks[address_of(mapping)] = SharedBlock(next(numbers), descriptor, mapping)
            return address_of(mapping)

        self.blocks = blocks

        def free(address: int) -> None:
            os.close(blocks.pop(address).descriptor)

        self.pool = Pool(Plain("shared memory", allocate, free, allows_reuse=True), "shared")
        weakref.finalize(self, self.pool.close).atexit = False


@dataclass(eq=False)
class Order:
    """A task, and in time its reply. It holds the block for as long as a worker may write to it."""

    task: Task
    buffer: Buffer
    block: SharedBlock
    reply: Reply | None = None
    spill: mmap.mmap | None = None


class _Worker:
    def __init__(self, runner: Any, connection: Connection) -> None:
        self.runner, self.connection = runner, connection
        self.sent: deque[Order] = deque()
        self.unsent: deque[Order] = deque()


class WorkerPool:
    """No thread of the parent serves the workers: tasks wait in their sockets, so a busy GIL cannot hold them up."""

    def __init__(self, jobs: Sequence[Job], count: int, start_method: str, pickler: Any) -> None:
        self.count = count
        self._workers: list[_Worker] = []
        self._failure = ""
        self._is_inherited = False
        notify_of_forks(self)
        pickled = _pickle(jobs, pickler) if start_method in PICKLING_METHODS else None
        try:
            for _ in range(count):
                self._workers.append(_start(None if pickled else jobs, start_method))
            for worker in self._workers if pickled else ():
                with suppress(ConnectionError):  # the first wait reports the cause
                    worker.connection.send(pickled)
        except BaseException:
            self.close()
            raise

    def submit(self, order: Order, worker_number: int | None) -> None:
        """Gives the order to that worker, or else to the least busy."""
        workers = self._workers if worker_number is None else [self._workers[worker_number % self.count]]
        worker = min(workers, key=lambda worker: len(worker.sent) + len(worker.unsent))
        worker.unsent.append(order)
        self._send(worker)

    def wait_for(self, order: Order, look_up: Callable[[], None]) -> Reply:
        """`look_up` is called between messages, and may raise to end the wait."""
        while order.reply is None:
            if self._failure:
                raise StokerError(self._failure)
            ready = wait([worker.connection for worker in self._workers], CHECK_SECONDS)
            for worker in self._workers:
                if worker.connection in ready:
                    self._receive(worker)
                elif not ready and not worker.runner.is_alive():
                    self._lose(worker)
            if order.reply is None and not self._failure:
                look_up()
        return order.reply

    def after_fork(self) -> None:
        self._is_inherited = True
        for worker in self._workers:
            # Or else multiprocessing would end the parent's workers when this child exits.
            multiprocessing.process._children.discard(worker.runner)  # type: ignore[attr-defined]

    def close(self) -> None:
        """Safe while another thread waits: the connections are shut down here, and closed with the pool."""
        if self._is_inherited:
            return
        self._failure = self._failure or "the pipeline is closed."
        for worker in self._workers:
            with suppress(OSError), socket_of(worker.connection) as end:
                end.shutdown(socket.SHUT_RDWR)
        processes = [worker.runner for worker in self._workers if not isinstance(worker.runner, threading.Thread)]
        for process in processes:
            process.kill()
        for process in processes:
            process.join(1)  # a read from a lost mount can outlast the signal

    def _send(self, worker: _Worker) -> None:
        while worker.unsent and len(worker.sent) < _MOST_TASKS_SENT and not self._failure:
            order = worker.unsent.popleft()
            worker.sent.append(order)
            try:
                worker.connection.send(order.task)
                send_descriptor(worker.connection, order.block.descriptor)
            except ConnectionError:
                return  # reading finds its earlier replies, and then the cause
            except BaseException:
                self._interrupted()
                raise

    def _receive(self, worker: _Worker) -> None:
        try:
            reply: Reply = worker.connection.recv()
            order = worker.sent.popleft()
            if reply.spilled_bytes:
                descriptor = receive_descriptor(worker.connection)
                order.spill = mmap.mmap(descriptor, 0)
                os.close(descriptor)
            order.reply = reply
        except (EOFError, ConnectionError):
            self._lose(worker)
        except BaseException:
            self._interrupted()
            raise
        self._send(worker)

    def _interrupted(self) -> None:
        self._failure = "a message to or from the workers was interrupted. Define a new pipeline."
        self.close()

    def _lose(self, worker: _Worker) -> None:
        if not self._failure:
            worker.runner.join(5)
            self._failure = f"worker {self._workers.index(worker)} {_exit_cause(worker.runner)} Define a new pipeline."
            self.close()


def _start(jobs: Sequence[Job] | None, start_method: str) -> _Worker:
    ours, theirs = multiprocessing.Pipe()
    if start_method == "thread":
        return _Worker(start_thread("source", serve, theirs, jobs), ours)
    context: Any = multiprocessing.get_context(start_method)
    parent = None if start_method == "forkserver" else os.getpid()
    arguments = (theirs, jobs, parent, threading.current_thread() is threading.main_thread())
    runner = context.Process(target=run_process, args=arguments, name="stoker-source", daemon=True)
    # A DataLoader's workers are daemons, which may not have children, lest those be orphaned. Ours end by themselves.
    own = multiprocessing.current_process()
    was_daemon, own.daemon = own.daemon, False
    try:
        with theirs:
            runner.start()
    finally:
        own.daemon = was_daemon
    return _Worker(runner, ours)


def _exit_cause(runner: Any) -> str:
    code = getattr(runner, "exitcode", None)
    if code is None:
        return "stopped answering."
    if code >= 0:
        return (
            f"(process {runner.pid}) exited with status {code}. Any message of its own is above. With "
            "py_start_method='spawn' or 'forkserver', the main script needs an `if __name__ == '__main__':` guard."
        )
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    reason = " The system does that when memory runs out." if name == "SIGKILL" else ""
    return f"(process {runner.pid}) was killed by {name}.{reason}"


def _pickle(jobs: Sequence[Job], pickler: Any) -> tuple[Any, dict[str, Any], bytes]:
    """The function that loads the jobs, its options, and their bytes."""
    try:
        if pickler is not None:
            parts: list[Any] = list(pickler) if isinstance(pickler, tuple) else [pickler]
            module, dump_options, load_options = parts + [None] * (3 - len(parts))
            return module.loads, load_options or {}, module.dumps(jobs, **(dump_options or {}))
        import cloudpickle

        try:
            return pickle.loads, {}, cloudpickle.dumps(jobs)
        except (TypeError, RuntimeError, pickle.PicklingError):
            # By value, the main script's functions take along their globals, which may be locks or open files.
            with suppress(Exception):
                return pickle.loads, {}, pickle.dumps(jobs)
            raise
    except (TypeError, AttributeError, RuntimeError, pickle.PicklingError) as error:
        raise InvalidType(
            f"This py_start_method sends each parallel source to its workers, and one cannot be pickled: {error}. "
            "Open files and make locks inside the source, on first use, or choose 'fork' or 'thread'."
        ) from error

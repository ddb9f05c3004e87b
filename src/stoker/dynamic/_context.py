"""When calls run, and on which threads."""

from __future__ import annotations

import enum
import os
import threading
from typing import Any

from stoker import _settings
from stoker._engine.dynamic.background import BACKGROUND
from stoker._engine.dynamic.backlog import Backlog
from stoker._engine.dynamic.capture import Capture
from stoker._engine.dynamic.recording import Invocation, run
from stoker._engine.dynamic.workers import Workers
from stoker._graph.arguments import Arg
from stoker._graph.node import CallSite
from stoker.dynamic import _streams
from stoker.dynamic._checkpoint import Checkpoint
from stoker.dynamic._device import Device, current_gpu
from stoker.errors import InvalidType, InvalidValue

_MOST_THREADS_PER_CORE = 100


class EvalMode(enum.Enum):
    """When calls run, for this thread, inside a `with` block.

    With `deferred`, a call runs when its result is needed, which lets neighbouring calls share one pass.
    With `eager`, it also starts in the background, once a millisecond has passed with no further call.
    With `sync_cpu` and `sync_full`, it is complete when it returns, on the GPU too.
    """

    deferred = 1
    eager = 2
    sync_cpu = 3
    sync_full = 4
    default = eager

    @staticmethod
    def current() -> EvalMode:
        return THREAD.modes[-1]

    def __enter__(self) -> EvalMode:
        THREAD.modes.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        THREAD.modes.pop()


_EAGER = EvalMode.eager
SYNC_MODES = (EvalMode.sync_cpu, EvalMode.sync_full)


class ThreadPool:
    """Worker threads, which contexts may share. They serve any device, so `device_id` is only kept."""

    def __init__(self, num_threads: int | None = None, *, device_id: int | None = -1) -> None:
        self._workers = Workers(get_num_threads() if num_threads is None else _thread_count(num_threads))
        self._device_id = device_id

    @property
    def num_threads(self) -> int:
        return self._workers.num_threads

    @property
    def device_id(self) -> int | None:
        return Device.current().device_id if self._device_id == -1 else self._device_id


class _Shared:
    num_threads: int | None = None
    pool: ThreadPool | None = None


def set_num_threads(n: int | None) -> None:
    """Sizes the pool of every context that has none of its own. None goes back to the default."""
    _Shared.num_threads = None if n is None else _thread_count(n)
    if _Shared.pool is not None and _Shared.pool.num_threads != get_num_threads():
        _Shared.pool = None


def get_num_threads() -> int:
    """What `set_num_threads` chose; or else DALI_NUM_THREADS, or else the number of usable cores."""
    return _Shared.num_threads or _settings.default_num_threads()


class EvalContext:
    """The threads, GPU and stream that calls use inside a `with` block. Leaving it completes the calls made in it.

    Args:
        num_threads: Gives it a pool of its own. By default it uses the one that `set_num_threads` sizes.
        device_id: The GPU that a plain "gpu" means. By default, the current one.
        cuda_stream: A stream whose queued work the inputs from other libraries must wait for.
        thread_pool: A pool to share, instead of `num_threads`.
    """

    def __init__(
        self,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        cuda_stream: Any = None,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        if num_threads is not None and thread_pool is not None:
            raise InvalidValue("'num_threads' and 'thread_pool' cannot be used together. Give only one of them.")
        if not isinstance(thread_pool, ThreadPool | None):
            raise InvalidType(f"'thread_pool' must be an ndd.ThreadPool, not {thread_pool!r:.60}. Try 'num_threads'.")
        self._pool = thread_pool if num_threads is None else ThreadPool(num_threads)
        self._stream = _streams.stream(stream=cuda_stream, device_id=device_id)
        device_id = self._stream.device_id if self._stream else device_id
        self._device = None if device_id is None else Device("gpu", device_id)
        self._pending = Backlog()
        self._checkpoint: Checkpoint | None = None

    @staticmethod
    def current() -> EvalContext:
        return THREAD.contexts[-1]

    @staticmethod
    def default() -> EvalContext:
        """This thread's context outside any `with` block."""
        return THREAD.contexts[0]

    @property
    def thread_pool(self) -> ThreadPool:
        pool = self._pool or _Shared.pool
        if pool is None:
            pool = _Shared.pool = ThreadPool()
        return pool

    @property
    def num_threads(self) -> int:
        return self.thread_pool.num_threads

    @property
    def device_id(self) -> int | None:
        return (self._device or Device.current()).device_id

    @property
    def cuda_stream(self) -> _streams.Stream | None:
        number = self.device_id
        return self._stream or _streams.stream_for(current_gpu() if number is None else number)

    @property
    def checkpoint(self) -> Checkpoint:
        """A checkpoint that belongs to this context."""
        if self._checkpoint is None:
            self._checkpoint = Checkpoint()
        return self._checkpoint

    def evaluate_all(self) -> None:
        """Runs the calls made in this context whose results are still referred to."""
        for invocation in self._pending.drain():
            if not invocation.ran:
                run(invocation, workers_of(self))

    def __enter__(self) -> EvalContext:
        THREAD.contexts.append(self)
        if self._device:
            self._device.__enter__()
        return self

    def __exit__(self, kind: type | None, *details: object) -> None:
        try:
            if kind is None and THREAD.contexts.count(self) == 1:
                self.evaluate_all()
        finally:
            if self._device:
                self._device.__exit__()
            THREAD.contexts.pop()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.modes = [EvalMode.eager]
        self.contexts = [EvalContext()]
        self.capture: Capture | None = None


THREAD = _Thread()


def workers() -> Workers:
    return THREAD.contexts[-1].thread_pool._workers


def workers_of(context: EvalContext) -> Workers:
    return context.thread_pool._workers


def put_off(invocation: Invocation, pool: Workers) -> None:
    THREAD.contexts[-1]._pending.add(invocation, pool)
    # A capturing loop runs its calls ahead by itself, and must see which results are asked for.
    if THREAD.modes[-1] is _EAGER and THREAD.capture is None:
        BACKGROUND.add(invocation, pool)


def stream_of_inputs(gpu: int) -> _streams.Stream | None:
    """The stream that other libraries' arrays must wait for, if the user has named one."""
    return THREAD.contexts[-1]._stream or _streams.chosen_stream(gpu)


def whole_number(name: str, value: Any, minimum: int) -> int:
    return int(Arg(int, None, "", minimum=minimum, name=name).convert(value))


def _thread_count(value: Any) -> int:
    try:
        count = whole_number("num_threads", value, 1)
        if count > _MOST_THREADS_PER_CORE * (os.cpu_count() or 1):
            raise ValueError(f"{count} threads are more than {_MOST_THREADS_PER_CORE} for each core. Use fewer.")
    except (TypeError, ValueError) as error:
        raise CallSite.here("ndd").blame(error) from None
    return count

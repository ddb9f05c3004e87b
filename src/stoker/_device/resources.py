"""What the batches of one pipeline share."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from stoker import _native, _settings
from stoker._device import graph_capture
from stoker._device.driver import Gpu
from stoker._device.memory import Budget, Pool, allocators
from stoker._device.threads import PythonThreads, notify_of_forks

T = TypeVar("T")

_POOLED_FROM = 1 << 16  # smaller host buffers are quicker from NumPy


class Resources:
    def __init__(
        self,
        num_threads: int,
        gpu: Gpu | None,
        spare_blocks: int = 0,
        threads: Any = None,
        memory_limit: int | None = None,
        cores: Sequence[Sequence[int]] = (),
    ) -> None:
        """`cores`, if given, has those that each worker may run on."""
        _settings.check_all()
        _native.use_instruction_set(_settings.INSTRUCTION_SET.get())
        self.num_threads = num_threads
        self.gpu = gpu
        self.budget = budget = None if memory_limit is None else Budget(memory_limit)
        self.pools = {"host": Pool(allocators.host(), budget=budget)}
        if gpu:
            graph_capture.watch()
            for place, allocator in (("pinned", allocators.pinned(gpu)), ("device", allocators.device(gpu))):
                self.pools[place] = Pool(allocator, place, gpu, spare_blocks=spare_blocks, budget=budget)
        self.unpooled_sizes = range(_settings.MALLOC_POOL_THRESHOLD.get(), _POOLED_FROM)
        self.threads = threads or _native.ThreadPool(num_threads)
        self.python_threads = PythonThreads("python", num_threads, {core for own in cores for core in own}, gpu)
        for worker, own in enumerate(cores):
            self.threads.pin(worker, own)
        self.is_cancelled = False
        self.counters: Counter[str] = Counter()
        self._lock, self._making = threading.Lock(), threading.Lock()
        self._shared: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self._is_inherited = False
        notify_of_forks(self)

    def count(self, event: str, times: int) -> None:
        with self._lock:
            self.counters[event] += times

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """An object that is made on first use, and dropped when these resources close or `key` dies."""
        with self._making:
            if key not in self._shared:
                self._shared[key] = make()
            return self._shared[key]

    def after_fork(self) -> None:
        _native.leak(self)  # the pool's destructor would wait for threads that only the parent has
        self.threads.disown()
        self._is_inherited = self.is_cancelled = True

    def cancel(self) -> None:
        """Abandons queued work, without waiting. Lanes that are waiting for the workers get an exception."""
        if not self._is_inherited:
            self.is_cancelled = True
            self.threads.cancel()
            self.python_threads.cancel()

    def close(self) -> None:
        if self._is_inherited:
            return
        self.cancel()
        self.threads.close()
        self.python_threads.join(1)  # one that is stuck keeps alive what it uses
        self._shared.clear()
        for pool in self.pools.values():
            pool.close()

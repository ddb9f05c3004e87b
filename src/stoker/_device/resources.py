"""What the batches of one pipeline share."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from stoker import _native, _settings
from stoker._device.driver import Gpu
from stoker._device.memory import Budget, Pool, allocators

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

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
            for place, allocator in (("pinned", allocators.pinned(gpu)), ("device", allocators.device(gpu))):
                self.pools[place] = Pool(allocator, place, gpu, spare_blocks=spare_blocks, budget=budget)
        self.unpooled_sizes = range(_settings.MALLOC_POOL_THRESHOLD.get(), _POOLED_FROM)
        self.threads = threads or _native.ThreadPool(num_threads)
        self._cores = {core for own in cores for core in own}
        for worker, own in enumerate(cores):
            self.threads.pin(worker, own)
        self.is_cancelled = False
        self.counters: Counter[str] = Counter()
        self._lock, self._making = threading.Lock(), threading.Lock()
        self._shared: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self._python_threads: ThreadPoolExecutor | None = None

    def count(self, event: str, times: int) -> None:
        with self._lock:
            self.counters[event] += times

    def shared(self, key: object, make: Callable[[], T]) -> T:
        """An object that is made on first use, and dropped when these resources close or `key` dies."""
        with self._making:
            if key not in self._shared:
                self._shared[key] = make()
            return self._shared[key]

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with self._lock:
            if self._python_threads is None:
                from concurrent.futures import ThreadPoolExecutor

                pin = partial(os.sched_setaffinity, 0, self._cores) if self._cores else None
                self._python_threads = ThreadPoolExecutor(self.num_threads, "stoker-python", pin)
        return list(self._python_threads.map(function, items))

    def cancel(self) -> None:
        """Abandons queued work and joins the workers. Lanes that are waiting for them get an exception."""
        self.is_cancelled = True
        self.threads.close()
        if self._python_threads:
            self._python_threads.shutdown(cancel_futures=True)

    def close(self) -> None:
        self.cancel()
        self._shared.clear()
        for pool in self.pools.values():
            pool.close()

"""What the batches of one pipeline share."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

from stoker import _native, _settings
from stoker._device.driver import Gpu
from stoker._device.memory import Pool, host_pool

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")


class Resources:
    def __init__(self, num_threads: int, gpu: Gpu | None, spare_blocks: int = 0, threads: Any = None) -> None:
        _native.use_instruction_set(_settings.INSTRUCTION_SET.get())
        self.num_threads = num_threads
        self.gpu = gpu
        self.threads = threads or _native.ThreadPool(num_threads)
        self.pools = {"host": host_pool()}
        if gpu:
            self.pools["pinned"] = Pool(gpu.allocate_pinned, gpu.free_pinned, gpu, spare_blocks)
            self.pools["device"] = Pool(gpu.allocate, gpu.free, gpu, spare_blocks)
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

                self._python_threads = ThreadPoolExecutor(self.num_threads, "stoker-python")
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

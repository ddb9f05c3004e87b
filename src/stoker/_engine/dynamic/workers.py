"""The threads, memory and lanes that recorded calls run on."""

import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from stoker import _native
from stoker._device import driver
from stoker._device.lane import Lane
from stoker._device.resources import Resources
from stoker._device.threads import is_own_thread, notify_of_forks, start_thread

T = TypeVar("T")

_SPARE_BLOCKS = 2  # so that a new batch seldom waits for the training step that read an old one
_Devices = dict[int | None, tuple[Resources, list[Lane]]]


class Workers:
    """One thread pool, with Resources for the CPU alone and for each GPU. Nothing starts until it is needed."""

    def __init__(self, num_threads: int) -> None:
        self.num_threads = num_threads
        self._devices: _Devices = {}
        self._lock = threading.Lock()
        notify_of_forks(self)
        weakref.finalize(self, _close, self._devices).atexit = False

    def resources(self, gpu: int | None) -> Resources:
        return self._device(gpu)[0]

    def run(self, gpu: int | None, plan: Callable[[Lane], T]) -> T:
        """Lends `plan` a lane of its own, on this thread, and completes the work that it queues."""
        resources, idle = self._device(gpu)
        try:
            lane = idle.pop()
        except IndexError:
            lane = Lane(resources)
            lane.rank = -1  # the caller is waiting, so this goes before any prefetching
        try:
            result = plan(lane)
            lane.finish()
        except BaseException:
            lane.abandon()
            raise
        finally:
            idle.append(lane)
        return result

    def _device(self, gpu: int | None) -> tuple[Resources, list[Lane]]:
        if gpu not in self._devices:
            with self._lock:
                if gpu not in self._devices:
                    threads: Any = next((resources.threads for resources, _ in self._devices.values()), None)
                    device = None if gpu is None else driver.find_gpu(gpu)
                    self._devices[gpu] = Resources(self.num_threads, device, _SPARE_BLOCKS, threads), []
        return self._devices[gpu]

    def after_fork(self) -> None:
        _native.leak(dict(self._devices))  # their destructors would wait for threads that only the parent has
        self._devices.clear()
        self._lock = threading.Lock()


def _close(devices: _Devices) -> None:
    if is_own_thread() and devices:
        start_thread("closer", _close_here, devices)
    else:
        _close_here(devices)


def _close_here(devices: _Devices) -> None:
    for resources, lanes in devices.values():
        for lane in lanes:
            lane.close()
        resources.close()

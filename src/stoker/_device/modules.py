"""Compiles and loads kernels in the background, all at once, while the batch that needs them is still planned."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from stoker import _settings
from stoker._device.compiler import Source
from stoker._device.threads import start_thread

_Name = tuple[Source, str]


class _Requests(threading.local):
    def __init__(self) -> None:
        self.open: dict[tuple[Modules, _Name], Future[Any]] = {}


_REQUESTS = _Requests()


class Modules:
    """A kernel's handle is the address of a slot, which holds the driver's function once that is loaded."""

    def __init__(self, load: Callable[[Source], Any], find: Callable[[Any, str], int]) -> None:
        self._load, self._find = load, find
        self._modules: dict[Source, Future[Any]] = {}
        self._slots: dict[_Name, ctypes.c_uint64] = {}
        self._lock, self._cores = threading.Lock(), threading.Semaphore(_settings.usable_cores())

    def request(self, source: Source, name: str) -> int:
        """The handle may be launched once this thread has called `await_kernels`."""
        if not (slot := self._slots.get((source, name))):
            slot = self._slots.setdefault((source, name), ctypes.c_uint64())
            _REQUESTS.open[self, (source, name)] = self._start(source)
        return ctypes.addressof(slot)

    def fill_slot(self, name: _Name, module: Any) -> None:
        self._slots[name].value = self._find(module, name[1])

    def _start(self, source: Source) -> "Future[Any]":
        with self._lock:
            module = self._modules.get(source)
            if module is None or (module.done() and module.exception()):
                module = Future()
                start_thread("compiler", self._serve, source, module)
                self._modules[source] = module
            return module

    def _serve(self, source: Source, module: "Future[Any]") -> None:
        try:
            with self._cores:
                module.set_result(self._load(source))
        except Exception as error:
            module.set_exception(error)


def await_kernels() -> None:
    """Waits for those that this thread has requested. If one fails, so does the work that was to use the others."""
    if requests := _REQUESTS.open:
        wait(requests.values())  # Ctrl-C leaves them open
        _REQUESTS.open = {}
        for (modules, name), module in requests.items():
            modules.fill_slot(name, module.result())

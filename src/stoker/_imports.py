"""Imports that are made on first use, and so on any thread.

A child that is forked in the middle of one inherits half a module, and a lock that nobody releases. So a fork waits.
"""

import importlib
import logging  # noqa: F401 - so that its hook, which takes a lock that imports may need, runs after this module's
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_LONGEST_WAIT = 10.0  # seconds, since the importer may be waiting for the thread that forks

_importers: dict[object, int] = {}
_gate = threading.RLock()


@contextmanager
def importing() -> Iterator[None]:
    """Other threads' forks wait for the end of the block."""
    token = object()
    try:
        with _gate:
            _importers[token] = threading.get_ident()
        yield
    finally:
        _importers.pop(token, None)


def import_on_use(module: str) -> Any:
    with importing():
        return importlib.import_module(module)


def _before_fork() -> None:
    end = time.monotonic() + _LONGEST_WAIT
    _gate.acquire()
    while set(_importers.copy().values()) - {threading.get_ident()} and time.monotonic() < end:
        try:
            _gate.release()  # an import may start others
            time.sleep(0.002)
        finally:
            _gate.acquire()


def _in_child() -> None:
    global _gate
    _gate = threading.RLock()
    _importers.clear()


os.register_at_fork(before=_before_fork, after_in_parent=lambda: _gate.release(), after_in_child=_in_child)

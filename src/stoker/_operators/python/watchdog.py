"""Notices when a source that is called in the pipeline's own process stalls."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from stoker import _settings
from stoker._device.driver import Gpu
from stoker._device.threads import PythonThreads, ThreadCalls, is_own_thread, start_thread
from stoker._graph.node import CallSite
from stoker._operators.stalls import CHECK_SECONDS, StallTimer
from stoker.errors import StallError

T = TypeVar("T")


class SourceTimeout(BaseException):
    """Carries a StallError past the handlers that would fail the batch, by the path that Ctrl-C takes."""


class SourceWatchdog:
    """A source runs on the caller's thread, while another watches the clock.

    With a timeout it is the other way round, since a call cannot be left on the thread that made it.
    """

    def __init__(
        self, timeout: float | None = None, check_open: Callable[[], None] | None = None, gpu: Gpu | None = None
    ) -> None:
        self._timeout, self._check_open = timeout, check_open
        self._thread = PythonThreads("source", 1, gpu=gpu)
        self._pending: dict[object, ThreadCalls] = {}
        self._watched: tuple[CallSite, StallTimer] | None = None
        self._watchdog: threading.Thread | None = None
        self._closed = threading.Event()
        self.begin_wait()

    def begin_wait(self) -> None:
        self._timer = StallTimer(self._timeout, self._check_open)

    def check(self, site: CallSite) -> None:
        """Call it every CHECK_SECONDS of a wait for a source."""
        try:
            self._timer.check(lambda: site)
        except (StallError, Warning) as error:
            raise SourceTimeout(error) from None

    def call(self, source: object, site: CallSite, function: Callable[[], T]) -> T:
        """If the last wait for this source was cut short, this takes it up, and does not call `function`."""
        if self._timeout is None:
            return self.watch(site, function)
        # Ctrl-C in the middle of Event.wait can leave the event locked, and then neither thread ever gets past it.
        with interrupts_held() as allow_interrupt:
            if source not in self._pending:
                self._pending[source] = self._thread.submit(ThreadCalls(lambda own: own(), [function]))
            self._await(source, site, allow_interrupt)
        return self._pending.pop(source).results()[0]

    def drop_pending(self, source: object, site: CallSite) -> None:
        if source in self._pending:
            self._await(source, site)
            del self._pending[source]

    def watch(self, site: CallSite, function: Callable[[], T]) -> T:
        if self._watchdog is None and (seconds := _settings.STALL_SECONDS.get()):
            self._watchdog = start_thread("watchdog", self._keep_watch, min(seconds / 4, 1))
        try:
            self._watched = site, StallTimer()
            return function()
        finally:
            self._watched = None

    def close(self) -> None:
        self._closed.set()
        self._thread.cancel()
        self._pending = {}
        if not is_own_thread():
            self._thread.join(CHECK_SECONDS)
            if self._watchdog:
                self._watchdog.join(1)

    def _await(self, source: object, site: CallSite, allow_interrupt: Callable[[], None] = lambda: None) -> None:
        calls = self._pending[source]
        while not calls.done.wait(CHECK_SECONDS):
            allow_interrupt()
            self.check(site)

    def _keep_watch(self, interval: float) -> None:
        while not self._closed.wait(interval):
            if watched := self._watched:
                watched[1].check(lambda: watched[0])


@contextmanager
def interrupts_held() -> Iterator[Callable[[], None]]:
    """Ctrl-C takes effect at the end of the block, or when the function that this gives is called."""
    handler = signal.getsignal(signal.SIGINT) if threading.current_thread() is threading.main_thread() else None
    held: list[Any] = []

    def deliver() -> None:
        while held and callable(handler):
            handler(*held.pop())

    if callable(handler):
        signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield deliver
    finally:
        if callable(handler):
            signal.signal(signal.SIGINT, handler)
        deliver()

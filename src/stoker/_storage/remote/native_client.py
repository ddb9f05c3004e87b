"""The first attempt at a batch's reads, made natively: without the GIL, and in less CPU time than a library's.

It never has the last word. What it does not bring is asked for again through the SDK, which retries and explains.
"""

import atexit
import socket
import ssl
import threading
import time
import urllib.request
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from stoker import _native
from stoker._storage.remote.threads import group_size, most_in_flight

_ADDRESS_SECONDS = 10
_MOST_MISSES = 64


class NativeClient:
    def __init__(self, endpoint: str, authorities: str | bool, stall: float) -> None:
        parts, tls, system = urlsplit(endpoint), None, ssl.get_default_verify_paths()
        if is_secure := parts.scheme == "https":
            is_systems = isinstance(authorities, bool) or authorities == system.cafile
            trusted = (system.cafile or "", system.capath or "") if is_systems else (str(authorities), "")
            tls = _native.TlsContext(bool(authorities), *trusted)
        self._has_proxy = parts.scheme in urllib.request.getproxies() and not urllib.request.proxy_bypass(parts.netloc)
        self._client = _native.HttpClient(tls, most_in_flight())
        self._default_port, self._stall = 443 if is_secure else 80, stall
        self._turns = threading.Semaphore(most_in_flight() // group_size())
        self._addresses: dict[str, tuple[float, list[str]]] = {}
        self._stops: list[Any] = []  # of the calls under way
        self._has_worked, self._misses, self._is_closed = False, 0, False
        atexit.register(self._close)

    @property
    def is_worth_trying(self) -> bool:
        return not self._has_proxy and (self._has_worked or self._misses < _MOST_MISSES)

    def count_miss(self) -> None:
        """The SDK read what this could not. Some servers never suit it, and nor does a system without OpenSSL 3."""
        self._misses += 1

    def get(self, url: str, write_requests: Any, jobs: np.ndarray, arena: Any, stop: Any) -> None:
        """Fills in the `jobs` that succeed. `write_requests()` gives their text, and `url` their server."""
        parts = urlsplit(url)
        host = parts.hostname or ""
        with self._turns:
            addresses, requests = self._look_up(host), write_requests()
            self._stops.append(stop)
            try:
                if not (self._is_closed or stop.is_open()):
                    port = self._default_port if parts.port is None else parts.port
                    self._client.get(host, port, addresses, requests, jobs, arena, self._stall, stop)
            finally:
                self._stops.remove(stop)
        self._has_worked |= bool(jobs["data"].any())

    def abandon(self) -> None:
        """In a forked child, where its locks may be held for ever, and its connections are the parent's."""
        atexit.unregister(self._close)
        _native.leak(self)

    def _look_up(self, host: str) -> list[str]:
        if time.monotonic() >= self._addresses.get(host, (0, []))[0]:
            found = [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
            preferred = [address for address in found if ":" not in address] or found  # IPv6 is often a black hole
            self._addresses[host] = time.monotonic() + _ADDRESS_SECONDS, preferred
        return self._addresses[host][1]

    def _close(self) -> None:
        """A thread that came back from native code while Python was shutting down would abort the process."""
        self._is_closed = True
        while stops := self._stops.copy():
            for stop in stops:
                stop.add(-1)
            time.sleep(0.01)

"""Reading through obstore, which takes a fraction of Python's CPU time for a request, and takes it without the GIL.

It never has the last word: what it cannot read at the first attempt is left to plain HTTP, which retries and explains.
"""

import sys
import threading
from collections.abc import Callable, Hashable
from datetime import timedelta
from typing import Any

from stoker import _native
from stoker._storage.remote.errands import most_in_flight

_TO_THE_END = 1 << 48
_MOST_MISSES = 16
_is_usable = True


class Shortcut:
    """`open_store(obstore.store, bucket, identity, **options)` makes the store for a bucket."""

    def __init__(self, open_store: Callable[..., Any], stall: float, verifies: bool, authorities: str | None) -> None:
        self._open_store, self._authorities = open_store, authorities
        self._options: dict[str, Any] = {
            "allow_http": True,
            "allow_invalid_certificates": not verifies,
            "connect_timeout": timedelta(seconds=stall),
            "read_timeout": timedelta(seconds=stall),
            "timeout": timedelta(hours=1),
            "pool_max_idle_per_host": str(most_in_flight()),
        }
        self._stores: dict[str, tuple[Hashable, Any]] = {}
        self._opening = threading.Lock()
        self._misses = 0

    def read(self, bucket: str, key: str, span: tuple[int, int] | None, identity: Hashable) -> Any:
        """The bytes, or None. `identity` holds what may change about a store, such as its credentials."""
        # obstore would drop a slash from either end of a key, and so read another object.
        if not _is_usable or self._misses >= _MOST_MISSES or key.strip("/") != key:
            return None
        try:
            known = self._stores.get(bucket)
            if known is None or known[0] != identity:
                known = self._open(bucket, identity)
            start, end = span or (0, _TO_THE_END)
            data = known[1].get_range(key, start=start, end=end)
        except Exception:
            return None
        self._misses = -sys.maxsize  # once it has worked, failures are the network's
        return data

    def count_miss(self) -> None:
        """Plain HTTP read what this could not. Some endpoints, such as those that speak only JSON, never suit it."""
        self._misses += 1

    def _open(self, bucket: str, identity: Hashable) -> tuple[Hashable, Any]:
        with self._opening:
            if bucket not in self._stores or self._stores[bucket][0] != identity:
                import obstore.store

                options = dict(self._options)
                if self._authorities:
                    with open(self._authorities, "rb") as file:
                        options["root_certificate"] = file.read()
                store = self._open_store(
                    obstore.store, bucket, identity, client_options=options, retry_config={"max_retries": 0}
                )
                self._stores[bucket] = identity, store
            return self._stores[bucket]

    def abandon(self) -> None:
        """In a forked child, where dropping a store would wait for threads that only the parent has."""
        _native.leak(self._stores)


def after_fork() -> None:
    """obstore's threads are not copied, so it hangs in a child if the parent has used it, even on its own account."""
    global _is_usable
    _is_usable = _is_usable and "obstore" not in sys.modules

"""Amazon S3 and Google Cloud Storage."""

import os
import threading
from typing import TYPE_CHECKING

from stoker._storage import urls

if TYPE_CHECKING:
    from stoker._storage.remote.service import Service

_services: dict[str, "Service"] = {}
_connecting = threading.Lock()


def locate(url: str) -> tuple["Service", str, str]:
    """The service, the bucket and the key. A service reads its settings once, when it is first needed."""
    scheme, bucket, key = urls.split(url)
    if scheme not in _services:
        from stoker._storage.remote import gcs, s3

        with _connecting:
            if scheme not in _services:
                _services[scheme] = s3.S3() if scheme == "s3" else gcs.CloudStorage()
    return _services[scheme], bucket, key


def forget_services() -> None:
    """Makes the next access read the settings again."""
    _services.clear()


def _after_fork() -> None:
    global _connecting
    _connecting = threading.Lock()
    for service in _services.values():
        service.reconnect()


os.register_at_fork(after_in_child=_after_fork)

"""Tells a failure of the machine or of a storage service from a bad file. `on_error` must only skip the second."""

import errno
import mmap
import os
import re

from stoker.errors import StokerError

_REMEDIES = {
    ("ESTALE", "EIO", "ENOTCONN", "ENODEV", "ETIMEDOUT", "EHOSTDOWN", "EHOSTUNREACH", "ENETDOWN", "ENETUNREACH",
     "ECONNABORTED", "ECONNREFUSED", "ECONNRESET", "ESHUTDOWN", "EREMOTEIO", "ENOLINK", "ECOMM", "ENOMEDIUM"):
        "Check the disk or the mount that it is on, and start again.",
    ("EKEYEXPIRED", "EKEYREVOKED", "EKEYREJECTED", "ENOKEY"): "Renew the credentials for its mount, as with kinit.",
    ("EMFILE", "ENFILE"): "Raise the limit on open files, with `ulimit -n`, or close some.",
    ("ENOMEM", "ENOBUFS"): "Give the job more memory, or lower batch_size or prefetch_queue_depth.",
}  # fmt: skip
_REMEDY_FOR = {
    getattr(errno, name): remedy for names, remedy in _REMEDIES.items() for name in names if hasattr(errno, name)
}
_SPARE_BYTES = 1 << 28


class StorageFailure(StokerError):
    """An error of the run. It is no OSError, so that code which handles a bad file lets it pass."""


def raise_if_machine_failed(code: int | None, path: str | None = None) -> None:
    """`code` is the errno that reading `path` gave."""
    if code is not None and code in _REMEDY_FOR:
        raise StorageFailure(
            f"cannot read {repr(path) if path else 'a file'}: {os.strerror(code).lower()}. "
            f"This is a failure of the machine, not a bad file. {_REMEDY_FOR[code]}"
        )


def raise_if_out_of_memory(error: Exception) -> None:
    """For a decoding library's error. A damaged file too can make it ask for too much, so this sees what is left."""
    if re.search("memory|alloc", str(error), re.IGNORECASE):
        try:
            mmap.mmap(-1, _SPARE_BYTES, mmap.MAP_PRIVATE).close()
        except OSError:
            raise_if_machine_failed(errno.ENOMEM)

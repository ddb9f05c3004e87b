"""The cache folder, which ranks, jobs and machines share: who makes an entry, who is using it, and when it goes.

    indices/NAME            an index
    expanded/NAME/data      an expanded file, beside partial-* while it is written and a user-LEASE for each user
    leases/LEASE            locked for as long as its process uses the files that it has marked
    locks/KIND-NNN          locked while an entry whose name starts with NNN is made, marked or removed

The system frees a killed process's locks, so what that left behind is known to be abandoned.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from stoker import _settings
from stoker._imports import import_on_use

_KINDS = ("indices", "expanded")
_SECONDS_BETWEEN_SWEEPS = 60

_waits = ContextVar("waits", default=True)
_leases: "weakref.WeakValueDictionary[Path, Lease]" = weakref.WeakValueDictionary()
_swept: dict[Path, tuple[float, int]] = {}  # when, and how many bytes have been written since


class Busy(Exception):
    """Another thread or process is making the entry."""


def entry_path(kind: str, key: str) -> Path:
    return _settings.cache_dir().absolute() / kind / hashlib.sha256(os.fsencode(key)).hexdigest()[:32]


@contextmanager
def without_waiting() -> Iterator[None]:
    """Makes `locked` raise Busy, so that the caller can get on with other entries."""
    token = _waits.set(False)
    try:
        yield
    finally:
        _waits.reset(token)


@contextmanager
def locked(entry: Path) -> Iterator[bool]:
    """Gives False if the folder is read-only or has no locks. Each process then does the work for itself."""
    filelock = import_on_use("filelock")
    path = entry.parents[1] / "locks" / f"{entry.parent.name}-{entry.name[:3]}"
    with ExitStack() as held:
        try:
            # A lock that is only a file would outlive a killed process.
            held.enter_context(filelock.FileLock(path, blocking=_waits.get(), fallback_to_soft=False))
            has_lock = True
        except filelock.Timeout:
            raise Busy from None
        except (OSError, NotImplementedError):
            has_lock = False
        yield has_lock


class Lease:
    """While it lives, here or in a forked child, the files marked with it stay. A process has one at a time."""

    def __init__(self, folder: Path) -> None:
        self.name = secrets.token_hex(8)
        with suppress(OSError), locked(folder / "leases" / "all"):
            (folder / "leases").mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder / "leases" / self.name, os.O_RDWR | os.O_CREAT, 0o666)
            weakref.finalize(self, os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)  # not filelock's, which a forked child does not keep


def keep_file(key: str, write: Callable[[BinaryIO], None]) -> tuple[str, Lease]:
    """The path of a file that `write` fills if it is not there yet, and the lease that keeps it there."""
    entry = entry_path("expanded", key)
    folder, data = entry.parents[1], entry / "data"
    lease = _leases.get(folder) or _leases.setdefault(folder, Lease(folder))
    with locked(entry) as has_lock:
        if is_new := not data.exists():
            entry.mkdir(parents=True, exist_ok=True)
            if has_lock:
                _remove_partial_files(entry)
            note_written(folder, 0)  # which makes room
            partial = entry / f"partial-{secrets.token_hex(8)}"
            try:
                with partial.open("wb") as target:
                    write(target)
                    target.flush()
                    os.fsync(target.fileno())
                partial.replace(data)
            finally:
                partial.unlink(missing_ok=True)
        with suppress(OSError):  # a read-only cache loses nothing
            (entry / f"user-{lease.name}").touch()
            for user in set(entry.glob("user-*")) - set(_users(entry)):
                user.unlink()
    if is_new:
        note_written(folder, data.stat().st_size)
    return str(data), lease


def note_written(folder: Path, size: int) -> None:
    """Sweeps now and then: a sweep for each entry would take time that grows with the square of their number."""
    when, written = _swept.get(folder, (-_SECONDS_BETWEEN_SWEEPS, 0))
    is_due = time.monotonic() - when >= _SECONDS_BETWEEN_SWEEPS or written + size > _settings.CACHE_LIMIT.get() // 16
    _swept[folder] = (time.monotonic(), 0) if is_due else (when, written + size)
    if is_due:
        with without_waiting():
            _sweep(folder)


def _sweep(folder: Path) -> None:
    """Removes what has long been unused, and then the least recently used, until the rest is within the limit."""
    entries = []
    for entry in (entry for kind in _KINDS for entry in folder.glob(f"{kind}/*")):
        with suppress(OSError, Busy):
            last_used = entry.stat().st_mtime
            if any(entry.glob("partial-*")):
                with locked(entry) as has_lock:
                    if has_lock:
                        _remove_partial_files(entry)
            files = entry.iterdir() if entry.is_dir() else [entry]
            entries.append((last_used, sum(file.stat().st_size for file in files), entry))
    with suppress(OSError, Busy), locked(folder / "leases" / "all") as has_lock:
        for lease in folder.glob("leases/*") if has_lock else ():
            with suppress(OSError), lease.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                lease.unlink()
    excess = sum(size for _, size, _ in entries) - _settings.CACHE_LIMIT.get()
    oldest_kept = time.time() - _settings.CACHE_DAYS.get() * 86400
    for last_used, size, entry in sorted(entries):
        if excess <= 0 and last_used >= oldest_kept:
            break
        with suppress(OSError, Busy):
            excess -= size * _remove_if_unused(entry)


def _remove_if_unused(entry: Path) -> bool:
    if not entry.is_dir():  # an index is read whole, so nobody depends on its file
        entry.unlink()
        return True
    with locked(entry) as has_lock:
        if is_unused := has_lock and not _users(entry):
            shutil.rmtree(entry)
        return is_unused


def _users(entry: Path) -> list[Path]:
    leases = entry.parents[1] / "leases"
    return [user for user in entry.glob("user-*") if (leases / user.name.removeprefix("user-")).exists()]


def _remove_partial_files(entry: Path) -> None:
    for partial in entry.glob("partial-*"):
        partial.unlink(missing_ok=True)

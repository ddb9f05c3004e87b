"""What the two services share: retrying their SDKs' calls, the meaning of their answers, and the native attempt."""

import errno
import re
import ssl
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import numpy as np

from stoker._failures import StorageFailure, raise_if_machine_failed
from stoker._storage.file_info import FileInfo
from stoker._storage.remote.native_client import NativeClient
from stoker._storage.remote.retries import Damaged, Refused, Stalled, Timeouts, Transient, persist
from stoker._storage.remote.wanted import Span, Wanted

T = TypeVar("T")

_COMMON_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "stoker"}
_TRANSIENT_STATUSES = frozenset({408, 429, 499, 500, 502, 503, 504})
_CONTENT_RANGE = re.compile(r"bytes (\d{1,19})--?\d+/(\d{1,19})")
_REPLACED = "it changed while it was being read. Keep a data set as it is during a run, and start again"


class Page(NamedTuple):
    keys: list[str]
    prefixes: list[str]
    next_token: str | None


class Service(ABC):
    """The abstract methods that take `stall` make one attempt, which may be silent for that many seconds."""

    access_remedy: str
    certificate_remedy: str

    def __init__(self, endpoint: str, timeouts: Timeouts, authorities: str | bool) -> None:
        """`authorities` is a file of certificates; or True for the default ones, or False to trust anybody."""
        self.endpoint, self.timeouts, self.authorities = endpoint, timeouts, authorities
        self.has_answered = False
        self._renewed_at = -1.0
        self._connect()

    @abstractmethod
    def describe(self, bucket: str, key: str, stall: float) -> FileInfo: ...

    @abstractmethod
    def download(self, bucket: str, wanted: Wanted, stall: float) -> bytes:
        """The object, or as much of the span as it holds."""

    @abstractmethod
    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page: ...

    @abstractmethod
    def address(self, bucket: str) -> str:
        """The URL that the bucket's requests start with."""

    @abstractmethod
    def write_requests(self, bucket: str, keys: list[str], versions: list[str]) -> list[str]:
        """For each object, the first line and the headers of a request for it."""

    @abstractmethod
    def reload_credentials(self) -> None:
        """Looks for them afresh, since their file may have been rewritten."""

    @abstractmethod
    def forget_connections(self) -> None: ...

    def read_natively(
        self, bucket: str, keys: list[str], versions: list[str], jobs: np.ndarray, arena: Any, stop: Any
    ) -> None:
        """Makes one attempt at each of the HTTP_JOBs. It may leave any of them undone, and does not say why."""

        def write() -> list[str]:
            return [
                f"{head}\r\n" if size < 0 else f"{head}Range: bytes={offset}-{offset + size - 1}\r\n\r\n"
                for head, (offset, size, _) in zip(
                    self.write_requests(bucket, keys, versions), jobs.tolist(), strict=True
                )
            ]

        if self._native.is_worth_trying:
            with suppress(Transient, StorageFailure, OSError, ValueError):
                self._native.get(self.address(bucket), write, jobs, arena, stop)
            self.has_answered |= bool(jobs["data"].any())

    def read_what_was_left(self, bucket: str, wanted: Wanted, is_wanted: Callable[[], bool]) -> bytes:
        """After `read_natively`. Retries while `is_wanted()`."""
        data = self.read(bucket, wanted, is_wanted)
        self._native.count_miss()
        return data

    def read(self, bucket: str, wanted: Wanted, is_wanted: Callable[[], bool] = lambda: True) -> bytes:
        _require_object(wanted.key)
        return self._persist(partial(self.download, bucket, wanted), is_wanted)

    def stat(self, bucket: str, key: str) -> FileInfo:
        _require_object(key)
        return self._persist(partial(self.describe, bucket, key))

    def pages(self, bucket: str, prefix: str, delimiter: str = "") -> Iterator[Page]:
        tokens: set[str | None] = set()
        token = None
        while token not in tokens:
            tokens.add(token)
            yield (page := self._persist(partial(self.list_page, bucket, prefix, delimiter, token)))
            if not (token := page.next_token):
                return
        raise StorageFailure(f"the listing from {self.endpoint} goes round in a circle")

    def may_recover(self, seconds_lost: float) -> bool:
        return True

    @contextmanager
    def network_errors(self, stall: float, *kinds: type[Exception]) -> Iterator[None]:
        """Rewords an SDK's exceptions from their first cause. Their own text may quote the credentials."""
        caught: tuple[type[Exception], ...] = (OSError, *kinds)
        try:
            yield
        except caught as error:
            cause: BaseException = error
            while earlier := cause.__cause__ or cause.__context__:
                if isinstance(cause, TimeoutError) or getattr(cause, "errno", None):
                    break
                cause = earlier
            if isinstance(cause, ssl.SSLCertVerificationError) or type(cause).__name__ == "CertificateError":
                detail = getattr(cause, "verify_message", "name mismatch")  # which urllib3 checks for itself
                problem = f"the certificate of {self.endpoint} is not trusted ({detail})"
                raise StorageFailure(f"{problem}. {self.certificate_remedy}") from None
            if isinstance(cause, TimeoutError):
                raise Stalled(f"nothing came for {stall:g} s") from None
            if isinstance(cause, OSError) and cause.errno in (errno.EMFILE, errno.ENFILE):
                raise_if_machine_failed(cause.errno)
            raise Transient(
                f"the connection failed ({getattr(cause, 'strerror', 0) or type(cause).__name__})"
            ) from None
        self.has_answered = True

    def error_for(self, status: int, code: str = "") -> Exception:
        """Of an answer's body only its `code` is shown. The rest may quote the credentials."""
        self.has_answered = True
        answer = f"the answer was HTTP {status}" + f" {code}" * bool(re.fullmatch("[A-Za-z][a-z][A-Za-z]{1,60}", code))
        if status in _TRANSIENT_STATUSES or code == "RequestTimeout":
            return Transient(answer)
        if status == 404 or code in ("KeyTooLongError", "InvalidURI"):
            return FileNotFoundError(
                errno.ENOENT, f"there is no such {'bucket' if code == 'NoSuchBucket' else 'object'}"
            )
        if status == 412:
            return StorageFailure(_REPLACED)
        if status in (400, 401, 403):  # S3 answers an expired token with 400
            return Refused(f"access is denied: {answer}. {self.access_remedy}")
        return StorageFailure(f"{answer}, from {self.endpoint}. Check the endpoint and the region")

    def reconnect(self) -> None:
        """In a forked child, which must not share its parent's sockets."""
        self._native.abandon()
        self._connect()

    def _connect(self) -> None:
        self.lock = threading.RLock()
        self._native = NativeClient(self.endpoint, self.authorities, self.timeouts.first_stall)
        self.forget_connections()

    def _persist(self, attempt: Callable[[float], T], is_wanted: Callable[[], bool] = lambda: True) -> T:
        def with_current_credentials(stall: float) -> T:
            started = time.monotonic()
            with suppress(Refused):
                return attempt(stall)
            with self.lock:
                if self._renewed_at < started:  # once for all the requests that were refused together
                    self.reload_credentials()
                    self._renewed_at = time.monotonic()
            return attempt(stall)

        def worth_it(lost: float) -> bool:
            return self.may_recover(lost) and is_wanted()

        return persist(with_current_credentials, self.timeouts, worth_it, self.endpoint)


def _require_object(key: str) -> None:
    if not key or key.endswith("/"):
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if re.search("[\ud800-\udfff]", key):
        raise FileNotFoundError(errno.ENOENT, "there is no such object, since its name is not UTF-8")


def without_login(url: str) -> str:
    return re.sub("(?<=://)[^/]*@", "", url, count=1).rstrip("/")


def system_authorities() -> str | bool:
    """The SDKs would trust a list of their own, which lacks a company's authority."""
    return ssl.get_default_verify_paths().cafile or True


def escaped(key: str, safe: str = "") -> str:
    return quote(key, safe, errors="surrogateescape")


def header_lines(headers: dict[str, str]) -> str:
    if not all(value.isprintable() for value in headers.values()):
        raise ValueError("a header holds characters that cannot be sent")
    return "".join(f"{name}: {value}\r\n" for name, value in {**headers, **_COMMON_HEADERS}.items())


def range_text(span: Span) -> str:
    return f"bytes={span[0]}-{span[1] - 1}"


def checked_body(wanted: Wanted, status: int, headers: Mapping[str, str], version: str | None, data: bytes) -> bytes:
    """A server may ignore the span and send everything, but otherwise must send just what was asked for."""
    span = wanted.span
    if wanted.version and version and version != wanted.version:
        raise StorageFailure(_REPLACED)
    if status == 200 and "content-range" not in headers:
        return data[slice(*span)] if span else data
    match, (start, end) = _CONTENT_RANGE.fullmatch(headers.get("content-range", "")), span or (0, 1 << 62)
    if not match or int(match[1]) != start or len(data) != max(0, min(end, int(match[2])) - start):
        raise Damaged("the answer held other bytes than were asked for")
    return data

"""What the two services share: requests over HTTP, their retries, and the meaning of their answers."""

import errno
import re
import ssl
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote, urlencode, urlsplit

import numpy as np

from stoker._extras import require_module
from stoker._storage.remote.errands import most_in_flight
from stoker._storage.remote.retries import Damaged, Patience, Stalled, Transient, Unavailable, persist
from stoker._storage.remote.shortcut import Shortcut

T = TypeVar("T")
Span = tuple[int, int]  # the first byte, and the one after the last

_COMMON_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "stoker"}
_TRANSIENT_STATUSES = frozenset({408, 429, 499, 500, 502, 503, 504})
_CONTENT_RANGE = re.compile(r"bytes (\d{1,19})--?\d+/(\d{1,19})")
# Of an error's body only its code is shown. The rest may quote the credentials.
_ERROR_CODE = re.compile(rb'(?:<Code>|"reason": ?")([A-Za-z][a-z][A-Za-z]{1,60})[<"]')


class Piece(NamedTuple):
    data: bytes
    start: int
    object_size: int
    version: str


class Page(NamedTuple):
    keys: list[str]
    prefixes: list[str]
    next_token: str | None


class Service(ABC):
    extra: str
    purpose: str
    access_remedy: str
    certificate_remedy: str

    def __init__(
        self, endpoint: str, patience: Patience, verifies: bool = True, authorities: str | None = None
    ) -> None:
        parts = urlsplit(endpoint)
        self.endpoint = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self.has_answered = False
        self._patience, self._verifies, self._authorities = patience, verifies, authorities
        self._urllib3 = require_module("urllib3", self.extra, self.purpose)
        self._connect()

    @abstractmethod
    def stat(self, bucket: str, key: str) -> tuple[int, str]:
        """An object's size and version."""

    @abstractmethod
    def address(self, bucket: str) -> str:
        """The URL that the bucket's requests start with."""

    @abstractmethod
    def write_requests(self, bucket: str, keys: list[str]) -> list[str]:
        """For each object, the first line and the headers of a request for it."""

    @abstractmethod
    def download(self, bucket: str, key: str, span: Span | None, stall: float) -> Piece:
        """One attempt."""

    @abstractmethod
    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page:
        """One attempt."""

    def read_quickly(self, bucket: str, keys: list[str], jobs: np.ndarray, arena: Any, stop: Any) -> None:
        """Makes one attempt at each of the HTTP_JOBs. It may leave any of them undone, and does not say why."""

        def write() -> list[str]:
            ranges = [
                "" if size < 0 else f"Range: bytes={offset}-{offset + size - 1}\r\n"
                for offset, size, _ in jobs.tolist()
            ]
            return [f"{head}{line}\r\n" for head, line in zip(self.write_requests(bucket, keys), ranges, strict=True)]

        if self._shortcut.is_worth_trying and not self._has_proxy:
            with suppress(Transient, OSError, ValueError):
                self._shortcut.get(self.address(bucket), write, jobs, arena, stop)
            self.has_answered |= bool(jobs["data"].any())

    def read_patiently(self, bucket: str, key: str, span: Span | None, is_wanted: Callable[[], bool]) -> bytes:
        """What `read_quickly` left: the object, or as much of the span as it holds. Retries while `is_wanted()`."""
        data = self.read_piece(bucket, key, span, is_wanted).data
        self._shortcut.count_miss()
        return data

    def read_piece(
        self, bucket: str, key: str, span: Span | None, is_wanted: Callable[[], bool] | None = None
    ) -> Piece:
        require_object(key)
        piece = self.persist(lambda stall: self.download(bucket, key, span, stall), is_wanted)
        return (
            piece._replace(data=piece.data[span[0] - piece.start : span[1] - piece.start], start=span[0])
            if span
            else piece
        )

    def pages(self, bucket: str, prefix: str, delimiter: str = "") -> Iterator[Page]:
        tokens: set[str | None] = set()
        token = None
        while token not in tokens:
            tokens.add(token)
            yield (page := self.persist(partial(self.list_page, bucket, prefix, delimiter, token)))
            if not (token := page.next_token):
                return
        raise OSError(f"the listing from {self.endpoint} goes round in a circle")

    def persist(self, attempt: Callable[[float], T], is_wanted: Callable[[], bool] | None = None) -> T:
        def worth_it(lost: float) -> bool:
            return self.may_recover(lost) and (is_wanted is None or is_wanted())

        return persist(attempt, self._patience, worth_it, self.endpoint)

    def may_recover(self, seconds_lost: float) -> bool:
        return True

    def send(self, method: str, url: str, headers: dict[str, str], stall: float) -> Any:
        """One request, and its whole answer, whatever the status."""
        errors = self._urllib3.exceptions
        try:
            response = self._pool.request(
                method, url, headers=headers, timeout=stall, retries=False, decode_content=False
            )
        except errors.NewConnectionError as error:  # which urllib3 counts as a timeout
            raise Transient(f"it cannot be reached ({getattr(error.__cause__, 'strerror', None)})") from None
        except errors.TimeoutError:
            raise Stalled(f"nothing came for {stall:g} s") from None
        except errors.HTTPError as error:
            cause = error.args[0] if error.args else None
            if problem := getattr(cause, "verify_message", None):
                message = f"the certificate of {self.endpoint} is not trusted ({problem}). {self.certificate_remedy}"
                raise Untrusted(message) from None
            if isinstance(error, errors.SSLError):
                raise Transient(f"TLS failed ({getattr(cause, 'reason', None)})") from None
            raise Transient(f"the connection was cut ({type(error).__name__})") from None
        except ValueError:
            raise PermissionError(errno.EACCES, "the credentials hold characters that cannot be sent") from None
        self.has_answered = True
        return response

    def check_status(self, response: Any) -> None:
        status = response.status
        if status in (200, 206, 416):
            return
        code = match[1].decode() if (match := _ERROR_CODE.search(response.data[:4096])) else ""
        answer = f"the answer was HTTP {status} {code}".rstrip()
        if status in _TRANSIENT_STATUSES or code == "RequestTimeout":
            raise Transient(answer)
        if status == 404:
            raise FileNotFoundError(
                errno.ENOENT, f"there is no such {'bucket' if code == 'NoSuchBucket' else 'object'}"
            )
        if status in (401, 403):
            raise PermissionError(errno.EACCES, f"access is denied: {answer}. {self.access_remedy}")
        raise OSError(f"{answer}, from {self.endpoint}")

    def reconnect(self) -> None:
        """In a forked child, which must not share its parent's sockets."""
        self._shortcut.abandon()
        self._connect()

    def _connect(self) -> None:
        urllib3, parts = self._urllib3, urlsplit(self.endpoint)
        options: dict[str, Any] = {"maxsize": most_in_flight() // 4}
        if parts.scheme == "https":
            # One context for all connections, because loading the authorities takes tens of milliseconds.
            options["ssl_context"] = context = ssl.create_default_context(cafile=self._authorities)
            if not self._verifies:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                options["cert_reqs"] = "CERT_NONE"
        proxy = urllib.request.getproxies().get(parts.scheme)
        self._has_proxy = bool(proxy) and not urllib.request.proxy_bypass(parts.netloc)
        if proxy and self._has_proxy:
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            login = urllib3.util.parse_url(proxy).auth
            headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
            self._pool = urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
        else:
            self._pool = urllib3.PoolManager(**options)
        self._shortcut = Shortcut(
            parts.scheme == "https", self._verifies, self._authorities, self._patience.first_stall
        )


class Untrusted(Unavailable):
    """No retry can mend a certificate."""


def require_object(key: str) -> None:
    if not key or key.endswith("/"):
        raise IsADirectoryError(errno.EISDIR, "it is a folder")


def escaped(key: str, safe: str = "") -> str:
    return quote(key, safe, errors="surrogateescape")


def query(parameters: dict[str, str | None]) -> str:
    given = sorted((name, value) for name, value in parameters.items() if value)
    return urlencode(given, errors="surrogateescape", quote_via=quote)


def header_lines(headers: dict[str, str]) -> str:
    if not all(value.isprintable() for value in headers.values()):
        raise ValueError("a header holds characters that cannot be sent")
    return "".join(f"{name}: {value}\r\n" for name, value in {**headers, **_COMMON_HEADERS}.items())


def range_header(span: Span | None) -> dict[str, str]:
    return {"Range": f"bytes={span[0]}-{span[1] - 1}"} if span else {}


def piece_of(response: Any, span: Span | None, version: str) -> Piece:
    """A server may ignore the span and send everything, but otherwise must send just what was asked for."""
    data = response.data
    if response.status == 200:
        return Piece(data, 0, len(data), version)
    if span and response.status == 416:  # it starts at or after the end
        return Piece(b"", span[0], span[0], version)
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not (span and match) or int(match[1]) != span[0] or len(data) != max(0, min(span[1], int(match[2])) - span[0]):
        raise Damaged("the answer held other bytes than were asked for")
    return Piece(data, span[0], int(match[2]), version)

"""Google Cloud Storage, through the JSON API, which emulators speak too. google-auth finds the credentials."""

import base64
import errno
import json
import re
import threading
import time
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from stoker import _settings
from stoker._extras import require_module
from stoker._storage.remote.retries import Damaged, Patience, Stalled, Transient
from stoker._storage.remote.service import (
    Page,
    Piece,
    Service,
    Span,
    escaped,
    header_lines,
    piece_of,
    query,
    range_header,
)

_ENDPOINT = "https://storage.googleapis.com"
_SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"
_LONGEST_PATIENCE = Patience(15 * 60, 120)
_CRC32C = re.compile(r"crc32c=([\w+/=]+)")


class CloudStorage(Service):
    extra, purpose = "gcs", "Reading gs:// paths"
    certificate_remedy = "Name its authority in SSL_CERT_FILE."
    access_remedy = (
        "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`; "
        "for a public bucket or an emulator, set DALI_GCS_ANONYMOUS=1."
    )

    def __init__(self) -> None:
        endpoint, seconds = _settings.GCS_ENDPOINT.get(), _settings.GCS_REQUEST_TIMEOUT.get()
        self._crc32c = None
        if _settings.GCS_VERIFY_CHECKSUMS.get():
            self._crc32c = require_module("google_crc32c", self.extra, self.purpose).value
        self._credentials = None if _settings.GCS_ANONYMOUS.get() else self._default_credentials()
        self._renewing = threading.Lock()
        super().__init__(endpoint or _ENDPOINT, Patience(seconds, seconds) if seconds else _LONGEST_PATIENCE)

    def reconnect(self) -> None:
        self._renewing = threading.Lock()
        super().reconnect()

    def address(self, bucket: str) -> str:
        return f"{self.endpoint}/storage/v1/b/{bucket}/o"

    def write_requests(self, bucket: str, keys: list[str]) -> list[str]:
        address = urlsplit(self.address(bucket))
        shared = header_lines({"Host": address.netloc, **self._authorization()})
        return [f"GET {address.path}/{escaped(key)}?alt=media HTTP/1.1\r\n{shared}" for key in keys]

    def read_quickly(self, bucket: str, keys: list[str], jobs: np.ndarray, arena: Any, stop: Any) -> None:
        if not self._crc32c:  # which the shortcut does not check
            super().read_quickly(bucket, keys, jobs, arena, stop)

    def stat(self, bucket: str, key: str) -> tuple[int, str]:
        found = self.persist(lambda stall: self._describe(bucket, key, stall))
        return int(found["size"]), f"{found.get('generation')}-{found.get('crc32c')}"

    def download(self, bucket: str, key: str, span: Span | None, stall: float) -> Piece:
        response = self._get(f"{self.address(bucket)}/{escaped(key)}?alt=media", range_header(span), stall)
        headers = response.headers
        piece = piece_of(response, span, headers.get("x-goog-generation") or headers.get("ETag", ""))
        # A checksum covers a whole object as it is stored, and one stored as gzip is sent unpacked.
        is_whole = len(piece.data) == piece.object_size and headers.get("x-goog-stored-content-encoding") != "gzip"
        if self._crc32c and is_whole:
            match = _CRC32C.search(headers.get("x-goog-hash", ""))
            stored = match[1] if match else self._describe(bucket, key, stall).get("crc32c")
            found = base64.b64encode(self._crc32c(piece.data).to_bytes(4)).decode()
            if stored and stored != found:
                raise Damaged(f"its CRC32C checksum was {found}, not {stored}")
        return piece

    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page:
        fields = "items(name),prefixes,nextPageToken"
        asked = query({"prefix": prefix, "delimiter": delimiter, "pageToken": token, "fields": fields})
        page = self._get_json(f"{self.address(bucket)}?{asked}", stall)
        return Page(
            [item["name"] for item in page.get("items", ())], page.get("prefixes", []), page.get("nextPageToken")
        )

    def _describe(self, bucket: str, key: str, stall: float) -> dict[str, Any]:
        return self._get_json(f"{self.address(bucket)}/{escaped(key)}", stall)

    def _get_json(self, url: str, stall: float) -> dict[str, Any]:
        try:
            return dict(json.loads(self._get(url, {}, stall).data))
        except (ValueError, TypeError):
            raise Damaged(f"the answer from {self.endpoint} was not Cloud Storage's JSON") from None

    def _get(self, url: str, headers: dict[str, str], stall: float) -> Any:
        response = self.send("GET", url, {**headers, **self._authorization()}, stall)
        self.check_status(response)
        return response

    def _authorization(self) -> dict[str, str]:
        if self._credentials is None:
            return {}
        with self._renewing:
            if not self._credentials.valid:
                self._renew(self._credentials)
            return {"Authorization": f"Bearer {self._credentials.token}"}

    def _default_credentials(self) -> Any:
        auth = require_module("google.auth", self.extra, self.purpose)
        try:
            return auth.default(scopes=[_SCOPE])[0]
        except auth.exceptions.GoogleAuthError:
            raise PermissionError(
                errno.EACCES, f"no usable Google credentials were found. {self.access_remedy}"
            ) from None

    def _renew(self, credentials: Any) -> None:
        from google.auth import exceptions

        request = require_module("google.auth.transport.requests", self.extra, self.purpose).Request()
        stall, started = self._patience.first_stall, time.monotonic()
        try:
            credentials.refresh(partial(request, timeout=stall))
        except exceptions.GoogleAuthError as error:
            if isinstance(error, exceptions.TransportError) or error.retryable:
                kind = Stalled if time.monotonic() - started >= stall else Transient
                raise kind("no access token could be fetched") from None
            raise PermissionError(errno.EACCES, f"Google refused the credentials. {self.access_remedy}") from None

"""Google Cloud Storage, through Google's client and the JSON API, which emulators speak too."""

import base64
import gzip
import os
import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from stoker import _settings
from stoker._extras import require_module
from stoker._storage.file_info import FileInfo
from stoker._storage.remote.retries import Damaged, Refused, Timeouts
from stoker._storage.remote.service import (
    Page,
    Service,
    checked_body,
    escaped,
    header_lines,
    range_text,
    system_authorities,
    without_login,
)
from stoker._storage.remote.threads import most_in_flight
from stoker._storage.remote.wanted import Wanted

_SCOPE = "https://www.googleapis.com/auth/devstorage.read_only"
_LONGEST_TIMEOUTS = Timeouts(15 * 60, 120)
_CRC32C = re.compile(r"crc32c=([\w+/=]+)")

_require = partial(require_module, extra="gcs", purpose="Reading gs:// paths")


class CloudStorage(Service):
    certificate_remedy = "Name its authority in SSL_CERT_FILE."
    access_remedy = (
        "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`; "
        "for a public bucket or an emulator, set DALI_GCS_ANONYMOUS=1."
    )

    def __init__(self) -> None:
        # Or else the client asks for each bucket's metadata, which only tracing uses and readers may not see.
        os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
        storage, self._auth, self._requests = map(_require, ("google.cloud.storage", "google.auth", "requests"))
        self._api_errors = _require("google.api_core.exceptions")
        self._crc32c = _require("google_crc32c").value if _settings.GCS_VERIFY_CHECKSUMS.get() else None
        self._is_anonymous = _settings.GCS_ANONYMOUS.get()
        self.reload_credentials()
        # One session for the client and for downloads, whose status and headers the client would not show.
        self._session = session = self._requests.Session()
        session.auth, session.verify = self._authorize, system_authorities()
        options = {"api_endpoint": without_login(_settings.GCS_ENDPOINT.get()) or None}
        self._client = storage.Client(None, self._credentials, _http=session, client_options=options)
        seconds = _settings.GCS_REQUEST_TIMEOUT.get()
        timeouts = Timeouts(seconds, seconds) if seconds else _LONGEST_TIMEOUTS
        super().__init__(without_login(self._client.api_endpoint), timeouts, session.verify)

    def forget_connections(self) -> None:
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, self._requests.adapters.HTTPAdapter(pool_maxsize=most_in_flight() // 4))

    def reload_credentials(self) -> None:
        if self._is_anonymous:
            self._credentials = _require("google.auth.credentials").AnonymousCredentials()
            return
        try:
            self._credentials = self._auth.default(scopes=[_SCOPE])[0]
        except self._auth.exceptions.GoogleAuthError:
            raise Refused(f"no usable Google credentials were found. {self.access_remedy}") from None

    def address(self, bucket: str) -> str:
        return f"{self.endpoint}/storage/v1/b/{bucket}/o"

    def write_requests(self, bucket: str, keys: list[str], versions: list[str]) -> list[str]:
        address = urlsplit(self.address(bucket))
        shared = header_lines({"Host": address.netloc, **self._authorization()})
        return [
            f"GET {address.path}/{_media(key, version)} HTTP/1.1\r\n{shared}"
            for key, version in zip(keys, versions, strict=True)
        ]

    def read_natively(self, *arguments: Any, **more: Any) -> None:
        if not self._crc32c:  # which the native client does not check
            super().read_natively(*arguments, **more)

    def describe(self, bucket: str, key: str, stall: float) -> FileInfo:
        blob = self._blob(bucket, key, stall)
        return FileInfo(blob.size, str(blob.generation or ""), blob.content_encoding == "gzip")

    def download(self, bucket: str, wanted: Wanted, stall: float) -> bytes:
        """A span is of the bytes as they are stored. A whole object that was compressed in upload is unpacked."""
        url = f"{self.address(bucket)}/{_media(wanted.key, wanted.version)}"
        asked = {"Accept-Encoding": "gzip"} | ({"Range": range_text(wanted.span)} if wanted.span else {})
        with (
            self.network_errors(stall, self._requests.packages.urllib3.exceptions.HTTPError),
            self._session.get(url, headers=asked, timeout=stall, stream=True) as response,
        ):
            status, headers, stored = response.status_code, response.headers, response.raw.read(decode_content=False)
        if status == 416:  # the span starts at or after the end
            return b""
        if status not in (200, 206):
            raise self.error_for(status)
        data = checked_body(wanted, status, headers, headers.get("x-goog-generation"), stored)
        if self._crc32c and (status == 200 or headers["content-range"].endswith(f"/{len(stored)}")):
            match = _CRC32C.search(headers.get("x-goog-hash", ""))
            expected = match[1] if match else self._blob(bucket, wanted.key, stall).crc32c
            found = base64.b64encode(self._crc32c(stored).to_bytes(4)).decode()
            if expected and expected != found:
                raise Damaged(f"its CRC32C checksum was {found}, not {expected}")
        try:
            return gzip.decompress(data) if not wanted.span and headers.get("content-encoding") == "gzip" else data
        except (OSError, EOFError, zlib.error):
            raise Damaged("its Content-Encoding is gzip, but it is not a whole gzip stream") from None

    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page:
        asked = {"prefix": prefix, "delimiter": delimiter or None, "fields": "items(name),prefixes,nextPageToken"}
        listing = self._client.list_blobs(bucket, page_token=token, timeout=stall, retry=None, **asked)
        page = self._call(stall, lambda: next(listing.pages).raw_page)
        return Page(
            [item["name"] for item in page.get("items", ())], page.get("prefixes", []), page.get("nextPageToken")
        )

    def _blob(self, bucket: str, key: str, stall: float) -> Any:
        blob = self._client.bucket(bucket).blob(key)
        self._call(stall, lambda: blob.reload(timeout=stall, retry=None))
        return blob

    def _call(self, stall: float, call: Callable[[], Any]) -> Any:
        try:
            with self.network_errors(stall):
                return call()
        except self._api_errors.GoogleAPICallError as error:
            raise self.error_for(int(error.code or 0)) from None

    def _authorize(self, request: Any) -> Any:
        request.headers.update(self._authorization())
        return request

    def _authorization(self) -> dict[str, str]:
        errors, stall = self._auth.exceptions, self.timeouts.first_stall
        headers: dict[str, str] = {}
        with self.lock:
            if not self._credentials.valid:
                request = partial(_require("google.auth.transport.requests").Request(), timeout=stall)
                with self.network_errors(stall, errors.GoogleAuthError):
                    try:
                        self._credentials.refresh(request)
                    except errors.RefreshError as error:
                        if error.retryable or isinstance(error.__cause__, errors.TransportError):
                            raise
                        raise Refused(f"Google refused the credentials. {self.access_remedy}") from None
            self._credentials.apply(headers)
        return headers


def _media(key: str, generation: str) -> str:
    return f"{escaped(key)}?alt=media{generation and '&ifGenerationMatch='}{generation}"

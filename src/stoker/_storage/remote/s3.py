"""Amazon S3, and services that speak its protocol. botocore finds the credentials."""

import errno
import ipaddress
import re
import socket
from functools import cache
from typing import Any
from urllib.parse import unquote_plus, urlsplit
from xml.etree import ElementTree

from stoker import _settings
from stoker._extras import require_module
from stoker._storage.remote.retries import Damaged, Patience, Transient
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
from stoker._storage.remote.signing import Signer

_PATIENCE = Patience(40, 40)
_PATIENCE_WITH_SILENCE = 6.0  # an endpoint that has never answered is more likely wrong than busy
_HOST_LABEL = re.compile(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]")


class S3(Service):
    extra, purpose = "s3", "Reading s3:// paths"
    certificate_remedy = "Name its authority in AWS_CA_BUNDLE, or set DALI_S3_NO_VERIFY_SSL=1 to do without the check."
    access_remedy = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the AWS profile, and the bucket's policy."

    def __init__(self) -> None:
        session = require_module("botocore.session", self.extra, self.purpose).get_session()
        self._custom_endpoint = _settings.S3_SERVICE_ENDPOINT.get() or _settings.S3_ENDPOINT.get()
        verifies = not _settings.S3_NO_VERIFY_SSL.get()
        self._region = _settings.S3_REGION.get() or session.get_config_variable("region") or "us-east-1"
        self._regions: dict[str, str] = {}  # of buckets that turned out to be elsewhere
        try:
            self._credentials = session.get_credentials()
        except Exception as error:
            message = f"the AWS credentials cannot be loaded ({type(error).__name__}). {self.access_remedy}"
            raise PermissionError(errno.EACCES, message) from None
        if self._credentials is None:
            self.access_remedy = "No credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        endpoint = self._custom_endpoint or _amazon(self._region)
        super().__init__(endpoint, _PATIENCE, verifies, session.get_config_variable("ca_bundle"))

    def may_recover(self, seconds_lost: float) -> bool:
        return self.has_answered or seconds_lost < _PATIENCE_WITH_SILENCE

    def address(self, bucket: str) -> str:
        endpoint = self.endpoint if self._custom_endpoint else _amazon(self._regions.get(bucket, self._region))
        if _HOST_LABEL.fullmatch(bucket) and (not self._custom_endpoint or _has_own_host(bucket, endpoint)):
            return endpoint.replace("://", f"://{bucket}.", 1)
        return f"{endpoint}/{bucket}"

    def write_requests(self, bucket: str, keys: list[str]) -> list[str]:
        address = urlsplit(self.address(bucket))
        targets = [f"{address.path}/{escaped(key, '/')}" for key in keys]
        signer = self._signer(bucket, address.netloc)
        shared = header_lines(signer.headers if signer else {"Host": address.netloc})
        if signer is None:
            return [f"GET {target} HTTP/1.1\r\n{shared}" for target in targets]
        return [
            f"GET {target} HTTP/1.1\r\n{shared}Authorization: {signer.authorization('GET', target)}\r\n"
            for target in targets
        ]

    def stat(self, bucket: str, key: str) -> tuple[int, str]:
        headers = self.persist(lambda stall: self._request("HEAD", bucket, escaped(key, "/"), {}, stall)).headers
        return int(headers["Content-Length"]), headers.get("ETag") or headers.get("Last-Modified", "")

    def download(self, bucket: str, key: str, span: Span | None, stall: float) -> Piece:
        response = self._request("GET", bucket, escaped(key, "/"), range_header(span), stall)
        return piece_of(response, span, response.headers.get("ETag", ""))

    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page:
        asked = {"list-type": "2", "encoding-type": "url", "prefix": prefix, "delimiter": delimiter}
        response = self._request("GET", bucket, "?" + query({**asked, "continuation-token": token}), {}, stall)
        try:
            listing = ElementTree.fromstring(response.data)
        except ElementTree.ParseError:
            listing = ElementTree.Element("")
        next_token = listing.findtext("{*}NextContinuationToken")
        is_truncated = listing.findtext("{*}IsTruncated") == "true"
        if not listing.tag.endswith("ListBucketResult") or (is_truncated and not next_token):
            raise Damaged(f"the answer from {self.endpoint} was not a whole S3 listing")
        decode = unquote_plus if listing.findtext("{*}EncodingType") == "url" else str
        keys, prefixes = (
            [decode(element.text or "") for element in listing.iterfind(path)]
            for path in ("{*}Contents/{*}Key", "{*}CommonPrefixes/{*}Prefix")
        )
        return Page(keys, prefixes, next_token if is_truncated else None)

    def _request(self, method: str, bucket: str, target: str, headers: dict[str, str], stall: float) -> Any:
        url, region = self.address(bucket), self._regions.get(bucket, self._region)
        address = urlsplit(url)
        if signer := self._signer(bucket, address.netloc):
            authorization = signer.authorization(method, f"{address.path}/{target}")
            headers = {**headers, **signer.headers, "Authorization": authorization}
        response = self.send(method, f"{url}/{target}", headers, stall)
        home = response.headers.get("x-amz-bucket-region", region)
        if response.status in (301, 307, 400) and home != region and _HOST_LABEL.fullmatch(home):
            self._regions[bucket] = home
            raise Transient(f"the bucket is in {home}")
        self.check_status(response)
        return response

    def _signer(self, bucket: str, host: str) -> Signer | None:
        if self._credentials is None:
            return None
        try:
            keys = self._credentials.get_frozen_credentials()
        except Exception as error:
            raise Transient(f"the credentials could not be renewed ({type(error).__name__})") from None
        if not all(part.isprintable() for part in keys if part):
            raise PermissionError(errno.EACCES, f"the credentials hold a line break or the like. {self.access_remedy}")
        return Signer(keys, self._regions.get(bucket, self._region), host)


def _amazon(region: str) -> str:
    return f"https://s3.{region}.amazonaws.com{'.cn' * region.startswith('cn-')}"


@cache
def _has_own_host(bucket: str, endpoint: str) -> bool:
    """Whether the bucket has a name under the endpoint's. Some systems make one up for anything under localhost."""
    host = urlsplit(endpoint).hostname or ""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        try:
            return host != "localhost" and bool(socket.getaddrinfo(f"{bucket}.{host}", None))
        except OSError:
            return False
    return False

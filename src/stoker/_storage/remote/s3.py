"""Amazon S3, and services that speak its protocol, through botocore's client."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from xml.etree import ElementTree

from stoker import _settings
from stoker._extras import require_module
from stoker._failures import StorageFailure
from stoker._imports import importing
from stoker._storage.file_info import FileInfo
from stoker._storage.remote.retries import Damaged, Refused, Timeouts, Transient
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
from stoker._storage.remote.signing import Signer
from stoker._storage.remote.threads import most_in_flight
from stoker._storage.remote.wanted import Wanted

_TIMEOUTS = Timeouts(40, 40)
_SECONDS_FOR_FIRST_ANSWER = 6.0  # an endpoint that has never answered is more likely wrong than busy
_UNSENT_KEY = "stoker-unsent-request-5f0c1a9e"


class _Route(NamedTuple):
    address: str
    region: str  # to sign for


class _Unsent(Exception):
    """Carries a request that botocore has prepared."""


class S3(Service):
    certificate_remedy = "Name its authority in AWS_CA_BUNDLE, or set DALI_S3_NO_VERIFY_SSL=1 to do without the check."
    access_remedy = (
        "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the AWS profile, whether they have expired, and the "
        "bucket's policy. Without the right to list a bucket, a missing object is denied too."
    )

    def __init__(self) -> None:
        for module in ("session", "config", "exceptions"):
            require_module(f"botocore.{module}", "s3", "Reading s3:// paths")
        self._botocore = require_module("botocore", "s3", "Reading s3:// paths")
        self._session = self._botocore.session.get_session()
        self._credentials = self._credentials_of(self._session)
        if self._credentials is None:
            self.access_remedy = "No credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        self._region = _settings.S3_REGION.get() or self._session.get_config_variable("region") or "us-east-1"
        given = without_login(_settings.S3_SERVICE_ENDPOINT.get() or _settings.S3_ENDPOINT.get())
        authorities = self._session.get_config_variable("ca_bundle") or system_authorities()
        self._options = {"endpoint_url": given or None, "verify": not _settings.S3_NO_VERIFY_SSL.get() and authorities}
        first = self._new_client(_TIMEOUTS.first_stall)
        super().__init__(without_login(first.meta.endpoint_url), _TIMEOUTS, self._options["verify"] or False)
        self._clients[_TIMEOUTS.first_stall] = first

    def forget_connections(self) -> None:
        self._clients: dict[float, Any] = {}
        self._routes: dict[str, _Route] = {}

    def reload_credentials(self) -> None:
        found = self._credentials_of(self._botocore.session.get_session())
        if found and (keys := self._keys(found)) != self._keys(self._credentials):
            self._session.set_credentials(keys.access_key, keys.secret_key, keys.token)
            self._credentials = self._session.get_credentials()
            self.forget_connections()

    def may_recover(self, seconds_lost: float) -> bool:
        return self.has_answered or seconds_lost < _SECONDS_FOR_FIRST_ANSWER

    def address(self, bucket: str) -> str:
        return self._route(bucket).address

    def write_requests(self, bucket: str, keys: list[str], versions: list[str]) -> list[str]:
        route, credentials = self._route(bucket), self._keys(self._credentials)
        address = urlsplit(route.address)
        signer = credentials and Signer(credentials, route.region, address.netloc)
        shared = header_lines(signer.headers if signer else {"Host": address.netloc})
        conditions = {version: f"If-Match: {version}\r\n" * _is_etag(version) for version in set(versions)}
        targets = [f"{address.path}/{escaped(key, '/')}" for key in keys]
        return [
            f"GET {target} HTTP/1.1\r\n{shared}{conditions[version]}{signer.header_line(target) if signer else ''}"
            for target, version in zip(targets, versions, strict=True)
        ]

    def describe(self, bucket: str, key: str, stall: float) -> FileInfo:
        found = self._call(bucket, stall, lambda client: client.head_object(Bucket=bucket, Key=key))
        return FileInfo(found["ContentLength"], _version(found))

    def download(self, bucket: str, wanted: Wanted, stall: float) -> bytes:
        asked = {"Range": range_text(wanted.span)} if wanted.span else {}
        asked |= {"IfMatch": wanted.version} if _is_etag(wanted.version) else {}

        def get(client: Any) -> bytes:
            try:
                found = client.get_object(Bucket=bucket, Key=wanted.key, **asked)
            except self._botocore.exceptions.ClientError as error:
                if _status(error.response) == 416:  # the span starts at or after the end
                    return b""
                raise
            headers = found["ResponseMetadata"]["HTTPHeaders"]
            return checked_body(wanted, _status(found), headers, _version(found), found["Body"].read())

        return self._call(bucket, stall, get)

    def list_page(self, bucket: str, prefix: str, delimiter: str, token: str | None, stall: float) -> Page:
        asked = {"Bucket": bucket, "Prefix": prefix, "Delimiter": delimiter, "ContinuationToken": token}
        asked = {name: value for name, value in asked.items() if value}
        page = self._call(bucket, stall, lambda client: client.list_objects_v2(**asked))
        token = page.get("NextContinuationToken") if page.get("IsTruncated") else None
        if page.get("IsTruncated") and not token:
            raise Damaged(f"the answer from {self.endpoint} was not a whole S3 listing")
        keys, folders = page.get("Contents", ()), page.get("CommonPrefixes", ())
        return Page([each["Key"] for each in keys], [each["Prefix"] for each in folders], token)

    def _call(self, bucket: str, stall: float, call: Callable[[Any], Any]) -> Any:
        errors, client = self._botocore.exceptions, self._client(stall)
        self._keys(self._credentials)
        try:
            with self.network_errors(stall, errors.BotoCoreError, self._botocore.parsers.ResponseParserError):
                result = call(client)
        except errors.ClientError as error:
            raise self.error_for(_status(error.response), error.response.get("Error", {}).get("Code") or "") from None
        self._routes.pop(bucket, None)  # the client may have followed the bucket to another region
        return result

    def _route(self, bucket: str) -> _Route:
        """Where botocore would send a request, and how it would sign it. Nothing is sent."""
        if route := self._routes.get(bucket):
            return route
        errors, request = self._botocore.exceptions, None
        try:
            with suppress(errors.BotoCoreError, errors.ClientError):
                self._client(self.timeouts.first_stall).get_object(Bucket=bucket, Key=_UNSENT_KEY)
        except _Unsent as unsent:
            request = unsent.args[0]
        if request is None:
            raise ValueError(f"botocore has no route to {bucket}")
        scope = re.search(rb"/\d{8}/([^/]+)/s3/", request.headers.get("Authorization", b""))
        address = without_login(request.url.removesuffix(_UNSENT_KEY))
        self._routes[bucket] = route = _Route(address, scope[1].decode() if scope else self._region)
        return route

    def _client(self, stall: float) -> Any:
        """botocore takes a timeout for each client, not for each call."""
        with self.lock:
            if stall not in self._clients:
                self._clients[stall] = self._new_client(stall)
            return self._clients[stall]

    def _new_client(self, stall: float) -> Any:
        config = self._botocore.config.Config(
            connect_timeout=stall,
            read_timeout=stall,
            retries={"total_max_attempts": 1},  # its own retries leave out a body that is cut short
            max_pool_connections=most_in_flight() // 4,
            signature_version=None if self._credentials else self._botocore.UNSIGNED,
            response_checksum_validation="when_required",
        )
        try:
            with importing():
                client = self._session.create_client("s3", self._region, config=config, **self._options)
        except self._botocore.exceptions.BotoCoreError as error:
            raise StorageFailure(f"the AWS settings cannot be used: {error}") from None
        client.meta.events.register("before-send.s3.GetObject", _hold_back_unsent)
        client.meta.events.register("before-parse.s3.ListObjectsV2", _take_out_keys)
        return client

    def _credentials_of(self, session: Any) -> Any:
        try:
            with importing():
                return session.get_credentials()
        except Exception as error:
            problem = f"the AWS credentials cannot be loaded ({type(error).__name__})"
            raise Refused(f"{problem}. {self.access_remedy}") from None

    def _keys(self, credentials: Any) -> Any:
        try:
            keys = credentials and credentials.get_frozen_credentials()
        except Exception as error:
            raise Transient(f"the credentials could not be renewed ({type(error).__name__})") from None
        if keys and not all(part.isprintable() for part in keys if part):
            raise Refused(f"the credentials hold a line break or the like. {self.access_remedy}")
        return keys


def _hold_back_unsent(request: Any, **_: Any) -> None:
    if request.url.endswith(f"/{_UNSENT_KEY}"):
        raise _Unsent(request)


def _take_out_keys(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any) -> None:
    """botocore's parser takes over a minute for a million keys, and takes any XML for an empty listing."""
    if response_dict["status_code"] == 200:
        try:
            listing = ElementTree.fromstring(response_dict["body"])
        except ElementTree.ParseError:
            listing = ElementTree.Element("")
        if not listing.tag.endswith("ListBucketResult"):
            raise Damaged("the answer was not an S3 listing")
        space = listing.tag.removesuffix("ListBucketResult")
        customized_response_dict["Contents"] = [{"Key": key.text or ""} for key in listing.iter(f"{space}Key")]
        listing[:] = [element for element in listing if element.tag != f"{space}Contents"]
        response_dict["body"] = ElementTree.tostring(listing)


def _status(response: dict[str, Any]) -> int:
    return int(response["ResponseMetadata"]["HTTPStatusCode"])


def _version(response: dict[str, Any]) -> str:
    return str(response.get("ETag") or response.get("LastModified", ""))


def _is_etag(version: str) -> bool:
    return version.startswith('"') and version.isprintable()

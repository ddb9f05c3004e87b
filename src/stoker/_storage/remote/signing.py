"""AWS Signature Version 4, for the native client. Every sample needs one, so what they share is done once."""

import hashlib
import hmac
import time
from typing import Any

_EMPTY_BODY = hashlib.sha256(b"").hexdigest()


class Signer:
    """Signs requests to one host, at one moment."""

    def __init__(self, keys: Any, region: str, host: str) -> None:
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = (now[:8], region, "s3", "aws4_request")
        self.headers = {"host": host, "x-amz-content-sha256": _EMPTY_BODY, "x-amz-date": now}
        if keys.token:
            self.headers["x-amz-security-token"] = keys.token
        names, lines = ";".join(self.headers), "".join(f"{name}:{value}\n" for name, value in self.headers.items())
        self._ending = f"\n{lines}\n{names}\n{_EMPTY_BODY}"
        self._preamble = f"AWS4-HMAC-SHA256 Credential={keys.access_key}/{'/'.join(scope)}, SignedHeaders={names}"
        key = f"AWS4{keys.secret_key}".encode()
        for part in scope:
            key = hmac.digest(key, part.encode(), "sha256")
        # Copying a keyed state is quicker than hmac.digest, and keeps the GIL.
        self._keyed = hmac.new(key, f"AWS4-HMAC-SHA256\n{now}\n{'/'.join(scope)}\n".encode(), "sha256")

    def header_line(self, target: str) -> str:
        """The Authorization of a GET. `target` is the escaped path."""
        signature = self._keyed.copy()
        signature.update(hashlib.sha256(f"GET\n{target}\n{self._ending}".encode()).hexdigest().encode())
        return f"Authorization: {self._preamble}, Signature={signature.hexdigest()}\r\n"

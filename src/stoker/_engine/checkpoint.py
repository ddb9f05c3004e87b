"""The envelope of everything that stoker saves: small JSON with a kind, a version and a checksum."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from typing import Any

from stoker.errors import InvalidType, InvalidValue

VERSION = 1
"""Covers the payloads and the random streams: a change to either needs a new version."""

_FORMAT = "stoker"


def dumps(kind: str, payload: Any) -> str:
    """`kind` is a noun for messages, such as "pipeline checkpoint". The keys in `payload` must be strings."""
    body = {"format": _FORMAT, "kind": kind, "version": VERSION, "payload": payload}
    return _canonical(body | {"checksum": digest(body)})


def loads(text: str | bytes, kind: str) -> Any:
    """The payload, once it is known to be whole and of this kind."""
    if not isinstance(text, str | bytes | bytearray):
        raise InvalidType(f"A {kind} is a str or bytes, not {type(text).__name__}.")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON ({error})" if text else "it is empty"
        raise InvalidValue(
            f"Cannot load the {kind}: {cause}. It is damaged, or stoker did not write it. "
            "DALI's checkpoints cannot be read. Pass the contents of a whole file that stoker saved."
        ) from None
    if not isinstance(body, dict) or body.get("format") != _FORMAT or type(body.get("version")) is not int:
        raise InvalidValue(f"Cannot load the {kind}: it is damaged, or stoker did not write it. Use another.")
    if body["version"] > VERSION:
        raise InvalidValue(
            f"Cannot load the {kind}: it has version {body['version']}, and this stoker reads up to {VERSION}. "
            "Upgrade stoker."
        )
    if body.pop("checksum", None) != digest(body) or "payload" not in body:
        raise InvalidValue(f"Cannot load the {kind}: it is damaged, since its checksum is wrong. Use another copy.")
    if body.get("kind") != kind:
        raise InvalidValue(f"Cannot load the {kind}: this is a {body.get('kind')}. Load it where it was made.")
    return body["payload"]


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:16]


def write_atomically(path: str | os.PathLike[str], text: str | bytes) -> None:
    """Whenever the process or the machine stops, `path` holds either what it held before or all of `text`."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".stoker-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(text.encode() if isinstance(text, str) else text)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            os.chmod(temporary, os.stat(target).st_mode & 0o777)
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    with suppress(OSError):  # some file systems cannot sync a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))

"""Paths that name objects in a bucket. Unlike real URLs, they have no escapes: '%', '?' and '#' are part of the key."""

import os
import re

_SCHEMES = ("s3://", "gs://")
_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


def is_remote(path: str | os.PathLike[str]) -> bool:
    return os.fsdecode(path).startswith(_SCHEMES)


def join(root: str, name: str) -> str:
    """Like `os.path.join`, to which a name in a bucket would not look absolute."""
    return name if name.startswith(_SCHEMES) else os.path.join(root, name)


def anchored(path: str) -> str:
    """A path that a later `os.chdir` does not affect."""
    return path if os.path.isabs(path) else join(os.getcwd(), path)


def split(url: str) -> tuple[str, str, str]:
    """The scheme, the bucket and the key. '.' and '..' mean what they do on a disk; a doubled slash is kept."""
    bucket, _, key = url[5:].partition("/")
    if not _BUCKET.fullmatch(bucket):
        # The path is not shown: it may hold a password.
        raise ValueError(
            f"a path that starts with {url[:5]} must go on with a bucket's name, as in {url[:5]}bucket/folder/file. "
            "Endpoints and credentials come from the environment, not from the path."
        )
    if key.startswith(".") or "/." in key:
        parts: list[str] = []
        for part in key.split("/"):
            if part == "..":
                del parts[-1:]
            elif part != ".":
                parts.append(part)
        key = "/".join(parts)
    return url[:2], bucket, key

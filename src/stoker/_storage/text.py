"""The one place where the bytes of a text file become text."""

import codecs
import io
import json
import re
from typing import cast

from stoker._storage.files import open_binary

NOT_UTF8 = re.compile("[\udc80-\udcff]")  # finds the bytes that `read_text` kept
_FIRST_LOOK = 4096


class NotText(ValueError):
    """The message is the cause alone, such as "line 3: ...". The caller says which file it is."""


def read_text(path: str) -> str:
    """UTF-8, UTF-16 or UTF-32, without its byte-order mark, and with LF for every line end.

    Bytes that are not UTF-8 are kept, since a file's name may hold any: `as_bytes` gives them back.
    """
    with open_binary(path) as buffered:
        file = cast(io.RawIOBase, buffered.raw)
        data = file.read(_FIRST_LOOK)
        encoding = json.detect_encoding(data)
        if "\0" not in data.decode(encoding, "ignore"):  # or else it may be a data file, and huge
            if file.seekable():  # an object in a bucket has a checksum only when it is read whole
                file.seek(0)
                data = b""
            data += file.read()
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding, errors="surrogateescape").read()
    except UnicodeDecodeError:
        raise NotText(f"it is not text, or its {encoding.upper()} is damaged or cut short") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise NotText(f"line {line} has a NUL byte, so it is not text")
    return text


def as_utf8(data: bytes) -> bytes | memoryview:
    """For a parser that takes bytes: without a byte-order mark, and not copied if it is UTF-8 already."""
    encoding = json.detect_encoding(data)
    if encoding.startswith("utf-8"):
        return memoryview(data)[len(codecs.BOM_UTF8) * (encoding != "utf-8") :]
    return data.decode(encoding).encode()


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")

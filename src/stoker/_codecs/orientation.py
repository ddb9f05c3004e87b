"""Which way up metadata says that an image is. The rules are Pillow's, and image/jpeg/header.cpp has them too."""

import re
import struct

from .exif import ORIENTATION, Directory

_EXIF_PREFIXES = re.compile(rb"(?:Exif\0\0)*+")
_IN_XMP = re.compile(rb'tiff:Orientation(?:="|>)([0-9])')


def find_orientation(exif: bytes | memoryview, xmp: bytes | memoryview) -> int:
    """1 to 8. XMP counts only if EXIF has no such tag. Damaged metadata is no reason to refuse an image."""
    value = _exif_tag(exif)
    if value is None:
        value = int(found[1]) if (found := _IN_XMP.search(xmp)) else 1
    return value if 1 <= value <= 8 else 1


def _exif_tag(exif: bytes | memoryview) -> int | None:
    prefixes = _EXIF_PREFIXES.match(exif)
    block = memoryview(exif)[prefixes.end() if prefixes else 0 :]
    if block[:2] not in (b"II", b"MM"):
        return None
    try:
        values = Directory(block).values(ORIENTATION)
    except struct.error:
        return None
    return int(values[0]) if len(values) else None

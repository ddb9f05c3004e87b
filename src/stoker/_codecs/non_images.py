"""Says what a file is when it is no image that we decode."""

import codecs
import re

import numpy as np

_SNIFFED_BYTES = 1024
_SHOWN_BYTES = 16
_TEXT_START = rb"(?i)(\xef\xbb\xbf)?\s*"

_OTHER_IMAGES = [
    (rb"8BPS", "a Photoshop"),
    (rb"v/1\x01", "an OpenEXR"),
    (rb"P[7fF]\s", "a PAM or PFM"),
    (rb".{128}DICM", "a DICOM"),
    (_TEXT_START + rb"(<[?!][^>]*>\s*)*<svg", "an SVG"),
]
_OTHER_FILES = [
    (rb"\0\x05\x16\x07", "a macOS AppleDouble sidecar file"),
    (rb"\0\0\0\x01Bud1", "a macOS .DS_Store file"),
    (rb"version https://git-lfs", "a Git LFS pointer (run `git lfs pull` to fetch the file)"),
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive"),
    (rb"\x1f\x8b", "a gzip archive"),
    (rb".{257}ustar", "a tar archive"),
    (rb"%PDF-", "a PDF document"),
    (rb"\x93NUMPY", "a NumPy array file"),
    (rb"RIFF....WAVE|fLaC|ID3[\x02-\x04]", "an audio file"),
    (rb"....ftyp|RIFF....AVI |\x1a\x45\xdf\xa3", "a video file"),
    (_TEXT_START + rb"(<.*)?<(!doctype\s+html|html|head|body|title|script|h1)\b", "an HTML page"),
    (_TEXT_START + rb"<[?a-z]", "an XML document"),
    (_TEXT_START + rb'(\{\s*["}]|\[\s*["{\[\]\d])', "JSON text"),
]


def describe_non_image(data: memoryview) -> str:
    if not data:
        return "the file is empty"
    start = bytes(data[:_SNIFFED_BYTES])
    for pattern, name in _OTHER_IMAGES:
        if re.match(pattern, start, re.DOTALL):
            return f"it is {name} image, which is not supported; convert it to PNG or JPEG"
    for pattern, name in _OTHER_FILES:
        if re.match(pattern, start, re.DOTALL):
            return f"it is {name}, not an image"
    if not np.frombuffer(data, np.uint8).any():
        return f"the file holds only zeros ({len(data):,} bytes), as after an interrupted copy"
    if _is_text(start):
        return f"it is text, not an image (it starts with {start.decode(errors='ignore')[:40]!r})"
    return f"it is in no known image format (it starts with the bytes {start[:_SHOWN_BYTES].hex(' ')})"


def _is_text(start: bytes) -> bool:
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
    except UnicodeDecodeError:
        return False
    return bool(text) and "".join(text.split()).isprintable()

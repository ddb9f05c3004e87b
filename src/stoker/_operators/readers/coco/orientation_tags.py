"""Reading the orientations of image files, and clearing them in memory."""

import re
import struct
import zlib
from contextlib import suppress
from itertools import islice

import numpy as np

from stoker import _codecs, _native
from stoker._data.batch import Batch

_TAG = re.compile(
    rb"\x12\x01[\x03\x04]\0\x01\0\0\0(?:\0{4})?([\x02-\x08])\0"  # an entry of EXIF, TIFF or BigTIFF
    rb"|\x01\x12\0[\x03\x04](?:\0{4})?\0\0\0\x01(?:\0\0)?\0([\x02-\x08])"  # the same, big-endian
    rb"|tiff:Orientation(?:=[\"']|>)([2-8])"  # XMP
    rb"|\0\0\0\x09(irot[\x01-\x03]|imir[\0\x01])"  # a box of AVIF or HEIC
)
_AS_STORED = (b"\1", b"\1", b"1", b"irot\0")  # for each of its groups
_MOST_TAGS = 16  # thumbnails and alpha planes have their own
_PNG_METADATA = re.compile(rb"eXIf|(?:tEXt|zTXt|iTXt)(?:XML|Raw|exi)")


def read_orientations(files: Batch) -> np.ndarray:
    """Rows of (orientation, stored width, stored height). They are zero for what is no image."""
    rows = np.empty((len(files), 3), np.int32)
    _native.find_turns(np.ascontiguousarray(files.addresses), files.volumes, rows)
    for sample in np.flatnonzero(rows[:, 0] == 0).tolist():
        with suppress(_codecs.ImageError):  # left for the decoder to report
            header = _codecs.read_header(files.sample(sample))
            rows[sample] = header.orientation, header.width, header.height
    return rows


def clear_orientation(file: np.ndarray) -> bool:
    """Changes the bytes so that every decoder gives the pixels as stored. Gives whether that worked."""

    def is_cleared() -> bool:
        return read_orientations(Batch.from_samples([file]))[0, 0] == 1

    if file.data[:4] == b"\x89PNG":
        _hide_png_metadata(file.data)
        return is_cleared()
    for found in islice(_TAG.finditer(file.data), _MOST_TAGS):
        group = found.lastindex or 0
        file.data[found.start(group) : found.end(group)] = _AS_STORED[group - 1]
        if is_cleared():
            return True
    return False


def _hide_png_metadata(file: memoryview) -> None:
    """It may be compressed, so its chunks are renamed to a private type, which decoders pass over."""
    start = 8
    while (end := start + 12 + int.from_bytes(file[start : start + 4])) <= len(file):
        if _PNG_METADATA.match(file, start + 4):
            file[start + 4 : start + 8] = b"skIp"
            struct.pack_into(">I", file, end - 4, zlib.crc32(file[start + 4 : end - 4]))
        start = end

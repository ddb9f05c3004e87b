"""AVIF: the primary image, which in a sequence is normally the first frame."""

import struct
from contextlib import suppress

from .base import ImageError, ImageHeader, Raster, Request
from .boxes import find_box, walk_boxes
from .heif import Heif, orientation_of
from .library import run_codec
from .orientation import find_orientation
from .pillow import open_with_pillow

_HIGH_BIT_DEPTH, _TWELVE_BIT, _MONOCHROME = 0x40, 0x20, 0x10
_ALPHA_URNS = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
_XMP_TYPE = b"application/rdf+xml"


class Avif(Heif):
    format = "AVIF"

    def _read_header(self) -> ImageHeader:
        primary = self._read_properties()
        # A grid has no coding configuration of its own, and its tiles' comes first.
        codings = [primary.get(b"av1C"), *(box.body for box in self._properties if box.kind == b"av1C")]
        coding = next(filter(None, codings), None)
        if coding is None:
            raise self.truncated() if self._is_cut() else self.damaged("it has no primary image")

        width, height = struct.unpack_from(">4xII", primary[b"ispe"])
        (flags,) = struct.unpack_from("2xB", coding)
        self._bits = 12 if flags & _TWELVE_BIT else 10 if flags & _HIGH_BIT_DEPTH else 8
        has_alpha = any(box.kind == b"auxC" and bytes(box.body[4:]).startswith(_ALPHA_URNS) for box in self._properties)
        return self._describe(height, width, (1 if flags & _MONOCHROME else 3) + has_alpha, self._orientation(primary))

    def _orientation(self, primary: dict[bytes, memoryview]) -> int:
        orientation = orientation_of(primary)
        if orientation == 1 and _XMP_TYPE in bytes(find_box(self._meta, b"iinf")):
            with suppress(ImageError):
                metadata = open_with_pillow(self, "Avif", self.data).info
                return find_orientation(metadata.get("exif", b""), metadata.get("xmp", b""))
        return orientation

    def _as_still_image(self) -> memoryview | bytearray:
        """Hides a sequence's tracks. imagecodecs decodes all frames, and overruns its buffer if asked for one."""
        movies = [box.start for box in walk_boxes(self.data) if box.kind == b"moov"]
        if not movies:
            return self.data
        edited = bytearray(self.data)
        for start in movies:
            edited[start + 4 : start + 8] = b"free"
        brands = find_box(memoryview(edited), b"ftyp")
        brands[:] = bytes(brands).replace(b"avis", b"avif")
        return edited

    def decode(self, request: Request) -> Raster:
        self._check_decodable(request.max_pixels)
        return Raster(run_codec(self, "avif_decode", self._as_still_image(), numthreads=1), 2**self._bits - 1)

"""AVIF: the primary image, which in a sequence is normally the first frame."""

import struct

from .base import ImageFile, ImageHeader, Raster, Request, check_block_limit
from .boxes import find_box, walk_boxes
from .library import run_codec

_HIGH_BIT_DEPTH, _TWELVE_BIT, _MONOCHROME = 0x40, 0x20, 0x10
_ALPHA_URNS = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")
# The EXIF orientation by mirror axis, then by anticlockwise quarter turns. The turn comes first.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


def has_avif_brand(data: memoryview) -> bool:
    if data[4:8] != b"ftyp":
        return False
    brands = bytes(find_box(data, b"ftyp")[:256])
    return b"avif" in brands or b"avis" in brands


class Avif(ImageFile):
    format = "AVIF"

    def _read_header(self) -> ImageHeader:
        meta = find_box(self.data, b"meta")[4:]
        self._properties = list(walk_boxes(find_box(meta, b"iprp", b"ipco")))
        primary_item = int.from_bytes(find_box(meta, b"pitm")[4:])
        primary = self._properties_of(primary_item, find_box(meta, b"iprp", b"ipma"))
        # A grid has no coding configuration of its own, and its tiles' comes first.
        codings = [primary.get(b"av1C"), *(box.body for box in self._properties if box.kind == b"av1C")]
        coding = next(filter(None, codings), None)
        if b"ispe" not in primary or coding is None:
            raise self.truncated() if self._is_cut() or not meta else self.damaged("it has no primary image")

        width, height = struct.unpack_from(">4xII", primary[b"ispe"])
        (flags,) = struct.unpack_from("2xB", coding)
        self._bits = 12 if flags & _TWELVE_BIT else 10 if flags & _HIGH_BIT_DEPTH else 8
        has_alpha = any(box.kind == b"auxC" and bytes(box.body[4:]).startswith(_ALPHA_URNS) for box in self._properties)
        turns = int.from_bytes(primary.get(b"irot", b"")) & 3
        axis = int.from_bytes(primary[b"imir"]) & 1 if b"imir" in primary else None
        return self._describe(height, width, (1 if flags & _MONOCHROME else 3) + has_alpha, _ORIENTATIONS[axis][turns])

    def _properties_of(self, item: int, associations: memoryview) -> dict[bytes, memoryview]:
        version, flags, count = struct.unpack_from(">B2xBI", associations)
        entry = struct.Struct(">IB" if version else ">HB")
        index_code, index_mask = ("H", 0x7FFF) if flags & 1 else ("B", 0x7F)
        position = 8
        for _ in range(count):
            owner, length = entry.unpack_from(associations, position)
            layout = f">{length}{index_code}"
            position += entry.size
            if owner == item:
                indices = (index & index_mask for index in struct.unpack_from(layout, associations, position))
                boxes = [self._properties[i - 1] for i in indices if 0 < i <= len(self._properties)]
                return {box.kind: box.body for box in boxes}
            position += struct.calcsize(layout)
        return {}

    def _is_cut(self) -> bool:
        return any(not box.is_complete for box in walk_boxes(self.data) if box.kind in (b"meta", b"moov", b"mdat"))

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
        if self._is_cut() or not (find_box(self.data, b"mdat") or find_box(find_box(self.data, b"meta")[4:], b"idat")):
            raise self.truncated()
        for box in self._properties:
            if box.kind == b"ispe":
                width, height = struct.unpack_from(">4xII", box.body)
                check_block_limit("one of its tiles or planes is", height, width, 1, request.max_pixels)
        return Raster(run_codec(self, "avif_decode", self._as_still_image(), numthreads=1), 2**self._bits - 1)

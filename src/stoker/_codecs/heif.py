"""The HEIF container, which holds AVIF and HEIC images."""

import struct

from .base import ImageFile, check_block_limit
from .boxes import find_box, walk_boxes

# The EXIF orientation by mirror axis, then by anticlockwise quarter turns. The turn comes first.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}


def has_brand(data: memoryview, *brands: bytes) -> bool:
    if data[4:8] != b"ftyp":
        return False
    listed = bytes(find_box(data, b"ftyp")[:256])
    return any(brand in listed for brand in brands)


class Heif(ImageFile):
    def _read_properties(self) -> dict[bytes, memoryview]:
        """Gives those of the primary image, and keeps every image's in `_properties`."""
        if any(box.kind == b"meta" and not box.is_complete for box in walk_boxes(self.data)):
            raise self.truncated()
        self._meta = find_box(self.data, b"meta")[4:]
        self._properties = list(walk_boxes(find_box(self._meta, b"iprp", b"ipco")))
        primary_item = int.from_bytes(find_box(self._meta, b"pitm")[4:])
        primary = self._properties_of(primary_item, find_box(self._meta, b"iprp", b"ipma"))
        if b"ispe" not in primary:
            raise self.truncated() if self._is_cut() else self.damaged("it has no primary image")
        return primary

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

    def _check_decodable(self, max_pixels: int) -> None:
        if self._is_cut() or not (find_box(self.data, b"mdat") or find_box(self._meta, b"idat")):
            raise self.truncated()
        for box in self._properties:
            if box.kind == b"ispe":
                width, height = struct.unpack_from(">4xII", box.body)
                check_block_limit("one of its tiles or planes is", height, width, 1, max_pixels)


def orientation_of(properties: dict[bytes, memoryview]) -> int:
    turns = int.from_bytes(properties.get(b"irot", b"")) & 3
    axis = int.from_bytes(properties[b"imir"]) & 1 if b"imir" in properties else None
    return _ORIENTATIONS[axis][turns]

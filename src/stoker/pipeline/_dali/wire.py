"""Protobuf's wire format, one message at a time. The record readers' parser finds only a field's first string."""

import struct
from collections import defaultdict

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_WIDTHS = {_FIXED64: 8, _FIXED32: 4}


class Malformed(ValueError):
    """Its text completes the sentence "The file is damaged: ..."."""


class Message:
    """A message's fields by number. Nested messages are parsed only when they are asked for."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._fields: dict[int, list[tuple[int, memoryview]]] = defaultdict(list)
        view, place = memoryview(data), 0
        while place < len(view):
            key, place = _varint(view, place)
            number, kind = key >> 3, key & 7
            if not number or kind not in (_VARINT, _BYTES, *_WIDTHS):
                raise Malformed("a field has an invalid tag")
            if kind == _VARINT:
                size = _varint(view, place)[1] - place
            else:
                size, place = _varint(view, place) if kind == _BYTES else (_WIDTHS[kind], place)
            if size > len(view) - place:
                raise Malformed("it ends in the middle of a field")
            self._fields[number].append((kind, view[place : place + size]))
            place += size

    def __contains__(self, number: int) -> bool:
        return number in self._fields

    def messages(self, number: int) -> list["Message"]:
        return list(map(Message, self._values(number, _BYTES)))

    def texts(self, number: int) -> list[str]:
        """Bytes that are not UTF-8 are kept as Python keeps them in file names."""
        return [str(value, "utf-8", "surrogateescape") for value in self._values(number, _BYTES)]

    def text(self, number: int) -> str:
        if number not in self:
            raise Malformed("a name is missing")
        return self.texts(number)[-1]

    def integers(self, number: int) -> list[int]:
        found = []
        for run in self._values(number, _VARINT):
            place = 0
            while place < len(run):
                value, place = _varint(run, place)
                found.append(value - (value >> 63 << 64))
        return found

    def integer(self, number: int, default: int = 0) -> int:
        return [default, *self.integers(number)][-1]

    def floats(self, number: int) -> list[float]:
        data = b"".join(self._values(number, _FIXED32))
        if len(data) % 4:
            raise Malformed("a list of floats is cut short")
        return list(struct.unpack(f"<{len(data) // 4}f", data))

    def _values(self, number: int, kind: int) -> list[memoryview]:
        """Numbers may also come packed, as one string of bytes."""
        values = self._fields.get(number, ())
        if any(found not in (kind, _BYTES) for found, _ in values):
            raise Malformed("a field has the wrong type")
        return [value for _, value in values]


def _varint(view: memoryview, place: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(view[place : place + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value & (2**64 - 1), place + count + 1
    raise Malformed("a number has no end")

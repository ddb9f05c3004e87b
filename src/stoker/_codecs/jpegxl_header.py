"""The size and metadata that start a JPEG XL codestream (ISO/IEC 18181-1), which imagecodecs does not give."""

import struct
from dataclasses import dataclass, field

ALPHA, _SPOT_COLOR, BLACK, _COLOR_FILTER = 0, 2, 4, 5  # kinds of extra channel
_GRAY = 1
_ASPECT_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}


@dataclass
class JpegXlHeader:
    height: int
    width: int
    orientation: int = 1
    bits: int = 8
    extra_channels: list[int] = field(default_factory=list)
    is_premultiplied: bool = False
    is_xyb: bool = True
    has_profile: bool = False
    is_gray: bool = False


class _Bits:
    """Reads from the lowest bit up. Reading beyond the data raises `struct.error`."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data, self._position = data, 0

    def take(self, count: int = 1) -> int:
        start, self._position = self._position, self._position + count
        if self._position > 8 * len(self._data):
            raise struct.error("the header lies beyond the data")
        return int.from_bytes(self._data[start // 8 : self._position // 8 + 1], "little") >> start % 8 & 2**count - 1

    def choice(self, *options: int | tuple[int, int]) -> int:
        """Two bits choose among constants, and (count, offset) pairs that say how to read a number."""
        option = options[self.take(2)]
        return option if isinstance(option, int) else self.take(option[0]) + option[1]

    def enum(self) -> int:
        return self.choice(0, 1, (4, 2), (6, 18))


def read_jpegxl_header(data: bytes | memoryview) -> JpegXlHeader:
    """`data` starts after the codestream's signature."""
    bits = _Bits(data)
    header = JpegXlHeader(*_read_size(bits))
    if bits.take():  # all is as by default
        return header
    if bits.take():
        header.orientation = bits.take(3) + 1
        _skip_display_fields(bits)
    header.bits = _read_depth(bits)
    bits.take()
    for _ in range(bits.choice(0, 1, (4, 2), (12, 1))):
        kind, is_premultiplied = _read_extra_channel(bits)
        header.is_premultiplied |= is_premultiplied and ALPHA not in header.extra_channels
        header.extra_channels.append(kind)
    header.is_xyb = bool(bits.take())
    if not bits.take():  # it is not sRGB
        header.has_profile, header.is_gray = bool(bits.take()), bits.enum() == _GRAY
    return header


def _read_size(bits: _Bits) -> tuple[int, int]:
    in_eighths = bits.take()

    def side() -> int:
        return 8 * (bits.take(5) + 1) if in_eighths else bits.choice((9, 1), (13, 1), (18, 1), (30, 1))

    height, ratio = side(), _ASPECT_RATIOS.get(bits.take(3))
    return height, height * ratio[0] // ratio[1] if ratio else side()


def _skip_display_fields(bits: _Bits) -> None:
    if bits.take():  # the size to show it at
        _read_size(bits)
    if bits.take():  # a preview's size
        side = (16, 32, (5, 1), (9, 33)) if bits.take() else ((6, 1), (8, 65), (10, 321), (12, 1345))
        bits.choice(*side)
        if not bits.take(3):
            bits.choice(*side)
    if bits.take():  # an animation's rate, its loops and whether it has time codes
        bits.choice(100, 1000, (10, 1), (30, 1))
        bits.choice(1, 1001, (8, 1), (10, 1))
        bits.choice(0, (3, 0), (16, 0), (32, 0))
        bits.take()


def _read_depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.choice(8, 10, 12, (6, 1))
    depth = bits.choice(32, 16, 24, (6, 1))
    bits.take(4)  # the bits of a float's exponent
    return depth


def _read_extra_channel(bits: _Bits) -> tuple[int, bool]:
    """Its kind, and whether it is alpha by which the colours have been multiplied."""
    if bits.take():
        return ALPHA, False
    kind = bits.enum()
    _read_depth(bits)
    bits.choice(0, 3, 4, (3, 1))  # subsampling
    bits.take(8 * bits.choice(0, (4, 0), (5, 16), (10, 48)))  # its name
    if kind == _SPOT_COLOR:
        bits.take(64)
    elif kind == _COLOR_FILTER:
        bits.choice(1, (2, 0), (4, 3), (8, 19))
    return kind, kind == ALPHA and bool(bits.take())

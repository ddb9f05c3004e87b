"""TIFF and BigTIFF: the first page."""

import struct
from contextlib import suppress

import numpy as np

from .base import DamageError, ImageFile, ImageHeader, Raster, Request, check_block_limit
from .exif import ORIENTATION, Directory
from .levels import rescale
from .library import keeps_tiff_jpeg_channels, run_codec
from .orientation import find_orientation
from .pillow import lab_to_rgb
from .pixels import inks_to_rgb, look_up, unpremultiply

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_STRIP_OFFSETS, _SAMPLES, _STRIP_SIZES, _PLANAR, _COLOR_MAP = 273, 277, 279, 284, 320
_TILE_WIDTH, _TILE_HEIGHT, _TILE_OFFSETS, _TILE_SIZES = 322, 323, 324, 325
_EXTRA_SAMPLES, _JPEG_TABLES, _XMP, _DEPTH, _TILE_DEPTH = 338, 347, 700, 32997, 32998

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB, _ICCLAB = 0, 1, 2, 3, 5, 6, 8, 9
_UNCOMPRESSED, _OLD_JPEG, _JPEG = 1, 6, 7
_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA = 1, 2
_BLOCK_TAGS = (_STRIP_OFFSETS, _STRIP_SIZES), (_TILE_OFFSETS, _TILE_SIZES)


class Tiff(ImageFile):
    format = "TIFF"

    def _read_header(self) -> ImageHeader:
        self._tags = tags = Directory(self.data)
        if not tags.is_complete:
            raise self.truncated()
        self._compression = tags.value(_COMPRESSION, _UNCOMPRESSED)
        self._photometric = tags.value(_PHOTOMETRIC, _YCBCR if self._compression == _OLD_JPEG else _BLACK_IS_ZERO)
        is_old_color_jpeg = self._compression == _OLD_JPEG and self._photometric in (_RGB, _YCBCR)
        self._samples = tags.value(_SAMPLES, 3 if is_old_color_jpeg else 1)
        channels = self._samples + 2 if self._photometric == _PALETTE else self._samples
        xmp = b""
        with suppress(struct.error):
            xmp = tags.values(_XMP).tobytes()
        return self._describe(tags.value(_HEIGHT, 0), tags.value(_WIDTH, 0), channels, find_orientation(self.data, xmp))

    def _check_layout(self, max_pixels: int) -> None:
        tags = self._tags
        if self._photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB, _ICCLAB):
            raise self.unsupported(f"photometric interpretation {self._photometric}")
        if max(tags.value(_DEPTH, 1), tags.value(_TILE_DEPTH, 1)) > 1:
            raise self.unsupported("a volume in one page")
        if not 0 < tags.value(_BITS, 1) <= 64:
            raise self.unsupported(f"{tags.value(_BITS, 1)} bits per sample")
        tile_size = tags.value(_TILE_HEIGHT, 0), tags.value(_TILE_WIDTH, 0)
        check_block_limit("each of its tiles is", *tile_size, self._samples, max_pixels)

    def _check_complete(self) -> None:
        tags = self._tags
        tags.values(_JPEG_TABLES)  # raises if they are cut off
        for offsets_tag, sizes_tag in _BLOCK_TAGS:
            offsets, sizes = tags.values(offsets_tag), tags.values(sizes_tag)
            count = min(len(offsets), len(sizes))
            if (offsets[:count].astype(np.float64) + sizes[:count] > len(self.data)).any():
                raise self.truncated()

    def decode(self, request: Request) -> Raster:
        self._check_layout(request.max_pixels)
        is_converted = self._photometric == _YCBCR or self._compression in (_OLD_JPEG, _JPEG)
        pixels, peak = self._decode_converted() if is_converted else self._decode_samples()
        if self._photometric == _PALETTE and not is_converted:
            return self._apply_palette(pixels, peak)
        if self._photometric == _CMYK and (not is_converted or keeps_tiff_jpeg_channels()):
            if pixels.shape[2] < 4 or pixels.dtype not in (np.uint8, np.uint16) or not peak:
                raise self.unsupported("inks other than 8- or 16-bit CMYK")
            _ink_to_opaque_rgba(pixels, peak)
        elif self._photometric in (_CIELAB, _ICCLAB):
            return self._convert_lab(pixels, peak)
        elif peak:
            if self._photometric == _WHITE_IS_ZERO and not is_converted:
                pixels[..., 0] = peak - pixels[..., 0]
            colors = 3 if self._photometric in (_RGB, _YCBCR) else 1
            if self._samples > colors and self._tags.value(_EXTRA_SAMPLES, 0) == _PREMULTIPLIED_ALPHA:
                pixels = unpremultiply(pixels, colors, peak)
        return Raster(pixels, peak)

    def is_readable_in_part(self) -> bool:
        """If its pixels are stored as they are, and the file ends among them."""
        with suppress(struct.error):
            return self._compression == _UNCOMPRESSED and self._filling() is not None
        return False

    def decode_in_part(self, request: Request) -> Raster:
        start, end = self._filling() or (len(self.data), len(self.data))
        black = b"\xff" if self._photometric == _WHITE_IS_ZERO else b"\0"
        return Tiff(memoryview(bytes(self.data[:start]).ljust(end, black))).decode(request)

    def _filling(self) -> tuple[int, int] | None:
        """Where the last whole row of uncompressed pixels ends, and where the file should."""
        tags, header = self._tags, self.header
        tile_height, tile_width = tags.value(_TILE_HEIGHT, 0), tags.value(_TILE_WIDTH, 0)
        offsets, sizes = (tags.values(tag).astype(np.float64) for tag in _BLOCK_TAGS[tile_width > 0])
        if len(offsets) != len(sizes) or not (is_cut := offsets + sizes > len(self.data)).any():
            return None
        first, end, bits = int(offsets[is_cut].min()), int((offsets + sizes).max()), tags.value(_BITS, 1)
        most_bytes = (header.height + tile_height) * (header.width + tile_width) * self._samples * -(-bits // 8)
        if end > len(self.data) + most_bytes:
            return None
        row_samples = (tile_width or header.width) * (1 if tags.value(_PLANAR, 1) == 2 else self._samples)
        return len(self.data) - max(len(self.data) - first, 0) % -(-row_samples * bits // 8), end

    def _with_tags(self, changes: dict[int, int]) -> memoryview | bytearray:
        changes = {tag: value for tag, value in changes.items() if self._tags.value(tag, value) != value}
        if not changes:
            return self.data
        edited = bytearray(self.data)
        for tag, value in changes.items():
            Directory(edited).values(tag)[0] = value
        return edited

    def _stored_colors(self) -> dict[int, int]:
        """Tags under which libtiff gives Lab as it is stored."""
        if self._photometric not in (_CIELAB, _ICCLAB):
            return {}
        return {_PHOTOMETRIC: _RGB if self._samples >= 3 else _BLACK_IS_ZERO}

    def _decode_converted(self) -> Raster:
        """Lets libtiff convert to RGBA."""
        self._check_complete()  # in this mode libtiff passes over missing strips
        # Of the orientation it would apply only the flips, and it would multiply colours by straight alpha.
        changes = {ORIENTATION: 1} | self._stored_colors()
        if self._tags.value(_EXTRA_SAMPLES, 0) == _STRAIGHT_ALPHA:
            changes[_EXTRA_SAMPLES] = _PREMULTIPLIED_ALPHA
        pixels = np.atleast_3d(run_codec(self, "tiff_decode", self._with_tags(changes), asrgb=True))
        channels = self.header.channels
        return Raster(pixels[..., ::3] if (channels, pixels.shape[2]) == (2, 4) else pixels[..., :channels], 255)

    def _decode_samples(self) -> Raster:
        # Called gray, CMYK comes out as stored, with all its bits and with damage reported.
        data = self._with_tags({_PHOTOMETRIC: _BLACK_IS_ZERO} if self._photometric == _CMYK else self._stored_colors())
        try:
            pixels = run_codec(self, "tiff_decode", data)
        except DamageError:
            self._check_complete()  # not beforehand: libtiff repairs the overstated strip sizes of some writers
            raise
        height, width = self.header.height, self.header.width
        if pixels.size != height * width * self._samples:
            raise self.damaged("its tags disagree about its size")
        if self._tags.value(_PLANAR, 1) == 2:
            pixels = np.moveaxis(pixels.reshape(self._samples, height, width), 0, -1)
        else:
            pixels = pixels.reshape(height, width, self._samples)

        bits = min(self._tags.value(_BITS, 1), 8 * pixels.itemsize)
        match pixels.dtype.kind:
            case "b":
                return Raster(pixels.astype(np.uint8), 1)
            case "u" if bits < 32:
                return Raster(pixels, 2**bits - 1)
            case "u" | "i":
                return Raster(pixels, None)
            case "f":
                return Raster(pixels, 1)
        raise self.unsupported(f"{pixels.dtype} samples")

    def _convert_lab(self, pixels: np.ndarray, peak: int | None) -> Raster:
        if peak != 255 and peak != 65535:
            raise self.unsupported("Lab of other than 8 or 16 bits")
        result = rescale(pixels, peak, np.dtype(np.uint8))
        lab = np.zeros((*pixels.shape[:2], 3), np.uint8)
        lab[..., 0] = result[..., 0]
        if self._samples < 3:  # lightness alone
            result[..., 0] = lab_to_rgb(lab)[..., 1]
            return Raster(result, 255)
        chroma = pixels[..., 1:3] >> 8 * (pixels.itemsize - 1)
        lab[..., 1:] = chroma ^ 0x80 if self._photometric == _ICCLAB else chroma  # ICC's is centred on 128
        result[..., :3] = lab_to_rgb(lab)
        return Raster(result, 255)

    def _apply_palette(self, indices: np.ndarray, index_peak: int | None) -> Raster:
        table = self._tags.values(_COLOR_MAP)
        if not index_peak or len(table) != 3 * (index_peak + 1) or indices.dtype not in (np.uint8, np.uint16):
            raise self.damaged("its colour map does not fit its pixels")
        # Some writers put 8-bit colours in the 16-bit table.
        peak = 255 if table.max() <= 255 else 65535
        pixels = look_up(table.reshape(3, -1).T.astype(np.min_scalar_type(peak)), indices[..., 0])
        if indices.shape[2] > 1:
            pixels = np.dstack([pixels, rescale(indices[..., 1:], index_peak, pixels.dtype)])
        return Raster(pixels, peak)


def _ink_to_opaque_rgba(pixels: np.ndarray, peak: int) -> None:
    """As DALI does."""
    pixels[..., :3] = inks_to_rgb(peak - pixels, peak)
    pixels[..., 3] = peak

"""TIFF and BigTIFF: the first page."""

import numpy as np

from .base import ImageError, ImageFile, ImageHeader, Raster, Request, check_block_limit
from .exif import ORIENTATION, Directory
from .library import keeps_tiff_jpeg_channels, run_codec
from .pixels import inks_to_rgb, look_up, rescale

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_STRIP_OFFSETS, _SAMPLES, _STRIP_SIZES, _PLANAR, _COLOR_MAP = 273, 277, 279, 284, 320
_TILE_WIDTH, _TILE_HEIGHT, _TILE_OFFSETS, _TILE_SIZES = 322, 323, 324, 325
_JPEG_TABLES, _DEPTH, _TILE_DEPTH = 347, 32997, 32998

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB = 0, 1, 2, 3, 5, 6, 8
_JPEG_COMPRESSIONS = (6, 7)


class Tiff(ImageFile):
    format = "TIFF"

    def _read_header(self) -> ImageHeader:
        self._tags = tags = Directory(self.data)
        if not tags.is_complete:
            raise self.truncated()
        self._samples = tags.value(_SAMPLES, 1)
        self._photometric = tags.value(_PHOTOMETRIC, _BLACK_IS_ZERO)
        channels = self._samples + 2 if self._photometric == _PALETTE else self._samples
        return self._describe(tags.value(_HEIGHT, 0), tags.value(_WIDTH, 0), channels, tags.orientation())

    def _check_layout(self, max_pixels: int) -> None:
        tags = self._tags
        if self._photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _CIELAB):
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
        for offsets_tag, sizes_tag in (_STRIP_OFFSETS, _STRIP_SIZES), (_TILE_OFFSETS, _TILE_SIZES):
            offsets, sizes = tags.values(offsets_tag), tags.values(sizes_tag)
            count = min(len(offsets), len(sizes))
            if (offsets[:count].astype(np.float64) + sizes[:count] > len(self.data)).any():
                raise self.truncated()

    def decode(self, request: Request) -> Raster:
        self._check_layout(request.max_pixels)
        if self._photometric in (_YCBCR, _CIELAB) or self._tags.value(_COMPRESSION, 1) in _JPEG_COMPRESSIONS:
            return self._decode_converted()
        pixels, peak = self._decode_samples()
        if self._photometric == _WHITE_IS_ZERO:
            pixels[..., 0] = peak - pixels[..., 0]
        elif self._photometric == _PALETTE:
            return self._apply_palette(pixels, peak)
        elif self._photometric == _CMYK:
            if pixels.shape[2] < 4 or pixels.dtype not in (np.uint8, np.uint16):
                raise self.unsupported("inks other than 8- or 16-bit CMYK")
            _ink_to_opaque_rgba(pixels, peak)
        return Raster(pixels, peak)

    def _with_tag(self, tag: int, value: int) -> memoryview | bytearray:
        if self._tags.value(tag, value) == value:
            return self.data
        edited = bytearray(self.data)
        Directory(edited).values(tag)[0] = value
        return edited

    def _decode_converted(self) -> Raster:
        """Lets libtiff convert to RGBA, keeping from it the orientation, of which it would apply only the flips."""
        self._check_complete()  # in this mode libtiff passes over missing strips
        pixels = np.atleast_3d(run_codec(self, "tiff_decode", self._with_tag(ORIENTATION, 1), asrgb=True))
        channels = self.header.channels
        if self._photometric == _CMYK and pixels.shape[2] == 4 and keeps_tiff_jpeg_channels():
            _ink_to_opaque_rgba(pixels, 255)
        return Raster(pixels[..., ::3] if (channels, pixels.shape[2]) == (2, 4) else pixels[..., :channels], 255)

    def _decode_samples(self) -> Raster:
        # Called gray, CMYK comes out as stored, with all its bits and with damage reported.
        data = self._with_tag(_PHOTOMETRIC, _BLACK_IS_ZERO) if self._photometric == _CMYK else self.data
        try:
            pixels = run_codec(self, "tiff_decode", data)
        except ImageError:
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
            case "u":
                return Raster(pixels, 2**bits - 1)
            case "i" if bits > 1:
                return Raster(pixels, 2 ** (bits - 1) - 1)
            case "f":
                return Raster(pixels, 1)
        raise self.unsupported(f"{pixels.dtype} samples")

    def _apply_palette(self, indices: np.ndarray, index_peak: int) -> Raster:
        table = self._tags.values(_COLOR_MAP)
        if len(table) != 3 * (index_peak + 1) or indices.dtype not in (np.uint8, np.uint16):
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

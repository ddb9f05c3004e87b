"""HEIC: the primary image, through libheif, which the `heic` extra brings."""

import io

import numpy as np

from stoker._imports import import_on_use

from .base import ImageError, ImageHeader, Raster, Request
from .heif import Heif, orientation_of
from .library import library_errors
from .pixels import as_stored, unpremultiply


class Heic(Heif):
    format = "HEIC"

    def _read_header(self) -> ImageHeader:
        orientation = orientation_of(self._read_properties())
        try:
            pi_heif = import_on_use("pi_heif")
        except ImportError:
            raise ImageError(
                "it is a HEIC image, which needs stoker's heic extra; run pip install pi-heif, or convert it to JPEG"
            ) from None
        with library_errors(self):
            self._opened = pi_heif.open_heif(io.BytesIO(self.data), convert_hdr_to_8bit=False, hdr_to_16bit=False)
            width, height = self._opened.size  # cropped and turned
        channels = len(self._opened.mode.partition(";")[0])
        return self._describe(*((width, height) if orientation > 4 else (height, width)), channels, orientation)

    def decode(self, request: Request) -> Raster:
        self._check_decodable(request.max_pixels)
        with library_errors(self):
            pixels = np.atleast_3d(np.array(self._opened))  # a view would not keep libheif's memory alive
        peak = 2 ** self._opened.info["bit_depth"] - 1
        if self._opened.premultiplied_alpha:
            pixels = unpremultiply(pixels, pixels.shape[2] - 1, peak)
        return Raster(as_stored(pixels, self.header.orientation), peak)

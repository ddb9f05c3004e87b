"""Identifies, measures and decodes the images that the native JPEG path does not take."""

from .base import ImageError, ImageHeader, check_pixel_limit
from .images import decode, read_header

__all__ = ["ImageError", "ImageHeader", "check_pixel_limit", "decode", "read_header"]

"""Identifies, measures and decodes the images that the native JPEG path does not take."""

from .base import IN_PART_REMEDY, ImageError, ImageHeader, check_pixel_limit
from .images import decode, read_header

__all__ = ["IN_PART_REMEDY", "ImageError", "ImageHeader", "check_pixel_limit", "decode", "read_header"]

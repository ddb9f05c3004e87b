"""The tables that lab.h converts colours with."""

from functools import cache

import numpy as np

from stoker import _native

_KNEE = 6 / 29  # below it, CIE's cube root becomes a straight line


@cache
def lab_tables() -> np.ndarray:
    tables = np.zeros(1, _native.LAB_TABLES)
    encoded = np.arange(256) / 255
    tables["linear"] = np.rint(2040 * np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4))
    linear = np.arange(2048) / 2040
    roots = np.where(linear < _KNEE**3, linear / (3 * _KNEE**2) + 4 / 29, np.cbrt(linear))
    tables["cube_root"] = np.rint(2**15 * roots)
    tables["cube_root"][0, [49, 628]] = 9454, 22126  # all but ties, which OpenCV rounds the other way
    roots = (100 * encoded + 16) / 116
    tables["root_of_luminance"] = np.rint(2**14 * roots)
    tables["luminance"] = np.rint(2**14 * np.where(roots < _KNEE, (roots - 4 / 29) * 3 * _KNEE**2, roots**3))
    linear = np.arange(4096) / 4096
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    tables["srgb"] = np.rint(255 * encoded).astype(np.uint8).view(np.int8)
    return tables

"""Lays images out in a grid, as a PNG file."""

from pathlib import Path

import numpy as np

_COLUMNS = 6
_GAP = 8
_BACKGROUND = 24


def write_contact_sheet(path: Path, images: np.ndarray) -> None:
    """`images` is uint8, of shape (N, H, W, 3)."""
    import imagecodecs

    count, height, width, channels = images.shape
    columns = min(count, _COLUMNS)
    rows = -(-count // columns)
    sheet = np.full((rows * (height + _GAP) + _GAP, columns * (width + _GAP) + _GAP, channels), _BACKGROUND, np.uint8)
    for number, image in enumerate(images):
        row, column = divmod(number, columns)
        top, left = _GAP + row * (height + _GAP), _GAP + column * (width + _GAP)
        sheet[top : top + height, left : left + width] = image
    path.write_bytes(imagecodecs.png_encode(sheet))

"""Lays images out in a grid, as a PNG file."""

from collections.abc import Sequence

import numpy as np

_COLUMNS = 6
_WIDEST = 1600
_GAP = 8
BACKGROUND = 24


def contact_sheet(images: Sequence[np.ndarray] | np.ndarray) -> bytes:
    """Each image is uint8, of shape (H, W, 3). Their sizes may differ."""
    import imagecodecs

    height, width = (max(image.shape[axis] for image in images) + _GAP for axis in (0, 1))
    rows = -(-len(images) // max(min(_COLUMNS, _WIDEST // width), 1))
    columns = -(-len(images) // rows)  # eight make two rows of four
    sheet = np.full((rows * height + _GAP, columns * width + _GAP, 3), BACKGROUND, np.uint8)
    for number, image in enumerate(images):
        row, column = divmod(number, columns)
        top, left = _GAP + row * height, _GAP + column * width
        sheet[top : top + image.shape[0], left : left + image.shape[1]] = image
    return bytes(imagecodecs.png_encode(sheet))


def side_by_side(images: Sequence[np.ndarray]) -> np.ndarray:
    height = max(len(image) for image in images)
    padded = [np.pad(i, ((0, height - len(i)), (0, 2), (0, 0)), constant_values=BACKGROUND) for i in images]
    return np.hstack(padded)[:, :-2]

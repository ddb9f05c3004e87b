"""Scaling, lines, tints and digits on uint8 RGB images."""

import numpy as np

COLORS = np.array(
    [(255, 64, 64), (64, 224, 64), (64, 144, 255), (255, 208, 0), (255, 64, 255), (0, 224, 224), (255, 144, 32)],
    np.uint8,
)
_HEAT = np.array([(0, 0, 8), (72, 16, 112), (184, 56, 112), (248, 140, 64), (252, 252, 190)])
# Five rows of three pixels, an octal digit for each row.
_GLYPHS = dict(
    zip(
        "0123456789-. ",
        "25552 26227 71747 71717 55711 74717 74757 71111 75757 75717 00700 00002 00000".split(),  # noqa: SIM905
        strict=True,
    )
)


def resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Averages where it shrinks, and repeats pixels where it grows."""
    for axis, size in enumerate((height, width)):
        starts = np.arange(size) * image.shape[axis] // size
        counts = np.maximum(np.diff(starts, append=image.shape[axis]), 1)
        image = np.add.reduceat(image, starts, axis, np.float32) / np.expand_dims(counts, (1 - axis, 2))
    return np.rint(image).astype(np.uint8)


def fitted(image: np.ndarray, side: int) -> np.ndarray:
    """At most `side` each way. A small image grows by a whole factor, so that its pixels stay square."""
    longest = max(image.shape[:2])
    factor = side / longest if longest > side else side // longest
    return resized(image, *(max(round(extent * factor), 1) for extent in image.shape[:2]))


def heat_map(levels: np.ndarray) -> np.ndarray:
    """Colours for values from 0 to 1."""
    stops = np.linspace(0, 1, len(_HEAT))
    return np.stack([np.interp(levels, stops, channel) for channel in _HEAT.T], axis=-1).astype(np.uint8)


def tint(image: np.ndarray, mask: np.ndarray) -> None:
    """Gives each class but 0 a colour."""
    chosen = mask != 0
    image[chosen] = image[chosen] // 2 + COLORS[(mask[chosen].astype(np.int64) - 1) % len(COLORS)] // 2


def outline(image: np.ndarray, corners: np.ndarray, color: np.ndarray) -> None:
    """Joins (x, y) points, given as shares of the image's size, in a loop. What lies outside is not drawn."""
    size = np.array(image.shape[1::-1])
    starts = np.clip(np.nan_to_num(corners), -1, 2) * (size - 1)
    points = np.rint(np.linspace(starts, np.roll(starts, -1, axis=0), 3 * size.max())).astype(np.int64).reshape(-1, 2)
    x, y = points[((points >= 0) & (points < size)).all(axis=1)].T
    for right, down in ((0, 0), (1, 0), (0, 1)):
        image[np.minimum(y + down, size[1] - 1), np.minimum(x + right, size[0] - 1)] = color


def write_number(image: np.ndarray, text: str, top: int = 0, left: int = 0, color: np.ndarray | int = 255) -> None:
    rows = np.array([[int(row) for row in _GLYPHS.get(letter, _GLYPHS["-"])] for letter in text]).T
    dots = np.pad((rows[:, :, None] >> np.array([2, 1, 0, 3]) & 1).reshape(5, -1), ((1, 1), (1, 0)))
    dots = dots.repeat(2, axis=0).repeat(2, axis=1)
    area = image[top : top + dots.shape[0], left : left + dots.shape[1]]
    area[:] = np.where(dots[: area.shape[0], : area.shape[1], None], color, 0)

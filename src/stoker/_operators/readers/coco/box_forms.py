"""Tells when a file's boxes are not COCO's [left, top, width, height] in pixels.

`sizes` has the (width, height) of each box's image, which is zero if unknown. Real boxes often overshoot a little, and
a large file has a few strays, so each test asks for what such files never show.
"""

import numpy as np

_FAR = 0.1  # of an image's side


def find_fractions(boxes: np.ndarray, sizes: np.ndarray) -> int | None:
    """The first such box. Placeholders such as [0, 0, 1, 1] are not counted."""
    is_tiny = (np.abs(boxes) <= 1 + _FAR).all(axis=1)
    is_fraction = is_tiny & (boxes % 1 != 0).any(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
    is_fraction &= (sizes.max(axis=1) > 2) | ~sizes.all(axis=1)
    count = int(is_fraction.sum())
    is_plain = count > (~is_tiny).sum() or count >= max(10, len(boxes) / 1000)
    return int(is_fraction.argmax()) if is_plain else None


def find_corners(boxes: np.ndarray, sizes: np.ndarray, areas: np.ndarray) -> int | None:
    """The first box that shows it, if nearly all make sense as [left, top, right, bottom] and many do not otherwise."""
    starts, others = boxes[:, :2].astype(np.float64), boxes[:, 2:].astype(np.float64)
    limits = np.where(sizes > 0, sizes, np.inf)
    could_be = ((others >= starts) & (others <= 1.02 * limits + 1)).all(axis=1)
    if not len(boxes) or could_be.mean() < 0.98:
        return None
    overshoot = _FAR if len(boxes) >= 4 else 2 * _FAR
    is_outside = (starts + others > (1 + overshoot) * limits + 1).any(axis=1)
    has_their_area = (areas > 0) & starts.any(axis=1) & np.isclose(areas, (others - starts).prod(axis=1), rtol=1e-4)
    for shows_it, share in ((is_outside, 0.15), (has_their_area, 0.9)):
        if (shows_it & could_be).mean() >= share:
            return int((shows_it & could_be).argmax())
    return None


def lie_across(boxes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which boxes reach far outside their images, but would fit if the width and height were swapped."""
    ends = boxes[:, :2] + boxes[:, 2:].astype(np.float64)
    return (ends > (1 + _FAR) * sizes).any(axis=1) & (ends <= sizes[:, ::-1] + 1.0).all(axis=1) & sizes.all(axis=1)


def mend_backward(boxes: np.ndarray) -> bool:
    """Some tools give a box that was dragged leftward or upward a negative size. Gives whether any has one."""
    is_backward = (boxes[:, 2:] < 0) & (boxes[:, :2] > 0)  # [-1, -1, -1, -1] means no box
    boxes[:, :2][is_backward] += boxes[:, 2:][is_backward]
    boxes[:, 2:][is_backward] *= -1
    return bool(is_backward.any())

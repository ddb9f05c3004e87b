"""Draws the outputs that describe an image on top of it: masks, boxes and polygons."""

from collections.abc import Sequence

import numpy as np

from stoker._display.drawing import COLORS, outline, write_number
from stoker._display.kinds import Shown
from stoker._display.normalization import finite_range

_MOST_CLASSES = 32


def is_mask(output: Shown, picture: Shown) -> bool:
    """One channel with a few whole values, the size of the picture."""
    if not output.is_picture:
        return False
    for mask, image in zip(output.samples, picture.samples, strict=True):
        values = np.unique(mask.astype(np.float32))
        if mask.shape != (*image.shape[:3], 1) or len(values) > _MOST_CLASSES:
            return False
        if not np.isfinite(values).all() or (values != np.rint(values)).any():
            return False
    return True


def guess_box_format(samples: Sequence[np.ndarray]) -> str:
    return "ltrb" if all((boxes[:, 2:] >= boxes[:, :2]).all() for boxes in samples if boxes.size) else "xywh"


def as_shares(samples: Sequence[np.ndarray], picture: Shown) -> list[np.ndarray]:
    """Rows of (x, y) pairs, as shares of each image's size, whether they came so or in pixels."""
    points = [sample.astype(np.float64).reshape(-1, 2) for sample in samples]
    if finite_range(points)[1] <= 2:
        return points
    return [own / image.shape[2:0:-1] for own, image in zip(points, picture.samples, strict=True)]


def has_one_for_each_box(output: Shown, boxes: Shown) -> bool:
    return all(
        labels.dtype.kind in "iu" and labels.size == len(own) and labels.ndim > 0
        for labels, own in zip(output.samples, boxes.samples, strict=True)
    )


def draw_boxes(image: np.ndarray, points: np.ndarray, box_format: str, labels: np.ndarray | None) -> None:
    for number, (start, end) in enumerate(points.reshape(-1, 2, 2)):
        (left, top), (right, bottom) = start, start + end if box_format == "xywh" else end
        if not (right > left and bottom > top):  # padding
            continue
        label = number if labels is None else int(labels.flat[number])
        color = COLORS[label % len(COLORS)]
        outline(image, np.array([(left, top), (right, top), (right, bottom), (left, bottom)]), color)
        if labels is not None:
            y, x = (np.clip((top, left), 0, 1) * image.shape[:2]).astype(int)
            write_number(image, str(label), y, x, color)


def are_polygons(polygons: Shown, vertices: Shown) -> bool:
    """As the COCO reader gives them: rows of (mask, first vertex, end), and rows of (x, y)."""
    return all(
        rows.dtype.kind in "iu" and rows.shape[1:] == (3,) and points.shape[1:] == (2,)
        for rows, points in zip(polygons.samples, vertices.samples, strict=True)
    )


def draw_polygons(image: np.ndarray, polygons: np.ndarray, points: np.ndarray, labels: np.ndarray | None) -> None:
    """Each has the colour of its box."""
    for box, first, end in polygons.tolist():
        label = int(labels.flat[box]) if labels is not None and 0 <= box < labels.size else box
        outline(image, points[first:end], COLORS[label % len(COLORS)])

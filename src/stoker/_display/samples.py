"""Turns the outputs of one batch into a tile for each sample."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stoker._data.batch import Batch
from stoker._display import annotations, drawing
from stoker._display.box_formats import find_box_format
from stoker._display.contact_sheet import side_by_side
from stoker._display.kinds import Shown, classify
from stoker._display.normalization import as_pixels, find_undo, finite_range, stretched
from stoker._graph.node import Edge

_SIDE, _PLANE_SIDE = 256, 128
_PLOT = (128, 256)
_DECIBELS_SHOWN = 80

Panels = list[list[np.ndarray]]  # for each sample, its images
Labels = Sequence[np.ndarray | None]  # for each sample, those of its boxes


class Tiles:
    """Outputs that can be drawn stand side by side. Those that describe the first picture are drawn on it."""

    def __init__(
        self, outputs: Sequence[Batch], count: int, edges: Sequence[Edge] = (), box_format: str | None = None
    ) -> None:
        """`edges` are those that gave the outputs, if a pipeline did. They tell more than the values can."""
        count = min(count, *map(len, outputs))
        self._outputs = [classify(batch, count) for batch in outputs]
        self.notes: dict[int, str] = {}  # how each output was drawn, if it was
        columns: list[Panels] = []
        first: tuple[Shown, Panels] | None = None
        for number, output in enumerate(self._outputs):
            if number in self.notes:
                continue
            if output.is_picture:
                pixels, note = as_pixels(output.samples, find_undo(edges[number]) if edges else None)
                self.notes[number] = ", ".join(filter(None, (output.kind, note)))
                columns.append(self._picture(output, pixels, takes_masks=first is None))
                first = first or (output, columns[-1])
            elif output.kind in ("spectrograms", "waveforms"):
                self.notes[number] = output.kind
                plot = _spectrogram if output.kind == "spectrograms" else _waveform
                columns.append([[plot(sample.astype(np.float32))] for sample in output.samples])
        if first and first[0].kind == "images":
            forms = [box_format or find_box_format(edge) for edge in edges] or [box_format] * len(outputs)
            self._annotate(first[0], [panels[0] for panels in first[1]], forms)
        self.images = [side_by_side([image for part in row for image in part]) for row in zip(*columns, strict=True)]
        self._add_numbers()

    def _unused(self) -> list[tuple[int, Shown]]:
        return [(number, output) for number, output in enumerate(self._outputs) if number not in self.notes]

    def _picture(self, picture: Shown, pixels: list[np.ndarray], takes_masks: bool) -> Panels:
        colored = [np.broadcast_to(planes, (*planes.shape[:3], 3)).copy() for planes in pixels]
        for number, output in self._unused() if takes_masks else ():
            if annotations.is_mask(output, picture):
                self.notes[number] = "masks"
                for planes, mask in zip(colored, output.samples, strict=True):
                    drawing.tint(planes, mask[..., 0])
        side = _SIDE if picture.kind == "images" else _PLANE_SIDE
        return [[drawing.fitted(plane, side) for plane in planes] for planes in colored]

    def _annotate(self, picture: Shown, images: list[np.ndarray], box_formats: Sequence[str | None]) -> None:
        outlines, box_sets = self._take_polygons(), self._take_boxes(box_formats)
        classes = box_sets[0][2] if box_sets else [None] * len(images)
        for polygons, vertices in outlines:
            shares = annotations.as_shares(vertices.samples, picture)
            for arguments in zip(images, polygons.samples, shares, classes, strict=True):
                annotations.draw_polygons(*arguments)
        for boxes, form, labels in box_sets:
            for image, points, own in zip(images, annotations.as_shares(boxes.samples, picture), labels, strict=True):
                annotations.draw_boxes(image, points, form, own)

    def _take_polygons(self) -> list[tuple[Shown, Shown]]:
        found = []
        for (number, polygons), (following, vertices) in pairwise(self._unused()):
            if annotations.are_polygons(polygons, vertices):
                self.notes |= {number: "polygons", following: "their vertices"}
                found.append((polygons, vertices))
        return found

    def _take_boxes(self, box_formats: Sequence[str | None]) -> list[tuple[Shown, str, Labels]]:
        found = []
        for number, boxes in self._unused():
            if boxes.kind != "boxes" or any(sample.size != 4 * len(sample) for sample in boxes.samples):
                continue
            form = box_formats[number] or annotations.guess_box_format(boxes.samples)
            self.notes[number] = f"boxes, taken as {form}"
            labels: Labels = [None] * len(boxes.samples)
            for other, output in self._unused():
                if annotations.has_one_for_each_box(output, boxes):
                    self.notes[other], labels = "the boxes' labels", output.samples
                    break
            found.append((boxes, form, labels))
        return found

    def _add_numbers(self) -> None:
        chosen = {number: output for number, output in self._unused() if output.kind == "numbers" and self.images}
        self.notes |= dict.fromkeys(chosen, "numbers, in the corner")
        for index, image in enumerate(self.images if chosen else ()):
            values = (round(output.samples[index].item() + 0, 2) for output in chosen.values())
            drawing.write_number(image, " ".join(map(str, values)))


def _spectrogram(values: np.ndarray) -> np.ndarray:
    """Low frequencies are at the bottom. Powers are drawn in decibels."""
    if not values.size:
        return np.zeros((*_PLOT, 3), np.uint8)
    low, high = finite_range([values])
    if low >= 0 and high > 0:
        values = 10 * np.log10(np.maximum(values / high, 10 ** (-_DECIBELS_SHOWN / 10)))
        low, high = finite_range([values])
    return drawing.resized(drawing.heat_map(stretched(values[::-1], low, high)), *_PLOT)


def _waveform(values: np.ndarray) -> np.ndarray:
    height, width = _PLOT
    image = np.zeros((height, width, 3), np.uint8)
    if values.size:
        peak = max(1.0, *map(abs, finite_range([values])))
        rows = np.rint((1 - stretched(values.reshape(len(values), -1), -peak, peak)) * (height - 1))
        starts, row = np.arange(width) * len(rows) // width, np.arange(height)[:, None]
        top, bottom = np.minimum.reduceat(rows.min(axis=1), starts), np.maximum.reduceat(rows.max(axis=1), starts)
        image[(row >= top) & (row <= bottom)] = drawing.COLORS[2]
    return image

"""Tells what a batch holds, from its layout, shape and type."""

from dataclasses import dataclass

import numpy as np

from stoker._data.batch import Batch
from stoker._device.export import host_copy

_SHORTEST_SIGNAL = 128
_MOST_BOXES = 1000  # more are a detector's anchors
_PLANES = 4


@dataclass
class Shown:
    """The first samples of a batch, on the host."""

    kind: str  # images, frames, slices, spectrograms, waveforms, boxes, numbers, or "" for anything else
    samples: list[np.ndarray]  # of the first three kinds, as (plane, H, W, C); spectrograms as (frequency, time)

    @property
    def is_picture(self) -> bool:
        return self.kind in ("images", "frames", "slices")


def classify(batch: Batch, count: int) -> Shown:
    batch = batch.select(np.arange(min(len(batch), count)))
    if not len(batch):
        return Shown("", [])
    batch = batch if batch.gpu is None else host_copy(batch)
    samples = [batch.sample(index) for index in range(len(batch))]
    largest, is_float = batch.shapes.max(axis=0).tolist(), samples[0].dtype.kind not in "iub"
    if batch.layout in ("ft", "tf"):
        return Shown("spectrograms", [sample if batch.layout == "ft" else sample.T for sample in samples])
    if (batch.volumes == 1).all():
        return Shown("numbers", samples)
    if layout := _picture_layout(batch.layout, largest):
        kind = "slices" if "D" in layout else "frames" if "F" in layout else "images"
        return Shown(kind, [_planes(sample, layout) for sample in samples])
    if batch.ndim == 2 and largest[1] == 4 and "t" not in batch.layout:
        return Shown("boxes" if largest[0] <= _MOST_BOXES else "", samples)
    is_sound = (is_float or samples[0].dtype == np.int16) and batch.ndim in (1, 2)
    if is_sound and ("t" in batch.layout or max(largest) >= _SHORTEST_SIGNAL * batch.ndim**3):
        time = batch.layout.index("t") if "t" in batch.layout else int(np.argmax(largest))
        return Shown("waveforms", [np.moveaxis(sample, time, 0) for sample in samples])
    return Shown("", samples)


def _picture_layout(layout: str, largest: list[int]) -> str:
    if layout:
        return layout if {"H", "W"} <= set(layout) and len(set(layout)) == len(layout) else ""
    if len(largest) == 2:
        return "HW" * (min(largest) > 8)
    if len(largest) not in (3, 4) or sorted(largest)[-2] <= 4:
        return ""
    if largest[-1] <= 4:
        return "FHWC"[-len(largest) :]
    if largest[-3] <= 4:
        return "FCHW"[-len(largest) :]
    return "CDHW"[-len(largest) :]


def _planes(sample: np.ndarray, layout: str) -> np.ndarray:
    """A few frames from first to last, or slices from inside a volume, whose ends are often blank."""
    if not sample.size:
        return np.zeros((1, 1, 1, 1), sample.dtype)
    if "C" not in layout:
        sample, layout = sample[..., None], layout + "C"
    sample = np.moveaxis(sample, [layout.index(letter) for letter in "HWC"], (-3, -2, -1))
    total = int(np.prod(sample.shape[:-3]))
    places = np.linspace(0, total - 1, _PLANES + 2)[1:-1] if "D" in layout else np.linspace(0, total - 1, _PLANES)
    chosen = np.unique(np.rint(places).astype(np.int64)) if total > _PLANES else np.arange(total)
    planes = sample[np.unravel_index(chosen, sample.shape[:-3])] if sample.ndim > 3 else sample[None]
    return planes[..., : 3 if planes.shape[-1] >= 3 else 1]

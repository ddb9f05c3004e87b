"""Whole jobs, each written once for pipelines and for dynamic mode, in any library with DALI's API."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jobs import MEAN, SIDE, STD, VAL_SHORTER_SIDE


class Operators:
    """`fn` or `ndd`, and what the two spell differently. `batch_size` is for dynamic mode."""

    def __init__(self, library: str, device: str, batch_size: int | None = None) -> None:
        self.library, self.on_gpu = library, device == "gpu"
        self.types = importlib.import_module(f"{library}.types")
        self._module = importlib.import_module(f"{library}.experimental.dynamic" if batch_size else f"{library}.fn")
        self._count = {"batch_size": batch_size} if batch_size else {}
        self.decoder = "cpu" if not self.on_gpu else "gpu" if batch_size else "mixed"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def draw(self, low: float, high: float) -> Any:
        return self.random.uniform(range=(float(low), float(high)), **self._count)

    def chance(self, probability: float = 0.5) -> Any:
        return self.random.coin_flip(probability=probability, **self._count)

    def upload(self, data: Any) -> Any:
        return data.gpu() if self.on_gpu else data

    def for_model(self, images: Any, **options: Any) -> Any:
        dtype = self.types.FLOAT16 if self.on_gpu else self.types.FLOAT
        mean, std = [255 * value for value in MEAN], [255 * value for value in STD]
        return self.crop_mirror_normalize(images, mean=mean, std=std, dtype=dtype, **options)


def _random_crop(ops: Operators, files: Any) -> Any:
    return ops.resize(ops.decoders.image_random_crop(files, device=ops.decoder), size=(SIDE, SIDE))


def train(ops: Operators, files: Any, labels: Any) -> list[Any]:
    return [ops.for_model(_random_crop(ops, files), mirror=ops.chance()), labels]


def val(ops: Operators, files: Any, *labels: Any) -> list[Any]:
    images = ops.resize(ops.decoders.image(files, device=ops.decoder), resize_shorter=VAL_SHORTER_SIDE)
    return [ops.for_model(images, crop=(SIDE, SIDE)), *labels]


def augment(ops: Operators, files: Any, labels: Any) -> list[Any]:
    policy = importlib.import_module(f"{ops.library}.auto_aug.rand_augment").rand_augment
    return [ops.for_model(policy(_random_crop(ops, files), n=2, m=9, shape=(SIDE, SIDE)), mirror=ops.chance()), labels]


def captioned(ops: Operators, files: Any, captions: Any) -> list[Any]:
    return train(ops, files, ops.pad(captions))


def _ssd_anchors() -> list[float]:
    """8,732 boxes on six grids, as SSD300 has."""
    anchors = []
    for cells, shapes in zip((38, 19, 10, 5, 3, 1), (4, 6, 6, 6, 4, 4), strict=True):
        centres = (np.indices((cells, cells)).reshape(2, -1).T + 0.5) / cells
        for ratio in np.geomspace(0.6, 1.7, shapes):
            half = min(1.5 / cells, 0.4) * np.array([ratio, 1 / ratio])
            anchors.append(np.hstack([centres - half, centres + half]).clip(0, 1))
    return np.concatenate(anchors).ravel().tolist()


_ANCHORS = _ssd_anchors()


def detection(ops: Operators, files: Any, boxes: Any, labels: Any) -> list[Any]:
    limits = {"aspect_ratio": (0.5, 2.0), "scaling": (0.3, 1.0), "thresholds": (0.1, 0.3, 0.5, 0.7), "num_attempts": 50}
    corner, extent, boxes, labels = ops.random_bbox_crop(boxes, labels, bbox_layout="xyXY", **limits)
    images = ops.resize(ops.decoders.image_slice(files, corner, extent, device=ops.decoder), size=(300, 300))
    images = ops.hsv(images, hue=ops.draw(-18, 18), saturation=ops.draw(0.5, 1.5), dtype=ops.types.FLOAT)
    tone = {"brightness": ops.draw(0.9, 1.1), "contrast": ops.draw(0.5, 1.5), "contrast_center": 128}
    images, mirrored = ops.brightness_contrast(images, dtype=ops.types.UINT8, **tone), ops.chance()
    boxes = ops.upload(ops.bb_flip(boxes, horizontal=mirrored, ltrb=True))
    return [ops.for_model(images, mirror=mirrored), *ops.box_encoder(boxes, ops.upload(labels), anchors=_ANCHORS)]


def _view(ops: Operators, images: Any, side: int, area: tuple[float, float]) -> Any:
    view = ops.random_resized_crop(images, size=side, random_area=area, interp_type=ops.types.INTERP_CUBIC)
    if ops.chance(0.8):
        factors = {name: ops.draw(0.6, 1.4) for name in ("brightness", "contrast", "saturation")}
        view = ops.color_twist(view, hue=ops.draw(-36, 36), **factors)
    if ops.chance(0.2):
        view = ops.hsv(view, saturation=0.0)
    if ops.chance():
        view = ops.gaussian_blur(view, sigma=ops.draw(0.1, 2), window_size=9)
    return ops.for_model(view, mirror=ops.chance())


def multi_crop(ops: Operators, files: Any, labels: Any) -> list[Any]:
    """DINO's two global and eight local views."""
    images = ops.decoders.image(files, device=ops.decoder)
    return [_view(ops, images, *((SIDE, (0.32, 1.0)) if place < 2 else (96, (0.05, 0.32)))) for place in range(10)]


def volumes(ops: Operators, scans: Any) -> list[Any]:
    corner = {f"crop_pos_{axis}": ops.draw(0, 1) for axis in "zyx"}
    patches = ops.upload(ops.crop(ops.reshape(scans, layout="CDHW"), crop=(128, 128, 128), **corner))
    patches = ops.flip(patches, depthwise=ops.chance(), vertical=ops.chance(), horizontal=ops.chance())
    patches = ops.gaussian_blur(patches + ops.random.normal(patches, stddev=0.1), sigma=ops.draw(0.5, 1.5))
    return [patches * ops.upload(ops.draw(0.7, 1.3))]


def tiny(ops: Operators, images: Any) -> list[Any]:
    """CIFAR's recipe."""
    padded = ops.crop(ops.upload(images), crop=(40, 40), out_of_bounds_policy="pad")
    corner = {"crop_pos_x": ops.draw(0, 1), "crop_pos_y": ops.draw(0, 1)}
    return [ops.for_model(padded, crop=(32, 32), mirror=ops.chance(), **corner)]


def mel(ops: Operators, files: Any, labels: Any) -> list[Any]:
    sound = ops.upload(ops.decoders.audio(files, downmix=True)[0])
    power = ops.spectrogram(ops.preemphasis_filter(sound), nfft=512, window_length=400, window_step=160)
    decibels = ops.to_decibels(ops.mel_filter_bank(power, nfilter=80, sample_rate=16000), cutoff_db=-80)
    return [ops.pad(ops.normalize(decibels, axes=[1])), labels]


@dataclass(frozen=True)
class Recipe:
    steps: Callable[..., list[Any]]
    data: str  # a function of recipe_data.py
    batch_size: int
    has_conditions: bool = False


RECIPES = {
    "train": Recipe(train, "photos", 256),
    "val": Recipe(val, "photos", 256),
    "augment": Recipe(augment, "photos", 256, has_conditions=True),
    "shards": Recipe(captioned, "shards", 256),
    "detection": Recipe(detection, "boxes", 64),
    "multi_crop": Recipe(multi_crop, "photos", 64, has_conditions=True),
    "volumes": Recipe(volumes, "scans", 2),
    "tiny": Recipe(tiny, "thumbnails", 512),
    "serving": Recipe(val, "requests", 1),
    "mel": Recipe(mel, "speech", 64),
}

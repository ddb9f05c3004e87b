"""A configuration object, with arrays and a dictionary in it, decides the graph."""

from dataclasses import dataclass, field

import numpy as np
from nvidia.dali import fn, pipeline_def, types


@dataclass
class Config:
    views: tuple = (4, 6)
    mean: np.ndarray = field(default_factory=lambda: np.array([0.4, 0.5, 0.6]))
    reader: dict = field(default_factory=lambda: {"file_root": "photos", "name": "Reader"})
    extra: dict = field(default_factory=dict)


@pipeline_def
def from_config(cfg):
    jpegs, labels = fn.readers.file(**cfg.reader)
    images = fn.decoders.image(jpegs, device="cpu" if cfg.extra.get("on_cpu") else "mixed")
    crops = [fn.resize(images, size=[side, side]) / 255 - cfg.mean for side in cfg.views]
    for number, crop in enumerate(crops):
        labels = labels + crop.shape()[0] * number
    return *crops, labels, types.Constant(cfg.mean), len(cfg.views)


def build(cfg, **options):
    pipe = from_config(cfg, **options)
    pipe.build()
    return pipe


for output in build(Config(), batch_size=3).run():
    array = output.as_cpu().as_array()
    print(array.dtype, array.shape, array.sum())

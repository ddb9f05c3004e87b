"""The recipes' data. Each function takes a list of photographs and a scratch folder, and says how to read the data."""

import json
import tarfile
import wave
from collections.abc import Callable
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

_EPOCH = 50_000  # samples, so that the start of an epoch weighs as little as in training


class Reading(NamedTuple):
    reader: str  # its name in `fn.readers`
    dynamic_reader: str
    arguments: dict[str, Any]


class Source(NamedTuple):
    take: Callable[[int], Any]  # gives a batch of that size
    layout: str
    is_request: bool = False  # each batch is waited for before the next is given


def _epoch_of(names: list[str], count: int = _EPOCH) -> list[str]:
    return list(islice(cycle(names), max(count, len(names))))


def photos(files: list[str], folder: Path) -> Reading:
    return Reading("file", "File", {"files": _epoch_of(files)})


def shards(files: list[str], folder: Path) -> Reading:
    with tarfile.open(path := folder / "shard.tar", "w") as shard:
        for number, file in enumerate(files[:1000]):
            for suffix, data in ("jpg", Path(file).read_bytes()), ("txt", b"a photograph " * (1 + number % 9)):
                member = tarfile.TarInfo(f"{number}.{suffix}")
                member.size = len(data)
                shard.addfile(member, BytesIO(data))
    return Reading("webdataset", "Webdataset", {"paths": [str(path)] * 50, "ext": ["jpg", "txt"]})


def boxes(files: list[str], folder: Path) -> Reading:
    rng, images, annotations = np.random.default_rng(0), [], []
    sizes = {file: Image.open(file).size for file in files[:1000]}
    for number, file in enumerate(_epoch_of(list(sizes), _EPOCH // 5)):
        width, height = sizes[file]
        images.append({"id": number, "file_name": file.lstrip("/"), "width": width, "height": height})
        for box in rng.uniform(0.05, 0.5, (7, 4)) * (width, height, width, height):
            annotations.append({"id": len(annotations), "image_id": number, "category_id": 1, "bbox": box.tolist()})
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "thing"}]}
    (path := folder / "boxes.json").write_text(json.dumps(labels))
    return Reading("coco", "COCO", {"file_root": "/", "annotations_file": str(path), "ratio": True, "ltrb": True})


def scans(files: list[str], folder: Path) -> Reading:
    rng, names = np.random.default_rng(0), [str(folder / f"scan{number}.npy") for number in range(4)]
    for name in names:
        np.save(name, rng.random((4, *rng.integers(140, 200, 3)), np.float32))
    return Reading("numpy", "Numpy", {"files": _epoch_of(names, 2000)})


def speech(files: list[str], folder: Path) -> Reading:
    rng, names = np.random.default_rng(0), [str(folder / f"speech{number}.wav") for number in range(32)]
    for name in names:
        with wave.open(name, "wb") as sound:
            sound.setparams((1, 2, 16000, 0, "NONE", ""))
            sound.writeframes(rng.normal(0, 3000, 16000 * rng.integers(4, 16)).astype("<i2").tobytes())
    return Reading("file", "File", {"files": _epoch_of(names)})


def thumbnails(files: list[str], folder: Path) -> Source:
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (_EPOCH, 32, 32, 3), np.uint8)
    return Source(lambda size: images[rng.integers(0, _EPOCH, size)], "HWC")


def requests(files: list[str], folder: Path) -> Source:
    waiting = cycle([np.fromfile(file, np.uint8) for file in files[:500]])
    return Source(lambda size: list(islice(waiting, size)), "", is_request=True)

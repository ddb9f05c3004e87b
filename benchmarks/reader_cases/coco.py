"""COCO data sets with about as many objects and vertices to an image as COCO 2017 has."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

WIDTH, HEIGHT, CATEGORIES, OBJECTS, VERTICES = 640, 480, 80, 7, 24


def write(folder: Path, images: list[bytes], labels: list[int], **arguments: Any) -> dict[str, Any]:
    rng, listed, annotations = np.random.default_rng(0), [], []
    angles = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    for index, image in enumerate(images):
        (folder / f"{index}.jpg").write_bytes(image)
        listed.append({"id": index, "file_name": f"{index}.jpg", "width": WIDTH, "height": HEIGHT})
        centres = rng.uniform(120, (WIDTH - 120, HEIGHT - 120), (OBJECTS, 1, 2))
        for outline in (centres + circle * rng.uniform(10, 120, (OBJECTS, 1, 2))).round(2):
            box = [*outline.min(axis=0), *np.ptp(outline, axis=0).round(2)]
            names = {"id": len(annotations), "image_id": index, "category_id": int(rng.integers(CATEGORIES))}
            annotations.append(names | {"bbox": box, "iscrowd": 0, "segmentation": [outline.ravel().tolist()]})
    contents = {"images": listed, "annotations": annotations, "categories": [{"id": i} for i in range(CATEGORIES)]}
    (folder / "instances.json").write_text(json.dumps(contents))
    files = {"file_root": str(folder), "annotations_file": str(folder / "instances.json")}
    return {"reader": "readers.coco", "arguments": files | arguments}


CASES = {
    "coco": partial(write, ratio=True, ltrb=True),
    "coco-polygons": partial(write, polygon_masks=True),
    "coco-masks": partial(write, pixelwise_masks=True),
}

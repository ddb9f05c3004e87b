"""SSD300's training input: a COCO data set, cropped around its boxes and encoded against 8,732 anchors.

python examples/ssd_detection.py                       # on generated pictures
python examples/ssd_detection.py IMAGES INSTANCES.json
"""

import argparse
import itertools
import json
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

from stoker import fn, pipeline_def, types

SIDE = 300
MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


def default_boxes():
    """The anchors of Liu et al., "SSD: Single Shot MultiBox Detector", as rows of (left, top, right, bottom)."""
    sizes, anchors = np.array([21, 45, 99, 153, 207, 261, 315]) / SIDE, []
    for level, cells in enumerate([38, 19, 10, 5, 3, 1]):
        size, stretches = sizes[level], np.sqrt([2, 3] if 1 <= level <= 3 else [2])
        shapes = [(size, size), (np.sqrt(size * sizes[level + 1]),) * 2]
        shapes += [(size * s, size / s) for s in (*stretches, *1 / stretches)]
        centres = (np.arange(cells) + 0.5) / cells
        for (w, h), y, x in itertools.product(shapes, centres, centres):
            anchors.append([x - w / 2, y - h / 2, x + w / 2, y + h / 2])
    return np.clip(anchors, 0, 1)


@pipeline_def
def ssd_pipeline(images, annotations, device="cpu"):
    files, boxes, labels = fn.readers.coco(
        file_root=images, annotations_file=annotations, ratio=True, ltrb=True, random_shuffle=True, name="coco"
    )
    # The window is drawn first, so that only its pixels are decoded.
    anchor, shape, boxes, labels = fn.random_bbox_crop(
        boxes, labels, scaling=[0.3, 1], aspect_ratio=[0.5, 2], thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9], num_attempts=50
    )
    pictures = fn.decoders.image_slice(files, anchor, shape, device="mixed" if device == "gpu" else "cpu")
    pictures = fn.resize(pictures, size=[SIDE, SIDE])
    pictures = fn.color_twist(
        pictures,
        brightness=fn.random.uniform(range=[0.875, 1.125]),
        contrast=fn.random.uniform(range=[0.5, 1.5]),
        saturation=fn.random.uniform(range=[0.5, 1.5]),
        hue=fn.random.uniform(range=[-18, 18]),
    )
    mirror = fn.random.coin_flip()
    pictures = fn.crop_mirror_normalize(pictures, mean=MEAN, std=STD, mirror=mirror, dtype=types.FLOAT)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=mirror)
    targets, classes = fn.box_encoder(boxes, labels, anchors=default_boxes().ravel(), device=device)
    return pictures, targets, classes


def generate(folder, count=24):
    """Grey pictures with a red rectangle (class 1) on the left, a green one (class 2) on the right, both or neither."""
    rng, images, annotations = np.random.default_rng(0), [], []
    for index in range(count):
        pixels = np.full((240, 320, 3), 110, np.uint8)
        for side in (0, 1):
            if index >> side & 1:
                x, y, w, h = rng.integers([160 * side, 0, 50, 60], [160 * side + 60, 100, 100, 140]).tolist()
                pixels[y : y + h, x : x + w] = 230 * np.eye(3)[side]
                annotations.append({"image_id": index, "category_id": side + 1, "bbox": [x, y, w, h]})
        (folder / f"{index}.jpg").write_bytes(imagecodecs.jpeg8_encode(pixels, level=90))
        images.append({"id": index, "file_name": f"{index}.jpg", "width": 320, "height": 240})
    categories = [{"id": 1, "name": "red"}, {"id": 2, "name": "green"}]
    path = folder / "instances.json"
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return folder, path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", nargs="?")
    parser.add_argument("annotations", nargs="?")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    if options.images and not options.annotations:
        parser.error("give the annotation file after the folder of images")
    with tempfile.TemporaryDirectory() as folder:
        data = (options.images, options.annotations) if options.images else generate(Path(folder))
        pipe = ssd_pipeline(*data, options.device, batch_size=8, num_threads=2, seed=1)
        for step in range(3):
            pictures, targets, classes = (output.as_cpu().as_array() for output in pipe.run())
            print(
                f"step {step}: images {pictures.shape}, targets {targets.shape}, {(classes > 0).sum()} anchors matched"
            )


if __name__ == "__main__":
    main()

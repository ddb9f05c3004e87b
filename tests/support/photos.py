"""A small data set of JPEG files in class folders, and the image classification job that reads it."""

import numpy as np
from support.image_files import save

from stoker import fn, pipeline_def, types

CLASSES = ("birds", "cats", "dogs")
_CODINGS = ({"subsampling": 2}, {"subsampling": 0, "optimize": True}, {"subsampling": 1}, {"progressive": True})


def photo(number):
    """Integer arithmetic only, so that it is the same everywhere."""
    y, x = np.mgrid[: 40 + number * 7 % 31, : 48 + number * 11 % 37]
    texture = (x * x * 7 + y * 13 + x * y * (number + 3)) % 41
    return ((np.dstack([2 * x + 9 * number, 3 * y, x + y + 20 * number]) + texture[..., None]) % 256).astype(np.uint8)


def write_photos(root, per_class=4):
    """Files are named by class and number, as in cats/2.jpg."""
    for label, name in enumerate(CLASSES):
        (root / name).mkdir(parents=True)
        for index in range(per_class):
            number = label * per_class + index
            data = save(photo(number), "JPEG", quality=85, **_CODINGS[number % len(_CODINGS)])
            (root / name / f"{index}.jpg").write_bytes(data)
    return root


@pipeline_def(batch_size=5, num_threads=2, seed=1)
def train(root, device="cpu", size=32):
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True, name="reader")
    images = fn.decoders.image_random_crop(jpegs, device="mixed" if device == "gpu" else "cpu")
    images = fn.resize(images, size=[size, size])
    images = fn.crop_mirror_normalize(
        images, mirror=fn.random.coin_flip(), dtype=types.FLOAT16, mean=[124, 116, 104], std=[58, 57, 57]
    )
    return images, labels

"""Self-supervised multi-crop, as DINO trains on: two large and six small views of each image, from one decoding.

python examples/multi_crop.py           # on generated pictures
python examples/multi_crop.py FOLDER
"""

import argparse
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np

from stoker import fn, pipeline_def

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


def chance(probability):
    return fn.random.coin_flip(probability=probability)


def view(images, side, area, blur):
    """Each call makes its own random operators, so every view draws afresh."""
    images = fn.random_resized_crop(images, size=[side, side], random_area=area)
    if chance(0.8):
        images = fn.color_twist(
            images,
            brightness=fn.random.uniform(range=[0.6, 1.4]),
            contrast=fn.random.uniform(range=[0.6, 1.4]),
            saturation=fn.random.uniform(range=[0.8, 1.2]),
            hue=fn.random.uniform(range=[-36, 36]),
        )
    if chance(0.2):
        images = fn.saturation(images, saturation=0)
    if chance(blur):
        images = fn.gaussian_blur(images, sigma=fn.random.uniform(range=[0.1, 2]))
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=chance(0.5))


@pipeline_def(enable_conditionals=True)
def multi_crop_pipeline(folder, device="cpu", small_views=6):
    files, _ = fn.readers.file(file_root=folder, random_shuffle=True, name="files")
    images = fn.decoders.image(files, device="mixed" if device == "gpu" else "cpu")
    large = [view(images, 224, [0.4, 1], blur) for blur in (1.0, 0.1)]
    small = [view(images, 96, [0.05, 0.4], 0.5) for _ in range(small_views)]
    return *large, *small


def generate(folder, count=16):
    """Stripes: across in the even pictures, and down in the odd ones."""
    rng = np.random.default_rng(0)
    for index in range(count):
        wave = 120 + 70 * np.sin(np.arange(256) / rng.uniform(4, 8))
        pixels = np.broadcast_to(wave[:, None, None] * rng.uniform(0.6, 1, 3), (256, 256, 3)).astype(np.uint8)
        pixels = np.ascontiguousarray(pixels.swapaxes(0, index % 2))
        (folder / f"{index}.jpg").write_bytes(imagecodecs.jpeg8_encode(pixels, level=90))
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or generate(Path(scratch))
        pipe = multi_crop_pipeline(folder, options.device, batch_size=8, num_threads=2, seed=1)
        for step in range(2):
            views = [output.as_cpu().as_array() for output in pipe.run()]
            print(f"step {step}: {len(views)} views, from {views[0].shape} down to {views[-1].shape}")


if __name__ == "__main__":
    main()

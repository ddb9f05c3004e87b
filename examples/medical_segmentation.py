"""Patches for a 3-D U-Net: scans and their labels, cropped near lesions and augmented in step.

    python examples/medical_segmentation.py           # on generated scans
    python examples/medical_segmentation.py FOLDER

The folder holds NAME_scan.npy (float32) and NAME_labels.npy (uint8), each (D, H, W) and no smaller than a patch.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from stoker import fn, pipeline_def, types

PATCH = [32, 32, 32]


def read_volumes(folder, kind):
    """Readers with one seed shuffle alike, which keeps each scan with its labels."""
    names = sorted(scan.name.replace("_scan.npy", f"_{kind}.npy") for scan in Path(folder).glob("*_scan.npy"))
    volumes = fn.readers.numpy(file_root=folder, files=names, random_shuffle=True, seed=5, name=kind)
    return fn.reshape(volumes, layout="DHW")


@pipeline_def
def segmentation_pipeline(folder, device="cpu", lesion_share=0.6):
    scans, labels = read_volumes(folder, "scan"), read_volumes(folder, "labels")
    # Lesions are rare, so most patches are placed around one. The rest fall anywhere.
    start, end = fn.segmentation.random_object_bbox(labels, format="start_end", foreground_prob=lesion_share)
    anchor = fn.roi_random_crop(labels, roi_start=start, roi_end=end, crop_shape=PATCH)
    flips = {axis: fn.random.coin_flip() for axis in ("depthwise", "vertical", "horizontal")}
    angle = fn.random.uniform(range=[-15, 15])

    def place(volumes, interp_type):
        patches = fn.slice(volumes, start=anchor, shape=PATCH, axes=[0, 1, 2])
        patches = fn.expand_dims(patches.gpu() if device == "gpu" else patches, axes=3, new_axis_names="C")
        return fn.rotate(
            fn.flip(patches, **flips), angle=angle, axis=[0, 0, 1], keep_size=True, interp_type=interp_type
        )

    # Labels are never interpolated: halfway between class 0 and class 2 is not class 1.
    scans, labels = place(scans, types.INTERP_LINEAR), place(labels, types.INTERP_NN)
    scans = fn.gaussian_blur(scans, sigma=fn.random.uniform(range=[0.3, 0.8])) * fn.random.uniform(range=[0.9, 1.1])
    scans = scans + fn.random.normal(scans, stddev=0.02)
    return fn.transpose(scans, perm=[3, 0, 1, 2]), fn.transpose(labels, perm=[3, 0, 1, 2])


def generate(folder, count=4):
    """Noisy volumes of different sizes, each with a ball of class 1 or 2, as bright as its class."""
    rng = np.random.default_rng(0)
    for index in range(count):
        shape = rng.integers([36, 60, 60], [50, 90, 90])
        offsets = np.moveaxis(np.indices(shape), 0, -1) - rng.integers(8, shape - 8)
        labels = ((np.linalg.norm(offsets, axis=-1) < 7) * (1 + index % 2)).astype(np.uint8)
        np.save(folder / f"case{index}_scan.npy", (labels + rng.normal(0, 0.1, shape)).astype(np.float32))
        np.save(folder / f"case{index}_labels.npy", labels)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or generate(Path(scratch))
        pipe = segmentation_pipeline(folder, options.device, batch_size=4, num_threads=2, seed=1)
        for step in range(3):
            scans, labels = (output.as_cpu().as_array() for output in pipe.run())
            print(f"step {step}: scans {scans.shape}, labels {labels.shape}, {(labels > 0).mean():.1%} lesion")


if __name__ == "__main__":
    main()

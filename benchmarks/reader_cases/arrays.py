"""Arrays in .npy and FITS files, one for each image."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np


def arrays(images: list[bytes], dtype: str) -> Iterator[np.ndarray]:
    """Each is about as large as its image's file."""
    values = np.random.default_rng(0).integers(1000, size=1 << 20).astype(dtype)
    for image in images:
        side = max(2, int((len(image) / values.itemsize) ** 0.5))
        yield np.resize(values[: side * side], (side, side))


def write_npy(folder: Path, images: list[bytes], labels: list[int], order: str = "C", **arguments: Any) -> dict:
    for number, array in enumerate(arrays(images, "f4")):
        np.save(folder / f"{number:08}.npy", np.asarray(array, order=order))
    return {"reader": "readers.numpy", "arguments": {"file_root": str(folder), **arguments}}


def write_small_npy(folder: Path, images: list[bytes], labels: list[int]) -> dict:
    return write_npy(folder, [image[:512] for image in images], labels)


def write_fits(folder: Path, images: list[bytes], labels: list[int]) -> dict:
    from astropy.io import fits

    for number, array in enumerate(arrays(images, "i2")):
        fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(array)]).writeto(folder / f"{number:08}.fits")
    return {"reader": "experimental.readers.fits", "arguments": {"file_root": str(folder)}, "dali_needs_gpu": True}


CASES = {
    "numpy": write_npy,
    "numpy-small": write_small_npy,
    "numpy-region": partial(write_npy, rel_roi_start=[0.25, 0.25], rel_roi_shape=[0.5, 0.5]),
    "numpy-fortran": partial(write_npy, order="F"),
    "fits": write_fits,
}

"""CPU time and peak memory to read plain FITS images: stoker's reader, beside itself with astropy for every file."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from astropy.io import fits
from coco_parsers import peak_mib

from stoker import dynamic as ndd
from stoker._operators.arrays import fits as reader_module

FILES, BATCH = 256, 64


def write(folder: Path, side: int) -> None:
    unit = fits.ImageHDU(np.random.default_rng(0).random((side, side), np.float32))
    unit.header.update({f"NOTE{i}": float(i) for i in range(40)})
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(folder / "0.fits")
    for number in range(1, FILES):
        (folder / f"{number}.fits").hardlink_to(folder / "0.fits")


def trial(name: str, folder: str) -> None:
    if name == "astropy":
        reader_module._plain_images = lambda file, wanted: None
    reader, times = ndd.experimental.readers.Fits(file_root=folder), []
    for _ in range(5):
        start = time.process_time()
        for (images,) in reader.next_epoch(batch_size=BATCH):
            images.evaluate()
        times.append(time.process_time() - start)
    print(f"{name:8}{min(times) / FILES * 1e6:7.0f} µs of CPU a file{peak_mib():6.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", nargs=2, help=argparse.SUPPRESS)
    if arguments := parser.parse_args().trial:
        trial(*arguments)
        return
    for side in (64, 512):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), side)
            print(f"{side}x{side} float32", flush=True)
            for name in ("stoker", "astropy"):
                subprocess.run([sys.executable, __file__, "--trial", name, folder], check=True)


if __name__ == "__main__":
    main()

"""The device allocators that the settings choose, on real pipelines. It needs a GPU, and makes its own images."""

import argparse
import gc
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

import stoker
from stoker import backend, fn, pipeline_def, types

ALLOCATORS = {
    "pool on cudaMallocAsync": {},
    "pool on cudaMalloc": {"DALI_USE_VMM": "0"},
    "cudaMallocAsync": {"DALI_USE_CUDA_MALLOC_ASYNC": "1"},
    "plain cudaMalloc": {"DALI_USE_DEVICE_MEM_POOL": "0"},
}


def write_images(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    (folder / "class").mkdir()
    for index in range(count):
        image = Image.fromarray(rng.integers(0, 256, (24, 24, 3), np.uint8))
        image.resize(rng.integers(200, 640, 2).tolist()).save(folder / "class" / f"{index}.jpg")


def fixed(files: Any, batch_size: int) -> Any:
    images = fn.resize(fn.decoders.image_random_crop(files, device="mixed"), size=[224, 224])
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), dtype=types.FLOAT16)


def ragged(files: Any, batch_size: int) -> Any:
    """Multi-scale training: each batch has a scale of its own, so buffers vary ninefold in size."""
    rng = np.random.default_rng(0)
    side = fn.external_source(lambda: np.full(batch_size, rng.integers(160, 480), np.float32))
    images = fn.resize(fn.decoders.image(files, device="mixed"), resize_shorter=side)
    return fn.cast(fn.rotate(images, angle=fn.random.uniform(range=(-30, 30))), dtype=types.FLOAT)


def measure(job: Callable[[Any, int], Any], folder: Path, batch_size: int, seconds: float) -> tuple[float, float, int]:
    """Batches a second, seconds to the first batch, and the most device bytes reserved after any batch."""

    @pipeline_def(batch_size=batch_size, num_threads=4, device_id=0, seed=1)
    def define() -> Any:
        return job(fn.readers.file(file_root=folder, random_shuffle=True)[0], batch_size)

    gc.collect()
    backend.ReleaseUnusedMemory()
    started = time.perf_counter()
    pipeline = define()
    pipeline.run()
    first = time.perf_counter() - started

    def reserved() -> int:
        return stoker.memory_stats()["device"]["reserved"]

    peak, batches, started = reserved(), 0, time.perf_counter()
    while not batches or time.perf_counter() - started < seconds:
        (images,) = pipeline.run()
        peak, batches = max(peak, reserved()), batches + 1
    images[0].as_cpu()  # waits for the GPU
    return batches / (time.perf_counter() - started), first, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.7, help="for each allocator and job")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 128])
    options = parser.parse_args()
    for name in {name for settings in ALLOCATORS.values() for name in settings}:
        os.environ.pop(name, None)
    print(f"{'job':14}{'allocator':32}{'batches/s':>10}{'first, ms':>11}{'peak, MB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        write_images(Path(folder), max(options.batch_sizes))
        for job in (fixed, ragged):
            measure(job, Path(folder), min(options.batch_sizes), 0)  # compiles the kernels
            for size in options.batch_sizes:
                for name, settings in ALLOCATORS.items():
                    with mock.patch.dict(os.environ, settings):
                        rate, first, peak = measure(job, Path(folder), size, options.seconds)
                    print(f"{f'{job.__name__}, {size}':14}{name:32}{rate:10.0f}{1e3 * first:11.1f}{peak / 1e6:10.0f}")


if __name__ == "__main__":
    main()

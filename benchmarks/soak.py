"""Runs many batches, and then builds and closes many pipelines. Fails if memory, threads or descriptors grow."""

import argparse
import gc
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

import stoker
from stoker import fn
from stoker.errors import SampleError

MOST_GROWTH_MB = 8
READINGS = 5  # the first is the baseline, taken once caches have filled
SETTLING_SECONDS = 30


class Reading(NamedTuple):
    resident_mb: float
    pools_mb: float
    objects: int
    threads: int
    descriptors: int


def take_reading() -> Reading:
    gc.collect()
    time.sleep(0.2)  # for the batches in flight to close their files, and for joined threads to leave /proc
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    pools = sum(place["reserved"] for place in stoker.memory_stats().values())
    threads, descriptors = (len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd"))
    return Reading(round(resident / 2**20, 1), round(pools / 2**20, 1), sys.getallocatedblocks(), threads, descriptors)


def write_files(folder: Path) -> None:
    """JPEG of many sizes, a PNG for the Python codecs, and one file that is cut short."""
    random = np.random.default_rng(0)
    (folder / "all").mkdir()
    for number in range(37):
        pixels = random.integers(0, 256, (*random.integers(24, 96, 2), 3), np.uint8)
        data = bytes(imagecodecs.png_encode(pixels) if number == 5 else imagecodecs.jpeg8_encode(pixels))
        (folder / "all" / f"{number}.jpg").write_bytes(data[:700] if number == 9 else data)


def define(folder: Path, device: str, extra: Callable[[Any], Any] = lambda labels: labels, **options: Any) -> Any:
    @stoker.pipeline_def(batch_size=4, num_threads=2, **options)
    def train() -> Any:
        files, labels = fn.readers.file(file_root=str(folder), random_shuffle=True)
        images = fn.decoders.image_random_crop(files, device="mixed" if device == "gpu" else "cpu")
        return fn.crop_mirror_normalize(fn.resize(images, size=[32, 32]), mirror=fn.random.coin_flip()), extra(labels)

    return train()


def number(info: Any) -> np.ndarray:
    return np.array(info.idx_in_epoch)


KINDS: list[dict[str, Any]] = [
    {"on_error": "replace"},
    {"extra": lambda labels: fn.python_function(labels, function=np.negative)},
    {"extra": lambda labels: fn.external_source(number, batch=False)},
    {"extra": lambda labels: fn.external_source(number, batch=False), "timeout": 600},
    {"extra": lambda labels: fn.external_source(number, batch=False, parallel=True), "py_start_method": "thread"},
    {"extra": lambda labels: fn.external_source(number, batch=False, parallel=True)},
    {"memory_limit": "256M"},
]


def run_batch(pipe: Any) -> None:
    with suppress(SampleError):
        pipe.run()


def growth(first: Reading, last: Reading, allowed: Reading) -> list[str]:
    return [field for field, a, b, most in zip(Reading._fields, first, last, allowed, strict=True) if b - a > most]


def is_flat(name: str, count: int, step: Callable[[int], None]) -> bool:
    readings = []
    for part in range(READINGS):
        for index in range(count * part // READINGS, count * (part + 1) // READINGS):
            step(index)
        readings.append(take_reading())
        print(f"{count * (part + 1) // READINGS:>7} {name}: {readings[-1]}", flush=True)
    # Under one object a step, beside what the batches in flight hold.
    allowed = Reading(MOST_GROWTH_MB, MOST_GROWTH_MB, 1000 + count // 2, 0, 0)
    end = time.monotonic() + SETTLING_SECONDS
    while (grown := growth(readings[0], readings[-1], allowed)) and time.monotonic() < end:
        readings.append(take_reading())  # a leak stays, and what a slow thread still holds does not
    print(f"{name}: {'GROWTH in ' + ', '.join(grown) if grown else 'flat'}")
    return not grown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--batches", type=int, default=20_000)
    parser.add_argument("--pipelines", type=int, default=500)
    arguments = parser.parse_args()
    logging.getLogger("stoker").setLevel(logging.ERROR)  # every pipeline would report the bad file
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name))

        def use_once(index: int) -> None:
            pipe = define(folder, arguments.device, **KINDS[index % len(KINDS)])
            for _ in range(3):
                run_batch(pipe)
            if index % 2:  # the others are only dropped
                pipe.close()

        with define(folder, arguments.device) as pipe:
            batches_are_flat = is_flat("batches", arguments.batches, lambda _: run_batch(pipe))
        pipelines_are_flat = is_flat("pipelines", arguments.pipelines, use_once)
    sys.exit(0 if batches_are_flat and pipelines_are_flat else 1)


if __name__ == "__main__":
    main()

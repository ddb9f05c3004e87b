"""Measures a parallel external source of 4 MB arrays, on stoker and on DALI.

    python benchmarks/external_source.py --workers 8

Each run has a process of its own, and the libraries take turns, so that a busy machine slows both alike.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import time

import numpy as np

LIBRARIES = ("stoker", "nvidia.dali")
SAMPLE_BYTES = 4 << 20
WARM_UP_BATCHES = 10


class Source:
    """Costs next to nothing, so that the transport is what is measured."""

    def __init__(self) -> None:
        self.array = np.ones(SAMPLE_BYTES, np.uint8)

    def __call__(self, info):
        self.array[0] = info.idx_in_epoch % 256
        return self.array


def measure(library_name: str, options: argparse.Namespace) -> float:
    """Samples per second."""
    library = importlib.import_module(library_name)
    pipe = library.Pipeline(
        options.batch_size,
        options.workers,
        0 if options.device == "gpu" else None,
        py_num_workers=options.workers,
        py_start_method=options.start_method,
    )
    with pipe:
        pipe.set_outputs(library.fn.external_source(Source(), batch=False, parallel=True, device=options.device))
    for _ in range(WARM_UP_BATCHES):
        pipe.run()
    start = time.perf_counter()
    for _ in range(options.batches):
        (batch,) = pipe.run()
    seconds = time.perf_counter() - start
    assert batch.shape() == [(SAMPLE_BYTES,)] * options.batch_size
    return options.batches * options.batch_size / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--batches", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--start-method", choices=["fork", "spawn"], default="fork")
    parser.add_argument("--library", choices=LIBRARIES, help="measure only this one, once")
    options = parser.parse_args()
    if options.library:
        print(measure(options.library, options))
        return
    rates: dict[str, list[float]] = {library: [] for library in LIBRARIES}
    for _ in range(options.repeats):
        for library in LIBRARIES:
            command = [sys.executable, __file__, *sys.argv[1:], "--library", library]
            rates[library].append(float(subprocess.check_output(command).split()[-1]))
    for library, found in rates.items():
        print(f"{library:12} {statistics.median(found):7,.0f} samples/s (from {min(found):,.0f} to {max(found):,.0f})")


if __name__ == "__main__":
    main()

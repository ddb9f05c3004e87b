"""Microseconds for one small dynamic-mode call, evaluated, in stoker and in DALI if it is installed."""

import argparse
import importlib
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import installed_libraries

WINDOWS = 9


def calls(ndd: Any) -> dict[str, Callable[[], Any]]:
    array = np.arange(16 * 16 * 3, dtype=np.uint8).reshape(16, 16, 3)
    image = ndd.tensor(array, layout="HWC")
    sizes = iter(range(10**9))
    return {
        "flip": lambda: ndd.flip(image),
        "flip of a NumPy array": lambda: ndd.flip(array),
        "cast": lambda: ndd.cast(image, dtype=ndd.float32),
        "crop": lambda: ndd.crop(image, crop=[8, 8]),
        "crop, with new arguments": lambda: ndd.crop(image, crop=[8, 8], crop_pos_x=next(sizes) * 1e-7),
        "resize": lambda: ndd.resize(image, size=[8, 8]),
        "crop_mirror_normalize": lambda: ndd.crop_mirror_normalize(image, mean=[1.0, 2.0, 3.0], std=[4.0, 5.0, 6.0]),
        "random.uniform": lambda: ndd.random.uniform(range=[0.0, 1.0], shape=[4]),
        "tensor + 1": lambda: image + 1,
        "tensor[2:6]": lambda: image[2:6],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200, help="calls in each timed window")
    count = parser.parse_args().calls
    names = installed_libraries()
    libraries = [calls(importlib.import_module(f"{name}.experimental.dynamic")) for name in names]
    print(f"{'best window, µs':28}", *(f"{name:>12}" for name in names))
    for case in libraries[0]:
        timers = [timeit.Timer(lambda call=library[case]: call().evaluate()) for library in libraries]
        # The libraries take turns, so that a busy machine slows them alike.
        windows = np.array([[timer.timeit(count) for timer in timers] for _ in range(WINDOWS)])
        print(f"{case:28}", *(f"{1e6 * seconds / count:12.0f}" for seconds in windows.min(axis=0)))


if __name__ == "__main__":
    main()

"""Each CPU operator beside DALI's, on inputs that are already in memory. Prints a Markdown table.

The cases are in operator_cases/. A module's CASES maps a name to (make_input, build): make_input(rng) gives a sample
and its layout, and build(fn, types, x) gives the node in either library. A name starts with its operator's.
"""

import argparse
import importlib
import json
import math
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import Result, installed_libraries, positive

Case = tuple[Callable[..., Any], Callable[..., Any]]

WINDOWS = 5
LARGEST_BATCH_BYTES = 64 << 20
TRAINING_LOOP = re.compile(
    "(resize|random_resized_crop|crop|flip|cast|arithmetic|rotate|warp|brightness|contrast|hue|saturation|hsv|color_"
    "|gaussian_blur|normalize|slice|pad|transpose|erase)"
)


def collect_cases() -> dict[str, Case]:
    cases = {}
    for file in sorted(Path(__file__).with_name("operator_cases").glob("[a-z]*.py")):
        cases.update(importlib.import_module(f"operator_cases.{file.stem}").CASES)
    return cases


def make_batch(case: Case, most: int) -> tuple[list[np.ndarray], str]:
    """Large samples come in smaller batches, as they do in training."""
    rng = np.random.default_rng(0)
    first, layout = case[0](rng)
    count = min(most, max(LARGEST_BATCH_BYTES // max(np.asarray(first).nbytes, 1), 1))
    return [np.asarray(first, order="C"), *(np.asarray(case[0](rng)[0], order="C") for _ in range(count - 1))], layout


def start(library: str, case: Case, samples: list[np.ndarray], layout: str, threads: int) -> Callable[[], Any]:
    """Gives a function that computes one batch. Nothing runs ahead, so the libraries can take turns."""
    package = importlib.import_module(library)
    fn, types = (importlib.import_module(f"{library}.{name}") for name in ("fn", "types"))
    is_uniform = len({sample.shape for sample in samples}) == 1
    batch = np.stack(samples) if is_uniform else samples
    options = {"exec_async": False, "exec_pipelined": False, "prefetch_queue_depth": 1}

    @package.pipeline_def(batch_size=len(samples), num_threads=threads, device_id=None, seed=1, **options)
    def pipeline() -> Any:
        result = case[1](fn, types, fn.external_source(lambda: batch, layout=layout or None, no_copy=True))
        return tuple(result) if isinstance(result, list) else result

    run = pipeline().run
    run(), run()
    return run


def seconds_per_batch(run: Callable[[], Any], seconds: float, clock: Callable[[], float]) -> float:
    batches, began = 0, clock()
    while True:
        run()
        batches += 1
        if (elapsed := clock() - began) >= seconds:
            return elapsed / batches


def compare(case: Case, libraries: list[str], options: argparse.Namespace) -> Result:
    """Microseconds for each sample: the median of several windows, in which the libraries take turns."""
    samples, layout = make_batch(case, options.batch)
    runs, result = {}, {}
    for library in libraries:
        try:
            runs[library] = start(library, case, samples, layout, options.threads)
        except Exception as error:
            if library == "stoker":
                raise
            result["dali_failed"] = str(error).strip().splitlines()[0]  # it has some operators only on the GPU
    clock = time.process_time if options.cpu_time else time.perf_counter
    share = options.seconds / WINDOWS / len(runs)
    windows = [[seconds_per_batch(run, share, clock) for run in runs.values()] for _ in range(WINDOWS)]
    times = (1e6 * np.median(windows, axis=0) / len(samples)).tolist()
    return result | dict(zip(("stoker_us", "dali_us"), times, strict=False))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="run only the cases whose names contain one of these")
    parser.add_argument("--batch", type=positive(int), default=64, help="samples in a batch, at most")
    parser.add_argument("--threads", type=positive(int), default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=positive(float), default=0.3, help="the least time to measure a case for")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, which a busy machine disturbs less")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each line of the table")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cases = {name: case for name, case in collect_cases().items() if any(n in name for n in options.names or [""])}
    if not cases:
        sys.exit(f"No case has such a name. There are: {', '.join(collect_cases())}.")
    if not options.json:
        print("| Case | Training loop | stoker, µs a sample | DALI, µs a sample | Ratio |\n|---|---|---|---|---|")
    ratios = {}
    for name, case in cases.items():
        result = compare(case, installed_libraries(), options)
        in_loop, ours, theirs = bool(TRAINING_LOOP.match(name)), result["stoker_us"], result.get("dali_us", math.nan)
        if "dali_us" in result:
            ratios[name] = theirs / ours
        if options.json:
            print(json.dumps({"name": name, "training_loop": in_loop, **result}), flush=True)
        else:
            peer = f"{theirs:,.1f} | {theirs / ours:.2f}" if name in ratios else "did not run | "
            print(f"| {name} | {'yes' * in_loop} | {ours:,.1f} | {peer} |", flush=True)
    if not options.json:
        summarize("All", ratios)
        summarize("Training-loop", {name: ratio for name, ratio in ratios.items() if TRAINING_LOOP.match(name)})


def summarize(kind: str, ratios: dict[str, float]) -> None:
    if ratios:
        mean, lowest = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
        print(f"\n{kind} cases ({len(ratios)}): geometric mean {mean:.2f}; lowest {ratios[lowest]:.2f} ({lowest}).")


if __name__ == "__main__":
    main()

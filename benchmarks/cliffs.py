"""Runs stoker's train job on the data and the loops that tend to slow a loader down, one line a case.

    python benchmarks/cliffs.py FOLDER --device gpu

The data is derived from FOLDER, with Pillow, into a temporary folder. Each case has a process of its own.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import harness
import jobs
from harness import Result

BUSY_SECONDS = 0.01
MOST_SOURCES = 2000
GROWING_ROUNDS = 4  # in which the pools reach their size, which takes seconds for very large images


class Case(NamedTuple):
    data: str
    batch_scale: float = 1  # of --batch
    busy: bool = False


CASES = {
    "baseline": Case("ordinary"),
    "small-batch": Case("ordinary", 1 / 8),
    "large-batch": Case("ordinary", 4),
    "12mp-small-batch": Case("12mp", 1 / 8),
    "12mp": Case("12mp"),
    "64x64": Case("64x64"),
    "progressive": Case("progressive"),
    "png": Case("png"),
    "white": Case("white"),
    "white-12mp": Case("white-12mp"),
    "busy-consumer": Case("ordinary", busy=True),
    "long-list": Case("list"),
}


def count_to(limit: int) -> None:
    """A fixed amount of work, not of time, so that time lost to the loader's threads shows."""
    total = 0
    for number in range(limit):
        total += number


def measure_busy_consumer(pipe: Any, work: int, alone: float, batch: int, seconds: float, round_size: int) -> Result:
    waits = []

    def step() -> None:
        start = time.perf_counter()
        pipe.run()
        waits.append(time.perf_counter() - start)
        count_to(work)

    steps, elapsed = harness.run_rounds(step, round_size, seconds)
    return {
        "images_per_second": steps * batch / elapsed,
        "share_in_run": sum(waits) / elapsed,
        "share_of_rate_alone": steps / elapsed / alone,
    }


def calibrate(seconds: float) -> tuple[int, float]:
    """The work that takes BUSY_SECONDS, and the steps a second of a loop that does nothing else."""
    trial = 100_000
    steps, elapsed = harness.run_rounds(lambda: count_to(trial), 1, seconds / 10)
    work = round(trial * BUSY_SECONDS * steps / elapsed)
    steps, elapsed = harness.run_rounds(lambda: count_to(work), 1, seconds / 2)
    return work, steps / elapsed


def measure_case(
    started: float, threads: int, device: str, batch: int, seconds: float, reader: dict, busy: bool
) -> Result:
    consumer = calibrate(seconds) if busy else None
    round_size = harness.PIPELINE_ROUND[device]
    with jobs.pipeline("stoker", "train", device, reader, batch_size=batch, num_threads=threads) as pipe:
        if consumer:
            harness.run_rounds(pipe.run, round_size, seconds / 5)
            result = measure_busy_consumer(pipe, *consumer, batch, seconds, round_size)
        else:
            result = harness.measure(pipe.run, started, batch, seconds, round_size, GROWING_ROUNDS)
        return {
            **result,
            "pool_megabytes": harness.pool_megabytes(pipe),
            "peak_megabytes": harness.peak_megabytes(),
        }


def prepare(data: str, sources: list[str], lines: int, scratch: Path) -> tuple[dict[str, Any], list[str]]:
    """The reader's arguments, and the files that it will read."""
    import cliff_data  # here, to keep Pillow out of the measured processes

    if data == "list":
        return {"file_list": str(cliff_data.write_file_list(sources, lines, scratch))}, sources[:lines]
    files = sources if data == "ordinary" else cliff_data.derive(data, sources, scratch)
    if data in ("progressive", "png"):
        files = cliff_data.one_in_ten(files, sources)
    # An epoch of a few files would have the reader shuffle many times for each batch.
    return {"files": files * max(MOST_SOURCES // len(files), 1)}, files


def run_case(case: Case, sources: list[str], options: argparse.Namespace, scratch: Path) -> Result:
    try:
        reader, files = prepare(case.data, sources, options.list_lines, scratch)
        file_bytes = statistics.fmean(map(os.path.getsize, files))
    except Exception as error:
        return {"failed": f"cannot make its data: {error}"}
    job = {"device": options.device, "batch": max(round(options.batch * case.batch_scale), 1)}
    result = harness.in_own_process(
        measure_case, options.threads, seconds=options.seconds, reader=reader, busy=case.busy, **job
    )
    if "failed" not in result:
        result["file_megabytes_per_second"] = result["images_per_second"] * file_bytes / 1e6
    return {**job, **result, **({"lines": options.list_lines} if case.data == "list" else {})}


def columns(result: Result) -> str:
    pool = result["pool_megabytes"]["device" if result["device"] == "gpu" else "host"]
    text = f"{result['batch']:6}{result['images_per_second']:10,.0f}"
    text += f"{result['file_megabytes_per_second']:12,.0f}{pool:17,.0f}"
    if "share_in_run" in result:
        return f"{text}  {result['share_in_run']:.1%} in run(), {result['share_of_rate_alone']:.1%} of the rate alone"
    text += f"{result['first_batch_seconds']:16.2f}{result['peak_megabytes']:14,.0f}"
    return f"{text}  {result['lines']:,} lines" if "lines" in result else text


def main() -> int:
    parser = harness.common_parser(__doc__, seconds=1)
    parser.add_argument("--cases", type=harness.names_from(list(CASES)), nargs="+", help=", ".join(CASES))
    parser.add_argument("--list-lines", type=harness.positive(int), default=10_000_000, help="lines in the long list")
    options = parser.parse_args()
    files = harness.list_images(options.folder)["files"]
    sources = files[:: -(-len(files) // MOST_SOURCES)]
    if not options.json:
        pool = f"{'device' if options.device == 'gpu' else 'host'} pool, MB"
        print(
            f"{'case':18}{'batch':>6}{'images/s':>10}{'files, MB/s':>12}{pool:>17}"
            f"{'first batch, s':>16}{'peak RSS, MB':>14}"
        )
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name in dict.fromkeys(name for names in options.cases or [CASES] for name in names):
            result = run_case(CASES[name], sources, options, Path(scratch))
            harness.print_result(name, result, options.json, columns)
            failed |= "failed" in result
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""What the benchmarks share: options, the list of images, a process for each measurement, and the timing loop."""

import argparse
import importlib
import importlib.util
import json
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Result = dict[str, Any]

# A pipeline works on this many batches at once, and they may finish together.
PIPELINE_ROUND = {"cpu": 3, "gpu": 4}
_WARM_UP_SHARE = 0.2
_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError(f"must be more than 0, not {text}")
        return kind(text)

    return number


def names_from(known: list[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if unknown := [name for name in text.split(",") if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {','.join(known)}")
        return list(dict.fromkeys(text.split(",")))

    return names


def common_parser(description: str | None, seconds: float, batch: bool = True) -> argparse.ArgumentParser:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="images, in class folders or not")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    if batch:
        parser.add_argument("--batch", type=positive(int), default=256, help="images in a batch")
    parser.add_argument(
        "--threads",
        type=int,
        choices=range(1, cores + 1),
        default=cores,
        metavar="N",
        help="cores, and threads on them",
    )
    parser.add_argument("--seconds", type=positive(float), default=seconds, help="the least time to measure for")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each line of the table")
    return parser


def is_installed(module: str) -> bool:
    return bool(importlib.util.find_spec(module.partition(".")[0]) and importlib.util.find_spec(module))


def installed_libraries() -> list[str]:
    return ["stoker", "nvidia.dali"] if is_installed("nvidia.dali") else ["stoker"]


def list_images(folder: Path) -> dict[str, list[Any]]:
    """A file reader's `files` and `labels`. Listing them here gives every loader the same ones."""
    files = []
    for parent, folders, names in os.walk(folder.absolute(), followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        images = (name for name in names if os.path.splitext(name)[1].lower() in _SUFFIXES and name[0] != ".")
        files += [os.path.join(parent, name) for name in images]
    if not files:
        sys.exit(f"There are no images in {folder}. Give a folder of {', '.join(sorted(_SUFFIXES))} files.")
    files.sort()
    classes: dict[str, int] = {}
    return {"files": files, "labels": [classes.setdefault(os.path.dirname(file), len(classes)) for file in files]}


def in_own_process(function: Callable[..., Result], threads: int, **arguments: Any) -> Result:
    """Calls `function(started, threads, **arguments)` on `threads` cores. A failure gives {"failed": why}.

    `started` is the `time.monotonic()` at which the process was started.
    """
    with tempfile.TemporaryDirectory() as scratch:
        request, answer = Path(scratch, "request.json"), Path(scratch, "answer.json")
        request.write_text(json.dumps({"threads": threads, **arguments}))
        module = Path(function.__code__.co_filename).stem
        command = [sys.executable, __file__, module, function.__name__, request, answer, str(time.monotonic())]
        # Otherwise stoker would fall back to the CPU, and that figure would pass for the GPU's.
        done = subprocess.run(command, env={**os.environ, "STOKER_REQUIRE_GPU": "1"}, capture_output=True)
        if done.returncode == 0:
            return json.loads(answer.read_text())
    errors = done.stderr.decode(errors="replace").strip()
    print(errors, file=sys.stderr)
    return {"failed": errors.splitlines()[-1] if done.returncode > 0 and errors else f"status {done.returncode}"}


def _serve(module: str, function: str, request: str, answer: str, started: str) -> None:
    arguments = json.loads(Path(request).read_text())
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments["threads"]])
    result = getattr(importlib.import_module(module), function)(float(started), **arguments)
    Path(answer).write_text(json.dumps(result))


def _cpu_seconds() -> float:
    """Of this process and its workers."""
    ticks = 0
    for worker in multiprocessing.active_children():
        user, system = Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        ticks += int(user) + int(system)
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def run_rounds(step: Callable[[], Any], round_size: int, seconds: float) -> tuple[int, float]:
    """Takes whole rounds of steps until `seconds` have passed. Gives the steps and the time that they took."""
    steps, start = 0, time.perf_counter()
    while True:
        for _ in range(round_size):
            step()
        steps += round_size
        if (elapsed := time.perf_counter() - start) >= seconds:
            return steps, elapsed


def measure(
    step: Callable[[], Any], started: float, batch: int, seconds: float, round_size: int, rounds_ahead: int = 1
) -> Result:
    """Times a loader that delivers in bursts of `round_size` batches, and holds up to `rounds_ahead` of those.

    The warm-up takes all that could have piled up, and the clock starts and stops at the end of a burst, so the loader
    is as far ahead at one end as at the other.
    """
    step()
    first_batch = time.monotonic() - started
    warm_at = time.perf_counter() + seconds * _WARM_UP_SHARE
    for _ in range(round_size * rounds_ahead - 1):
        step()
    if (left := warm_at - time.perf_counter()) > 0:
        run_rounds(step, round_size, left)
    cpu_before = _cpu_seconds()
    batches, elapsed = run_rounds(step, round_size, seconds)
    return {
        "images_per_second": batches * batch / elapsed,
        "cpu_ms_per_image": 1e3 * (_cpu_seconds() - cpu_before) / (batches * batch),
        "first_batch_seconds": first_batch,
        "batches": batches,
    }


def peak_megabytes() -> float:
    """`ru_maxrss` is only a last resort, since it starts from the parent's size."""
    found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return (int(found[1]) if found else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) * 1024 / 1e6


def pool_megabytes(pipe: Any) -> dict[str, float]:
    return {pool: size / 1e6 for pool, size in pipe.stats()["memory"].items()}


def describe_pools(pools: dict[str, float]) -> str:
    return ", ".join(f"{pool} {size:,.0f}" for pool, size in sorted(pools.items()))


def print_result(name: str, result: Result, as_json: bool, columns: Callable[[Result], str]) -> None:
    if as_json:
        print(json.dumps({"name": name, **result}), flush=True)
        return
    excuses = [f"{kind}: {result[kind]}" for kind in ("skipped", "failed") if kind in result]
    print(f"{name:18}{excuses[0] if excuses else columns(result)}", flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])

"""Times each local reader beside DALI's, on data sets that it writes from a folder of images.

    read      The reader alone: samples a second, and CPU time a sample.
    train     The train job from each format that holds images, against the same job from loose files.
    start-up  Time and memory up to the first batch, with nothing cached, for --samples and for ten times as many.

Every module in reader_cases/ adds cases through a dict, `CASES = {name: write}`:

    def write(folder: Path, images: list[bytes], labels: list[int]) -> dict

It writes a data set with one sample for each of `images` (encoded files, which it may ignore) into the empty `folder`,
and returns {"reader": "readers.x", "arguments": {...}}. The arguments must be fit for JSON, and suit both libraries.
For other values, the module defines `adapt(library, arguments) -> arguments`. With "train": True, the reader's first
two outputs are the image and its label. With "dali_needs_gpu": True, DALI runs only with --device gpu.
A case whose `write` raises ImportError is skipped.
"""

import importlib
import importlib.util
import io
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import harness
import jobs
from harness import Result

LIBRARIES = {"stoker": "stoker", "dali": "nvidia.dali"}
PARTS = ["read", "train", "start-up"]
LOOSE_FILES = "file"


def find_cases() -> dict[str, str]:
    """Each case's module."""
    files = sorted(Path(__file__).with_name("reader_cases").glob("[!_]*.py"))
    modules = [f"reader_cases.{file.stem}" for file in files]
    return {name: module for module in modules for name in importlib.import_module(module).CASES}


def write_case(name: str, module: str, folder: Path, images: list[bytes], labels: list[int]) -> Result:
    try:
        return {"module": module, **importlib.import_module(module).CASES[name](folder, images, labels)}
    except ImportError as error:
        return {"skipped": str(error)}


def outputs_of(library: Any, case: Result, **more: Any) -> list[Any]:
    adapt = getattr(importlib.import_module(case["module"]), "adapt", lambda library, arguments: arguments)
    outputs = attrgetter(case["reader"])(library.fn)(**adapt(library, case["arguments"]), **more)
    return list(outputs.values()) if isinstance(outputs, dict) else outputs if isinstance(outputs, list) else [outputs]


def reading_pipeline(library_name: str, case: Result, batch: int, threads: int) -> Any:
    library = importlib.import_module(library_name)
    needs_gpu = library_name == LIBRARIES["dali"] and case.get("dali_needs_gpu")
    pipe = library.Pipeline(batch, threads, 0 if needs_gpu else None, seed=1)
    with pipe:
        pipe.set_outputs(*outputs_of(library, case))
    pipe.build()
    return pipe


def time_reading(started: float, threads: int, library: str, case: Result, batch: int, seconds: float) -> Result:
    pipe = reading_pipeline(library, case, batch, threads)
    return harness.measure(pipe.run, started, batch, seconds, harness.PIPELINE_ROUND["cpu"])


def time_training(started: float, threads: int, case: Result, batch: int, seconds: float, device: str) -> Result:
    def read(library: Any, **more: Any) -> list[Any]:
        return outputs_of(library, case, **more)[:2]

    pipe = jobs.pipeline("stoker", "train", device, read, batch_size=batch, num_threads=threads)
    return harness.measure(pipe.run, started, batch, seconds, harness.PIPELINE_ROUND[device])


def time_starting(started: float, threads: int, library: str, case: Result, batch: int) -> Result:
    importlib.import_module(library)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    memory, clock, cpu = harness.peak_megabytes(), time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["STOKER_CACHE_DIR"] = cache
        reading_pipeline(library, case, batch, threads).run()
        times = {"seconds": time.perf_counter() - clock, "cpu_seconds": time.process_time() - cpu}
        return {**times, "megabytes": harness.peak_megabytes() - memory}


def tiny_images(count: int) -> list[bytes]:
    from PIL import Image

    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    return [file.getvalue()] * count


def in_each_library(function: Callable[..., Result], options: Any, **arguments: Any) -> Iterator[tuple[str, Result]]:
    for name in options.libraries:
        if not harness.is_installed(LIBRARIES[name]):
            yield name, {"skipped": f"{LIBRARIES[name]} is not installed"}
        elif name == "dali" and arguments["case"].get("dali_needs_gpu") and options.device == "cpu":
            yield name, {"skipped": "DALI's reader needs a GPU even on the CPU; pass --device gpu"}
        else:
            yield name, harness.in_own_process(function, options.threads, library=LIBRARIES[name], **arguments)


def with_ratios(result: Result, base: Result | None) -> Result:
    """Both are above 1 where `result` is the better."""
    if base is None or not all("images_per_second" in each for each in (result, base)):
        return result
    rate, cpu = "images_per_second", "cpu_ms_per_image"
    return result | {"ratio": result[rate] / base[rate], "cpu_ratio": base[cpu] / result[cpu]}


def measure_rates(options: Any, modules: dict[str, str]) -> Iterator[tuple[str, Result]]:
    listed = harness.list_images(options.folder)
    images = [Path(file).read_bytes() for file in listed["files"][: options.samples]]
    timing, loose = {"batch": options.batch, "seconds": options.seconds}, None
    names = [LOOSE_FILES] * ("train" in options.parts) + options.cases
    for name in dict.fromkeys(names):
        with tempfile.TemporaryDirectory() as folder:
            case = write_case(name, modules[name], Path(folder), images, listed["labels"][: len(images)])
            if "skipped" in case:
                yield name, case
                continue
            if "read" in options.parts and name in options.cases:
                results = dict(in_each_library(time_reading, options, case=case, **timing))
                for library, result in results.items():
                    yield f"read {name} {library}", with_ratios(result, results.get("dali"))
            if "train" in options.parts and case.get("train"):
                result = harness.in_own_process(
                    time_training, options.threads, case=case, device=options.device, **timing
                )
                loose = loose or result
                yield f"train {name}", with_ratios(result, loose)


def measure_start_up(options: Any, modules: dict[str, str]) -> Iterator[tuple[str, Result]]:
    for name in options.cases:
        for count in (options.samples, 10 * options.samples):
            with tempfile.TemporaryDirectory() as folder:
                labels = [sample % 10 for sample in range(count)]
                case = write_case(name, modules[name], Path(folder), tiny_images(count), labels)
                if "skipped" in case:
                    yield f"start-up {name}", case
                    break
                for library, result in in_each_library(time_starting, options, case=case, batch=options.batch):
                    yield f"start-up {name} {count} {library}", {"samples": count, **result}


def columns(result: Result) -> str:
    if "samples" in result:
        return f"{result['seconds']:10.3f} s{result['cpu_seconds']:10.3f} CPU s{result['megabytes']:10.1f} MB"
    ratios = f"{result['ratio']:8.2f}x rate{result['cpu_ratio']:8.2f}x by CPU time" if "ratio" in result else ""
    return f"{result['images_per_second']:10,.0f} /s{1e3 * result['cpu_ms_per_image']:10.1f} CPU µs{ratios}"


def main() -> None:
    modules = find_cases()
    parser = harness.common_parser(__doc__, seconds=3)
    parser.add_argument("--cases", type=harness.names_from(list(modules)), default=list(modules))
    parser.add_argument("--parts", type=harness.names_from(PARTS), default=PARTS)
    parser.add_argument("--libraries", type=harness.names_from(list(LIBRARIES)), default=list(LIBRARIES))
    parser.add_argument("--samples", type=harness.positive(int), default=10_000, help="the most images to use")
    options = parser.parse_args()
    measures = [measure_rates] * (options.parts != ["start-up"]) + [measure_start_up] * ("start-up" in options.parts)
    has_failed = False
    with tempfile.TemporaryDirectory() as cache:
        os.environ["STOKER_CACHE_DIR"] = cache
        for measure in measures:
            for name, result in measure(options, modules):
                harness.print_result(name if options.json else name.ljust(42), result, options.json, columns)
                has_failed |= "failed" in result
    sys.exit(has_failed)


if __name__ == "__main__":
    main()

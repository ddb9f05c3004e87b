"""Runs one job on your images through stoker, DALI and the PyTorch DataLoader, and compares them.

    python benchmarks/loaders.py FOLDER --device gpu

train is a random crop, a resize to 224x224, a random flip and normalisation. val resizes the shorter side to 256, takes
the central 224x224 and normalises. Each loader has a process of its own, on the same cores. The ratio is to the slowest
loader. The files are read once beforehand, so that no loader finds the page cache colder than another does.
"""

import importlib.util
import sys
from pathlib import Path

import harness
import jobs
from harness import Result

# The last module of each is the one that does the job.
NEEDS = {"stoker": ["stoker"], "dali": ["nvidia", "nvidia.dali"], "torch": ["PIL", "torch", "torchvision"]}
PREREAD_BYTES = 4 << 30


def measure_loader(
    started: float, threads: int, loader: str, workload: str, device: str, batch: int, seconds: float, reader: dict
) -> Result:
    if loader == "torch":
        batches = jobs.data_loader_batches(workload, device, reader["files"], reader["labels"], batch, threads)
        result = harness.measure(batches.__next__, started, batch, seconds, threads, jobs.BATCHES_AHEAD_PER_WORKER)
        shape = next(batches)[0].shape
    else:
        pipe = jobs.pipeline(NEEDS[loader][-1], workload, device, reader, batch_size=batch, num_threads=threads)
        result = harness.measure(pipe.run, started, batch, seconds, harness.PIPELINE_ROUND[device])
        if loader == "stoker":
            result["pool_megabytes"] = harness.pool_megabytes(pipe)
        shape = pipe.run()[0].as_tensor().shape()
    if tuple(shape) != (batch, 3, jobs.SIDE, jobs.SIDE):
        raise RuntimeError(f"{loader} gave a batch of shape {shape}")
    return result


def preread(files: list[str]) -> None:
    left = PREREAD_BYTES
    for file in files:
        left -= len(Path(file).read_bytes())
        if left < 0:
            print(f"Only the first {PREREAD_BYTES >> 30} GiB were read beforehand.", file=sys.stderr)
            return


def columns(result: Result) -> str:
    return (
        f"{result['images_per_second']:10,.0f}{result['ratio']:8.2f}{result['cpu_ms_per_image']:14.3f}"
        f"{result['first_batch_seconds']:16.2f}  {harness.describe_pools(result.get('pool_megabytes', {}))}"
    ).rstrip()


def main() -> int:
    parser = harness.common_parser(__doc__, seconds=5)
    parser.add_argument("--workload", choices=["train", "val"], default="train")
    parser.add_argument("--loaders", type=harness.names_from(list(NEEDS)), default=list(NEEDS), help=",".join(NEEDS))
    options = parser.parse_args()
    reader = harness.list_images(options.folder)
    preread(reader["files"])
    job = {name: getattr(options, name) for name in ("threads", "workload", "device", "batch", "seconds")}
    if not options.json:
        print(
            f"{options.workload} on the {options.device.upper()}: {len(reader['files']):,} files, "
            f"batch {options.batch}, {options.threads} cores"
        )
        print(f"{'loader':18}{'images/s':>10}{'ratio':>8}{'CPU ms/image':>14}{'first batch, s':>16}  pools, MB")
    results: dict[str, Result] = {}
    for loader in options.loaders:
        if missing := next((module for module in NEEDS[loader] if not importlib.util.find_spec(module)), None):
            results[loader] = {"skipped": f"{'nvidia.dali' if loader == 'dali' else missing} is not installed"}
        else:
            results[loader] = harness.in_own_process(measure_loader, loader=loader, reader=reader, **job)
    rates = {loader: result["images_per_second"] for loader, result in results.items() if "batches" in result}
    for loader, result in results.items():
        if loader in rates:
            result["ratio"] = rates[loader] / min(rates.values())
        harness.print_result(loader, {**job, **result}, options.json, columns)
    return int(any("failed" in result for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())

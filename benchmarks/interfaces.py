"""Times whole jobs through each way to take batches: `run`, the PyTorch iterator, a Loader and dynamic mode.

    python benchmarks/interfaces.py FOLDER --device gpu [--jobs train,tiny] [--scales 0.25,1,4]

It prints samples a second. Every batch becomes PyTorch tensors. DALI is timed too, where it is installed.
"""

import argparse
import gc
import importlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
import recipe_data
import torch
from recipe_data import Reading, Source
from recipes import RECIPES, Operators, Recipe


class Job:
    def __init__(self, library: str, recipe: Recipe, data: Reading | Source, size: int, options: Any) -> None:
        self.name, self.library = library, importlib.import_module(library)
        self.recipe, self.data, self.size, self.options = recipe, data, size, options
        self.is_request = isinstance(data, Source) and data.is_request

    def pipeline(self) -> Any:
        ops, data = Operators(self.name, self.options.device), self.data
        if isinstance(data, Reading):
            source, arguments = getattr(ops.readers, data.reader), {"random_shuffle": True, **data.arguments}
        elif self.is_request:
            source, arguments = ops.external_source, {"name": "request"}
        else:
            source, arguments = ops.external_source, {"source": lambda: data.take(self.size), "layout": data.layout}
        define = self.library.pipeline_def(enable_conditionals=self.recipe.has_conditions)(_graph)
        settings = {
            "batch_size": self.size,
            "num_threads": self.options.threads,
            "device_id": 0 if ops.on_gpu else None,
        }
        return define(ops, self.recipe, source, arguments, prefetch_queue_depth=2 - self.is_request, seed=1, **settings)


def _graph(ops: Operators, recipe: Recipe, source: Any, arguments: dict[str, Any]) -> tuple[Any, ...]:
    return tuple(recipe.steps(ops, *_as_list(source(**arguments))))


def _as_list(outputs: Any) -> list[Any]:
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def through_run(job: Job) -> Iterator[Any]:
    pipe = job.pipeline()
    while True:
        outputs = pipe.run(request=job.data.take(job.size)) if job.is_request else pipe.run()
        yield [torch.from_dlpack(batch.as_tensor()) for batch in outputs]


def _names(pipe: Any) -> list[str]:
    return [f"output{place}" for place in range(pipe.num_outputs)]


def through_iterator(job: Job) -> Iterator[Any]:
    plugin, pipe = importlib.import_module(f"{job.name}.plugin.pytorch"), job.pipeline()
    return (list(batch.values()) for (batch,) in plugin.DALIGenericIterator(pipe, _names(pipe)))


def through_loader(job: Job) -> Iterator[Any]:
    loader = job.library.Loader(pipe := job.pipeline(), _names(pipe), drop_last=True)
    while True:
        yield from (list(batch.values()) for batch in loader)


def through_dynamic(job: Job) -> Iterator[Any]:
    ndd, data = Operators(job.name, job.options.device, job.size), job.data
    ndd.set_num_threads(job.options.threads)
    is_read = isinstance(data, Reading)
    reader = getattr(ndd.readers, data.dynamic_reader)(random_shuffle=True, **data.arguments) if is_read else None
    while True:
        epoch = (
            reader.next_epoch(batch_size=job.size) if reader else [ndd.batch(data.take(job.size), layout=data.layout)]
        )
        for samples in epoch:
            batches = _as_list(samples)
            outputs = job.recipe.steps(Operators(job.name, job.options.device, batches[0].batch_size), *batches)
            yield [torch.from_dlpack(ndd.as_tensor(batch)) for batch in outputs]


INTERFACES = {"run": through_run, "iterator": through_iterator, "loader": through_loader, "dynamic": through_dynamic}


def applies(interface: str, job: Job) -> bool:
    """Iterators take no requests, dynamic mode has no `if` for each sample, and DALI has no Loader."""
    if interface == "dynamic":
        return not job.recipe.has_conditions
    return interface == "run" or not (job.is_request or (interface == "loader" and job.name != "stoker"))


def rate(batches: Iterator[Any], seconds: float) -> float:
    """The first half of the time lets the pools, and the number of batches that are planned together, settle."""
    next(batches)
    for _ in range(2):
        samples, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds / 2:
            samples += len(batch := next(batches)[0])
        batch[-1].cpu()  # waits for the GPU
    return samples / (time.perf_counter() - start)


def parse() -> argparse.Namespace:
    parser = harness.common_parser(__doc__, seconds=3, batch=False)
    parser.add_argument("--jobs", type=harness.names_from(list(RECIPES)), default=list(RECIPES), help=",".join(RECIPES))
    parser.add_argument("--through", type=harness.names_from(list(INTERFACES)), default=list(INTERFACES))
    known = harness.installed_libraries()
    parser.add_argument("--libraries", type=harness.names_from(known), default=known)
    scales = harness.positive(float)
    parser.add_argument(
        "--scales", type=lambda text: list(map(scales, text.split(","))), default=[1], help="of each job's batch size"
    )
    return parser.parse_args()


def main() -> int:
    options = parse()
    os.environ["STOKER_REQUIRE_GPU"] = "1"  # or the CPU's figure would pass for the GPU's
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    files = harness.list_images(options.folder)["files"]
    if not options.json:
        print(f"{'job':12}{'batch':>6}  {'library':12}", *(f"{name:>10}" for name in options.through))
    for name in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            data = getattr(recipe_data, RECIPES[name].data)(files, Path(scratch))
            for size in sorted({max(round(RECIPES[name].batch_size * scale), 1) for scale in options.scales}):
                for library in options.libraries:
                    report(name, Job(library, RECIPES[name], data, size, options))
    return 0


def report(name: str, job: Job) -> None:
    rates = {}
    for interface in job.options.through:
        if applies(interface, job):
            rates[interface] = round(rate(INTERFACES[interface](job), job.options.seconds))
            gc.collect()
    if job.options.json:
        print(json.dumps({"name": name, "batch": job.size, "library": job.name, **rates}), flush=True)
    else:
        cells = (f"{rates[each]:10,}" if each in rates else f"{'-':>10}" for each in job.options.through)
        print(f"{name:12}{job.size:6}  {job.name:12}", *cells, flush=True)


if __name__ == "__main__":
    sys.exit(main())

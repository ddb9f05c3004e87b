"""Running a small graph over given samples, on stoker or on DALI."""

import importlib
import os
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import stoker
from stoker._data.batch import Batch
from stoker._graph.arguments import REQUIRED, Arg
from stoker._graph.operator import Operator
from stoker._graph.tracing import trace


class Data(NamedTuple):
    """A list of samples, with a layout."""

    samples: list
    layout: str = ""


class Feed(Operator, name="_test_feed"):
    """Gives the samples themselves, not copies, so that an operator that writes to its input is found out."""

    devices = ("cpu",)
    data = Arg(object, REQUIRED, "A Data.")

    def execute(self, call):
        return Batch.from_samples(self.data.samples, self.data.layout).select(call.positions % len(self.data.samples))


def as_data(value):
    samples, layout = value if isinstance(value, Data) else (value, "")
    return Data(
        [np.frombuffer(s, np.uint8) if isinstance(s, bytes) else np.asarray(s, order="C") for s in samples], layout
    )


def feed(value):
    return trace(Feed, (), {"data": as_data(value)}, "feed")


@contextmanager
def environment(**variables):
    """Leaves the other variables alone, since other threads may be reading them. None unsets one."""
    earlier = {name: os.environ.get(name) for name in variables}
    try:
        _set_variables(variables)
        yield
    finally:
        _set_variables(earlier)


def _set_variables(variables):
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = str(value)


def collect(outputs):
    return [Data([np.array(sample) for sample in output.as_cpu()], output.layout()) for output in outputs]


def api(package, device):
    """What a test's graph function is given: `fn`, `types`, and the devices to ask for."""
    modules = {name: importlib.import_module(f"{package}.{name}") for name in ("fn", "types")}
    return SimpleNamespace(**modules, device=device, decoder_device="mixed" if device == "gpu" else "cpu")


def run(graph, *inputs, device="cpu", batch_size=None, batches=1, **options):
    """Gives a Data for each output of `graph(api, *nodes)`, with the samples of all the batches."""
    batch_size = batch_size or len(as_data(inputs[0]).samples)

    @stoker.pipeline_def(batch_size=batch_size, **{"num_threads": 2, "seed": 7, "prefetch_queue_depth": 1} | options)
    def pipeline():
        return graph(api("stoker", device), *map(feed, inputs))

    with pipeline(exec_async=batches > 1) as pipe:
        results = [collect(pipe.run()) for _ in range(batches)]
    return [Data([s for part in parts for s in part.samples], parts[0].layout) for parts in zip(*results, strict=True)]


def run_dali(graph, *inputs, batch_size=None):
    import nvidia.dali as dali

    inputs = list(map(as_data, inputs))

    @dali.pipeline_def(batch_size=batch_size or len(inputs[0].samples), num_threads=1, device_id=None, seed=7)
    def pipeline():
        nodes = [dali.fn.external_source([samples], cycle=True, layout=layout or None) for samples, layout in inputs]
        return graph(api("nvidia.dali", "cpu"), *nodes)

    return collect(pipeline().run())

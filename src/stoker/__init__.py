"""stoker reads, decodes and augments training data, on CPU threads and on the GPU, with NVIDIA DALI's API."""

from stoker import (
    backend,
    backend_impl,
    compat,
    custom,
    errors,
    fn,
    math,
    ops,
    pickling,
    plugin_manager,
    sysconfig,
    tensors,
    tfrecord,
    types,
)
from stoker._memory import memory_stats
from stoker.data_node import newaxis
from stoker.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__version__ = "0.1.0"
__all__ = [
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "backend",
    "backend_impl",
    "compat",
    "custom",
    "errors",
    "fn",
    "math",
    "memory_stats",
    "newaxis",
    "ops",
    "pickling",
    "pipeline_def",
    "plugin_manager",
    "sysconfig",
    "tensors",
    "tfrecord",
    "types",
]

plugin_manager._start()

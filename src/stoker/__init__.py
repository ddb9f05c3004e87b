"""stoker reads, decodes and augments training data, on CPU threads and on the GPU, with NVIDIA DALI's API."""

import importlib as _importlib
import typing as _typing

from stoker import (
    backend,
    backend_impl,
    compat,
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
from stoker.loader import Loader
from stoker.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def

__version__ = "0.1.0"
__all__ = [
    "Loader",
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

if _typing.TYPE_CHECKING:
    from stoker import custom
else:

    def __getattr__(name: str) -> _typing.Any:
        """Few programs need these, so they are imported on use."""
        if name in ("custom", "testing"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


plugin_manager._start()

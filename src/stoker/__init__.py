"""stoker reads, decodes and augments training data, on CPU threads and on the GPU, with NVIDIA DALI's API."""

import typing as _typing

from stoker import _imports, _operators, errors, plugin_manager  # noqa: F401 - _operators makes the operators' names known
from stoker.plugin_manager import _loading as _plugin_loading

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
    from stoker import (
        backend,
        backend_impl,
        compat,
        custom,
        fn,
        math,
        ops,
        pickling,
        sysconfig,
        tensors,
        tfrecord,
        types,
    )
    from stoker._memory import memory_stats
    from stoker.data_node import newaxis
    from stoker.loader import Loader
    from stoker.pipeline import OperatorConcurrency, Pipeline, StreamPolicy, pipeline_def
else:
    _DEFINED_IN = {
        "memory_stats": "_memory",
        "newaxis": "data_node",
        "Loader": "loader",
        **dict.fromkeys(["OperatorConcurrency", "Pipeline", "StreamPolicy", "pipeline_def"], "pipeline"),
    }
    _MODULES = {*__all__, "data_node", "external_source", "loader", "pipeline", "testing"} - _DEFINED_IN.keys()

    def __getattr__(name: str) -> _typing.Any:
        """Each part is imported on first use, so that commands and worker processes start quickly."""
        if name in _MODULES:
            return _imports.import_on_use(f"{__name__}.{name}")
        if name in _DEFINED_IN:
            globals()[name] = getattr(_imports.import_on_use(f"{__name__}.{_DEFINED_IN[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES, *_DEFINED_IN})


_plugin_loading.start()

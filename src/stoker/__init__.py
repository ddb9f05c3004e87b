"""stoker reads, decodes and augments training data, on CPU threads and on the GPU, with NVIDIA DALI's API."""

from stoker import errors, fn, math, tensors, types
from stoker.data_node import newaxis
from stoker.pipeline import Pipeline, pipeline_def

__version__ = "0.1.0"
__all__ = ["Pipeline", "errors", "fn", "math", "newaxis", "pipeline_def", "tensors", "types"]

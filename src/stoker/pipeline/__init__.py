"""Defining a pipeline and running it."""

from stoker._graph.conditionals import do_not_convert
from stoker.data_node import DataNode
from stoker.pipeline import experimental
from stoker.pipeline._definition import pipeline_def
from stoker.pipeline._options import OperatorConcurrency, StreamPolicy
from stoker.pipeline._pipeline import Pipeline

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]
